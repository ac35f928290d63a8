## The interposer's tests: one suite, linked without it, with it, and with it over the mock GPU.
TESTS += test/pmpi/pmpi.sh
EXTRA_DIST += test/pmpi/arrays.py test/pmpi/asks.c test/pmpi/bindings.F90 test/pmpi/pmpi.sh \
	test/pmpi/profiler.c

if HAVE_MPI
check_LTLIBRARIES += test/pmpi/libsuite.la
test_pmpi_libsuite_la_LIBTOOLFLAGS = $(libcore_la_LIBTOOLFLAGS)
test_pmpi_libsuite_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
test_pmpi_libsuite_la_LIBADD = -ldl
nodist_test_pmpi_libsuite_la_SOURCES = unity/test_pmpi_libsuite_la.cpp
test_pmpi_libsuite_la_SOURCES =
EXTRA_test_pmpi_libsuite_la_SOURCES = \
	test/pmpi/collectives.cpp \
	test/pmpi/data.cpp \
	test/pmpi/files.cpp \
	test/pmpi/forms.hpp \
	test/pmpi/limits.cpp \
	test/pmpi/main.cpp \
	test/pmpi/messages.cpp \
	test/pmpi/one_sided.cpp \
	test/pmpi/reductions.cpp \
	test/pmpi/requests.cpp \
	test/pmpi/suite.hpp \
	test/pmpi/traffic.cpp

check_PROGRAMS += test/pmpi/plain test/pmpi/linked
## Real programs, not Libtool's scripts, so that LD_PRELOAD reaches nothing else.
test_pmpi_plain_LDFLAGS = -no-install
test_pmpi_plain_SOURCES =
nodist_EXTRA_test_pmpi_plain_SOURCES = test/pmpi/link_with.cpp
test_pmpi_plain_LDADD = test/pmpi/libsuite.la libsheaf.la $(CUDA_LIBS) $(MPI_LIBS)

test_pmpi_linked_LDFLAGS = -no-install
test_pmpi_linked_SOURCES =
nodist_EXTRA_test_pmpi_linked_SOURCES = test/pmpi/link_with.cpp
test_pmpi_linked_LDADD = test/pmpi/libsuite.la libsheaf_pmpi.la libsheaf.la $(CUDA_LIBS) $(MPI_LIBS)

if HAVE_GTEST
check_PROGRAMS += test/pmpi/mocked
## The rig's objects are those of test/mpi-test, so that they are compiled once.
test_pmpi_mocked_SOURCES = test/pmpi/mocked.cpp
test_pmpi_mocked_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS) -I$(top_srcdir)/test
test_pmpi_mocked_LDFLAGS = $(test_mpi_test_LDFLAGS)
test_pmpi_mocked_LDADD = $(filter %-rig.$(OBJEXT) %-rig_mpi.$(OBJEXT) \
	%/kernels.$(OBJEXT),$(test_mpi_test_OBJECTS)) test/libmock.a \
	test/pmpi/libsuite.la libinterposer.la libranks.la $(core_libs) $(MPI_LIBS)
test_pmpi_mocked_DEPENDENCIES = $(filter %.$(OBJEXT) %.a %.la,$(test_pmpi_mocked_LDADD))
endif
endif
