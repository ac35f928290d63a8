# shellcheck shell=sh
# TAP for shell tests.

tap_count=0
tap_tags= # " [gpu]" and " [mpi]", for the summary

# check NAME COMMAND...
check() {
    tap_count=$((tap_count + 1))
    tap_name=$1$tap_tags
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
    echo "ok $tap_count $1$tap_tags # SKIP $2"
}

# check_or_skip NAME COMMAND...: skips if $why holds a reason.
check_or_skip() {
    if test -n "${why-}"; then
        skip "$1" "$why"
    else
        check "$@"
    fi
}

# relay LABEL OUTPUT: passes on the lines of another TAP program, under this one's numbers.
relay() {
    while IFS= read -r tap_line; do
        case $tap_line in
        "ok "* | "not ok "*)
            tap_count=$((tap_count + 1))
            echo "${tap_line%%ok *}ok $tap_count $1$tap_tags: ${tap_line#*ok * }"
            ;;
        1..[1-9]*) ;;
        *) echo "# $tap_line" ;;
        esac
    done <<END
$2
END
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
