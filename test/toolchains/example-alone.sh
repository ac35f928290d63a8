#!/usr/bin/env bash
# An installed example builds in an empty folder, and its "make clean" removes only its own files.
# shellcheck source=test/toolchains/common.sh
source "$(dirname "$0")/common.sh"

needs_toolkit
installs --enable-shared
cp -R prefix/share/doc/sheaf/examples/pack alone
touch alone/mine.o alone/a.out
before=$(ls alone)
make -C alone check | grep ' 0 wrong'
make -C alone clean
[[ $(ls alone) == "$before" ]] || fail "the folder now holds: $(ls alone)"
