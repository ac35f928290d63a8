#!/usr/bin/env bash
# Runs the tests in a Slurm job. First build them on the login node, then submit from there:
#     make check TESTS=
#     sbatch --partition=NAME /path/to/sheaf/maint/check.sbatch
# The MPI tests start up to 8 ranks, which share the GPU, so it must not be in exclusive mode.
#SBATCH --job-name=sheaf-check
#SBATCH --nodes=1
#SBATCH --ntasks=8
#SBATCH --gres=gpu:1
#SBATCH --mem=48G
#SBATCH --time=00:30:00
set -euo pipefail
cd "${SLURM_SUBMIT_DIR:?Submit this with sbatch, from the build directory}"

# If your MPI needs it, add a flag such as --mpi=pmix through MPIEXEC_FLAGS.
make check TEST_LAUNCHER="${TEST_LAUNCHER:-srun -n 1}" MPIEXEC="${MPIEXEC:-srun}" \
    MPIEXEC_FLAGS="${MPIEXEC_FLAGS-}" SHEAF_TEST_REQUIRE="${SHEAF_TEST_REQUIRE:-gpu}" "$@"
