EXTRA_DIST += test/yaksa/library.sh

if YAKSA_COMPAT
TESTS += test/yaksa/library.sh
check_PROGRAMS += test/yaksa-client-test
test_yaksa_client_test_CPPFLAGS = -I$(top_srcdir)/src/compat/yaksa
test_yaksa_client_test_CFLAGS = $(AM_CFLAGS) -std=c99 -pedantic
test_yaksa_client_test_LDADD = src/compat/yaksa/libyaksa.la $(CUDA_LIBS)
test_yaksa_client_test_SOURCES = test/yaksa/client.c
## Never compiled: it only makes Automake link with CXX, whose flags the library may need.
nodist_EXTRA_test_yaksa_client_test_SOURCES = test/yaksa/link_with.cpp

if HAVE_GTEST
TESTS += test/yaksa-test
check_PROGRAMS += test/yaksa-test
test_yaksa_test_CPPFLAGS = $(test_flags)
## libsheaf gives the tests their memory and streams.
test_yaksa_test_LDADD = test/libsupport.a src/compat/yaksa/libyaksa.la libsheaf.la $(GTEST_LIBS) $(CUDA_LIBS)
nodist_test_yaksa_test_SOURCES = unity/test_yaksa_test.cpp
test_yaksa_test_SOURCES =
EXTRA_test_yaksa_test_SOURCES = \
	test/yaksa/moves.cpp \
	test/yaksa/oracle.cpp \
	test/yaksa/oracle.hpp \
	test/yaksa/types.cpp
if HAVE_CUDA
test_yaksa_test_SOURCES += test/gpu/kernels.cu
EXTRA_test_yaksa_test_SOURCES += test/yaksa/gpu_suite.cpp
endif
endif
endif
