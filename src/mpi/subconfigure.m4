dnl Finds an MPI. sheaf-bench times its MPI_Pack beside the host path; the library does not link it.

AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi@<:@=DIR@:>@],
  [the MPI that sheaf-bench compares with (default: used if it works)])])
AC_ARG_VAR([MPICC], [the MPI's C compiler wrapper])
AC_ARG_VAR([MPICXX], [the MPI's C++ compiler wrapper, used if MPICC is not set])

have_mpi=no
sheaf_why="--without-mpi"
AS_IF([test "$with_mpi" != no], [
  AS_CASE([$with_mpi], [yes|""], [sheaf_wrapper=mpicc], [sheaf_wrapper="$with_mpi/bin/mpicc"])
  sheaf_wrapper=${MPICC:-${MPICXX:-$sheaf_wrapper}}
  AC_MSG_CHECKING([for MPI through $sheaf_wrapper])
  sheaf_why="\"$sheaf_wrapper -show\" does not run"
  AS_IF([sheaf_shown=$("$sheaf_wrapper" -show 2>&AS_MESSAGE_LOG_FD)], [
    MPI_CPPFLAGS="-DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX"
    for sheaf_word in $sheaf_shown; do
      AS_CASE([$sheaf_word],
        [-I/usr/include], [],
        [-I*], [MPI_CPPFLAGS="$MPI_CPPFLAGS -isystem ${sheaf_word@%:@-I}"],
        [-L*|-l*|-Wl,*|-pthread], [MPI_LIBS="$MPI_LIBS $sheaf_word"])
    done
    sheaf_cppflags=$CPPFLAGS sheaf_libs=$LIBS
    CPPFLAGS="$CPPFLAGS $MPI_CPPFLAGS" LIBS="$MPI_LIBS $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]], [[return MPI_Finalize();]])], [have_mpi=yes],
      [sheaf_why="$CXX cannot link an MPI program with the flags of $sheaf_wrapper (see config.log)"])
    CPPFLAGS=$sheaf_cppflags LIBS=$sheaf_libs])
  AC_MSG_RESULT([$have_mpi])
  AS_IF([test "$have_mpi" = no && test -n "$with_mpi"],
    [AC_MSG_ERROR([--with-mpi was given, but $sheaf_why. Set MPICC or --with-mpi=DIR.])])])

AS_IF([test "$have_mpi" = yes],
  [AC_DEFINE([SHEAF_HAVE_MPI], [1], [An MPI was found.])
   SHEAF_SUMMARY([MPI], [$sheaf_wrapper, as the peer of sheaf-bench])],
  [MPI_CPPFLAGS= MPI_LIBS=
   SHEAF_SUMMARY([MPI], [off: $sheaf_why])])
AM_CONDITIONAL([HAVE_MPI], [test "$have_mpi" = yes])
AC_SUBST([MPI_CPPFLAGS])
AC_SUBST([MPI_LIBS])
