## The MPI interposer. Like the core, it is compiled once, and its tests link those objects.
EXTRA_DIST += src/compat/pmpi/libsheaf_pmpi.map

if HAVE_MPI
noinst_LTLIBRARIES += libinterposer.la
libinterposer_la_LIBTOOLFLAGS = $(libcore_la_LIBTOOLFLAGS)
libinterposer_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
libinterposer_la_CXXFLAGS = $(libcore_la_CXXFLAGS)
libinterposer_la_LIBADD = -ldl
nodist_libinterposer_la_SOURCES = unity/libinterposer_la.cpp
libinterposer_la_SOURCES =
EXTRA_libinterposer_la_SOURCES = \
	src/compat/pmpi/call.cpp \
	src/compat/pmpi/call.hpp \
	src/compat/pmpi/collectives.cpp \
	src/compat/pmpi/completion.cpp \
	src/compat/pmpi/errors.cpp \
	src/compat/pmpi/errors.hpp \
	src/compat/pmpi/exports.hpp \
	src/compat/pmpi/fortran.cpp \
	src/compat/pmpi/fortran.hpp \
	src/compat/pmpi/group.cpp \
	src/compat/pmpi/group.hpp \
	src/compat/pmpi/messages.cpp \
	src/compat/pmpi/packing.cpp \
	src/compat/pmpi/typed_buffer.cpp \
	src/compat/pmpi/typed_buffer.hpp \
	src/compat/pmpi/reductions.cpp \
	src/compat/pmpi/refusals.cpp \
	src/compat/pmpi/requests.cpp \
	src/compat/pmpi/requests.hpp \
	src/compat/pmpi/settings.cpp \
	src/compat/pmpi/settings.hpp \
	src/compat/pmpi/stage.cpp \
	src/compat/pmpi/stage.hpp

lib_LTLIBRARIES += libsheaf_pmpi.la
libsheaf_pmpi_la_SOURCES =
nodist_EXTRA_libsheaf_pmpi_la_SOURCES = link_with.cpp
libsheaf_pmpi_la_LIBADD = libinterposer.la libsheaf.la $(MPI_LIBS)
libsheaf_pmpi_la_LDFLAGS = -version-info 0:0:0 -no-undefined \
	-Wl,--version-script=$(top_srcdir)/src/compat/pmpi/libsheaf_pmpi.map
EXTRA_libsheaf_pmpi_la_DEPENDENCIES = src/compat/pmpi/libsheaf_pmpi.map
endif
