#!/usr/bin/env bash
# CXX may be a cache, carry flags, or be an MPI wrapper: -ccbin gets one real compiler.
# shellcheck source=test/toolchains/common.sh
source "$(dirname "$0")/common.sh"

needs_toolkit
needs ccache mpicxx
for cxx in "ccache g++" "g++ -std=gnu++20" mpicxx; do
    configures --with-cuda="$toolkit" --with-cuda-sm=80 CXX="$cxx"
    builds
    said "nvcc -ccbin g\+\+ -forward"
done
