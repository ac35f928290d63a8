#!/bin/sh
# The interposer's tests, from the build directory. Each run of the suite must give the results of
# the first, which is on the host and without the interposer. An argument limits them to the runs
# whose label matches it.
here=$(dirname "$0")
# shellcheck source=test/support/tap.sh
. "$here/../support/tap.sh"
# shellcheck source=test/support/mpi.sh
. "$here/../support/mpi.sh"

tap_tags=" [mpi]"
if ! test -x test/pmpi/plain; then
    skip "the interposer's tests" "no MPI in this build"
    finish
    exit
fi

only=${1-}
ranks=3
library=libsheaf_pmpi.so.0
folder=.libs
test -f "$folder/$library" || folder=.
not_shared=
test -f "$folder/$library" || not_shared="the shared library is not built"
no_gpu=
launch 1 ./sheaf-info | grep -q "holds code" || no_gpu="no usable GPU"
staged=all
if test -z "$no_gpu" && launch 1 ./sheaf-info --bind | grep -q "is CUDA-aware"; then
    staged=gaps
    export SHEAF_TEST_CONTEXT=1
fi
unset SHEAF_PMPI_HOST SHEAF_PMPI_ALL_RANKS SHEAF_PMPI_OVERLAP SHEAF_TRANSPORT
# Open MPI then cuts a broadcast into segments by its datatype, on these few ranks too.
export OMPI_MCA_coll_tuned_use_dynamic_rules=1 OMPI_MCA_coll_tuned_bcast_algorithm=3
export OMPI_MCA_coll_tuned_bcast_algorithm_segmentsize=32000

wanted() {
    printf '%s\n' "$1" | grep -q -E -e "$only"
}

# preloaded RANKS [VARIABLE=VALUE]... PROGRAM [ARGUMENT]...
preloaded() {
    count=$1
    shift
    launch "$count" env LD_LIBRARY_PATH="$PWD/$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
        LD_PRELOAD="$library" "$@"
}

# under_sheaf_run RANKS [VARIABLE=VALUE]... -- [OPTION]... PROGRAM [ARGUMENT]...
under_sheaf_run() {
    count=$1
    shift
    for word; do
        shift
        test "$word" != -- || word=$folder/sheaf-run
        set -- "$@" "$word"
    done
    launch "$count" env LD_LIBRARY_PATH="$PWD/$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$@"
}

# travelled LABEL WAY...: the last run's summary counts some buffers for each way, or none after a !.
travelled() {
    label=$1
    shift
    wanted "$label" && test -z "$why" || return 0
    for way; do
        case $way in
        !*) check "$label: nothing is ${way#!}" counted "${way#!}" 0 ;;
        *) check "$label: some are $way" counted "$way" '[1-9][0-9]*' ;;
        esac
    done
}

leaves_nothing() {
    output=$("$@" 2>&1) && counted "sent by IPC" '[1-9][0-9]*' && ! printf '%s\n' "$output" | grep "never got"
}

counted() {
    printf '%s\n' "$output" | grep -E -e "^libsheaf_pmpi: all ranks: $1 +$2 buffers"
}

# gave PLACE CASE RESULT: the last run said so.
gave() {
    printf '%s\n' "$output" | grep -q -x -e "$1 $2 $3" ||
        ! printf '%s\n' "expected \"$1 $2 $3\"" "$output" | grep -E -e "^(expected|rank|$1 $2) "
}

# judge LABEL PLACE=STAGED: a test for each case. STAGED is all, gaps or nothing.
judge() {
    place=${2%=*}
    check "$1, $place: it stages ${2#*=}" gave "$place" stages "${2#*=}"
    while read -r _ name digest; do
        reason=$(printf '%s\n' "$output" | sed -n "s/^$place $name SKIP //p")
        test "${digest%% *}" != SKIP || reason=${digest#SKIP }
        if test -n "$reason"; then
            skip "$1, $place: $name" "$reason"
        else
            check "$1, $place: $name" gave "$place" "$name" "$digest"
        fi
    done <<END
$(printf '%s\n' "$reference" | grep '^host [A-Z]' | sed 's/ FAILED$/ a digest/')
END
}

# run LABEL "PLACE=STAGED..." COMMAND...: the command gets the places. It skips if $why is set.
run() {
    label=$1 places=$2
    shift 2
    wanted "$label" || return 0
    if test -n "$why"; then
        skip "$label" "$why"
        return
    fi
    for each in $places; do
        set -- "$@" "${each%=*}"
    done
    output=$("$@" 2>&1)
    ended $? "$label"
    for each in $places; do
        judge "$label" "$each"
    done
}

# ended STATUS LABEL
ended() {
    test "$1" = 0 || printf '%s\n' "$output" | sed 's/^/# /'
    check "$2: it ends well" test "$1" = 0
}

exported_names() {
    nm -D --defined-only "$folder/$library" | awk '{ print $3 }'
}

exports_only_mpi() {
    exported_names | grep -q '^MPI_Send$' && ! exported_names | grep -v -E '^P?MPIX?_[A-Z][A-Za-z_]*$'
}

# The pointers of those that are left out are no data: attributes, callbacks' states and results.
# shellcheck disable=SC2086 # a list of words
covers_the_headers() {
    eval "set -- $MPI_CPPFLAGS"
    printf '%s\n' '#include <mpi.h>' '#ifdef OPEN_MPI' '#include <mpi-ext.h>' '#endif' | $CC -E -P "$@" - |
        tr '\n;' ' \n' | sed -n -E 's/.*int (MPIX?_[A-Za-z_]*) *\([^)]*void *\*.*/\1/p' >"$scratch/declared"
    grep -q '^MPI_File_write_at_all$' "$scratch/declared" && exported_names >"$scratch/exported" &&
        ! grep -v -x -F -f "$scratch/exported" "$scratch/declared" | grep -v -E \
            '_attr$|[Kk]eyval|^MPI_(T|Abi|Attr)_|Grequest|Async|_x$|_hex$|datarep|_mem$|[Aa]ddress$|detach|Win_(allocate|shared_query)'
}

calls_only_pmpi() {
    called=$(objdump -r .libs/libinterposer.a) && ! printf '%s\n' "$called" | grep -E ' MPI_[A-Z][a-z]'
}

fails_saying() {
    pattern=$1
    shift
    ! said=$("$@" 2>&1) && printf '%s\n' "$said" | grep -e "$pattern"
}

# shellcheck disable=SC2086 # a list of words, as FC is
needs_module() {
    echo "use $1; end" >"$scratch/probe.f90" && $fortran "$scratch/probe.f90" -o "$scratch/probe" >/dev/null 2>&1 ||
        why=${why:-this MPI has no Fortran module $1 that works here}
}

# in_fortran KIND-OF-MEMORY PATTERN DEFINE...: the results are right, and the summary matches.
# shellcheck disable=SC2086 # a list of words, as FC is
in_fortran() {
    kind=$1 pattern=$2
    shift 2
    $fortran "$@" -ffree-line-length-none "$here/bindings.F90" -o "$scratch/bindings" "$folder/libsheaf.so.0" &&
        says 0 "all ranks: $pattern" under_sheaf_run 2 "SHEAF_PMPI_HOST=$((kind == 0))" -- --summary "$scratch/bindings" "$kind"
}

# each_binding LABEL KIND-OF-MEMORY PATTERN
each_binding() {
    why_not=$why
    needs_module mpi
    check_or_skip "$1: mpif.h" in_fortran "$2" "$3" -DREQUEST=integer
    check_or_skip "$1: the module mpi" in_fortran "$2" "$3" -DMODULE=mpi -DREQUEST=integer
    needs_module mpi_f08
    check_or_skip "$1: the module mpi_f08" in_fortran "$2" "$3" -DMODULE=mpi_f08 '-DREQUEST=type(MPI_Request)'
    why=$why_not
}

# The preloaded profiler comes after the interposer, and both run.
# shellcheck disable=SC2016,SC2086 # the inner shell expands it; CC is a list of words
with_a_profiler() {
    eval "set -- $MPI_CPPFLAGS"
    $CC -shared -fPIC "$@" "$here/profiler.c" -o "$scratch/profiler.so" &&
        output=$(under_sheaf_run 1 SHEAF_PMPI_HOST=1 sh -c 'LD_PRELOAD=$0 exec "$@"' "$scratch/profiler.so" \
            -- test/pmpi/plain host NoPeer 2>&1)
    printf '%s\n' "$output" | grep 'saw 1 start and 3 sends' && printf '%s\n' "$output" | grep '^host NoPeer [0-9a-f]*$'
}

scratch=$(mktemp -d) || exit
trap 'rm -r "$scratch"' EXIT
fortran=${MPIFORT-mpifort}
# With these, the suite's short messages take the ways of long ones, and an arena soon fills.
direct="SHEAF_PMPI_ALL_RANKS=1 SHEAF_PMPI_SUMMARY=1"
scaled="$direct SHEAF_PMPI_THRESHOLD=40 SHEAF_PMPI_IPC_BYTES=256K"

reference=$(launch $ranks test/pmpi/plain host 2>&1)
status=$?
output=$reference
ended $status "no interposer"
judge "no interposer" host=nothing

why=
run "linked" host=nothing launch $ranks test/pmpi/linked
run "linked, SHEAF_PMPI_HOST" host=all launch $ranks env SHEAF_PMPI_HOST=" On " test/pmpi/linked
! wanted setting || check "a bad setting is an error that names it" \
    fails_saying 'MPI_Bcast: SHEAF_PMPI_HOST is "all", but must be 0 or 1' \
    launch 1 env SHEAF_PMPI_HOST=all test/pmpi/linked host

why=$not_shared
run "preloaded, SHEAF_PMPI_HOST" host=all preloaded $ranks SHEAF_PMPI_HOST=true test/pmpi/plain
if wanted symbols; then
    check_or_skip "the library exports MPI's names and nothing else" exports_only_mpi
    test -f .libs/libinterposer.a || why=${why:-this is no build directory}
    check_or_skip "the wrappers call MPI by its PMPI_ names" calls_only_pmpi
    check_or_skip "it covers every call of the headers that takes a buffer" covers_the_headers
    check_or_skip "a profiler that follows it runs too" with_a_profiler
    why=$not_shared
fi

! wanted tools || check_or_skip "sheaf-bench times the interposer" says 0 "^host-rows-256-8M +Isend " \
    preloaded 2 SHEAF_PMPI_HOST=1 "$folder/sheaf-bench" --suite interposer --filter host-rows --repeats 1

! wanted Fortran || each_binding "Fortran is staged" 0 "staged in host memory +24 buffers"

run "sheaf-run" host=nothing under_sheaf_run $ranks SHEAF_PMPI_THRESHOLD=40 -- test/pmpi/plain

why=
test -x test/pmpi/mocked || why="no MPI tests on the mock GPU in this build: it lacks GoogleTest"
run "mock GPU" "device=all half=all" launch $ranks test/pmpi/mocked
run "mock GPU, CUDA-aware" "half=gaps" launch $ranks env SHEAF_TEST_AWARE=1 test/pmpi/mocked
# shellcheck disable=SC2086 # lists of settings
{
    run "mock GPU, direct" "device=all half=all" launch $ranks env $scaled test/pmpi/mocked
    travelled "mock GPU, direct" "sent by IPC" "sent in pipelined pieces" "copied within a rank" "reduced on the GPU"
    ! wanted "mock GPU, direct" || check_or_skip "no payload is left over" \
        leaves_nothing launch $ranks env $scaled test/pmpi/mocked device Persistent RandomTraffic AmongAll
    run "mock GPU, two nodes, overlap" "device=all" \
        launch $ranks env $direct SHEAF_PMPI_THRESHOLD=1K SHEAF_TEST_NODES=1 SHEAF_PMPI_OVERLAP=1 test/pmpi/mocked
    travelled "mock GPU, two nodes, overlap" "sent by IPC" "sent in pipelined pieces"
    run "mock GPU, no IPC" "half=all" launch $ranks env $scaled SHEAF_TEST_HIDDEN=1 test/pmpi/mocked
}

tap_tags=" [gpu] [mpi]"
why=${no_gpu:-$not_shared}
run "gpu, suite" "device=$staged half=$staged pinned=nothing managed=$staged" preloaded $ranks test/pmpi/plain

ipc="sent by IPC"
test $staged = all || ipc="!$ipc"
run "gpu, sheaf-run" "device=$staged half=$staged managed=$staged" \
    under_sheaf_run $ranks SHEAF_PMPI_THRESHOLD=40 SHEAF_PMPI_IPC_BYTES=8M -- --summary test/pmpi/plain
travelled "gpu, sheaf-run" "$ipc"
run "gpu, overlap" "device=$staged" under_sheaf_run $ranks SHEAF_PMPI_OVERLAP=1 -- test/pmpi/plain
! wanted "gpu, Fortran" || each_binding "Fortran on the GPU" 2 "staged"

if wanted "gpu, mpi4py"; then
    python=${PYTHON:-python3}
    test -n "$why" || "$python" -c 'import cupy, mpi4py' 2>/dev/null || why="$python lacks CuPy or mpi4py"
    check_or_skip "mpi4py and CuPy work with the interposer" \
        says 0 "^alltoallw right" preloaded 2 "$python" "$here/arrays.py"
    check_or_skip "mpi4py and CuPy work under sheaf-run" \
        says 0 "^alltoallw right" under_sheaf_run 2 SHEAF_PMPI_THRESHOLD=40 -- "$python" "$here/arrays.py"
    test $staged = all || why="this MPI is CUDA-aware"
    check_or_skip "mpi4py and CuPy crash without it" \
        fails_saying 'ignal\|Segmentation' launch 2 "$python" "$here/arrays.py"
fi
finish
