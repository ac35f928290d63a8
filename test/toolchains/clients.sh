#!/usr/bin/env bash
# A client that gcc, g++, gfortran or R links needs only the flags from pkg-config.
# shellcheck source=test/toolchains/common.sh
source "$(dirname "$0")/common.sh"

needs_toolkit
needs gfortran R
installs --enable-static --enable-fortran
examples=$scratch/prefix/share/doc/sheaf/examples
export LD_LIBRARY_PATH=$scratch/prefix/lib
gcc -c -I"$scratch/prefix/include" "$examples/pack/faces.c"
read -r -a shared <<<"$(pkg-config --cflags --libs sheaf-fortran)"
read -r -a static <<<"$(pkg-config --cflags --libs --static sheaf-fortran | sed -E 's/-l(sheaf[_a-z]*)/-l:lib\1.a/g')"

# links FLAG...
links() {
    local linker
    for linker in gcc g++; do
        $linker faces.o "$@" -o faces
        ./faces | grep ' 0 wrong'
    done
    gfortran "$top/test/fortran/module.f90" "$@" -o module
    ./module >said
    said '^1\.\.[1-9]'
    ! grep '^not ok' said || fail "the Fortran client went wrong"
}
links "${shared[@]}"
links "${static[@]}"

cp "$examples/r/sheafr/src/multiply.c" .
PKG_CPPFLAGS=$(pkg-config --cflags sheaf) PKG_LIBS=$(pkg-config --libs sheaf) R CMD SHLIB multiply.c
Rscript -e 'dyn.load("multiply.so"); stopifnot(.Call("sheafr_multiply", matrix(2), matrix(3), FALSE) == 6)'
