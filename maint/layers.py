#!/usr/bin/env python3
"""Checks that each folder of src/ includes only the layers below it."""

import re
import subprocess
import sys
from pathlib import Path

CORE = ["support", "layout", "backend/interface", "backend/host"]

# What a folder may include beside itself and the public headers. The longest match decides.
ALLOWED: dict[str, list[str]] = {
    "support": [],
    "layout": ["support"],
    "topology": ["support"],
    "backend/interface": ["support", "layout"],
    "backend/host": CORE,
    "backend/simt": ["support", "layout", "backend/interface"],
    "backend/cuda": ["support", "layout", "backend/interface", "backend/simt"],
    "backend/opencl": ["support", "layout", "backend/interface", "backend/simt"],
    "backend/builtin.cpp": [
        "support",
        "backend/interface",
        "backend/cuda/backend.hpp",
        "backend/opencl/backend.hpp",
    ],
    "engine": CORE,
    "gemm": [*CORE, "engine"],
    "mpi": [*CORE, "engine", "gemm", "topology"],
    "api": [*CORE, "engine", "gemm", "topology"],
    "api/mpi": [*CORE, "engine", "gemm", "mpi", "api"],
    "compat/pmpi": [],
    "compat/scalapack": [],
    "compat/yaksa": [],
    # That header declares ScaLAPACK, which is a peer of the benchmark, and nothing of sheaf.
    "tools": ["compat/scalapack/blacs.hpp"],
}

# Text that belongs to some places alone, as (what it is, its pattern, those places).
CONFINED: list[tuple[str, str, list[str]]] = [
    ("a CUDA header", r"#include <(cuda|cub/|cublas|nvtx)", ["backend/cuda", "tools"]),
    ("an OpenCL header", r"#include <CL/", ["backend/opencl", "tools"]),
    ("an MPI header", r"#include <(mpi|sheaf_mpi)\.h", ["mpi", "api/mpi", "compat", "tools"]),
    # The floating-point steps of all backends stand side by side, since they must give equal bits.
    (
        "PTX",
        r'\basm\b[^;]*"[a-z]+\.[a-z]',
        ["backend/cuda", "backend/interface/floats.hpp", "tools"],
    ),
    (
        "a backend's uploads",
        r"\b[Uu]ploads(_of)?[ (;]",
        ["backend/interface", "backend/cuda", "backend/opencl", "tools"],
    ),
]


def within(path: str, places: list[str]) -> bool:
    return any(path == place or path.startswith(place + "/") for place in places)


def layer_of(path: str) -> str:
    return max((layer for layer in ALLOWED if within(path, [layer])), key=len, default="")


def problems_in(path: str, text: str) -> list[str]:
    layer = layer_of(path)
    if not layer:
        return ["it lies in no layer of maint/layers.py"]
    code = re.sub(r"//.*", "", text)
    found = [
        f"{layer} may not include {header}"
        for header in re.findall(r'#include "(.*)"', code)
        if layer_of(header) != layer
        and layer_of(header) not in ALLOWED[layer]
        and header not in ALLOWED[layer]
    ]
    for what, pattern, places in CONFINED:
        if not within(path, places) and re.search(pattern, code):
            found.append(f"{what} may lie only in {', '.join(places)}")
    return found


def main() -> int:
    source = Path(__file__).resolve().parent.parent / "src"
    patterns = ["*.c", "*.h", "*.cpp", "*.hpp", "*.cu", "*.cuh"]
    listed = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *patterns],
        cwd=source,
        text=True,
    )
    problems = [
        f"src/{path}: {problem}"
        for path in filter(None, listed.split("\0"))
        for problem in problems_in(path, (source / path).read_text())
    ]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
