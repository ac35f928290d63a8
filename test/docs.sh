#!/bin/sh
# Compiles the code in the README and the manual, from the build directory. The files in test/snippets
# declare the names that the snippets take for granted.
# shellcheck source=test/support/tap.sh
. "$(dirname "$0")/support/tap.sh"
top=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d) || exit
trap 'rm -r "$scratch"' EXIT

# compiles GROUP SUFFIX OPENING CLOSING COMPILER...: a # in OPENING becomes the snippet's number.
# A snippet's group is its language. The tutorial's C++ is a group apart, since it uses only the C API.
compiles() {
    file=$scratch/snippets.$2
    {
        cat "$top/test/snippets/$1.txt"
        awk -v wanted="$1" -v opening="$3" -v closing="$4" '
            { group = /^```/ ? substr($0, 4) : "" }
            group == "cpp" && FILENAME ~ /tutorial\.md$/ { group = "tutorial" }
            group == wanted { inside = 1; line = opening; sub(/#/, ++count, line); print line; next }
            inside && /^```$/ { inside = 0; print closing }
            inside { print }
            END { exit count == 0 }' "$top/README" "$top"/doc/*.md
    } >"$file" || return
    shift 4
    (cd "$scratch" && "$@" -c "$file")
}

# shellcheck disable=SC2086 # compilers and flags are lists of words
{
    check "the C snippets compile" compiles c c 'void snippet_#(void) {' '}' \
        $CC -std=c99 -pedantic -Wall -Werror "-I$top/include"
    why=
    test -n "$MPI_CPPFLAGS" || why="no MPI in this build"
    eval "set -- $MPI_CPPFLAGS"
    check_or_skip "the C++ snippets compile" compiles cpp cpp 'void snippet_#() {' '}' \
        $CXX -std=c++20 -fsyntax-only "-I$top/include" "$@"
    check_or_skip "the tutorial compiles" compiles tutorial cpp 'void snippet_#() {' '}' \
        $CXX -std=c++11 -fsyntax-only "-I$top/include" "$@"
    test -f sheaf_mpi.mod || why=${why:-no Fortran in this build}
    check_or_skip "the Fortran snippets compile" compiles fortran f90 'subroutine snippet_#(); use granted' 'end subroutine' \
        $FC "-I$PWD"
}
finish
