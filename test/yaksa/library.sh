#!/bin/sh
# libyaksa's surface, from the build directory.
# shellcheck source=test/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

library=src/compat/yaksa/.libs/libyaksa.so
header=$(dirname "$0")/../../src/compat/yaksa/yaksa.h

exports_what_it_declares() {
    exported=$(nm -D --defined-only "$library" | awk '{ print $3 }' | sort)
    declared=$(sed -n 's/^int \(yaksa_[a-z_]*\)(.*/\1/p' "$header" | sort)
    printf '%s\n' "$exported" "$declared" | sort | uniq -u
    test -n "$declared" && test "$exported" = "$declared"
}

needs_only_the_languages() {
    needed=$(objdump -p "$library" | grep NEEDED) &&
        ! printf '%s\n' "$needed" | grep -i -E 'mpi|sheaf|libcu|blas|blis|mkl|hwloc' &&
        ! nm -D -C --undefined-only "$library" | grep -E 'MPI_|sheaf|cuda|gemm|hwloc'
}

has_no_gemm() {
    names=$(nm -C "$library") && printf '%s\n' "$names" | grep -q sheaf_pack && ! printf '%s\n' "$names" | grep -i gemm::
}

check "a C client needs only the header and the library" says 0 '^yaksa 0.4 packed 2 and 5$' test/yaksa-client-test
check "pkg-config has the header's version" grep -x "Version: $(sed -n 's/^#define YAKSA_VERSION "\(.*\)"/\1/p' "$header")" \
    src/compat/yaksa/yaksa.pc
why=
test -f "$library" || why="the shared library is not built"
check_or_skip "libyaksa exports its header's functions and nothing else" exports_what_it_declares
check_or_skip "libyaksa needs no MPI, libsheaf, CUDA, BLAS or hwloc" needs_only_the_languages
check_or_skip "libyaksa holds no GEMM kernel" has_no_gemm
check_or_skip "libyaksa has yaksa's soname" says 0 'SONAME +libyaksa\.so\.0$' objdump -p "$library"
finish
