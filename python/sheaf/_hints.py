"""Names for the annotations."""

from typing import Any, Literal, TypeAlias

# Anything with DLPack or the buffer protocol. The libraries share no type that says so.
Array: TypeAlias = Any

# An array, or as in mpi4py [array, datatype] or [array, count, datatype].
Buffer: TypeAlias = Any

# A stream of CuPy or PyTorch, any object with __cuda_stream__, or a cudaStream_t as an int.
Stream: TypeAlias = object

Op: TypeAlias = Literal[
    "replace", "sum", "prod", "min", "max", "land", "lor", "lxor", "band", "bor", "bxor",
    "minloc", "maxloc",
]  # fmt: skip
Math: TypeAlias = Literal["plain", "split", "tf32", "emulated"]
Wire: TypeAlias = Literal["float16", "bfloat16", "float32", "float64"]
