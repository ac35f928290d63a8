AC_PREREQ([2.69])
AC_INIT([sheaf], [0.4.0])
AC_CONFIG_SRCDIR([include/sheaf.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects tar-ustar -Wall -Wno-portability -Wno-override])
AM_SILENT_RULES([yes])

# Debug information would triple the build time of the templates.
: "${CXXFLAGS=-O2}"
m4_foreach_w([name], [CPPFLAGS CFLAGS CXXFLAGS CUDAFLAGS FCFLAGS LDFLAGS], [SHEAF_DROP_FLAGS(name)
])
AC_PROG_CC
AC_PROG_CXX
AC_PROG_AWK
: "${AR_FLAGS=cr}" "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
m4_include([src/fortran/subconfigure.m4])
LT_INIT
AM_CONDITIONAL([BUILD_SHARED], [test "$enable_shared" = yes])
PKG_PROG_PKG_CONFIG
AC_LANG([C++])

SHEAF_CXX20
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
SHEAF_WARNINGS="-Wall -Wextra -Wshadow"
AS_IF([test "$enable_werror" = yes], [SHEAF_WARNINGS="$SHEAF_WARNINGS -Wconversion -Werror"])
AC_SUBST([SHEAF_WARNINGS])
AS_IF([test "$enable_werror:$GFC" = yes:yes], [AM_FCFLAGS="-std=f2018 -Wall -Wextra -Werror"])
AC_SUBST([AM_FCFLAGS])

dnl g++ stops inlining once a large file has grown by 40%, which leaves calls in hot loops of a unity build.
sheaf_saved_cxxflags=$CXXFLAGS
UNITY_CXXFLAGS=--param=inline-unit-growth=100
CXXFLAGS="$CXXFLAGS -Werror $UNITY_CXXFLAGS"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [], [UNITY_CXXFLAGS=])
CXXFLAGS=$sheaf_saved_cxxflags
AC_SUBST([UNITY_CXXFLAGS])

m4_include([src/backend/host/subconfigure.m4])
m4_include([src/backend/cuda/subconfigure.m4])
m4_include([src/backend/cuda/nccl/subconfigure.m4])
m4_include([src/backend/opencl/subconfigure.m4])
m4_include([src/mpi/subconfigure.m4])
m4_include([src/compat/scalapack/subconfigure.m4])
m4_include([src/topology/subconfigure.m4])
m4_include([src/tools/subconfigure.m4])
SHEAF_SUMMARY([Fortran], [$sheaf_fortran_summary])
m4_include([src/packaging/subconfigure.m4])
m4_include([src/compat/yaksa/subconfigure.m4])

PKG_CHECK_MODULES([GTEST], [gtest],
  [have_gtest=yes; SHEAF_SUMMARY([Tests], [GoogleTest])],
  [have_gtest=no; SHEAF_SUMMARY([Tests], [tools only: pkg-config finds no gtest])])
AM_CONDITIONAL([HAVE_GTEST], [test "$have_gtest" = yes])
AC_ARG_VAR([TEST_LAUNCHER], [the command through which "make check" starts each test, such as srun])

AC_SUBST([CONFIG_STATUS_DEPENDENCIES],
  ['$(top_srcdir)/src/backend/cuda/probe.sh $(top_srcdir)/src/mpi/probe.sh'])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT

printf '\n%s\n%s\n' "$PACKAGE_STRING will be installed in $prefix" "$sheaf_summary"
