# shellcheck shell=sh
# The steps of subconfigure.m4. Their standard error goes to config.log. Variables that hold flags
# are quoted for the shell already, as they will stand in the Makefile.
# shellcheck disable=SC2034,SC2153,SC2154 # configure sets the inputs and reads the results

cuda_quote() {
    printf '%s\n' "$1" | sed -e "s/'/'\\\\''/g" -e "/[^A-Za-z0-9_=,.:\/+-]/s/.*/'&'/"
}

# Prints the directory, of those named after the first argument, that holds that file.
cuda_holder_of() {
    cuda_file=$1
    shift
    for cuda_dir; do
        if test -f "$cuda_dir/$cuda_file"; then
            printf '%s\n' "$cuda_dir"
            return 0
        fi
    done
    return 1
}

cuda_root_above() {
    cuda_path=$(command -v "$1") && dirname "$(dirname "$(readlink -f "$cuda_path")")"
}

# The toolkit that an nvcc belongs to. It may be a launcher of one that lies elsewhere, as the HPC
# SDK's is, so it is asked: given a file that it cannot use, it still prints its own folder. A build
# with clang never runs nvcc.
cuda_root_of_nvcc() {
    case ${cuda_wanted##*/} in *clang*) return ;; esac
    cuda_here=$("$1" -v conftest.unknown 2>&1 | sed -n 's/^#\$ _HERE_=//p')
    test -z "$cuda_here" || dirname "$cuda_here"
}

cuda_find_toolkit() {
    cuda_wanted=${with_cuda_compiler:-${CUDACXX:-nvcc}}
    case $with_cuda in
    yes | "")
        set -- "$CUDA_HOME" "$CUDA_PATH"
        # Either may name a folder that holds only a launcher.
        for cuda_dir; do
            shift
            test -z "$cuda_dir" || set -- "$@" "$cuda_dir" "$(cuda_root_of_nvcc "$cuda_dir/bin/nvcc")"
        done
        set -- "$@" "$(cuda_root_of_nvcc nvcc)" "$(cuda_root_above nvcc)" "$CONDA_PREFIX" /usr/local/cuda /usr
        case $cuda_wanted:${cuda_wanted##*/} in
        nvcc:* | *:*clang*) ;;
        *) set -- "$(cuda_root_of_nvcc "$cuda_wanted")" "$(cuda_root_above "$cuda_wanted")" "$@" ;;
        esac
        ;;
    *) set -- "$with_cuda" "$(cuda_root_of_nvcc "$with_cuda/bin/nvcc")" ;;
    esac
    cuda_why="no CUDA toolkit: looked for cuda_runtime_api.h and libcudart_static.a under"
    cuda_target=targets/$(uname -m | sed s/aarch64/sbsa/)-linux
    for cuda_root; do
        test -n "$cuda_root" || continue
        cuda_why="$cuda_why $cuda_root"
        cuda_root=$(cd "$cuda_root" && pwd) || continue
        cuda_include=$(cuda_holder_of cuda_runtime_api.h "$cuda_root/include" "$cuda_root/$cuda_target/include") || continue
        cuda_lib=$(cuda_holder_of libcudart_static.a "$cuda_root/lib64" "$cuda_root/$cuda_target/lib" \
            "$cuda_root/lib" "$cuda_root"/lib/*-linux-gnu) || continue
        cuda_number=$(sed -n 's/^#define  *CUDART_VERSION  *\([0-9]*\).*/\1/p' "$cuda_include/cuda_runtime_api.h")
        cuda_version=$((cuda_number / 1000)).$((cuda_number % 1000 / 10))
        if test "$cuda_number" -lt 12000; then
            cuda_why="$cuda_why (CUDA $cuda_version, older than 12.0)"
        elif ! test -f "$cuda_include/nvtx3/nvToolsExt.h"; then
            cuda_why="$cuda_why (lacks nvtx3/nvToolsExt.h)"
        else
            CUDA_CPPFLAGS=
            test "$cuda_include" = /usr/include || CUDA_CPPFLAGS="-isystem $(cuda_quote "$cuda_include")"
            CUDA_LIBS="$(cuda_quote "-L$cuda_lib") -lcudart_static -ldl -lrt -lpthread"
            # Libtool would hand a -l on to every client of the shared library.
            CUDA_HIDDEN_LIBS="$(cuda_quote "-Wl,$cuda_lib/libcudart_static.a") -ldl -lrt -lpthread"
            return 0
        fi
    done
    cuda_why="$cuda_why. Name its directory with --with-cuda=DIR."
    return 1
}

# Sets cuda_host to the one compiler behind CXX, and cuda_host_flags to the flags that go with it.
cuda_split_cxx() {
    cuda_host=
    cuda_host_flags=
    eval "set -- $CXX $CPPFLAGS $CXXFLAGS"
    for cuda_word; do
        case $cuda_host:$cuda_word in
        :*ccache | :*distcc | :*icecc | :env | :*=*) ;;
        :*) cuda_host=$cuda_word ;;
        # The kernels have their own standard and no link step, and their stubs are not pedantic.
        *:-std=* | *:-flto* | *:-ffat-lto-objects | *:-W*pedantic* | *:-pedantic* | *:-Wl,*) ;;
        *) cuda_host_flags="$cuda_host_flags $(cuda_quote "$cuda_word")" ;;
        esac
    done
    # An MPI's wrapper shows its command. Other compilers may take -show for something else.
    cuda_shown=$("$cuda_host" -show | grep -e ' -lmpi' | sed -E 's/^ *(([^ ]*(ccache|distcc|icecc)|env|[^ ]*=[^ ]*) +)*//')
    test -z "$cuda_shown" || cuda_host=${cuda_shown%% *}
}

# CUDAFLAGS with its last optimisation level alone, since nvcc refuses two.
cuda_own_flags() {
    cuda_level=-O3
    eval "set -- $CUDAFLAGS"
    for cuda_word; do
        case $cuda_word in
        -O[0-3]) cuda_level=$cuda_word ;;
        *) printf '%s ' "$(cuda_quote "$cuda_word")" ;;
        esac
    done
    printf '%s\n' "$cuda_level"
}

cuda_set_nvcc_flags() {
    cuda_flags="-ccbin $(cuda_quote "${CUDAHOSTCXX:-$cuda_host}") -forward-unknown-to-host-compiler -std=c++20"
    cuda_flags="$cuda_flags -Xfatbin=-compress-all -Wno-deprecated-gpu-targets"
    eval "set -- $cuda_host_flags -fno-lto"
    for cuda_word; do
        cuda_flags="$cuda_flags $(cuda_quote "-Xcompiler=$(printf '%s\n' "$cuda_word" | sed 's/,/\\\\,/g')")"
    done
    cuda_flags="$cuda_flags $(cuda_own_flags)"
    cuda_werror="-Werror all-warnings"
}

cuda_set_clang_flags() {
    # clang learns the release, and so which PTX to write, from include/cuda.h under this path.
    cuda_path=${cuda_include%/include}
    test -d "$cuda_path/nvvm/libdevice" && test -d "$cuda_path/bin" || cuda_path=$cuda_root
    cuda_flags="-x cuda $(cuda_quote "--cuda-path=$cuda_path") $(cuda_quote "-B$cuda_root/bin") -std=c++20 $CUDA_CPPFLAGS"
    test -d "$cuda_include/cccl" && cuda_flags="$cuda_flags -isystem $(cuda_quote "$cuda_include/cccl")"
    cuda_flags="$cuda_flags -Wno-unknown-cuda-version -Wno-pass-failed -Xcuda-fatbinary --compress-all"
    # CXXFLAGS may be meant for another compiler, so only those that shape the source or the ABI go along.
    eval "set -- $cuda_host_flags"
    cuda_operand=no
    for cuda_word; do
        case $cuda_operand:$cuda_word in
        no:-[DUI] | no:-isystem) cuda_operand=yes cuda_flags="$cuda_flags $cuda_word" ;;
        yes:* | no:-[DUI]* | no:-stdlib=* | no:--gcc-* | no:--sysroot=*)
            cuda_operand=no cuda_flags="$cuda_flags $(cuda_quote "$cuda_word")"
            ;;
        no:-fcf-protection* | no:-fstack-*) cuda_flags="$cuda_flags -Xarch_host $(cuda_quote "$cuda_word")" ;;
        esac
    done
    cuda_flags="$cuda_flags $(cuda_own_flags) -fno-lto"
    cuda_werror="-Wall -Wextra -Werror"
}

# cuda_flags_for MACHINE-CODE [PTX]: prints the flags for these lists of architectures.
cuda_flags_for() {
    for cuda_name in $1; do
        test "$cuda_name" != 90 || cuda_name=90a # Hopper's own instructions
        case $cuda_kind,$cuda_name in
        nvcc,*) printf ' -gencode=arch=compute_%s,code=sm_%s' "$cuda_name" "$cuda_name" ;;
        # These came with CUDA 13, for which clang 22 still writes the PTX of 12.9.
        *,88 | *,110*) printf ' --cuda-gpu-arch=sm_%s --cuda-feature=+ptx90' "$cuda_name" ;;
        *) printf ' --cuda-gpu-arch=sm_%s' "$cuda_name" ;;
        esac
    done
    for cuda_name in ${2-}; do
        case $cuda_kind in
        nvcc) printf ' -gencode=arch=compute_%s,code=compute_%s' "$cuda_name" "$cuda_name" ;;
        *) printf ' --cuda-gpu-arch=sm_%s --cuda-include-ptx=sm_%s' "$cuda_name" "$cuda_name" ;;
        esac
    done
}

# Compiles a kernel as cuda_flags_for says, and links it with CXX. Leaves the complaint in cuda_said.
cuda_try() {
    cat >conftest.cu <<'SOURCE'
#include <bit>
#include <memory>
struct Job { int value; };
__global__ void kernel(const __grid_constant__ Job job, int *out) { *out = job.value; }
int main() { kernel<<<1, 1>>>(Job{*std::make_unique<int>(std::popcount(1U))}, nullptr); }
SOURCE
    cuda_command="$(cuda_quote "$cuda_compiler") $cuda_flags $(cuda_flags_for "$@") -fPIC -c conftest.cu -o conftest.o"
    cuda_command="$cuda_command && $CXX $CXXFLAGS $LDFLAGS -o conftest$EXEEXT conftest.o $CUDA_LIBS $LIBS"
    printf 'trying: %s\n' "$cuda_command" >&2
    eval "$cuda_command" >conftest.out 2>&1
    cuda_status=$?
    cat conftest.out >&2
    cuda_said=$(grep -i -E 'error|fatal|not found|no such' conftest.out | sed 1q)
    return $cuda_status
}

# An nvcc goes with the runtime of another release only if they share a folder, or the user named it.
cuda_is_of_toolkit() {
    case $cuda_compiler_version in "nvcc $cuda_version."*) return ;; esac
    cuda_note="$cuda_note, of ANOTHER RELEASE than the toolkit"
    test "${with_cuda:-yes}" = yes || return 0
    test "$(readlink -f "$(cuda_root_of_nvcc "$cuda_compiler")")" != "$(readlink -f "$cuda_root")" || return 0
    cuda_why="$cuda_why
  $cuda_compiler ($cuda_compiler_version): belongs to another toolkit than $cuda_root. Name its own with --with-cuda=DIR."
    return 1
}

cuda_try_compiler() {
    cuda_compiler=$1
    if ! cuda_banner=$("$1" --version); then
        cuda_why="$cuda_why
  $1: does not run"
        return 1
    fi
    case $cuda_banner in
    *"Cuda compilation tools"*)
        cuda_kind=nvcc
        cuda_compiler_version="nvcc $(printf '%s\n' "$cuda_banner" | sed -n 's/.*, V//p')"
        cuda_set_nvcc_flags
        cuda_note=", -ccbin ${CUDAHOSTCXX:-$cuda_host}"
        cuda_is_of_toolkit || return
        ;;
    *)
        cuda_kind=clang
        cuda_compiler_version=$(printf '%s\n' "$cuda_banner" | sed -e 's/ (.*//' -e 's/["\\]//g' -e 1q)
        cuda_set_clang_flags
        cuda_note=
        ;;
    esac
    cuda_try 80 && return 0 # every toolkit from 12.0 on has sm_80
    cuda_why="$cuda_why
  $1 ($cuda_compiler_version$cuda_note): $cuda_said"
    return 1
}

# Every clang++-N on the PATH, the newest first.
cuda_versioned_clangs() {
    printf '%s\n' "$PATH" | tr : '\n' | while read -r cuda_dir; do
        for cuda_file in "$cuda_dir"/clang++-[0-9]*; do
            test -x "$cuda_file" && printf '%s\n' "${cuda_file##*/clang++-}"
        done
    done | sort -r -n -u | sed 's/^/clang++-/'
}

cuda_find_compiler() {
    cuda_split_cxx
    cuda_why="no compiler builds and links a kernel with CUDA $cuda_version. Tried:"
    case $cuda_wanted in
    clang)
        case $("$cuda_host" --version) in *clang*) cuda_try_compiler "$cuda_host" && return 0 ;; esac
        for cuda_candidate in clang++ $(cuda_versioned_clangs); do
            test "$cuda_candidate" != "$cuda_host" && cuda_try_compiler "$cuda_candidate" && return 0
        done
        ;;
    nvcc) cuda_try_compiler "$cuda_root/bin/nvcc" && return 0 ;;
    *) cuda_try_compiler "$cuda_wanted" && return 0 ;;
    esac
    if test "$cuda_kind" = nvcc; then
        cuda_why="$cuda_why
Set CUDAHOSTCXX to a compiler that this nvcc accepts, or use --with-cuda-compiler=clang."
    else
        cuda_why="$cuda_why
Install a newer clang, name one with --with-cuda-compiler=PATH, or use --with-cuda-compiler=nvcc."
    fi
    return 1
}

# Prints, ascending, the architectures matching a pattern that the compiler accepts.
cuda_accepted() {
    for cuda_sm in $("$cuda_root/bin/ptxas" --help | grep -o "sm_[0-9]*" | sed s/sm_// | grep -e "$1" | sort -n -u); do
        cuda_try "$cuda_sm" && printf '%s\n' "$cuda_sm"
    done
}

# Reads architectures as nvcc, clang, the HPC SDK, CMake and PyTorch spell them. Prints a line for
# each, such as "90" or "100f", followed by " ptx" if it asks for PTX too.
cuda_entries() {
    tr "[:upper:]" "[:lower:]" | tr -d "\"'\\\\[]" |
        sed -E -e 's/arch=compute_[0-9]+[af]?,code=//g' \
            -e 's/--?(gencode|generate-code|[a-z-]*arch[a-z]*|gpu-code|code|gpu)=?//g' |
        tr -s ",;[:space:]" "[\n*]" |
        sed -E -e 's/^compute_?(.*)/\1 ptx/' -e 's/(-virtual|\+ptx)$/ ptx/' -e 's/-real$//' -e 's/^(sm_?|cc)//' \
            -e 's/\.//' -e '/^$/d'
}

cuda_ascending() {
    LC_ALL=C sort -u -k 1,1n -k 1,1 | paste -s -d ' ' -
}

cuda_refuse_architecture() {
    cuda_why="$cuda_compiler cannot build for architecture \"$1\" ($cuda_said).
Give --with-cuda-sm some of those that it accepts: $(cuda_accepted . | paste -s -d ' ' -)"
    return 1
}

# Sets cuda_sms to the architectures of the machine code, and cuda_ptx to those of the PTX.
cuda_find_architectures() {
    cuda_asked=$(printf '%s\n' "${with_cuda_sm:-auto}" | cuda_entries)
    case $cuda_asked in
    auto | yes | native)
        cuda_asked=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | grep '^[0-9][0-9.]*$' | cuda_entries)
        # A login node. Toolkits before 12.8 lack Blackwell.
        test -n "$cuda_asked" || cuda_asked=$({ echo 75 80+ptx 90 && cuda_accepted '^1[02]0$'; } | cuda_entries)
        ;;
    all) cuda_asked=$(cuda_accepted . | sed '$s/$/ ptx/') ;;
    all-major) cuda_asked=$(cuda_accepted '^\(75\|[7-9]0\|[0-9][0-9]0\)$' | sed '$s/$/ ptx/') ;;
    esac
    # clang adds machine code to each PTX, and a plain sm_90 could be loaded in place of sm_90a.
    test "$cuda_kind" = nvcc || cuda_asked=$(printf '%s\n' "$cuda_asked" | sed 's/^90 ptx$/90\n80 ptx/')
    cuda_said="not a number, with or without a letter after it"
    cuda_bad=$(printf '%s\n' "${cuda_asked:-none}" | grep -v -x -E '[0-9]+[a-z]?( ptx)?' | sed 1q)
    test -z "$cuda_bad" || cuda_refuse_architecture "$cuda_bad" || return
    cuda_sms=$(printf '%s\n' "$cuda_asked" | sed -e 's/ ptx//' -e 's/^90a$/90/' | cuda_ascending)
    cuda_ptx=$(printf '%s\n' "$cuda_asked" | sed -n 's/ ptx//p' | cuda_ascending)
    if ! cuda_try "$cuda_sms" "$cuda_ptx"; then
        cuda_said_of_all=$cuda_said
        for cuda_one in $cuda_sms; do
            cuda_try "$cuda_one" || cuda_refuse_architecture "$cuda_one" || return
        done
        cuda_said=$cuda_said_of_all
        cuda_refuse_architecture "$cuda_sms" || return
    fi
    cuda_arch_flags=$(cuda_flags_for "$cuda_sms" "$cuda_ptx")
    cuda_architectures=$(printf '%s\n' "$cuda_sms" | sed 's/[0-9][0-9a-z]*/sm_&/g')${cuda_ptx:+, and PTX for $cuda_ptx}
    case $cuda_ptx in *[0-9]) cuda_architectures="$cuda_architectures or later" ;; esac
}
