# "make check" builds and runs. If need be, set PKG_CONFIG_PATH to sheaf's lib/pkgconfig.
# STATIC_RUNTIME=yes links gfortran's runtime into the program, for nodes that lack it.
FCFLAGS ?= -O2
MPIFORT ?= $(shell pkg-config --variable=mpifort sheaf)
MPIEXEC ?= $(shell pkg-config --variable=mpiexec sheaf)
sheaf = $(shell pkg-config $(1) sheaf-fortran)
libs = $(call sheaf,--libs)
static_libs = $(subst -lsheaf_fortran,-l:libsheaf_fortran.a,$(libs)) -static-libgfortran

halo: halo.f90
	$(or $(MPIFORT),$(error This sheaf was built without MPI)) $(FCFLAGS) $(call sheaf,--cflags) \
		-o $@ $< $(LDFLAGS) $(if $(STATIC_RUNTIME),$(static_libs),$(libs)) \
		-Wl,-rpath,$(call sheaf,--variable=libdir)

check: halo
	$(MPIEXEC) $(MPIEXEC_FLAGS) -n 2 ./halo

clean:
	rm -f halo

.PHONY: check clean
