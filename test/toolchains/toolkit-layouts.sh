#!/usr/bin/env bash
# A toolkit is found with one option, whether it has lib64, targets/*/lib or the layout of /usr.
# shellcheck source=test/toolchains/common.sh
source "$(dirname "$0")/common.sh"

needs_toolkit
machine=$(uname -m)
headers=$(dirname "$(find -L "$toolkit" -maxdepth 4 -name cuda_runtime_api.h -print -quit)")
libraries=$(dirname "$(find -L "$toolkit" -maxdepth 4 -name libcudart_static.a -print -quit)")

# laid_out NAME INCLUDE LIB
laid_out() {
    mirror "$headers" "$1/$2"
    mirror "$libraries" "$1/$3"
    script "$1/bin/nvcc" "exec '$toolkit/bin/nvcc' \"\$@\""
    configures --with-cuda="$scratch/$1" --with-cuda-sm=80
    grep -q "^CUDA_LIBS = -L$scratch/$1/$3 " build/Makefile || fail "$1: the library was not found in $3"
    makes $one_kernel src/backend/cuda/runtime/libcore_la-driver.lo
    said "-isystem $scratch/$1/$2 "
}
laid_out nvidia include lib64
laid_out conda "targets/${machine/aarch64/sbsa}-linux/include" "targets/${machine/aarch64/sbsa}-linux/lib"
laid_out debian include "lib/$machine-linux-gnu"
