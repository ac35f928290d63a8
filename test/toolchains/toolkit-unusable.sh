#!/usr/bin/env bash
# Quick: a toolkit that was asked for and is not there is an error that says where it looked.
# shellcheck source=test/toolchains/common.sh
source "$(dirname "$0")/common.sh"

mkdir empty
is_refused --with-cuda="$scratch/empty"
said "looked for cuda_runtime_api.h and libcudart_static.a under $scratch/empty.*--with-cuda=DIR"
