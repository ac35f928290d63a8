# shellcheck shell=sh
# Starts MPI programs through MPIEXEC, on more ranks than cores and as root if need be.

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

# launch RANKS PROGRAM [ARGUMENT]...
launch() {
    # shellcheck disable=SC2086 # both are lists of words, as CC is
    timeout -k 10 "${SHEAF_TEST_SECONDS:-600}" ${MPIEXEC:-mpiexec} ${MPIEXEC_FLAGS-} -n "$@" </dev/null
}
