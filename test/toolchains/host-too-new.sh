#!/usr/bin/env bash
# A host compiler that nvcc refuses is an error that offers two ways out.
# shellcheck source=test/toolchains/common.sh
source "$(dirname "$0")/common.sh"

needs_toolkit
newest=$(clangs | sed 1q)
! nvcc_takes "${newest:-g++}" || skip "nvcc takes every clang++-N here"
is_refused --with-cuda="$toolkit" --with-cuda-sm=80 CXX="$newest"
said "-ccbin clang\+\+-${newest##*-}\): .*unsupported clang version"
said "CUDAHOSTCXX .* --with-cuda-compiler=clang"

configures --with-cuda="$toolkit" --with-cuda-sm=80 CXX="$newest" CUDAHOSTCXX=g++
said "-ccbin g\+\+$"
