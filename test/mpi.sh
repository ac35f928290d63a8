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
lists='Varying.*:Transform.*'
anywhere="Exchange.*:Halo.*:Pattern.*:Message.*:Refusal.*:Memory.*:$lists"
on_gpu="$anywhere:Gpu.*"
grids='Grid*'
on_streams='Enqueued.*:Streams.*:Replays.*:Barrier.*:Halo.*'
under='' settings=''
# Two ranks to a node. Open MPI sends over TCP, as it might between real ones.
nodes="SHEAF_TEST_NODE=2 OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=lo"
threads=SHEAF_TEST_THREADS=1
# What has failed is leaked on purpose.
leaks=ASAN_OPTIONS=detect_leaks=0
timeout="SHEAF_TIMEOUT=1.5 $leaks"
no_gpu=
launch 1 ./sheaf-info | grep -q "holds code" || no_gpu="no usable GPU"
no_nccl=
grep -q '^#define SHEAF_HAVE_NCCL' config.h || no_nccl="no NCCL in this build"

# NCCL refuses two ranks on one GPU, unless each claims a host of its own.
# shellcheck disable=SC2016 # each rank's shell expands it
own_host='NCCL_HOSTID=sheaf-test-$$ NCCL_SOCKET_IFNAME=lo NCCL_NET=Socket NCCL_IB_DISABLE=1 exec "$@"'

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
        unset SHEAF_TRANSPORT SHEAF_PIECE_BYTES SHEAF_CUDA_AWARE SHEAF_TIMEOUT SHEAF_PROGRESS_THREAD
        # shellcheck disable=SC2086,SC2163 # a list of assignments
        test -z "$settings" || export $settings
        test "$2" = auto || export SHEAF_TRANSPORT="$2"
        test -z "${5-}" || export SHEAF_PIECE_BYTES="$5"
        export SHEAF_TEST_PLACE="$1"
        test "$1" != opencl || export SHEAF_TEST_PLACE=gpu SHEAF_BACKEND=opencl
        if test "$2" = nccl; then
            launch "$3" sh -c "$own_host" sh test/mpi-test --gtest_filter="$4" 2>&1
        else
            launch "$3" test/mpi-test --gtest_filter="$4" 2>&1
        fi
    )
    status=$?
    relay "$label" "$output"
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

# The job must fail, and soon, and none of its processes may live on. The timeout is for launchers that are
# slow to end the others, as Open MPI is told to be here.
ends_when_a_rank_is_killed() {
    said=$(SHEAF_TEST_PLACE="$1" SHEAF_TRANSPORT="$2" SHEAF_TEST_THREADS=1 SHEAF_TEST_SEED=1 SHEAF_TIMEOUT=2 \
        SHEAF_TEST_SECONDS=60 OMPI_MCA_odls_base_sigkill_timeout=2 launch 2 test/mpi-test --gtest_filter='Killed.*' 2>&1)
    status=$?
    printf '%s\n' "$said" "exit status $status"
    processes=$(printf '%s\n' "$said" | sed -n 's/^process //p')
    test $status != 0 && test $status != 124 && test -n "$processes" || return
    sleep 1
    for process in $processes; do
        ! grep -s -q '^State:[^Z]*$' "/proc/$process/status" || return
    done
}

# The enqueued calls, on the mock or a real GPU. On the mock a seeded thread schedules the streams.
streams_everywhere() {
    seeded=SHEAF_TEST_SEED=${SHEAF_TEST_SEED:-1}
    given streams "$seeded" "$1" auto 1 "$on_streams"
    given streams "$seeded" "$1" ipc 2 "$on_streams:SmallExchanges.*:$lists"
    given streams "$seeded" "$1" auto 4 "$on_streams"
    given streams "$seeded" "$1" staged 2 'NoThreads.*:Barrier.*Posts'
    given "streams, threads" "$seeded $threads" "$1" staged 2 "$on_streams:$lists"
    given "streams, threads" "$seeded $threads" "$1" ipc 2 'ProgressThread.*'
    given "streams, threads" "$seeded $threads" "$1" staged 2 'ProgressThread.*'
    given "streams, threads" "$seeded $threads $leaks" "$1" staged 2 'ThreadTeardown.*'
    given "streams, threads" "$seeded $threads SHEAF_PROGRESS_THREAD=yes" "$1" staged 2 'ThreadSetting.*:Gpu.A*:Pattern.Random*:Pattern.Long*'
    given "streams, simulated nodes" "$seeded $threads $nodes SHEAF_CUDA_AWARE=no" \
        "$1" auto 4 'Enqueued.*:Streams.*:Replays.*'
    outside=$why
    for transport in ipc staged nccl; do
        test "$1 $transport" != "gpu nccl" || why=${why:-$no_nccl}
        given "streams, first uses" "$seeded $threads" "$1" $transport 2 'Hazards.*'
        given "streams, a timeout" "$seeded $threads $timeout" "$1" $transport 2 'Timeout.*:StreamTimeout.*'
    done
    given "streams, simulated nodes" "$seeded $nodes" "$1" nccl 2 "Enqueued.*:Streams.*:Replays.*:Barrier.*:Pattern.Random*:$lists"
    given "streams, simulated nodes" "$seeded $nodes" "$1" nccl 3 'Replays.Carry*:Memory.*:Grid.*Redistri*'
    why=$outside
    for transport in ipc staged; do
        label="$1, $transport, streams: a killed rank ends the job"
        ! wanted "$label" || check_or_skip "$label" ends_when_a_rank_is_killed "$1" $transport
    done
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

examples_everywhere() {
    tag_for "$1"
    for ranks in 1 2 4 8; do
        label="$1, $ranks ranks: the heat example gives the same bits"
        ! wanted "$label" || check_or_skip "$label" heat $ranks examples/heat/heat --on "$1"
        label="$1, $ranks ranks: the pencil example transposes"
        ! wanted "$label" || check_or_skip "$label" says 0 " 0 wrong" \
            launch $ranks examples/pencil/pencil --on "$1" --size 21
        label="$1, $ranks ranks: the md example finds the right forces"
        ! wanted "$label" || check_or_skip "$label" says 0 "grew [1-9][0-9]* times. 0 wrong" \
            launch $ranks examples/md/md --on "$1"
        label="$1, $ranks ranks: the cg example converges, with the host's iterates"
        ! wanted "$label" || check_or_skip "$label" says 0 " 0 wrong" \
            launch $ranks examples/cg/cg --on "$1" --size 30
        label="$1, $ranks ranks: the ocean example fills and folds"
        ! wanted "$label" || check_or_skip "$label" says 0 " 0 wrong" launch $ranks examples/ocean/ocean --on "$1"
        label="$1, $ranks ranks: the heat example gives the same bits from one graph"
        test "$1" = host || ! wanted "$label" ||
            check_or_skip "$label" heat $ranks examples/heat/heat --on gpu --mode graph
    done
}

why=
! test -x examples/heat/heat ||
    checksum=$(launch 1 examples/heat/heat --on host --size 30 --steps 20 --picture /dev/null | grep '^Checksum')
run host auto 1 "Import.*:Binding.*:Many*:$anywhere"
run host auto 2 "$anywhere:Long.*Steps*"
run host auto 2 'Teardown.*'
run host ipc 5 "$anywhere:Many*"
run host auto 8 "$anywhere"
run host staged 2 "$anywhere:Many*"
run host staged 3 "$anywhere" 4K
given threads "$threads" host auto 2 'Threads.*'
given threads "$threads" host staged 2 'Threads.*'
run host auto 3 'Enqueued.*:Barrier.*'
run host staged 2 'Enqueued.*:Barrier.*'
given "a timeout" "$timeout" host auto 2 'Timeout.*:HostTimeout.*'
given "a timeout" "$timeout" host staged 2 'Timeout.*'
run mock auto 1 "$on_gpu:Products.*:Access.*"
run mock auto 2 "$on_gpu:Hidden.*:TwoGpus.*:Many*"
run mock auto 2 'Teardown.*'
run mock ipc 4 "$on_gpu"
run mock staged 3 "$on_gpu" 4K
run mock cuda-aware 2 "$on_gpu"
run mock auto 7 'Bind.*:Halo.*:Pattern.Random*'
given threads "$threads" mock auto 2 'Threads.*'
run mock nccl 3 "$on_gpu:Grid.*"
streams_everywhere mock
given "threads, a CUDA-aware MPI" "$threads $seeded SHEAF_TEST_AWARE=1 SHEAF_TEST_NODE=1" mock auto 2 'AwareNodes.*'
given "a scheduler" "$seeded" mock cuda-aware 2 'Barrier.*Posts:Barrier.*NextStart'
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
given "simulated nodes" "$nodes" host auto 5 'Nodes.*:Exchange.*:Halo.*:Pattern.*'
run host auto 6 'Pattern.Random*:Halo.Random*'
given "simulated nodes" "$nodes" host auto 4 'Grid.*'
given "simulated nodes" "$nodes" mock auto 4 "Node*:Exchange.*:Halo.*:Pattern.*:Gpu.*:Grid.*:$lists"
given "simulated nodes, a CUDA-aware MPI" "$nodes SHEAF_TEST_AWARE=1" mock auto 4 'Nodes.*:Halo.*:Gpu.*'
given "two GPUs" "SHEAF_TEST_GPUS=2 SHEAF_TEST_PEERS=1" mock auto 4 "BindOnTwoGpus.*:$on_gpu:Grid.*"
given "two GPUs without peer access" SHEAF_TEST_GPUS=2 mock auto 2 'BindOnTwoGpus.*:Exchange.*:Halo.*:Pattern.*:Gpu.*:Grid.*'
given "a CUDA-aware MPI" SHEAF_TEST_AWARE=1 mock auto 2 'Hidden.*'
given "an MPI that wrongly says yes" "$nodes SHEAF_TEST_LIES=1 SHEAF_CUDA_AWARE=no" \
    mock auto 3 'Overridden.*:Nodes.*:Message.*'
given "an MPI that wrongly says no" "SHEAF_TEST_LIES=1 SHEAF_CUDA_AWARE=yes" \
    mock cuda-aware 2 'Overridden.*:Message.*:Gpu.*'
examples_everywhere host
if wanted tools; then
    check "sheaf-info shows the binding" says 0 "^rank 1 on .*: (GPU|no GPU)" launch 2 ./sheaf-info --bind
    check "sheaf-bench times an exchange" says 0 "^host-exchange-1K " \
        launch 2 ./sheaf-bench --suite exchange --filter 'host-exchange-1K' --repeats 1
    check "sheaf-bench times a pattern" says 0 "^scattered-100 +reduce " \
        launch 2 ./sheaf-bench --suite pattern --filter 'scattered-100$' --repeats 1
    check "sheaf-bench counts a product's bytes" says 0 "^traffic-192.* 144.00 KiB +1.000 " \
        launch 2 ./sheaf-bench --suite grid --filter traffic-192
    check "SHEAF_LOG names the transport" says 0 "rank 0 and peer 1: transport staged" \
        launch 2 env SHEAF_LOG=info SHEAF_TRANSPORT=staged examples/heat/heat --on host --size 8 --steps 1 --picture /dev/null
fi

why=
launch 1 env SHEAF_BACKEND=opencl ./sheaf-info | grep -q "OpenCL, .*holds code" || why="no OpenCL device"
run opencl auto 2 'OpenClRanks.*:Halo.Random*:Pattern.Random*:Varying.Rec*:Grid.Starts*'
test "${SHEAF_TEST_OPENCL-}" = all || why=${why:-set SHEAF_TEST_OPENCL=all}
run opencl auto 1 "$anywhere:$grids:Enqueued.*"
run opencl auto 2 "$anywhere:$grids:Many*"
run opencl staged 3 "$anywhere" 4K
run opencl auto 4 'Grid.*' 4K 64K
given threads "$threads SHEAF_PROGRESS_THREAD=yes" opencl auto 2 'Threads.*:Pattern.Random*'

why=$no_gpu
run gpu auto 1 "$on_gpu:Cuda.*:Many*"
run gpu ipc 2 "$on_gpu:Cuda.*:Many*"
run gpu ipc 2 'Teardown.*'
run gpu staged 2 "$on_gpu:Cuda.*"
run gpu staged 3 "$on_gpu" 4K
run gpu auto 8 "$on_gpu"
given threads "$threads" gpu auto 2 'Threads.*'
streams_everywhere gpu
for ranks in 1 2 4 6; do
    run gpu auto $ranks "$grids"
done
run gpu auto 3 'Grid.*' '' 64K
given emulated 'SHEAF_GEMM_MATH=emulated SHEAF_GEMM_KERNEL=emulated' gpu auto 2 'Grid.Multiplies*'
run gpu staged 2 'Grid.*'
run gpu staged 4 'Grid.*' 4K 64K
given "simulated nodes" "$nodes SHEAF_CUDA_AWARE=no" gpu auto 4 'Nodes.*:Exchange.*:Halo.*:Pattern.*:Gpu.*:Grid.*'
run gpu auto 2 'Hidden.*'
examples_everywhere gpu
if test -n "$why" || wanted "host, auto, 2 ranks: Stray"; then
    run host auto 2 'Stray.*'
fi

# Which of these can run depends on the MPI, and on MPIEXEC_FLAGS.
if test -z "$why" && launch 1 ./sheaf-info --bind | grep -q "is CUDA-aware"; then
    run gpu cuda-aware 2 "$on_gpu:Cuda.*"
    run gpu cuda-aware 4 "$on_gpu"
    given threads "$threads" gpu cuda-aware 2 'Threads.*'
    run gpu cuda-aware 2 'Barrier.*Posts:Barrier.*NextStart'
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
test -n "${SHEAF_TEST_LONG-}" || why="it needs 12 GiB, or a minute; set SHEAF_TEST_LONG=1"
run host ipc 2 'Long.AMessage*'
run host staged 2 'Long.AMessage*'
why=${no_gpu:-$why}
run gpu ipc 2 'Long.AMessage*:Long.*Steps*'
for ranks in 1 2 4; do
    run gpu auto $ranks 'Long.*Replays*'
done
run gpu staged 2 'Long.AMessage*'
finish
