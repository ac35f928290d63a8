# "make check" builds and runs. If need be, set PKG_CONFIG_PATH to sheaf's lib/pkgconfig.
sheaf = $(shell pkg-config $(1) sheaf)
CXXFLAGS ?= -O2
MPICXX ?= $(call sheaf,--variable=mpicxx)
MPIEXEC ?= $(call sheaf,--variable=mpiexec)
# For the example's own kernels. If this is empty, it runs on the host only.
CUDA_COMPILE ?= $(call sheaf,--variable=cuda_compile)

all: cg

ifneq ($(CUDA_COMPILE),)
cg: kernels.o
with_cuda = -DCG_WITH_CUDA kernels.o $(call sheaf,--variable=cuda_libs)
endif

cg: cg.cpp kernels.hpp mesh.hpp
	$(or $(MPICXX),$(error This sheaf was built without MPI)) -std=c++20 -ffp-contract=off $(CXXFLAGS) \
		$(call sheaf,--cflags) -o $@ cg.cpp $(with_cuda) $(LDFLAGS) $(call sheaf,--libs) \
		-Wl,-rpath,$(call sheaf,--variable=libdir)

kernels.o: kernels.cu kernels.hpp
	$(CUDA_COMPILE) -fPIC -c -o $@ $<

check: cg
	$(MPIEXEC) $(MPIEXEC_FLAGS) -n 2 ./cg --size 64

clean:
	rm -f cg kernels.o

.PHONY: all check clean
