"""Patterns: who mirrors whom in an unstructured mesh."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._hints import Array, Op, Stream
from ._libraries import library_of
from ._messages import Request
from ._ranks import Collective, failing_together, handle_of

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


def _numbers(given: Array, name: str, length: int | None = None) -> NDArray[np.int64]:
    """Return a list of integers on the host. With a length, None stands for 0, 1, 2 and so on."""
    if given is None and length is not None:
        return np.arange(length, dtype=np.int64)
    numbers = library_of(type(given)).to_numpy(given)
    if numbers.ndim != 1 or (numbers.size > 0 and numbers.dtype.kind not in "iu"):
        raise TypeError(f"{name} must be a list of integers")
    if length not in (None, len(numbers)):
        raise ValueError(f"{name} has {len(numbers)} entries, but must have {length}")
    return np.ascontiguousarray(numbers, np.int64)


class Pattern(Collective):
    """Each rank owns some entries, its roots, and holds copies of anyone's roots, its leaves.

    This rank owns `root_count` entries. Its leaf i mirrors root roots[i] of rank owners[i], and is
    entry leaves[i] of a leaf array, or else entry i. Creating and closing it are collective.

    One pattern serves any arrays. Their first axis counts the entries, and roots and leaves may lie
    in one array. Floats convert. All ranks must make the same calls in the same order.
    """

    _own: _core.Pattern

    def __init__(
        self,
        comm: Intracomm,
        root_count: int,
        owners: Array,
        roots: Array,
        leaves: Array | None = None,
    ) -> None:
        with failing_together(comm):
            count = int(np.int64(operator.index(root_count)))
            ranks = _numbers(owners, "owners")
            if (outside := (ranks < 0) | (ranks >= comm.size)).any():
                raise ValueError(f"owners has {ranks[outside][0]}, but there are {comm.size} ranks")
            places = _numbers(leaves, "leaves", len(ranks))
            mirrored = _numbers(_numbers(roots, "roots"), "roots", len(ranks))
        self._own = _core.Pattern()
        self._own.create(handle_of(comm), count, ranks.astype(np.int32), mirrored, places)

    @classmethod
    def from_ids(
        cls,
        comm: Intracomm,
        root_ids: Array,
        leaf_ids: Array,
        roots: Array | None = None,
        leaves: Array | None = None,
    ) -> Pattern:
        """Create it from the global ids that this rank owns, and those that it needs.

        `roots` and `leaves` give the entry of each id in its array, if that is not its position.
        """
        with failing_together(comm):
            owned, needed = _numbers(root_ids, "root_ids"), _numbers(leaf_ids, "leaf_ids")
            root_places = _numbers(roots, "roots", len(owned))
            leaf_places = _numbers(leaves, "leaves", len(needed))
        pattern = cls.__new__(cls)
        pattern._own = _core.Pattern()
        pattern._own.create_from_ids(handle_of(comm), owned, root_places, needed, leaf_places)
        return pattern

    def broadcast(
        self, roots: Array, leaves: Array, op: Op = "replace", *, stream: Stream = None
    ) -> None:
        """Give each leaf its root's value, through `op`."""
        self._own.start(False, roots, leaves, op, stream).finish(True)

    def reduce(self, leaves: Array, roots: Array, op: Op = "sum", *, stream: Stream = None) -> None:
        """Apply each root's leaves to it, in the order of their ranks."""
        self._own.start(True, roots, leaves, op, stream).finish(True)

    def ibroadcast(
        self, roots: Array, leaves: Array, op: Op = "replace", *, stream: Stream = None
    ) -> Request:
        """Begin a broadcast. The roots are read now, and the request writes the leaves."""
        return Request(self._own.start(False, roots, leaves, op, stream))

    def ireduce(
        self, leaves: Array, roots: Array, op: Op = "sum", *, stream: Stream = None
    ) -> Request:
        """Begin a reduce. The leaves are read now, and the request writes the roots."""
        return Request(self._own.start(True, roots, leaves, op, stream))
