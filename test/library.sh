#!/bin/sh
# The shared library's surface, from the build directory.
# shellcheck source=test/support/tap.sh
. "$(dirname "$0")/support/tap.sh"

library=.libs/libsheaf.so
include=$(dirname "$0")/../include
abi=$(dirname "$0")/abi

functions_of() {
    sed -n '/^static/!s/^[a-z].*[ *]\(sheaf_[a-z_]*\)(.*/\1/p' "$@"
}

exports_what_it_declares() {
    exported=$(nm -D --defined-only "$library" | awk '{ print $3 }' | sort)
    set -- "$include"/sheaf/*.h
    if grep -q '^#define SHEAF_HAVE_MPI' config.h; then
        set -- "$@" "$include/sheaf_mpi.h" "$include"/sheaf/mpi/*.h
    fi
    declared=$(functions_of "$@" | sort)
    printf '%s\n' "$exported" "$declared" | sort | uniq -u
    test -n "$declared" && test "$exported" = "$declared"
}

# A build without MPI lacks the functions of sheaf_mpi.h and what that includes.
exports_the_tracked_list() {
    {
        nm -D --defined-only "$library" | awk '{ print $3 }'
        grep -q '^#define SHEAF_HAVE_MPI' config.h || functions_of "$include/sheaf_mpi.h" "$include"/sheaf/mpi/*.h
    } | LC_ALL=C sort | diff "$abi/exports.txt" -
}

# Prints NAME=NUMBER for each constant in the C or Fortran files.
constants_of() {
    sed -E 's/#define (SHEAF_[A-Z0-9_]+) \(*(\([a-z0-9_]+\))?/\1 = /; s/= sheaf_type\(/= /g' "$@" |
        grep -o -E 'SHEAF_[A-Z0-9_]+ = -?[0-9]+' | grep -v -E 'SHEAF_(VERSION|MPI_ABI)' | tr -d ' ' | LC_ALL=C sort
}

keeps_its_numbers() {
    constants_of "$include"/sheaf/*.h "$include/sheaf_mpi.h" "$include"/sheaf/mpi/*.h | diff "$abi/constants.txt" -
}

# Fortran lacks only the texts about the build, the GPUs and the settings, and C's own twins.
fortran_restates_the_headers() {
    set -- "$include"/../src/fortran/*.f90
    test "$(constants_of "$@")" = "$(grep -v SHEAF_BUILD_ "$abi/constants.txt")" || return
    grep -v -E '_abi$|build_info|_platforms|device_(query|distance)|_setting_(count|query)' "$abi/exports.txt" | while read -r name; do
        grep -q "function $name(" "$@" || ! echo "Fortran lacks $name" || return
    done
}

needs_no_cuda() {
    needed=$(objdump -p "$library" | grep NEEDED) && ! printf '%s\n' "$needed" | grep libcu
}

passes_no_cuda_on() {
    grep '^dependency_libs=' libsheaf.la && ! grep cudart libsheaf.la
}

# as_guest LIBRARY: see blas/guest.c.
# shellcheck disable=SC2086 # compilers and flags are lists of words
as_guest() (
    sources=$(dirname "$0")/blas
    $CC -shared -fPIC -DLAPACK -o "$scratch/liblapack64.so" "$sources/plugin.c" &&
        $CC -shared -fPIC -o "$scratch/plugin.so" "$sources/plugin.c" "$scratch/liblapack64.so" &&
        $CC "-I$include" -o "$scratch/guest" "$sources/guest.c" -ldl &&
        LD_LIBRARY_PATH=.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$scratch/guest" "$1" "$scratch/plugin.so" | paste -s -d ';' -
)

keeps_its_blas_to_itself() {
    says 0 "^loaded: 1 thread, BLAS hidden;product 6: BLAS hidden, pivot 2$" as_guest "$1"
}

names_a_missing_blas() {
    cp "$library" "$scratch/alone.so" &&
        says 0 "the BLAS cannot be loaded: .*libsheaf_blas.*;product 0" as_guest "$scratch/alone.so"
}

scratch=$(mktemp -d) || exit
trap 'rm -r "$scratch"' EXIT
if test -f "$library"; then
    check "the library exports its headers' functions and nothing else" exports_what_it_declares
    check "the exports are the tracked list" exports_the_tracked_list
    check "the library needs no CUDA library to load" needs_no_cuda
    check "libtool passes no CUDA library on to clients" passes_no_cuda_on
    why=
    grep -q '^#define SHEAF_HAVE_BLAS' config.h || why="no BLAS in this build"
    check_or_skip "the library keeps its BLAS to itself" keeps_its_blas_to_itself "$library"
    check_or_skip "a BLAS that cannot be loaded is an error that names it" names_a_missing_blas
    test -f .libs/libsheaf_pmpi.so || why=${why:-no MPI in this build}
    check_or_skip "the interposer brings no BLAS either" keeps_its_blas_to_itself .libs/libsheaf_pmpi.so
else
    skip "the shared library" "it is not built"
fi
check "the constants are the tracked list" keeps_its_numbers
check "the Fortran modules restate the headers" fortran_restates_the_headers
check "the header's version is the package's" \
    says 0 "^sheaf-info $(sed -n 's/^Version: //p' sheaf.pc)$" ./sheaf-info --version
finish
