#!/bin/sh
# Code that was built against an earlier release's headers, from the build directory.
# shellcheck source=test/support/tap.sh
. "$(dirname "$0")/support/tap.sh"
# shellcheck source=test/support/mpi.sh
. "$(dirname "$0")/support/mpi.sh"

here=$(dirname "$0")
work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT

# The linker keeps the first copy of an inline function, so both orders count.
# shellcheck disable=SC2086 # CXX and the flags are lists of words
links_with_new_objects() {
    $CXX -std=c++20 -O0 $mpi_flags -DEARLIER -I"$here/data/release-0.3.0/include" \
        -c "$here/data/makers.cpp" -o "$work/old.o" &&
        $CXX -std=c++20 -O0 $mpi_flags -I"$here/../include" -c "$here/data/makers.cpp" -o "$work/new.o" &&
        $CXX "$work/old.o" "$work/new.o" -o "$work/old-first" && "$work/old-first" &&
        $CXX "$work/new.o" "$work/old.o" -o "$work/new-first" && "$work/new-first"
}

mpi_flags=
if grep -q '^#define SHEAF_HAVE_MPI' config.h; then
    mpi_flags="-DWITH_MPI ${MPI_CPPFLAGS-}"
    launch 1 test/client-0.3.0 >"$work/said"
else
    test/client-0.3.0 >"$work/said"
fi
status=$?
grep -v '^1\.\.' "$work/said"
tap_count=$(sed -n 's/^1\.\.//p' "$work/said")
test $status = 0 && test -n "$tap_count" || exit 1

# A bundle holds no headers: this check belongs to the machine that builds.
why=
test -n "${CXX-}" || why="CXX is not set"
! test -d "$here/../include" ||
    check_or_skip "objects of 0.3.0 and of this release each make their own structs" links_with_new_objects
finish
