#!/usr/bin/env bash
# Repeated optimisation levels, and the hardening and LTO flags of a distribution, do not stop nvcc.
# shellcheck source=test/toolchains/common.sh
source "$(dirname "$0")/common.sh"

needs_toolkit
configures --with-cuda="$toolkit" --with-cuda-sm=80 CUDAFLAGS=-O2 \
    CPPFLAGS="-Wdate-time -D_FORTIFY_SOURCE=2 -DLIST=a,b" \
    CXXFLAGS="-O -O2 -pthread -g1 -flto=auto -ffat-lto-objects -fstack-protector-strong -fstack-clash-protection \
-Wformat -Werror=format-security -Wp,-D_GLIBCXX_ASSERTIONS -ffile-prefix-map=$top=." \
    LDFLAGS="-Wl,-z,relro -Wl,-z,now -flto=auto"
builds
levels=$(grep -m 1 "bin/nvcc " said | grep -o -e ' -O[0-9a-z]*')
[[ $levels == " -O2" ]] || fail "nvcc got the levels$levels"
