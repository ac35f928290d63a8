#!/bin/sh
# Says how many of the tests in these logs that need a GPU or an MPI really ran.
# shellcheck disable=SC2016 # the program is awk's
cat "$@" /dev/null | "${AWK:-awk}" '
    /^(not )?ok / {
        ran = $0 !~ /# SKIP|was required, but:/
        if (/\[gpu\]/) { gpu++; gpu_ran += ran }
        if (/\[mpi\]/) { mpi++; mpi_ran += ran }
    }
    END { printf "%d of %d GPU tests and %d of %d MPI tests ran\n", gpu_ran, gpu, mpi_ran, mpi }'
