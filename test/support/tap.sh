# shellcheck shell=sh
# TAP for shell tests.

tap_count=0

# check NAME COMMAND...
check() {
    tap_count=$((tap_count + 1))
    tap_name=$1
    shift
    if tap_output=$("$@" 2>&1); then
        echo "ok $tap_count $tap_name"
    else
        printf '%s\n' "$tap_output" | sed 's/^/# /'
        echo "not ok $tap_count $tap_name"
    fi
}

# skip NAME REASON
skip() {
    tap_count=$((tap_count + 1))
    echo "ok $tap_count $1 # SKIP $2"
}

finish() {
    echo "1..$tap_count"
}

# says STATUS PATTERN COMMAND...: the command ends with that status and prints a match.
says() {
    tap_wanted=$1 tap_pattern=$2
    shift 2
    tap_said=$("$@" 2>&1)
    tap_status=$?
    printf '%s\n' "$tap_said" "exit status $tap_status"
    test "$tap_status" = "$tap_wanted" && printf '%s\n' "$tap_said" | grep -q -E -e "$tap_pattern"
}
