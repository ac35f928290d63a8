#!/bin/sh
# Runs one test for "make check": through TEST_LAUNCHER, within a time limit, and with the skips that
# SHEAF_TEST_REQUIRE forbids turned into failures.

case $(printf '%s' "${SHEAF_TEST_REQUIRE-}" | tr '[:upper:],;' '[:lower:]  ' | tr -s ' ') in
"" | none | 0) forbidden= ;;
gpu) forbidden="no usable GPU" ;;
mpi) forbidden="no MPI" ;;
"gpu mpi" | "mpi gpu") forbidden="(no usable GPU|no MPI)" ;;
all | 1) forbidden=. ;;
*)
    echo "Bail out! SHEAF_TEST_REQUIRE is \"$SHEAF_TEST_REQUIRE\", but must be gpu, mpi, gpu,mpi or all"
    exit 1
    ;;
esac

seconds=${SHEAF_TEST_SECONDS:-600}
case $1 in */installed.sh) failure_status=1 ;; *) failure_status=0 ;; esac # Automake reads the others' lines
# shellcheck disable=SC2086 # the launcher is a list of words, as CC is
case $1 in
*/mpi.sh | */pmpi.sh | */installed.sh | */releases.sh) set -- sh "$@" ;; # they launch and limit each of their runs
*/docs.sh | */harness.sh | */library.sh | */missing.sh) set -- timeout -k 10 "$seconds" sh "$@" ;; # they need the build's tools
*.sh) set -- ${TEST_LAUNCHER-} timeout -k 10 "$seconds" sh "$@" ;;
*) set -- ${TEST_LAUNCHER-} timeout -k 10 "$seconds" "$@" ;;
esac

# shellcheck disable=SC2016 # the program is awk's
{
    "$@" </dev/null
    echo "sheaf-test-status $?"
} | "${AWK:-awk}" -v forbidden="$forbidden" -v seconds="$seconds" -v failure_status="$failure_status" '
    /sheaf-test-status [0-9]+$/ { status = $NF; next }
    forbidden != "" && $0 ~ "# SKIP " forbidden {
        sub(/^1\.\.0/, "1..1\nok 1")
        sub(/ok/, "not ok")
        sub(/# SKIP/, "was required, but:")
    }
    /^(1\.\.1.)?not ok/ { failed = failure_status }
    { print; fflush() }
    END {
        if (status == 124)
            print "Bail out! It ran past SHEAF_TEST_SECONDS, " seconds " seconds."
        exit status ? status : failed
    }'
