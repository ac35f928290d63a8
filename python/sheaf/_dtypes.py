"""The fields of NumPy's dtypes."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np


def fields(dtype: np.dtype[Any], offset: int = 0) -> Iterator[tuple[int, int, str]]:
    """Yield the offset, the bytes and the dtype's name for each run of plain elements."""
    if dtype.hasobject:
        raise TypeError(f"sheaf cannot move dtype {dtype}, which refers to Python objects")
    if dtype.base.fields is None:
        yield offset, dtype.itemsize, str(dtype.base)
        return
    for index in range(math.prod(dtype.shape)):
        for name in dtype.base.names or ():
            inner, start = dtype.base.fields[name][:2]
            yield from fields(inner, offset + index * dtype.base.itemsize + start)
