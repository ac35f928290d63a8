#!/usr/bin/env bash
# With CXX=clang++, nvcc gets that clang++, because it works and not because of its name.
# shellcheck source=test/toolchains/common.sh
source "$(dirname "$0")/common.sh"

needs_toolkit
for candidate in $(clangs); do
    ! nvcc_takes "$candidate" || break
    candidate=
done
[[ -n ${candidate-} ]] || skip "nvcc takes no clang++-N here"
script bin/clang++ "exec $candidate \"\$@\""
script bin/clang "exec ${candidate/++/} \"\$@\""
PATH=$scratch/bin:$PATH
configures --with-cuda="$toolkit" --with-cuda-sm=80 CC=clang CXX=clang++
builds
said "nvcc -ccbin clang\+\+ "
