# shellcheck shell=bash
# What the scripts that build share. They run from the top of the source tree.

# quietly LOG COMMAND...: shows the output only if the command fails.
quietly() {
    local log=$1
    shift
    "$@" >"$log" 2>&1 || {
        tail -n 40 "$log" >&2
        echo "Failed; the whole output is in $log" >&2
        return 1
    }
}

# configure_in DIRECTORY CONFIGURE-OPTION...: DIRECTORY is two levels below the top.
configure_in() {
    local directory=$1 wanted
    shift
    mkdir -p "$directory"
    [[ -x configure ]] || quietly "$directory/autogen.log" ./autogen.sh
    # The record holds whatever would change configure's answers.
    wanted=$(printf '%s\n' "$@" "$PWD" "$(command -v nvcc nvidia-smi mpicc gfortran)" \
        "$(for module in gtest hwloc openblas; do pkg-config --modversion "$module" 2>/dev/null || true; done)")
    if [[ ! -f $directory/Makefile || $wanted != "$(cat "$directory/options" 2>/dev/null)" ]]; then
        echo "Configuring in $directory" >&2
        [[ ! -f $directory/Makefile ]] || quietly "$directory/clean.log" make -C "$directory" clean
        quietly "$directory/configure.log" env -C "$directory" ../../configure "$@"
        printf '%s\n' "$wanted" >"$directory/options"
        sed -n '/will be installed/,$s/^  /  /p' "$directory/configure.log" >&2
    fi
}

# make_in DIRECTORY TARGET...
make_in() {
    echo "Building in $1" >&2
    quietly "$1/make.log" showing_progress make -C "$1" -j"$(nproc)" "${@:2}" 3>&2
}

# showing_progress COMMAND...: passes its output on, and names each file that it compiles on
# descriptor 3, with the time so far.
showing_progress() {
    local line start=$SECONDS
    "$@" 2>&1 | while IFS= read -r line; do
        printf '%s\n' "$line"
        [[ ! $line =~ ^\ \ (CXX|CUDA|CXXLD)\  ]] || printf '%4d s%s\n' $((SECONDS - start)) "$line" >&3
    done
    return "${PIPESTATUS[0]}"
}
