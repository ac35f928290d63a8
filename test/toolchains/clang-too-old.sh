#!/usr/bin/env bash
# Quick: a clang++ that is too old for the toolkit gives way to a newer one, or is named.
# shellcheck source=test/toolchains/common.sh
source "$(dirname "$0")/common.sh"

needs_toolkit
needs clang++
newest=$(clangs | sed 1q)
! clang_takes_toolkit clang++ || skip "clang++ is new enough for this toolkit"
clang_takes_toolkit "${newest:-clang++}" || skip "no clang++-N is new enough for this toolkit"
configures --with-cuda="$toolkit" --with-cuda-compiler=clang --with-cuda-sm=80
said "CUDA compiler +clang\+\+-${newest##*-} "

hide_programs 'clang++-*'
is_refused --with-cuda="$toolkit" --with-cuda-compiler=clang --with-cuda-sm=80
said "a kernel with CUDA $("$toolkit/bin/nvcc" --version | sed -n 's/.*release \([0-9.]*\),.*/\1/p')"
said "clang\+\+ \(.*version $(clang++ -dumpversion)\): .*error"
said "--with-cuda-compiler=nvcc"
