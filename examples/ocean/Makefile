# "make check" builds and runs. If need be, set PKG_CONFIG_PATH to sheaf's lib/pkgconfig.
sheaf = $(shell pkg-config $(1) sheaf)
CXXFLAGS ?= -O2
MPICXX ?= $(call sheaf,--variable=mpicxx)
MPIEXEC ?= $(call sheaf,--variable=mpiexec)

ocean: ocean.cpp
	$(or $(MPICXX),$(error This sheaf was built without MPI)) -std=c++20 $(CXXFLAGS) $(call sheaf,--cflags) \
		-o $@ $< $(LDFLAGS) $(call sheaf,--libs) -Wl,-rpath,$(call sheaf,--variable=libdir)

check: ocean
	$(MPIEXEC) $(MPIEXEC_FLAGS) -n 2 ./ocean

clean:
	rm -f ocean

.PHONY: check clean
