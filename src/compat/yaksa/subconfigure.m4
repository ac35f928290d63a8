dnl libyaksa: the interface of MPICH's datatype engine, over sheaf's.

AC_ARG_ENABLE([yaksa-compat], [AS_HELP_STRING([--disable-yaksa-compat],
  [do not build the libyaksa that goes in LIBDIR/sheaf/yaksa (default: built)])],
  [], [enable_yaksa_compat=yes])
AS_CASE([$enable_yaksa_compat],
  [yes], [SHEAF_SUMMARY([libyaksa], [in sheaf/yaksa, under the library directory])],
  [no], [SHEAF_SUMMARY([libyaksa], [off: --disable-yaksa-compat])],
  [AC_MSG_ERROR([--enable-yaksa-compat is "$enable_yaksa_compat", but must be yes or no.])])
AM_CONDITIONAL([YAKSA_COMPAT], [test "$enable_yaksa_compat" = yes])

dnl Where there is only a static library, its needs are everyone's.
YAKSA_PRIVATE_LIBS="$CUDA_LIBS -lstdc++ -lm -pthread"
YAKSA_PUBLIC_LIBS=
AS_IF([test "$enable_shared" = no], [YAKSA_PUBLIC_LIBS=$YAKSA_PRIVATE_LIBS YAKSA_PRIVATE_LIBS=])
AC_SUBST([YAKSA_PRIVATE_LIBS])
AC_SUBST([YAKSA_PUBLIC_LIBS])
AC_CONFIG_FILES([src/compat/yaksa/yaksa.pc])
