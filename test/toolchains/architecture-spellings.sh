#!/usr/bin/env bash
# Architectures are read as people spell them.
# shellcheck source=test/toolchains/common.sh
source "$(dirname "$0")/common.sh"

needs_toolkit
for spelling in sm_90 9.0 80,90 "80 90" "80;90"; do
    configures --with-cuda="$toolkit" --with-cuda-sm="$spelling"
    if [[ $spelling == 80* ]]; then said "Architectures +sm_80 sm_90$"; else said "Architectures +sm_90$"; fi
done
makes $one_kernel
said "code=sm_80 .*code=sm_90a "
