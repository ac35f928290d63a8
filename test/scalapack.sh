#!/bin/sh
# An unchanged ScaLAPACK program, with and without libsheaf_scalapack, from the build directory.
# shellcheck source=test/support/tap.sh
. "$(dirname "$0")/support/tap.sh"
# shellcheck source=test/support/mpi.sh
. "$(dirname "$0")/support/mpi.sh"

library=.libs/libsheaf_scalapack.so
export OPENBLAS_NUM_THREADS=1

# taken_over PATTERN COMMAND...: the residuals hold, and the log shows who multiplied, and where.
taken_over() {
    pattern=$1
    shift
    said=$(launch 4 env SHEAF_LOG=info "$@" 2>&1)
    status=$?
    printf '%s\n' "$said" | grep -v '^sheaf: '
    for pattern in '^0 wrong' 'sheaf: pzgemm of' "$pattern"; do
        printf '%s\n' "$said" | grep -q -e "$pattern" || ! echo "Nothing matches \"$pattern\"." || return
    done
    return $status
}

left_alone() {
    said=$(launch 4 env SHEAF_LOG=info "$@" 2>&1) && printf '%s\n' "$said" | grep '^0 wrong' &&
        ! printf '%s\n' "$said" | grep 'sheaf: p.gemm of'
}

# pblas_tester LETTER: ScaLAPACK's own test of the products, with descriptors of eleven integers. The
# sed gives A short first blocks, and leaves out the other routines. Its 4 problems run on 4 grids.
pblas_tester() (
    input=P$(echo "$1" | tr sdcz SDCZ)BLAS3TST.dat
    build=$PWD
    scratch=$(mktemp -d) || exit
    trap 'rm -r "$scratch"' EXIT
    cd "$scratch" || exit
    sed -E '/values of I[MN]B_A/s/^.*values/1 2 3 3 values/; /^P.(SY|HE|TR|GEADD)/s/ T/ F/' "$testers/$input" >"$input"
    said=$(launch 4 env SHEAF_LOG=info SHEAF_SCALAPACK_GPU=always "LD_PRELOAD=$build/$library" "$testers/$1pb3tst" 2>&1)
    printf '%s\n' "$said" | grep -v '^sheaf: ' | tail -n 30
    printf '%s\n' "$said" | grep -q -E 'P.GEMM +16 +16 +0 +0' &&
        test "$(printf '%s\n' "$said" | grep -c "sheaf: p$1gemm of")" -eq 16
)

exports_four_names() {
    test "$(nm -D --defined-only "$library" | awk '{ printf "%s ", $3 }')" = "pcgemm_ pdgemm_ psgemm_ pzgemm_ "
}

tap_tags=" [mpi]"
why=
test -x test/scalapack/alone || why="configure found no ScaLAPACK"
check_or_skip "the program alone" says 0 '^0 wrong' launch 4 test/scalapack/alone 70
check_or_skip "linked first" taken_over 'zgemm of .*: host' test/scalapack/linked 260
check_or_skip "small products are left to ScaLAPACK" left_alone test/scalapack/linked 70
check_or_skip "unless all are asked for" taken_over 'sheaf: pdgemm of' SHEAF_SCALAPACK_GPU=always test/scalapack/linked 70
check_or_skip "a bad setting is named" says 1 'pzgemm_: SHEAF_SCALAPACK_GPU is "large", but must be' \
    launch 4 env SHEAF_SCALAPACK_GPU=large test/scalapack/linked 70

test -f "$library" || why=${why:-it needs a shared library}
preloaded="LD_PRELOAD=./$library"
check_or_skip "it exports the four products alone" exports_four_names
check_or_skip "preloaded" taken_over 'zgemm of .*: host' "$preloaded" test/scalapack/alone 260
check_or_skip "by sheaf-run" taken_over 'zgemm of .*: host' "LD_LIBRARY_PATH=$PWD/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
    "$(test -x .libs/sheaf-run && echo .libs || echo .)/sheaf-run" --scalapack test/scalapack/alone 260

usable=$why
testers=${SHEAF_TEST_PBLAS-}
if test -z "$testers" && grep -q '^#define SHEAF_MPI_NAME "Open MPI' config.h 2>/dev/null; then
    for testers in /usr/lib/*/scalapack/openmpi-tests/PBLAS; do :; done
fi
test -x "$testers/dpb3tst" || why=${why:-SHEAF_TEST_PBLAS names no folder of the PBLAS testers}
for letter in s d c z; do
    check_or_skip "the PBLAS tester passes, and sheaf does each p${letter}gemm" pblas_tester $letter
done
why=$usable

test -n "$why" || launch 1 env SHEAF_BACKEND=opencl ./sheaf-info | grep -q "OpenCL, .*holds code" || why="no OpenCL device"
check_or_skip "matrices in OpenCL's buffers" says 0 '^0 wrong' launch 4 env SHEAF_BACKEND=opencl test/scalapack/devices
why=$usable

tap_tags=" [gpu] [mpi]"
test -n "$why" || launch 1 ./sheaf-info | grep -q "holds code" || why="no usable GPU"
check_or_skip "matrices on the GPU" says 0 '^0 wrong' launch 4 test/scalapack/devices
check_or_skip "every product on the GPU" taken_over 'dgemm of .*on GPU' \
    "$preloaded" SHEAF_SCALAPACK_GPU=always test/scalapack/alone 200
check_or_skip "doubles are emulated there on request" taken_over 'zgemm of .*kernel \(emulated\|portable\)' \
    "$preloaded" SHEAF_SCALAPACK_GPU=always SHEAF_GEMM_MATH=emulated SHEAF_GEMM_KERNEL=emulated test/scalapack/alone 200
check_or_skip "a large product goes there unasked" taken_over 'zgemm of .*on GPU' \
    "$preloaded" test/scalapack/alone 1700
finish
