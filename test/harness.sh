#!/bin/sh
# What "make check" promises on a cluster, tried on a made-up test.
# shellcheck source=test/support/tap.sh
. "$(dirname "$0")/support/tap.sh"
support=$(dirname "$0")/support
unset TEST_LAUNCHER SHEAF_TEST_REQUIRE SHEAF_TEST_SECONDS

scratch=$(mktemp -d) || exit
trap 'rm -r "$scratch"' EXIT
cat >"$scratch/made-up.sh" <<'END'
echo "ok 1 launched by ${LAUNCHED_BY-nothing} [mpi]"
echo "ok 2 second [gpu] # SKIP no usable GPU: none here"
echo "ok 3 third [gpu] [mpi] # SKIP this MPI is not CUDA-aware"
sleep "${NAP-0}"
exit "${STATUS-0}"
END

with() {
    env "$@" sh "$support/run.sh" "$scratch/made-up.sh"
}

failures_with() {
    with "$@" | grep '^not ok' | cut -d ' ' -f 3 | paste -s -d ' ' - | sed 's/.*/<&>/'
}

summary_with() {
    with "$@" | sh "$support/summary.sh" -
}

check "a test starts through the launcher" says 0 "launched by srun" with TEST_LAUNCHER="env LAUNCHED_BY=srun"
check "a test keeps its exit status" says 3 "^ok 3" with STATUS=3
check "a test has a time limit" says 124 "Bail out! It ran past" with NAP=30 SHEAF_TEST_SECONDS=1
check "a skip is no failure" says 0 "^<>$" failures_with
check "a missing GPU can be one" says 0 "^<2>$" failures_with SHEAF_TEST_REQUIRE=GPU,mpi
check "every skip can be one" says 0 "^<2 3>$" failures_with SHEAF_TEST_REQUIRE=all
check "a bad requirement is named" says 1 'SHEAF_TEST_REQUIRE is "cuda"' with SHEAF_TEST_REQUIRE=cuda
check "the summary counts what ran" says 0 "^0 of 2 GPU tests and 1 of 2 MPI tests ran$" summary_with SHEAF_TEST_REQUIRE=gpu
finish
