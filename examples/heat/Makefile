# "make check" builds and runs. If need be, set PKG_CONFIG_PATH to sheaf's lib/pkgconfig.
sheaf = $(shell pkg-config $(1) sheaf)
CXXFLAGS ?= -O2
MPICXX ?= $(call sheaf,--variable=mpicxx)
MPIEXEC ?= $(call sheaf,--variable=mpiexec)
# For the example's own kernel. If this is empty, it runs on the host only.
CUDA_COMPILE ?= $(call sheaf,--variable=cuda_compile)

all: heat

ifneq ($(CUDA_COMPILE),)
heat: stencil.o
with_cuda = -DHEAT_WITH_CUDA stencil.o $(call sheaf,--variable=cuda_libs)
endif

heat: heat.cpp picture.hpp stencil.hpp
	$(or $(MPICXX),$(error This sheaf was built without MPI)) -std=c++20 -ffp-contract=off $(CXXFLAGS) \
		$(call sheaf,--cflags) -o $@ heat.cpp $(with_cuda) $(LDFLAGS) $(call sheaf,--libs) \
		-Wl,-rpath,$(call sheaf,--variable=libdir)

stencil.o: stencil.cu stencil.hpp
	$(CUDA_COMPILE) -fPIC -c -o $@ $<

check: heat
	$(MPIEXEC) $(MPIEXEC_FLAGS) -n 2 ./heat --size 64

clean:
	rm -f heat stencil.o heat.bmp

.PHONY: all check clean
