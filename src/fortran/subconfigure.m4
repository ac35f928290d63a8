dnl Finds a compiler for the Fortran modules. It must precede LT_INIT.

AC_ARG_ENABLE([fortran], [AS_HELP_STRING([--disable-fortran],
  [build no Fortran modules (default: built if a compiler works)])])

have_fortran=no
sheaf_why="--disable-fortran"
AS_IF([test "$enable_fortran" = no], [FC=no])
: "${FCFLAGS=-O2}"
AC_PROG_FC
AS_IF([test "$enable_fortran" != no], [
  AC_MSG_CHECKING([for Fortran 2018's assumed types])
  sheaf_why="$FC cannot link a program with type(*)"
  test -n "$FC" || sheaf_why="no compiler was found"
  AC_LANG_PUSH([Fortran])
  ac_ext=f90
  AS_IF([test -n "$FC"], [AC_LINK_IFELSE([[program main
contains
    subroutine take(buffer)
        type(*) :: buffer(*)
    end subroutine
end program]], [have_fortran=yes], [sheaf_why="$sheaf_why ($(grep -i -m 1 -E 'error|not found|no such' conftest.err))"])])
  AC_LANG_POP([Fortran])
  AC_MSG_RESULT([$have_fortran])
  AS_IF([test "$have_fortran:$enable_fortran" = no:yes],
    [AC_MSG_ERROR([--enable-fortran was given, but $sheaf_why. Set FC, or use --disable-fortran.])])])
AS_IF([test "$have_fortran" = yes], [sheaf_fortran_summary=$FC], [FC=no sheaf_fortran_summary="off: $sheaf_why"])
AM_CONDITIONAL([HAVE_FORTRAN], [test "$have_fortran" = yes])
AC_SUBST([have_fortran])
