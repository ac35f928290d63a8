dnl The host backend and its BLAS. Vector paths are chosen at run time, so nothing here depends on the
dnl processor.

sheaf_host_compiler=$($CXX --version 2>/dev/null | sed -e 's/@<:@"\\@:>@//g' -e 1q)
AC_DEFINE_UNQUOTED([SHEAF_HOST_COMPILER], ["$sheaf_host_compiler"], [The compiler of the host code.])
SHEAF_SUMMARY([Host compiler], [$sheaf_host_compiler])

dnl The first keeps arithmetic equal to the GPU's. The second needs no OpenMP library.
AC_SUBST([HOST_BACKEND_CXXFLAGS], ["-ffp-contract=off -fopenmp-simd"])

AC_ARG_WITH([blas], [AS_HELP_STRING([--with-blas@<:@=LIBS@:>@],
  [the BLAS for GEMM on the processor, such as "-L/opt/blis/lib -lblis" (default: used if it works)])])

dnl SHEAF_TRY_BLAS(LIBS)
m4_define([SHEAF_TRY_BLAS], [AS_IF([test "$have_blas" = no], [
  BLAS_LIBS=$1
  sheaf_why="$sheaf_why \"$BLAS_LIBS\""
  SHEAF_TRY_LINK([], [$BLAS_LIBS], [extern "C" void sgemm_(), dgemm_(), cgemm_(), zgemm_();],
    [sgemm_(); dgemm_(); cgemm_(); zgemm_();], [have_blas=yes])])])

have_blas=no
sheaf_why="--without-blas"
AS_IF([test "$with_blas" != no], [
  AC_MSG_CHECKING([for a BLAS])
  sheaf_why="$CXX finds no dgemm_ in"
  AS_CASE([$with_blas],
    [yes|""], [for sheaf_try in "$($PKG_CONFIG --libs openblas 2>&AS_MESSAGE_LOG_FD)" -lopenblas -lblas; do
                 SHEAF_TRY_BLAS([$sheaf_try])
               done],
    [-*|*[[/.\ ]]*], [SHEAF_TRY_BLAS([$with_blas])],
    [SHEAF_TRY_BLAS([-l$with_blas])])
  AC_MSG_RESULT([$have_blas])
  AS_IF([test "$have_blas" = no && test -n "$with_blas"],
    [AC_MSG_ERROR([--with-blas was given, but $sheaf_why. Give --with-blas="-LDIR -lNAME", or --without-blas.])])])

AS_IF([test "$have_blas" = yes],
  [AC_DEFINE([SHEAF_HAVE_BLAS], [1], [A BLAS was found.])
   SHEAF_SUMMARY([BLAS], [${BLAS_LIBS:-that of $CXX}])],
  [BLAS_LIBS=
   SHEAF_SUMMARY([BLAS], [off: $sheaf_why])])
AC_SUBST([BLAS_LIBS])
AM_CONDITIONAL([HAVE_BLAS], [test "$have_blas" = yes])
