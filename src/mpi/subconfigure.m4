dnl Finds an MPI by asking its compiler wrapper, and the launcher that belongs to it.

AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi@<:@=DIR@:>@],
  [the MPI for exchanges between ranks (default: used if it works)])])
AC_ARG_VAR([MPICC], [the MPI's C compiler wrapper])
AC_ARG_VAR([MPICXX], [the MPI's C++ compiler wrapper, used if MPICC is not set])
AC_ARG_VAR([MPIEXEC], [the command through which "make check" starts MPI tests (default: the wrapper's mpiexec)])
AC_ARG_VAR([MPIEXEC_FLAGS], [its flags, which precede -n])

dnl mpicc.mpich goes with mpiexec.mpich, and DIR/bin/mpicc with DIR/bin/mpiexec.
sheaf_beside_wrapper() {
  printf '%s\n' "$sheaf_wrapper" | sed 's,@<:@^/.@:>@*\(\.@<:@^/@:>@*\)\{0\,1\}$,'"$[]1"'\1,'
}

have_mpi=no
sheaf_why="--without-mpi"
AS_IF([test "$with_mpi" != no], [
  AS_CASE([$with_mpi], [yes|""], [sheaf_wrapper=${MPICC:-${MPICXX:-mpicc}}], [
    sheaf_wrapper=${MPICC:-${MPICXX:-$with_mpi/bin/mpicc}}])
  AC_MSG_CHECKING([for MPI through $sheaf_wrapper])
  sheaf_why="\"$sheaf_wrapper -show\" does not run"
  AS_IF([sheaf_shown=$("$sheaf_wrapper" -show 2>&AS_MESSAGE_LOG_FD)], [
    MPI_CPPFLAGS="-DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX" MPI_LIBS=
    for sheaf_word in $sheaf_shown; do
      AS_CASE([$sheaf_word],
        [-I/usr/include], [],
        [-I*], [MPI_CPPFLAGS="$MPI_CPPFLAGS -isystem ${sheaf_word@%:@-I}"],
        dnl A distribution's wrapper also shows the flags that it was built with.
        [-Wl,-B*|-Wl,-z,*], [],
        [-L*|-l*|-Wl,*|-pthread], [MPI_LIBS="$MPI_LIBS $sheaf_word"])
    done
    sheaf_why="$CXX cannot link an MPI 3 program with the flags of $sheaf_wrapper"
    SHEAF_TRY_LINK([$MPI_CPPFLAGS], [$MPI_LIBS], [#include <mpi.h>],
      [return PMPI_Ibarrier(MPI_COMM_WORLD, 0);], [have_mpi=yes])])
  AC_MSG_RESULT([$have_mpi])
  AS_IF([test "$have_mpi" = no && test -n "$with_mpi"],
    [AC_MSG_ERROR([--with-mpi was given, but $sheaf_why. Set MPICC or --with-mpi=DIR.])])])

sheaf_mpi_name=
AS_IF([test "$have_mpi" = yes], [
  cat >conftest.cpp <<'_SHEAF'
#include <mpi.h>
#if defined(OPEN_MPI)
sheaf_is Open MPI OMPI_MAJOR_VERSION . OMPI_MINOR_VERSION . OMPI_RELEASE_VERSION
#elif defined(MPICH_VERSION)
sheaf_is "MPICH" MPICH_VERSION
#else
sheaf_is MPI MPI_VERSION . MPI_SUBVERSION
#endif
_SHEAF
  sheaf_mpi_name=$($CXX -E -P $CPPFLAGS $MPI_CPPFLAGS conftest.cpp | sed -n 's/"//g; s/ *\. */./g; s/^sheaf_is //p')
  rm -f conftest.cpp
  test -n "$MPIEXEC" || MPIEXEC=$(sheaf_beside_wrapper mpiexec)
  AC_DEFINE([SHEAF_HAVE_MPI], [1], [An MPI was found.])
  SHEAF_SUMMARY([MPI], [$sheaf_mpi_name, through $sheaf_wrapper; tests start by $MPIEXEC])],
  [MPI_CPPFLAGS= MPI_LIBS=
   SHEAF_SUMMARY([MPI], [off: $sheaf_why])])
AC_DEFINE_UNQUOTED([SHEAF_MPI_NAME], ["$sheaf_mpi_name"], [The MPI's name and version, or nothing.])
AM_CONDITIONAL([HAVE_MPI], [test "$have_mpi" = yes])
AC_SUBST([MPI_CPPFLAGS])
AC_SUBST([MPI_LIBS])
