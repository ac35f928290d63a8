dnl Finds OpenCL's header. The loader is never linked, but opened when a program asks for OpenCL.

AC_ARG_WITH([opencl], [AS_HELP_STRING([--with-opencl@<:@=DIR@:>@],
  [the headers of OpenCL 1.2 or later (default: used if they are found)])])

have_opencl=no
opencl_lib= OPENCL_CPPFLAGS=
sheaf_why="--without-opencl"
AS_IF([test "$with_opencl" != no], [
  AC_MSG_CHECKING([for OpenCL])
  sheaf_why="$CXX finds no usable CL/cl.h"
  AS_CASE([$with_opencl], [yes|""], [opencl_root=.],
    [opencl_root=$(cd "$with_opencl" 2>/dev/null && test -f include/CL/cl.h && pwd)
     sheaf_why="$with_opencl has no usable include/CL/cl.h"
     opencl_lib=$opencl_root/lib
     AS_IF([test -f "${opencl_lib}64/libOpenCL.so.1"], [opencl_lib=${opencl_lib}64])
     dnl The system's own folder must keep its place among the compiler's.
     AS_IF([test "$opencl_root" != /usr], [OPENCL_CPPFLAGS="-isystem $opencl_root/include"])])
  AS_IF([test -n "$opencl_root"],
    [SHEAF_TRY_LINK([$OPENCL_CPPFLAGS -DCL_TARGET_OPENCL_VERSION=120], [], [#include <CL/cl.h>],
      [return sizeof(&clEnqueueBarrierWithWaitList) == 0;], [have_opencl=yes])])
  AC_MSG_RESULT([$have_opencl])])
AS_IF([test "$have_opencl" = no && test -n "$with_opencl" && test "$with_opencl" != no],
  [AC_MSG_ERROR([--with-opencl was given, but $sheaf_why. Install the headers (Debian: ocl-icd-opencl-dev), give --with-opencl=DIR, or --without-opencl.])])

AS_IF([test "$have_opencl" = yes],
  [AC_DEFINE([SHEAF_HAVE_OPENCL], [1], [The OpenCL backend is built.])
   AC_DEFINE_UNQUOTED([SHEAF_OPENCL_LIBDIR], ["$opencl_lib"], [Where to find the loader if the library path has none.])
   SHEAF_SUMMARY([OpenCL], [the loader is opened at run time])],
  [OPENCL_CPPFLAGS=
   SHEAF_SUMMARY([OpenCL], [off: $sheaf_why])])
AC_SUBST([OPENCL_CPPFLAGS])
AM_CONDITIONAL([HAVE_OPENCL], [test "$have_opencl" = yes])
AM_CONDITIONAL([HAVE_SIMT], [test "$have_opencl" = yes || test "$have_cuda" = yes])
