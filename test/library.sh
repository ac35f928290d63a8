#!/bin/sh
# The shared library's surface, from the build directory.
# shellcheck source=test/support/tap.sh
. "$(dirname "$0")/support/tap.sh"

library=.libs/libsheaf.so
include=$(dirname "$0")/../include

exports_what_it_declares() {
    exported=$(nm -D --defined-only "$library" | awk '{ print $3 }' | sort)
    set -- "$include"/sheaf/*.h
    if grep -q '^#define SHEAF_HAVE_MPI' config.h; then
        set -- "$@" "$include/sheaf_mpi.h"
    fi
    declared=$(sed -n '/^static/!s/^[a-z].*[ *]\(sheaf_[a-z_]*\)(.*/\1/p' "$@" | sort)
    printf '%s\n' "$exported" "$declared" | sort | uniq -u
    test -n "$declared" && test "$exported" = "$declared"
}

needs_no_cuda() {
    needed=$(objdump -p "$library" | grep NEEDED) && ! printf '%s\n' "$needed" | grep libcu
}

passes_no_cuda_on() {
    grep '^dependency_libs=' libsheaf.la && ! grep cudart libsheaf.la
}

if test -f "$library"; then
    check "the library exports its headers' functions and nothing else" exports_what_it_declares
    check "the library needs no CUDA library to load" needs_no_cuda
    check "libtool passes no CUDA library on to clients" passes_no_cuda_on
else
    skip "the shared library" "it is not built"
fi
check "the header's version is the package's" \
    says 0 "^sheaf-info $(sed -n 's/^Version: //p' sheaf.pc)$" ./sheaf-info --version
finish
