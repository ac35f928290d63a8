## A library of its own, so that libsheaf needs no Fortran runtime. A compiled module suits one
## compiler only, so the sources are installed beside them.
if HAVE_FORTRAN
lib_LTLIBRARIES += libsheaf_fortran.la
libsheaf_fortran_la_LIBADD = libsheaf.la
libsheaf_fortran_la_LDFLAGS = -version-info 0:0:0
libsheaf_fortran_la_SOURCES = \
	src/fortran/sheaf.f90 \
	src/fortran/sheaf_definitions.f90 \
	src/fortran/sheaf_letters.f90 \
	src/fortran/sheaf_moves.f90 \
	src/fortran/sheaf_products.f90 \
	src/fortran/sheaf_queues.f90 \
	src/fortran/sheaf_types.f90
if HAVE_MPI
libsheaf_fortran_la_SOURCES += src/fortran/sheaf_grids.f90 src/fortran/sheaf_mpi.f90 \
	src/fortran/sheaf_patterns.f90
endif

fortran_modules = $(notdir $(libsheaf_fortran_la_SOURCES:.f90=.mod))
fortrandir = $(pkgincludedir)/fortran
fortran_DATA = $(fortran_modules) $(libsheaf_fortran_la_SOURCES)
nodist_pkgconfig_DATA += sheaf-fortran.pc
CLEANFILES += *.mod

$(fortran_modules): libsheaf_fortran.la
	@test -f $@
fortran_interfaces = src/fortran/sheaf_moves.lo src/fortran/sheaf_products.lo \
	src/fortran/sheaf_queues.lo src/fortran/sheaf_types.lo
$(fortran_interfaces) src/fortran/sheaf_grids.lo src/fortran/sheaf_patterns.lo: src/fortran/sheaf_definitions.lo
src/fortran/sheaf_grids.lo src/fortran/sheaf_products.lo: src/fortran/sheaf_letters.lo
src/fortran/sheaf.lo: $(fortran_interfaces)
src/fortran/sheaf_mpi.lo: src/fortran/sheaf.lo src/fortran/sheaf_grids.lo src/fortran/sheaf_patterns.lo
endif
