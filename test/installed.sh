#!/bin/sh
# Uses the installation that pkg-config finds, as its users would. "make installcheck" runs it.
# shellcheck source=test/support/tap.sh
. "$(dirname "$0")/support/tap.sh"
# shellcheck source=test/support/mpi.sh
. "$(dirname "$0")/support/mpi.sh"
: "${BINDIR:?}" "${DOCDIR:?}" "${MANDIR:?}"
unset MAKEFLAGS MAKELEVEL MFLAGS
tests=$(cd "$(dirname "$0")" && pwd)
libdir=$(pkg-config --variable=libdir sheaf) || exit
scratch=$(mktemp -d "$PWD/installcheck.XXXXXX") || exit # where a cluster's nodes see it too
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit

# Sets why to the first thing that is missing, of mpi, opencl, fortran, static, libraries and programs.
needs() {
    why=
    for need; do
        case $need in
        mpi) test -n "$(pkg-config --variable=mpicc sheaf)" || why=${why:-no MPI in this build} ;;
        opencl) SHEAF_BACKEND=opencl ${TEST_LAUNCHER-} "$BINDIR/sheaf-info" | grep -q "OpenCL, .*holds code" ||
            why=${why:-no OpenCL device} ;;
        fortran) pkg-config --exists sheaf-fortran || why=${why:-no Fortran in this build} ;;
        lib*.so | */lib*.so) test -f "$libdir/$need" || why=${why:-no $need in this build} ;;
        static) test -f "$libdir/libsheaf.a" || why=${why:-no static library in this build} ;;
        *) command -v "$need" >/dev/null || why=${why:-$need is not installed} ;;
        esac
    done
}

# example FOLDER PATTERN: a copy builds, passes, and cleans up after itself and no one else.
example() (
    cp -R "$DOCDIR/examples/$1" . && chmod -R u+w "$1" && cd "$1" || exit
    touch mine.o mine.txt
    before=$(find . | sort)
    "${MAKE:-make}" && says 0 "$2" timeout -k 10 "${SHEAF_TEST_SECONDS:-600}" "${MAKE:-make}" check &&
        "${MAKE:-make}" clean && test "$before" = "$(find . | sort)"
)

# shellcheck disable=SC2046,SC2086 # compilers and flags are lists of words
linked_statically() {
    ${CC:-cc} -std=c99 -o static "$DOCDIR/examples/pack/faces.c" \
        $(pkg-config --cflags --libs --static sheaf | sed 's/-lsheaf/-l:libsheaf.a/') &&
        ! ldd static | grep libsheaf && says 0 " 0 wrong" ${TEST_LAUNCHER-} ./static
}

# shellcheck disable=SC2046,SC2086
with_both_fortran_handles() {
    $mpifort -O2 -o ranks "$tests/fortran/ranks.f90" $(pkg-config --cflags --libs sheaf-fortran) \
        "-Wl,-rpath,$libdir" && says 0 " 0 wrong" launch 2 ./ranks
}

# shellcheck disable=SC2086
from_fortran_by_cmake() {
    FC=$(pkg-config --variable=fc sheaf-fortran) cmake -S "$tests/fortran" -B cmake-build \
        "-Dsheaf_DIR=$libdir/cmake/sheaf" && cmake --build cmake-build &&
        said=$(${TEST_LAUNCHER-} cmake-build/module) && ! printf '%s\n' "$said" | grep '^not ok'
}

# shellcheck disable=SC2046,SC2086
as_a_yaksa_client() (
    export PKG_CONFIG_PATH="$libdir/sheaf/yaksa/lib/pkgconfig"
    ${CC:-cc} -o yaksa "$tests/yaksa/client.c" $(pkg-config --cflags --libs yaksa) \
        "-Wl,-rpath,$libdir/sheaf/yaksa/lib" && says 0 "packed 2 and 5" ${TEST_LAUNCHER-} ./yaksa
)

under_the_interposer() {
    says 0 "^host-message-8" launch 2 "$BINDIR/sheaf-run" "$BINDIR/sheaf-bench" \
        --suite interposer --filter host-message --repeats 1
}

# shellcheck disable=SC2046
told_it_is_cuda_aware() {
    gpus=$(${TEST_LAUNCHER-} "$BINDIR/sheaf-info" | grep -v OpenCL | grep -c -m 1 "holds code")
    $(pkg-config --variable=mpicc sheaf) -Wall -Werror -DNEEDS_CUDA_AWARE_MPI -o asks "$tests/pmpi/asks.c" \
        $(pkg-config --cflags --libs sheaf-pmpi) "-Wl,-rpath,$libdir" && says 0 "the MPI says $gpus" launch 1 ./asks
}

has_a_manual() {
    for option in $("$BINDIR/$1" --help | grep -o -e '--[a-z][a-z-]*'); do
        sed 's/\\-/-/g' "$MANDIR/man1/$1.1" | grep -q -e "$option" || ! echo "it lacks $option" || return
    done
    test -n "${option-}"
}

mpifort=$(pkg-config --variable=mpifort sheaf)
for tool in sheaf-info sheaf-bench; do
    check "$tool runs" says 0 "^$tool $(pkg-config --modversion sheaf)$" "$BINDIR/$tool" --version
    check "$tool's man page has every option" has_a_manual $tool
done
check "the example in C" example pack " 0 wrong"
needs opencl
echo '#include <CL/cl.h>
int main(void) { return 0; }' >probe.c
# shellcheck disable=SC2086 # a list of words
${CC:-cc} probe.c -o probe -lOpenCL >/dev/null 2>&1 || why=${why:-the compiler does not find OpenCL by itself}
check_or_skip "the example in OpenCL" example opencl " 0 wrong"
needs static
check_or_skip "a C client links statically" linked_statically
needs mpi
check_or_skip "the heat solver" example heat "All heat is conserved"
check_or_skip "the pencil transposes" example pencil " 0 wrong"
check_or_skip "conjugate gradients" example cg " 0 wrong"
check_or_skip "the ocean grid" example ocean " 0 wrong"
needs mpi cmake
check_or_skip "the molecular dynamics, by CMake" example md " 0 wrong"
needs mpi fortran
# shellcheck disable=SC2086 # a list of words, as FC is
echo 'use mpi_f08; end' >probe.f90 && ${mpifort:-false} probe.f90 -o probe >/dev/null 2>&1 ||
    why=${why:-this MPI has no Fortran wrapper that works}
check_or_skip "the halo in Fortran" example halo " 0 wrong"
check_or_skip "Fortran takes the handles of mpi and mpi_f08" with_both_fortran_handles
needs fortran cmake
check_or_skip "CMake finds the Fortran modules" from_fortran_by_cmake
needs sheaf/yaksa/lib/libyaksa.so
check_or_skip "a client of yaksa" as_a_yaksa_client
needs libsheaf_pmpi.so
check_or_skip "sheaf-run's man page has every option" has_a_manual sheaf-run
check_or_skip "sheaf-run preloads the interposer" under_the_interposer
check_or_skip "the flags of sheaf-pmpi make the MPI CUDA-aware" told_it_is_cuda_aware
needs R
check_or_skip "the R package" example r " 0 wrong"
needs R opencl
export SHEAF_BACKEND=opencl
check_or_skip "the R package on OpenCL" example r "on GPU 0: 0 wrong"
finish
