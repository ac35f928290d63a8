#!/bin/sh
# The reference BLAS's level-3 test programs, on sheaf's GEMMs, from the build directory.
# SHEAF_BLAS_TESTS names the folder of xblat3s and sblat3.in, if it is not Debian's.
# shellcheck source=test/support/tap.sh
. "$(dirname "$0")/support/tap.sh"

set -- /usr/lib/*/blas
programs=${SHEAF_BLAS_TESTS:-$1}
adapter=$PWD/test/blas/.libs/adapter.so

# passes LETTER PLACE [BACKEND]. On the host the plain kernel runs, since the program's GEMM is now the adapter.
passes() (
    folder=$(mktemp -d) && cp "$adapter" "$folder" && cd "$folder" || exit
    trap 'rm -r "$folder"' EXIT
    test "$2" != host || export SHEAF_GEMM_KERNEL=portable
    test "$2" != emulated || { export SHEAF_GEMM_MATH=emulated SHEAF_GEMM_KERNEL=emulated && set -- "$1" gpu; }
    test -z "${3-}" || export SHEAF_BACKEND="$3"
    sed -e '/ VALUES OF N$/{/NUMBER/!s/.*/0 1 2 5 33 65/;}' -e '/^.GEMM /!s/ T PUT F/ F PUT F/' "$programs/${1}blat3.in" |
        SHEAF_TEST_PLACE=$2 LD_PRELOAD=./adapter.so "$programs/xblat3$1" && cat "${1}blat3.out" &&
        grep -q 'GEMM  *PASSED THE TESTS OF ERROR-EXITS' "${1}blat3.out" &&
        grep -q 'GEMM  *PASSED THE COMPUTATIONAL TESTS ( *17496 CALLS)' "${1}blat3.out"
)

why=
test -f "$adapter" || why="it needs a shared library"
test -x "$programs/xblat3s" || why="the programs are missing (Debian: libblas-test)"
missing=$why
for place in host gpu streamed; do
    test "$place" = host || ./sheaf-info | grep -q "holds code" || why=${why:-no usable GPU}
    test "$place" = host || tap_tags=" [gpu]"
    for letter in s d c z; do
        check_or_skip "$place: xblat3$letter" passes $letter $place
    done
done
for letter in d z; do
    check_or_skip "emulated: xblat3$letter" passes $letter emulated
done

why=$missing tap_tags=
SHEAF_BACKEND=opencl ./sheaf-info | grep -q "OpenCL, .*holds code" || why=${why:-no OpenCL device}
for place in gpu streamed; do
    for letter in z s d c; do
        check_or_skip "OpenCL, $place: xblat3$letter" passes $letter $place opencl
        test "${SHEAF_TEST_OPENCL-}" = all || why=${why:-set SHEAF_TEST_OPENCL=all}
    done
done
finish
