# shellcheck shell=bash
# Installs Debian or Ubuntu packages where it may, and otherwise prints the one command to run.

installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# Makes build/venv hold the Python packages of requirements.txt, and puts it first on the PATH.
need_venv() {
    if ! cmp -s maint/requirements.txt build/venv/requirements.txt; then
        python3 -m venv build/venv
        build/venv/bin/pip install --quiet --disable-pip-version-check --no-compile -r maint/requirements.txt
        cp maint/requirements.txt build/venv
    fi
    PATH=$PWD/build/venv/bin:$PATH
}

need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so these are taken to be installed: $*" >&2
        return
    fi
    local missing=() package as_root=()
    for package; do
        installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)); then
        if ! sudo --non-interactive true 2>/dev/null; then
            echo "Some packages are missing. Run this, then try again:" >&2
            echo "  sudo sh -c 'apt-get update && apt-get install ${missing[*]}'" >&2
            exit 1
        fi
        as_root=(sudo --non-interactive)
    fi
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
}
