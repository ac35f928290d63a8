#!/bin/sh
# A program that was built against an earlier release's headers, from the build directory.
# shellcheck source=test/support/mpi.sh
. "$(dirname "$0")/support/mpi.sh"

if grep -q '^#define SHEAF_HAVE_MPI' config.h; then
    launch 1 test/client-0.3.0
else
    test/client-0.3.0
fi
