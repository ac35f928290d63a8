#!/bin/sh
# The MPI tests, on 1 to 8 ranks and with each transport, from the build directory. An argument, or
# SHEAF_TEST_RUNS, limits them to the runs whose label matches it.
# shellcheck source=test/support/tap.sh
. "$(dirname "$0")/support/tap.sh"
# shellcheck source=test/support/mpi.sh
. "$(dirname "$0")/support/mpi.sh"

tap_tags=" [mpi]"
if ! test -x test/mpi-test; then
    skip "the MPI tests" "no MPI tests in this build: it lacks an MPI or GoogleTest"
    finish
    exit
fi

only=${1-${SHEAF_TEST_RUNS-}}
anywhere='Exchange.*:Halo.*:Message.*:Refusal.*'
on_gpu="$anywhere:Gpu.*"
grids='Grid*'
under='' settings=''
# Two ranks to a node. Open MPI sends over TCP, as it might between real ones.
nodes="SHEAF_TEST_NODE=2 OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=lo"
no_gpu=
launch 1 ./sheaf-info | grep -q "holds code" || no_gpu="no usable GPU"

wanted() {
    printf '%s\n' "$1" | grep -q -E -e "$only"
}

tag_for() {
    tap_tags=" [mpi]"
    test "$1" != gpu || tap_tags=" [gpu] [mpi]"
}

# run PLACE TRANSPORT RANKS FILTER [PIECE-BYTES [WORKSPACE]]: passes on each test's line, or skips if
# $why is set. $under names a situation, and $settings holds the variables that make it.
run() {
    label="$1, $2, $3 ranks${5:+, pieces of $5}${6:+, workspace of $6}${under:+, $under}"
    wanted "$label: $4" || return 0
    tag_for "$1"
    if test -n "$why"; then
        skip "$label: $4" "$why"
        return
    fi
    output=$(
        export SHEAF_GRID_WORKSPACE="${6-}" OPENBLAS_NUM_THREADS=1
        unset SHEAF_TRANSPORT SHEAF_PIECE_BYTES SHEAF_CUDA_AWARE
        # shellcheck disable=SC2086,SC2163 # a list of assignments
        test -z "$settings" || export $settings
        test "$2" = auto || export SHEAF_TRANSPORT="$2"
        test -z "${5-}" || export SHEAF_PIECE_BYTES="$5"
        export SHEAF_TEST_PLACE="$1"
        launch "$3" test/mpi-test --gtest_filter="$4" 2>&1
    )
    status=$?
    while IFS= read -r line; do
        case $line in
        "ok "* | "not ok "*)
            tap_count=$((tap_count + 1))
            echo "${line%%ok *}ok $tap_count $label$tap_tags: ${line#*ok * }"
            ;;
        1..[1-9]*) ;;
        *) echo "# $line" ;;
        esac
    done <<END
$output
END
    if test $status != 0 || ! printf '%s\n' "$output" | grep -q '^1\.\.[1-9]'; then
        check "$label: $4 ends well" false
    fi
}

# given SITUATION SETTINGS ARGUMENT...: a run in that situation.
given() {
    under=$1 settings=$2
    shift 2
    run "$@"
    under='' settings=''
}

# heat RANKS OPTION...: gives the checksum of the first run, and a picture.
heat() {
    picture=$(mktemp) || return
    said=$(launch "$@" --size 30 --steps 20 --picture "$picture") && printf '%s\n' "$said" &&
        test "$(head -c 2 "$picture")" = BM && printf '%s\n' "$said" | grep -q -x "$checksum"
    status=$?
    rm -f "$picture"
    return $status
}

heat_everywhere() {
    tag_for "$1"
    for ranks in 1 2 4 8; do
        label="$1, $ranks ranks: the heat example gives the same bits"
        ! wanted "$label" || check_or_skip "$label" heat $ranks examples/heat/heat --on "$1"
    done
}

why=
! test -x examples/heat/heat ||
    checksum=$(launch 1 examples/heat/heat --on host --size 30 --steps 20 --picture /dev/null | grep '^Checksum')
run host auto 1 "Import.*:Binding.*:$anywhere"
run host auto 2 "$anywhere:Long.AHundred*"
run host auto 2 'Teardown.*'
run host ipc 5 "$anywhere"
run host auto 8 "$anywhere"
run host staged 2 "$anywhere"
run host staged 3 "$anywhere" 4K
run host auto 2 'Threads.*'
run host staged 2 'Threads.*'
run mock auto 1 "$on_gpu:Products.*:Access.*"
run mock auto 2 "$on_gpu:Hidden.*:TwoGpus.*"
run mock auto 2 'Teardown.*'
run mock ipc 4 "$on_gpu"
run mock staged 3 "$on_gpu" 4K
run mock cuda-aware 2 "$on_gpu"
run mock auto 7 'Bind.*:Halo.*'
run mock auto 2 'Threads.*'
run host auto 1 "$grids:Scalapack.*:Axis.*"
for ranks in 2 3 4 6; do
    run host auto $ranks "$grids:Scalapack.*"
done
run host ipc 4 'Grid.*' '' 64K
run host staged 3 'Grid.*' 4K 64K
run host staged 2 'Grid.*'
run mock auto 4 "$grids"
run mock auto 2 'Grid.*' '' 64K
run mock staged 4 'Grid.*' 4K 64K
run mock cuda-aware 2 'Grid.*'
given "simulated nodes" "$nodes" host auto 5 'Nodes.*:Exchange.*:Halo.*'
given "simulated nodes" "$nodes" host auto 4 'Grid.*'
given "simulated nodes" "$nodes" mock auto 4 'Node*:Exchange.*:Halo.*:Gpu.*:Grid.*'
given "simulated nodes, a CUDA-aware MPI" "$nodes SHEAF_TEST_AWARE=1" mock auto 4 'Nodes.*:Halo.*:Gpu.*'
given "two GPUs" "SHEAF_TEST_GPUS=2 SHEAF_TEST_PEERS=1" mock auto 4 "BindOnTwoGpus.*:$on_gpu:Grid.*"
given "two GPUs without peer access" SHEAF_TEST_GPUS=2 mock auto 2 'BindOnTwoGpus.*:Exchange.*:Halo.*:Gpu.*:Grid.*'
given "a CUDA-aware MPI" SHEAF_TEST_AWARE=1 mock auto 2 'Hidden.*'
given "an MPI that wrongly says yes" "$nodes SHEAF_TEST_LIES=1 SHEAF_CUDA_AWARE=no" \
    mock auto 3 'Overridden.*:Nodes.*:Message.*'
given "an MPI that wrongly says no" "SHEAF_TEST_LIES=1 SHEAF_CUDA_AWARE=yes" \
    mock cuda-aware 2 'Overridden.*:Message.*:Gpu.*'
heat_everywhere host
if wanted tools; then
    check "sheaf-info shows the binding" says 0 "^rank 1 on .*: (GPU|no GPU)" launch 2 ./sheaf-info --bind
    check "sheaf-bench times an exchange" says 0 "^host-exchange-1K " \
        launch 2 ./sheaf-bench --suite exchange --filter 'host-exchange-1K' --repeats 1
    check "sheaf-bench counts a product's bytes" says 0 "^traffic-192.* 144.00 KiB +1.000 " \
        launch 2 ./sheaf-bench --suite grid --filter traffic-192
    check "SHEAF_LOG names the transport" says 0 "rank 0 and peer 1: transport staged" \
        launch 2 env SHEAF_LOG=info SHEAF_TRANSPORT=staged examples/heat/heat --on host --size 8 --steps 1 --picture /dev/null
fi

why=$no_gpu
run gpu auto 1 "$on_gpu:Cuda.*"
run gpu ipc 2 "$on_gpu:Cuda.*"
run gpu ipc 2 'Teardown.*'
run gpu staged 2 "$on_gpu:Cuda.*"
run gpu staged 3 "$on_gpu" 4K
run gpu auto 8 "$on_gpu"
run gpu auto 2 'Threads.*'
for ranks in 1 2 4 6; do
    run gpu auto $ranks "$grids"
done
run gpu auto 3 'Grid.*' '' 64K
run gpu staged 2 'Grid.*'
run gpu staged 4 'Grid.*' 4K 64K
given "simulated nodes" "$nodes SHEAF_CUDA_AWARE=no" gpu auto 4 'Nodes.*:Exchange.*:Halo.*:Gpu.*:Grid.*'
run gpu auto 2 'Hidden.*'
heat_everywhere gpu
if test -n "$why" || wanted "host, auto, 2 ranks: Stray"; then
    run host auto 2 'Stray.*'
fi

# Which of these can run depends on the MPI, and on MPIEXEC_FLAGS.
if test -z "$why" && launch 1 ./sheaf-info --bind | grep -q "is CUDA-aware"; then
    run gpu cuda-aware 2 "$on_gpu:Cuda.*"
    run gpu cuda-aware 4 "$on_gpu"
    run gpu cuda-aware 2 'Threads.*'
    run gpu cuda-aware 2 'Grid.*' '' 64K
    why="this MPI is CUDA-aware"
    run gpu auto 2 'Reset.*'
else
    run gpu auto 2 'Reset.*'
    run gpu cuda-aware 2 'Unaware.*'
    why=${why:-this MPI is not CUDA-aware}
    run gpu cuda-aware 2 "$on_gpu:Cuda.*"
fi

why=
test -n "${SHEAF_TEST_LONG-}" || why="it needs 12 GiB; set SHEAF_TEST_LONG=1"
run host ipc 2 'Long.AMessage*'
run host staged 2 'Long.AMessage*'
why=${no_gpu:-$why}
run gpu ipc 2 'Long.*'
run gpu staged 2 'Long.AMessage*'
finish
