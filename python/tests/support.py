"""Arrays of each library that mirror NumPy's, and random views."""

import math
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import strategies as st

KINDS = ["numpy", "torch-cpu", "cupy", "torch-gpu"]
FLOATS = ["float16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
INTEGERS = ["int8", "uint8", "int16", "int32", "int64"]


class Kind:
    def __init__(self, name):
        self.name = name
        self.is_torch = name.startswith("torch")
        self.on_gpu = name in ("cupy", "torch-gpu")
        self.module = pytest.importorskip(name.partition("-")[0])
        if self.on_gpu and not self.module.cuda.is_available():
            pytest.skip("no GPU")

    def __repr__(self):
        return self.name

    def put(self, array):
        if self.is_torch:
            return self.module.tensor(np.array(array), device="cuda" if self.on_gpu else "cpu")
        return self.module.array(array, order="C")

    def get(self, array):
        if self.is_torch:
            return array.cpu().numpy()
        return array.get() if self.on_gpu else np.array(array)

    def view(self, flat, layout):
        """A layout is (offset, shape, strides), in elements."""
        offset, shape, strides = layout
        if self.is_torch:
            return flat.as_strided(shape, strides, offset)
        strides = [stride * flat.itemsize for stride in strides]
        if self.on_gpu:
            return self.module.ndarray(
                shape, flat.dtype, flat.data + offset * flat.itemsize, tuple(strides)
            )
        return view(flat, layout)

    def stream(self):
        cuda = self.module.cuda
        return cuda.Stream() if self.is_torch else cuda.Stream(non_blocking=True)

    @contextmanager
    def using(self, stream):
        with self.module.cuda.stream(stream) if self.is_torch else stream:
            yield

    def stall(self, milliseconds):
        """Keeps the current stream busy for about that long."""
        cycles = 1_500_000 * milliseconds
        if self.is_torch:
            self.module.cuda._sleep(cycles)
        else:
            source = "for (long long t = clock64(); clock64() - t < cycles;) ;"
            self.module.RawKernel(
                f'extern "C" __global__ void stall(long long cycles) {{ {source} }}', "stall"
            )((1,), (1,), (np.int64(cycles),))


def view(flat, layout):
    offset, shape, strides = layout
    return np.lib.stride_tricks.as_strided(
        flat[offset:], shape, [stride * flat.itemsize for stride in strides]
    )


def noise(count, dtype, seed):
    """Small whole numbers, so that sums and products are exact."""
    random = np.random.default_rng(seed)
    numbers = random.integers(0, 6, count).astype(dtype)
    if numbers.dtype.kind == "c":
        numbers += 1j * random.integers(0, 6, count)
    return numbers


def shapes(most_axes=4, least=0, most=6):
    return st.lists(st.integers(least, most), max_size=most_axes).map(tuple)


@st.composite
def layouts(draw, shape, kind, written=False):
    """Permuted, sliced, reversed and, unless it is written, broadcast. It fits room(shape)."""
    strides, offset, step = [0] * len(shape), draw(st.integers(0, 5)), 1
    for axis in draw(st.permutations(range(len(shape)))):
        step *= draw(st.sampled_from([1, 1, 2]))
        signs = [1, 1] + [-1] * (not kind.is_torch) + [0] * (not written)
        strides[axis] = step * draw(st.sampled_from(signs))
        offset -= min(0, strides[axis]) * max(0, shape[axis] - 1)
        step *= max(1, shape[axis]) + draw(st.integers(0, 1))
    return offset, shape, tuple(strides)


def room(shape):
    return 6 + math.prod(2 * (size + 2) for size in shape)
