"""Copies between views, packing, and plans."""

from collections.abc import Iterable

from . import _core
from ._hints import Array, Buffer, Op, Stream


def copyto(dst: Array, src: Array, op: Op = "replace", *, stream: Stream = None) -> None:
    """Copy `src` into `dst`, or combine it with `dst`: "sum" gives dst += src.

    `src` is broadcast to the shape of `dst`, and may overlap it, as in NumPy. Either may be on the
    host or on a GPU. Floats convert to one another, and so do complex numbers: `src` is rounded to
    the dtype of `dst` before the op. Other dtypes must be equal.
    """
    _core.copyto(dst, src, op, stream)


def pack(src: Buffer, out: Array | None = None, *, stream: Stream = None) -> Array:
    """Return the bytes of the elements of `src`, in C's order and without gaps.

    They go to the start of `out`, a contiguous array of any dtype. By default that is a new array
    of uint8, of the same library and on the same device as `src`.
    """
    return _core.pack(src, out, stream)


def unpack(packed: Array, dst: Buffer, op: Op = "replace", *, stream: Stream = None) -> None:
    """Fill `dst` from the first bytes of `packed`, a contiguous array, or combine it with them."""
    _core.unpack(packed, dst, op, stream)


class Plan:
    """Many copies that run in one launch, as often as you like.

    Each copy is (dst, src) or (dst, src, op), as for copyto. The result is that of the copies in
    their order, so one that depends on an earlier one takes a further launch. The plan keeps its
    arrays alive.
    """

    def __init__(self, copies: Iterable[tuple[Array, Array] | tuple[Array, Array, Op]]) -> None:
        complete: list[tuple[object, object, str]] = []
        for copy in copies:
            if not isinstance(copy, tuple | list) or len(copy) not in (2, 3):
                raise TypeError("each copy must be (dst, src) or (dst, src, op)")
            complete.append((copy[0], copy[1], str(copy[2]) if len(copy) == 3 else "replace"))
        self._own = _core.Plan(complete)

    def run(self, *, stream: Stream = None) -> None:
        """Run all copies. This may be captured in a CUDA graph, which the plan must outlive."""
        self._own.run(stream)
