dnl Finds NCCL's header. The library is never linked, but opened when an exchange first needs it.

AC_ARG_WITH([nccl], [AS_HELP_STRING([--with-nccl@<:@=DIR@:>@],
  [NCCL 2.13 or later, for SHEAF_TRANSPORT=nccl (default: used if its header is found)])])

have_nccl=no
sheaf_why="--without-nccl"
AS_IF([test "$with_nccl" != no && test "$have_cuda" = no], [sheaf_why="it needs CUDA"],
  [test "$with_nccl" != no], [
  AS_CASE([$with_nccl],
    [yes|""], [nccl_header=nccl.h nccl_lib=$cuda_lib],
    [nccl_header=$(cd "$with_nccl" 2>/dev/null && pwd)/include/nccl.h
     nccl_lib=${nccl_header%/include/nccl.h}/lib
     AS_IF([test -f "${nccl_lib}64/libnccl.so.2"], [nccl_lib=${nccl_lib}64])])
  AC_MSG_CHECKING([for NCCL])
  sheaf_why="$CXX finds no usable $nccl_header"
  SHEAF_TRY_LINK([$CUDA_CPPFLAGS], [], [#include <$nccl_header>],
    [return sizeof(&ncclGetLastError) == 0;], [have_nccl=yes])
  AC_MSG_RESULT([$have_nccl])])
AS_IF([test "$have_nccl" = no && test -n "$with_nccl" && test "$with_nccl" != no],
  [AC_MSG_ERROR([--with-nccl was given, but $sheaf_why. Give --with-nccl=DIR, or --without-nccl.])])

AS_IF([test "$have_nccl" = yes],
  [AC_DEFINE([SHEAF_HAVE_NCCL], [1], [The header of NCCL was found.])
   AC_DEFINE_UNQUOTED([SHEAF_NCCL_HEADER], [<$nccl_header>], [That header.])
   AC_DEFINE_UNQUOTED([SHEAF_NCCL_LIBDIR], ["$nccl_lib"], [Where to find NCCL if the loader does not.])
   SHEAF_SUMMARY([NCCL], [opened at run time, from the library path or $nccl_lib])],
  [SHEAF_SUMMARY([NCCL], [off: $sheaf_why])])
