#!/usr/bin/env bash
# Flags for the linker never reach nvcc.
# shellcheck source=test/toolchains/common.sh
source "$(dirname "$0")/common.sh"

needs_toolkit
# A compiler that takes -framework, as one on a Mac does.
# shellcheck disable=SC2016 # its own shell expands them
script bin/g++-framework 'for word; do shift; case $word in -framework | Accelerate) ;; *) set -- "$@" "$word" ;; esac; done
exec g++ "$@"'
script bin/gcc-framework "$(sed 's/g++/gcc/' bin/g++-framework)"
script bin/nvcc "echo \"\$*\" >>'$scratch/nvcc-got'; exec '$toolkit/bin/nvcc' \"\$@\""
configures --with-cuda="$toolkit" --with-cuda-compiler="$scratch/bin/nvcc" --with-cuda-sm=80 \
    CC="$scratch/bin/gcc-framework" CXX="$scratch/bin/g++-framework" LDFLAGS=-Wl,-z,relro LIBS="-framework Accelerate"
builds
said "relro"
grep -q zgemm.cu nvcc-got || fail "nvcc was not watched"
! grep -E 'relro| -framework|Accelerate' nvcc-got || fail "nvcc got the linker's flags"
