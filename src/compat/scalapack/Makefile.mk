## ScaLAPACK's p?gemm. It links no ScaLAPACK: the BLACS must be the program's own.
EXTRA_DIST += src/compat/scalapack/exports.map

if HAVE_MPI
lib_LTLIBRARIES += libsheaf_scalapack.la
libsheaf_scalapack_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
libsheaf_scalapack_la_LIBADD = libsheaf.la $(MPI_LIBS) -ldl
libsheaf_scalapack_la_LDFLAGS = -version-info 0:0:0 \
	-Wl,--version-script=$(top_srcdir)/src/compat/scalapack/exports.map
nodist_libsheaf_scalapack_la_SOURCES = unity/libsheaf_scalapack_la.cpp
libsheaf_scalapack_la_SOURCES =
EXTRA_libsheaf_scalapack_la_SOURCES = \
	src/compat/scalapack/blacs.hpp \
	src/compat/scalapack/context.cpp \
	src/compat/scalapack/context.hpp \
	src/compat/scalapack/gpu_claim.cpp \
	src/compat/scalapack/gpu_claim.hpp \
	src/compat/scalapack/host_copy.cpp \
	src/compat/scalapack/host_copy.hpp \
	src/compat/scalapack/pgemm.cpp
endif
