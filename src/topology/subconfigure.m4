dnl Finds hwloc, which says how far each GPU is from a rank's CPUs.

AC_ARG_WITH([hwloc], [AS_HELP_STRING([--with-hwloc@<:@=DIR@:>@],
  [hwloc 2, to give each rank its nearest GPU (default: used if it works)])])

have_hwloc=no
sheaf_why="--without-hwloc"
AS_IF([test "$with_hwloc" != no], [
  AS_CASE([$with_hwloc],
    [yes|""], [PKG_CHECK_MODULES([HWLOC], [hwloc], [], [HWLOC_LIBS=-lhwloc])],
    [HWLOC_CFLAGS="-I$with_hwloc/include" HWLOC_LIBS="-L$with_hwloc/lib -Wl,-rpath,$with_hwloc/lib -lhwloc"])
  AC_MSG_CHECKING([for hwloc 2])
  sheaf_why="$CXX cannot link a program of hwloc 2 with \"$HWLOC_CFLAGS $HWLOC_LIBS\""
  AS_CASE([$with_hwloc], [yes|""], [sheaf_header=hwloc.h], [sheaf_header="$with_hwloc/include/hwloc.h"])
  SHEAF_TRY_LINK([$HWLOC_CFLAGS], [$HWLOC_LIBS], [#include <$sheaf_header>],
    [return hwloc_topology_set_io_types_filter(0, HWLOC_TYPE_FILTER_KEEP_ALL);], [have_hwloc=yes])
  AC_MSG_RESULT([$have_hwloc])
  AS_IF([test "$have_hwloc" = no && test -n "$with_hwloc"],
    [AC_MSG_ERROR([--with-hwloc was given, but $sheaf_why. Give --with-hwloc=DIR, or --without-hwloc.])])])

AS_IF([test "$have_hwloc" = yes],
  [AC_DEFINE([SHEAF_HAVE_HWLOC], [1], [hwloc was found.])
   SHEAF_SUMMARY([hwloc], [$HWLOC_LIBS])],
  [HWLOC_CFLAGS= HWLOC_LIBS=
   SHEAF_SUMMARY([hwloc], [off: $sheaf_why])])
AM_CONDITIONAL([HAVE_HWLOC], [test "$have_hwloc" = yes])
