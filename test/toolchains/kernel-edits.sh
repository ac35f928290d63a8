#!/usr/bin/env bash
# Quick: a touched header rebuilds its kernels, and a broken kernel fails the build with its message.
# shellcheck source=test/toolchains/common.sh
source "$(dirname "$0")/common.sh"

# A file's time moves in ticks, and to make an edit in the tick of the build is no edit.
mark_edited() {
    until [[ $1 -nt build/$one_kernel ]]; do
        touch "$1"
    done
}

needs_toolkit
mkdir copy
tar -C "$top" --exclude=./build --exclude=./.git -c . | tar -C copy -x
sources=$scratch/copy
configures --with-cuda="$toolkit" --with-cuda-sm=80
makes $one_kernel
makes $one_kernel
! grep "bin/nvcc " said || fail "an unchanged kernel was rebuilt"
mark_edited copy/src/backend/cuda/gemm/portable/kernel.cuh
makes $one_kernel
said "bin/nvcc "

echo "int broken = no_such_name;" >>"copy/${one_kernel%.lo}.cu"
mark_edited "copy/${one_kernel%.lo}.cu"
! make -C build $one_kernel >said 2>&1 || fail "a broken kernel was built"
said "error.*no_such_name"
