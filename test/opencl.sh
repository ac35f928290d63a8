#!/bin/sh
# The tests that every GPU must pass, on an OpenCL device, from the build directory. They are a sample
# unless SHEAF_TEST_OPENCL is "all". That also runs the kernels under Oclgrind, if it is installed.
# shellcheck source=test/support/tap.sh
. "$(dirname "$0")/support/tap.sh"

export SHEAF_BACKEND=opencl
why=
./sheaf-info | grep -q "OpenCL, .*holds code" || why="no OpenCL device"
test -x test/api-test || why=${why:-no GoogleTest in this build}

# suite FILTER: passes on each test's line.
suite() {
    if test -n "$why"; then
        skip "$1" "$why"
        return
    fi
    output=$(test/api-test --gtest_filter="$1" 2>&1)
    status=$?
    relay "on OpenCL" "$(printf '%s\n' "$output" | sed 's/ \[gpu\]//')"
    test $status = 0 || check "$1 ends well" false
}

# Oclgrind cannot run the code that its own optimiser makes of these kernels.
is_clean_under_oclgrind() {
    said=$(SHEAF_TEST_PERCENT=25 oclgrind --data-races --max-errors 5 \
        --build-options "-cl-opt-disable -Dalways_inline=noinline" \
        test/opencl-test --gtest_filter='OpenClKernels.*' 2>&1)
    status=$?
    printf '%s\n' "$said"
    test $status = 0 && ! printf '%s\n' "$said" | grep -q -v -E '^(ok [^#]*|1\.\.[1-9]|[0-9]+ warnings? generated\.)$'
}

if test "${SHEAF_TEST_OPENCL-}" = all; then
    large='*/Large*:GpuGemm.*Large*'
    suite '*/*gpu*:*BesideGpu*:GpuGemm.*:GpuGemmMath.*:Settings.Force*Gpu*:Settings.Bound*-GpuStreams*:'"$large"
    small=$why
    test -n "${SHEAF_TEST_LONG-}" || why=${why:-they take gigabytes, and hours on a CPU; set SHEAF_TEST_LONG=1}
    suite "$large-*/host"
    why=$small
    command -v oclgrind >/dev/null || ungrinded="oclgrind is not installed"
else
    export SHEAF_TEST_PERCENT="${SHEAF_TEST_PERCENT:-10}"
    suite '*/gpu:*/gpu_to_pinned:*/pageable_to_gpu:*Memory*BesideGpu*-*Large*:*Gemm.IsRight*:*Widens*'
    ungrinded="it takes minutes; set SHEAF_TEST_OPENCL=all"
fi

check_or_skip "sheaf-bench times a layout" says 0 "^tiny +unpack .*CopyBufferRect" \
    ./sheaf-bench --suite opencl --filter '^tiny$' --repeats 1
if grep -q '^#define SHEAF_HAVE_OPENCL' config.h; then
    check "sheaf-info says why there is no device" says 0 "none: .*(finds no driver|no OpenCL loader)" \
        env -u OCL_ICD_FILENAMES OCL_ICD_VENDORS="$PWD/no-such-folder" ./sheaf-info
else
    check "the setting names the lack" says 0 "built without OpenCL" ./sheaf-info
fi
why=${why:-${ungrinded-}}
check_or_skip "Oclgrind finds no invalid access and no race" is_clean_under_oclgrind
finish
