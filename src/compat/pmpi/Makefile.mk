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
	src/compat/pmpi/direct/arena.cpp \
	src/compat/pmpi/direct/arena.hpp \
	src/compat/pmpi/direct/communicator.cpp \
	src/compat/pmpi/direct/communicator.hpp \
	src/compat/pmpi/direct/constructors.cpp \
	src/compat/pmpi/direct/control.cpp \
	src/compat/pmpi/direct/control.hpp \
	src/compat/pmpi/direct/header.cpp \
	src/compat/pmpi/direct/header.hpp \
	src/compat/pmpi/direct/job.cpp \
	src/compat/pmpi/direct/job.hpp \
	src/compat/pmpi/direct/parts.cpp \
	src/compat/pmpi/direct/parts.hpp \
	src/compat/pmpi/direct/payload.cpp \
	src/compat/pmpi/direct/payload.hpp \
	src/compat/pmpi/direct/reduce.cpp \
	src/compat/pmpi/direct/reduce.hpp \
	src/compat/pmpi/direct/schedule.cpp \
	src/compat/pmpi/direct/schedule.hpp \
	src/compat/pmpi/direct/shares.cpp \
	src/compat/pmpi/direct/shares.hpp \
	src/compat/pmpi/errors.cpp \
	src/compat/pmpi/errors.hpp \
	src/compat/pmpi/exports.hpp \
	src/compat/pmpi/files.cpp \
	src/compat/pmpi/fortran.cpp \
	src/compat/pmpi/fortran.hpp \
	src/compat/pmpi/gpu_queue.cpp \
	src/compat/pmpi/gpu_queue.hpp \
	src/compat/pmpi/group.cpp \
	src/compat/pmpi/group.hpp \
	src/compat/pmpi/lifetime.cpp \
	src/compat/pmpi/lifetime.hpp \
	src/compat/pmpi/loader.cpp \
	src/compat/pmpi/loader.hpp \
	src/compat/pmpi/messages.cpp \
	src/compat/pmpi/one_sided.cpp \
	src/compat/pmpi/packing.cpp \
	src/compat/pmpi/queries.cpp \
	src/compat/pmpi/reductions.cpp \
	src/compat/pmpi/refusals.cpp \
	src/compat/pmpi/requests.cpp \
	src/compat/pmpi/requests.hpp \
	src/compat/pmpi/settings.cpp \
	src/compat/pmpi/settings.hpp \
	src/compat/pmpi/signatures.hpp \
	src/compat/pmpi/stage.cpp \
	src/compat/pmpi/stage.hpp \
	src/compat/pmpi/summary.cpp \
	src/compat/pmpi/summary.hpp \
	src/compat/pmpi/typed_buffer.cpp \
	src/compat/pmpi/typed_buffer.hpp

lib_LTLIBRARIES += libsheaf_pmpi.la
libsheaf_pmpi_la_SOURCES = src/compat/pmpi/bindings.cpp
libsheaf_pmpi_la_CPPFLAGS = $(libinterposer_la_CPPFLAGS)
libsheaf_pmpi_la_LIBADD = libinterposer.la libsheaf.la $(MPI_LIBS)
libsheaf_pmpi_la_LDFLAGS = -version-info 1:0:1 -no-undefined \
	-Wl,--version-script=$(top_srcdir)/src/compat/pmpi/libsheaf_pmpi.map
EXTRA_libsheaf_pmpi_la_DEPENDENCIES = src/compat/pmpi/libsheaf_pmpi.map

## Which wrappers exist depends on mpi.h, so the preprocessor lists them for bindings.cpp.
pmpi_wrappers.inc: unity/libinterposer_la.cpp $(EXTRA_libinterposer_la_SOURCES)
	$(AM_V_GEN)$(CXX) $(DEFAULT_INCLUDES) $(libinterposer_la_CPPFLAGS) $(CPPFLAGS) $(CXX20_FLAG) -DSHEAF_LIST_WRAPPERS \
		-E unity/libinterposer_la.cpp >$@.new && grep -o 'SHEAF_FORWARD([^)]*)' $@.new >$@ && rm $@.new
$(libsheaf_pmpi_la_OBJECTS): pmpi_wrappers.inc
CLEANFILES += pmpi_wrappers.inc
generated_headers += pmpi_wrappers.inc

pmpiincludedir = $(pkgincludedir)/pmpi
pmpiinclude_HEADERS = src/compat/pmpi/include/mpi-ext.h
nodist_pkgconfig_DATA += sheaf-pmpi.pc
endif
