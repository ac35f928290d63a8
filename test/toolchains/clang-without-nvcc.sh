#!/usr/bin/env bash
# A build with clang never runs nvcc.
# shellcheck source=test/toolchains/common.sh
source "$(dirname "$0")/common.sh"

needs_toolkit
newest=$(clangs | sed 1q)
clang_takes_toolkit "${newest:-clang++}" || skip "no clang is new enough for this toolkit"
mirror "$toolkit" cuda
rm cuda/bin
mirror "$toolkit/bin" cuda/bin
script cuda/bin/nvcc "touch '$scratch/nvcc-ran'; exit 1"
PATH=$scratch/cuda/bin:$PATH
configures --with-cuda="$scratch/cuda" --with-cuda-compiler=clang --with-cuda-sm=80
builds
[[ ! -e nvcc-ran ]] || fail "nvcc ran"
