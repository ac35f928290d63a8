dnl Finds PETSc, whose star forest is a peer of sheaf-bench. The library never links it.

AC_ARG_WITH([petsc], [AS_HELP_STRING([--with-petsc],
  [let sheaf-bench time PETSc, which pkg-config must find, and which must use the same MPI (default: no)])],
  [], [with_petsc=no])
AS_CASE([$with_petsc],
  [no], [],
  [yes], [PKG_CHECK_MODULES([PETSC], [PETSc])
          PETSC_CFLAGS=`AS_ECHO([" $PETSC_CFLAGS"]) | sed 's/ -I/ -isystem /g'`
          AC_DEFINE([SHEAF_HAVE_PETSC], [1], [sheaf-bench links PETSc.])],
  [AC_MSG_ERROR([--with-petsc takes no directory. Add that of PETSc.pc to PKG_CONFIG_PATH.])])
AM_CONDITIONAL([HAVE_PETSC], [test "$with_petsc" = yes])
