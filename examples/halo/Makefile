# "make check" builds and runs. If need be, set PKG_CONFIG_PATH to sheaf's lib/pkgconfig.
# For nodes without gfortran's runtime, add LDFLAGS=-static-libgfortran.
FCFLAGS ?= -O2
MPIFORT ?= $(shell pkg-config --variable=mpifort sheaf)
MPIEXEC ?= $(shell pkg-config --variable=mpiexec sheaf)
sheaf = $(shell pkg-config $(1) sheaf-fortran)

halo: halo.f90
	$(or $(MPIFORT),$(error This sheaf was built without MPI)) $(FCFLAGS) $(call sheaf,--cflags) \
		-o $@ $< $(LDFLAGS) $(call sheaf,--libs) -Wl,-rpath,$(call sheaf,--variable=libdir)

check: halo
	$(MPIEXEC) $(MPIEXEC_FLAGS) -n 2 ./halo

clean:
	rm -f halo

.PHONY: check clean
