#!/usr/bin/env bash
# With no toolkit, or with --without-cuda, the library is for the host.
# shellcheck source=test/toolchains/common.sh
source "$(dirname "$0")/common.sh"

configures --without-cuda
said "CUDA +off: --without-cuda"
builds

# Configure knows the usual places, so those are covered up.
unshare --map-root-user --mount true || skip "this user cannot make a mount namespace"
[[ ! -f /usr/include/cuda_runtime_api.h ]] || skip "the toolkit in /usr cannot be hidden"
hide_programs nvcc
unset CUDA_HOME CUDA_PATH
mkdir covered
# shellcheck disable=SC2016 # the inner shell expands them
script covered/configure '[ ! -d /usr/local/cuda ] || mount -t tmpfs none /usr/local/cuda; exec "$TOP/configure" "$@"'
mv covered/configure covered/inner
# shellcheck disable=SC2016
script covered/configure 'exec unshare --map-root-user --mount "$(dirname "$0")/inner" "$@"'
TOP=$top sources=$scratch/covered configures
said "CUDA +off: no CUDA toolkit"
builds
