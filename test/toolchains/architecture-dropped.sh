#!/usr/bin/env bash
# An architecture that the compiler has dropped is refused, with the list that it accepts.
# shellcheck source=test/toolchains/common.sh
source "$(dirname "$0")/common.sh"

needs_toolkit
accepted=$("$toolkit/bin/nvcc" --list-gpu-code | sed 's/sm_//' | sort -n -u | paste -s -d ' ')
for dropped in 10 52; do
    [[ " $accepted " != *" $dropped "* ]] || continue
    is_refused --with-cuda="$toolkit" --with-cuda-sm=$dropped
    said "cannot build for architecture \"$dropped\" \(.*compute_$dropped"
    said "Give --with-cuda-sm some of those that it accepts: $accepted$"
done
