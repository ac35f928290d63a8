"""What DLPack does not say of an array library: its streams, and how it allocates.

CuPy and PyTorch are never imported here. Whoever has one of their arrays has done that.
"""

import operator
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ._core import Error
from ._hints import Array

_CUDA, _CUDA_MANAGED = 2, 13  # DLPack's numbers


class Library:
    """NumPy, which also serves for any other object with the buffer protocol."""

    to_dlpack: Callable[[Array], object] | None = None
    current_stream: Callable[[int], object] | None = None
    immutable = False
    has_flags = False  # PyTorch's, which DLPack drops

    def empty(self, like: Array, shape: list[int], dtype: str) -> Array:
        return np.empty(shape, dtype)

    def promote(self, a: Array, b: Array) -> tuple[Array, Array]:
        a, b = np.asarray(a), np.asarray(b)
        dtype = np.result_type(a, b)
        return a.astype(dtype, copy=False), b.astype(dtype, copy=False)

    def to_numpy(self, array: Array) -> Array:
        return np.asarray(array)

    def on_device(self, like: Array, work: Callable[[], None]) -> None:
        raise Error("an array of this library must be on the thread's current GPU")


class _CuPy(Library):
    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]
        # sheaf orders the streams itself.
        self.to_dlpack = operator.methodcaller("__dlpack__", stream=-1)
        self.current_stream = self._cupy.cuda.get_current_stream

    def empty(self, like: Array, shape: list[int], dtype: str) -> Array:
        with like.device:
            return self._cupy.empty(shape, dtype)

    def promote(self, a: Array, b: Array) -> tuple[Array, Array]:
        dtype = self._cupy.result_type(a, b)
        with a.device:
            return a.astype(dtype, copy=False), b.astype(dtype, copy=False)

    def to_numpy(self, array: Array) -> Array:
        return array.get()

    def on_device(self, like: Array, work: Callable[[], None]) -> None:
        with like.device:
            work()


class _PyTorch(Library):
    has_flags = True

    def __init__(self) -> None:
        self._torch = torch = sys.modules["torch"]
        self.to_dlpack = torch.utils.dlpack.to_dlpack
        # The public function takes longer than a small move. A build for the CPU has neither.
        self.current_stream = getattr(torch._C, "_cuda_getCurrentRawStream", None)

    def empty(self, like: Array, shape: list[int], dtype: str) -> Array:
        return like.new_empty(shape, dtype=getattr(self._torch, dtype))

    def promote(self, a: Array, b: Array) -> tuple[Array, Array]:
        dtype = self._torch.promote_types(a.dtype, b.dtype)
        return a.to(dtype), b.to(dtype)

    def to_numpy(self, array: Array) -> Array:
        return array.cpu().numpy()

    def on_device(self, like: Array, work: Callable[[], None]) -> None:
        with self._torch.cuda.device_of(like):
            work()


def _on_gpu(array: Array) -> bool:
    return array.__dlpack_device__()[0] in (_CUDA, _CUDA_MANAGED)


def _export(array: Array) -> object:
    stream = 1 if _on_gpu(array) else None  # the default stream
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # from before DLPack 1.0
        return array.__dlpack__(stream=stream)


class _Other(Library):
    """Any other library with DLPack. Its arrays count as being on the default stream."""

    def __init__(self, immutable: bool) -> None:
        self.to_dlpack = _export
        self.immutable = immutable

    def empty(self, like: Array, shape: list[int], dtype: str) -> Array:
        if hasattr(like, "__array_namespace__") and not self.immutable:
            module = like.__array_namespace__()
            return module.empty(tuple(shape), dtype=getattr(module, dtype), device=like.device)
        if _on_gpu(like):
            raise TypeError(f"sheaf cannot allocate a {type(like).__name__}: pass out")
        return np.empty(shape, dtype)

    def promote(self, a: Array, b: Array) -> tuple[Array, Array]:
        raise TypeError("a and b must have one dtype")


@cache
def _library(package: str) -> Library:
    known = {"numpy": Library, "cupy": _CuPy, "torch": _PyTorch}
    return known[package]() if package in known else _Other(immutable=package == "jax")


def library_of(kind: type) -> Library:
    if not hasattr(kind, "__dlpack__"):
        return _library("numpy")
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
    for package in ("numpy", "cupy", "torch"):
        if package in packages:
            return _library(package)
    return _library("jax" if packages & {"jax", "jaxlib"} else "")


def stream_handle(stream: Any) -> int:
    """Return the cudaStream_t of a stream that is not CuPy's."""
    handle = getattr(stream, "cuda_stream", None)
    if handle is None and hasattr(stream, "__cuda_stream__"):
        handle = stream.__cuda_stream__()[1]
    if handle is None:
        raise TypeError(f"stream is {stream!r}, which is neither a CUDA stream nor its handle")
    return int(handle)
