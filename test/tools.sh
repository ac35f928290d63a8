#!/bin/sh
# The tools and the example, run from the build directory.
# shellcheck source=test/support/tap.sh
. "$(dirname "$0")/support/tap.sh"

for tool in sheaf-info sheaf-bench; do
    check "$tool has --help" says 0 "^Usage: $tool" "./$tool" --help
    check "$tool has --version" says 0 "^$tool [0-9]+\.[0-9]+\.[0-9]+$" "./$tool" --version
    check "$tool refuses an unknown option" says 2 "unknown option --colour" "./$tool" --colour
    check "$tool refuses a stray argument" says 2 "unexpected argument rows" "./$tool" rows
done

check "sheaf-info says why there is no GPU" \
    says 0 "none: .*(driver|without CUDA)" env CUDA_VISIBLE_DEVICES= ./sheaf-info
check "sheaf-info shows a setting" says 0 "SHEAF_STAGING_BYTES=8M" env SHEAF_STAGING_BYTES=8M ./sheaf-info
check "sheaf-info shows a bad setting" says 0 'ERROR: SHEAF_LOG is "loud"' env SHEAF_LOG=loud ./sheaf-info
check "sheaf-info shows a misspelt setting" \
    says 0 'WARNING: SHEAF_LOGS is not a setting.*SHEAF_LOG\?' env SHEAF_LOGS=info ./sheaf-info

check "sheaf-bench lists workloads" says 0 "^host-triangle-16M$" ./sheaf-bench --suite host --list
check "sheaf-bench prints JSON" says 0 '"workload": "host-call-1K".*"ratio": [0-9]' \
    ./sheaf-bench --suite=host --filter=call --repeats=1 --json
check "sheaf-bench checks and times the host's lists" says 0 "^list-type-3 +sum" \
    ./sheaf-bench --suite=host --filter='^list-' --repeats=1
check "sheaf-bench refuses a bad count" says 2 'repeats is "3x"' ./sheaf-bench --repeats 3x
check "sheaf-bench refuses a falling range of seeds" says 2 'seeds is "9-3"' ./sheaf-bench --seeds 9-3
check "sheaf-bench says why a sweep cannot run" \
    says 1 "layouts suite cannot run: " env CUDA_VISIBLE_DEVICES= ./sheaf-bench --suite layouts --seeds 3-9
check "sheaf-bench refuses a bad filter" says 2 "no regular expression" ./sheaf-bench --filter '('
check "sheaf-bench refuses a filter without a match" says 2 "matches no workload" ./sheaf-bench --filter nothing
check "sheaf-bench says why the GPU suite cannot run" \
    says 1 "cannot run: " env CUDA_VISIBLE_DEVICES= ./sheaf-bench --suite gpu
check "sheaf-bench says why the emulated suite cannot run" \
    says 1 "emulated suite cannot run: " env CUDA_VISIBLE_DEVICES= ./sheaf-bench --suite emulated
check "sheaf-bench says why the GEMM suite cannot run" \
    says 1 "gemm suite cannot run: " env CUDA_VISIBLE_DEVICES= ./sheaf-bench --suite gemm

# shellcheck disable=SC2016 # the inner shells expand these
{
    why=
    test -x sheaf-run || why="sheaf-run needs an MPI and a shared library"
    check_or_skip "sheaf-run has --help" says 0 "^Usage: sheaf-run" ./sheaf-run --help
    check_or_skip "sheaf-run refuses an unknown option" says 2 "unknown option --colour" ./sheaf-run --colour true
    check_or_skip "sheaf-run needs a program" says 2 "name a program" ./sheaf-run --summary
    check_or_skip "sheaf-run names a missing program" says 127 "cannot run no such: No such" ./sheaf-run "no such"
    check_or_skip "sheaf-run passes on arguments and the status" says 7 '^--help,a \$b,$' \
        ./sheaf-run sh -c 'printf %s, "$@"; exit 7' sh --help 'a $b'
    check_or_skip "sheaf-run lets a signal end the program" says 143 "" ./sheaf-run sh -c 'kill $$'
    check_or_skip "sheaf-run keeps other preloads, after its own" \
        says 0 'libsheaf_pmpi\.so\.0:.*libsheaf_scalapack\.so\.0:libm\.so\.6 1 0$' env LD_PRELOAD=libm.so.6 \
        ./sheaf-run --scalapack --overlap --some-ranks sh -c 'echo "$LD_PRELOAD $SHEAF_PMPI_OVERLAP $SHEAF_PMPI_ALL_RANKS"'
}

check "the example runs on the host" says 0 " 0 wrong" env CUDA_VISIBLE_DEVICES= examples/pack/faces
why=
tap_tags=" [gpu]"
./sheaf-info | grep -q "holds code" || why="no usable GPU"
check_or_skip "the example runs on the GPU" says 0 "on the GPU" examples/pack/faces
check_or_skip "sheaf-bench runs on the GPU" says 0 "^face-x +unpack" ./sheaf-bench --filter '^face-x' --repeats 1
check_or_skip "sheaf-bench checks sums and transforms on the GPU" says 0 "^transform-halo-26 +shift" \
    ./sheaf-bench --filter '^(ordered-c|prepare-columns|transform-halo)' --repeats 1
check_or_skip "sheaf-bench checks random layouts" says 0 "^layouts +50% " \
    ./sheaf-bench --suite layouts --seeds 0-62 --repeats 1
grep -q '^#define SHEAF_HAVE_CUBLAS' config.h || why=${why:-no cuBLAS in this build}
check_or_skip "sheaf-bench checks random products" says 0 "^products +50% " \
    ./sheaf-bench --suite products --seeds 0-59 --repeats 1
finish
