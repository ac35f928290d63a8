# SHEAF_SUMMARY(PART, STATE): adds a line to what configure prints last.
AC_DEFUN([SHEAF_SUMMARY], [sheaf_summary="$sheaf_summary
$(printf '  %-16s%s' "$1" "$2")"])

# SHEAF_COMPLAINT: the first error of the compilation that has just failed.
AC_DEFUN([SHEAF_COMPLAINT], [$(grep -E -m 1 'error|cannot find|undefined|not found' conftest.err)])

# SHEAF_CXX20: sets CXX20_FLAG to what CXX needs for C++20.
AC_DEFUN([SHEAF_CXX20], [
AC_MSG_CHECKING([how $CXX compiles C++20])
sheaf_flags=$CXXFLAGS
CXX20_FLAG=no
for sheaf_try in "" -std=c++20; do
  CXXFLAGS="$sheaf_try $sheaf_flags"
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <algorithm>
#include <bit>
#include <span>]], [[int a[2]{}; std::ranges::sort(std::span(a)); return std::bit_cast<int>(0.0F);]])],
    [CXX20_FLAG=$sheaf_try; break], [sheaf_why=SHEAF_COMPLAINT])
done
CXXFLAGS=$sheaf_flags
AC_MSG_RESULT([${CXX20_FLAG:-by default}])
AS_IF([test "$CXX20_FLAG" = no],
  [AC_MSG_ERROR([$CXX cannot compile C++20 ($sheaf_why). Set CXX to g++ 11, clang++ 16 or later.])])
AC_SUBST([CXX20_FLAG])
])

# SHEAF_TRY_LINK(CPPFLAGS, LIBS, PROLOGUE, BODY, IF-LINKED): if it fails, the compiler's complaint
# is added to sheaf_why.
AC_DEFUN([SHEAF_TRY_LINK], [
sheaf_cppflags=$CPPFLAGS sheaf_libs=$LIBS
CPPFLAGS="$CPPFLAGS $1" LIBS="$2 $LIBS"
AC_LINK_IFELSE([AC_LANG_PROGRAM([[$3]], [[$4]])], [$5], [sheaf_why="$sheaf_why (SHEAF_COMPLAINT)"])
CPPFLAGS=$sheaf_cppflags LIBS=$sheaf_libs
])
