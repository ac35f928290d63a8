#!/usr/bin/env bash
# Flags that an environment sets for all packages, such as an older C++, give way.
# shellcheck source=test/toolchains/common.sh
source "$(dirname "$0")/common.sh"

configures --without-cuda CPPFLAGS="-DNDEBUG -std=gnu++14" LDFLAGS="-Wl,-O2 -ffast-math" FCFLAGS=-Ofast \
    CUDAFLAGS="-Xcompiler -fvisibility=hidden -Xptxas -v --use_fast_math" \
    CXXFLAGS="-fvisibility-inlines-hidden -std=c++17 -Ofast -ffast-math -ffp-contract=fast -fvisibility=hidden -pipe"
said "CXXFLAGS +-fvisibility-inlines-hidden -O3 -pipe, in place of "
makes src/support/libcore_la-spelling.lo
said " -DNDEBUG .*-std=c\+\+20 .* -O3 -pipe "
! grep -E 'fast|std=(c|gnu)\+\+1' said || fail "a harmful flag reached the compiler"
configured LDFLAGS -Wl,-O2
configured FCFLAGS -O3
configured CUDAFLAGS "-Xptxas -v"
