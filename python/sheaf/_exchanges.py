"""Exchanges, which are described once and run at every step: halos and redistributions too."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, SupportsIndex

from . import _core
from ._blocks import Block, check_covered, shared_views
from ._hints import Array, Buffer, Op, Stream, Wire
from ._ranks import Collective, failing_together, handle_of

if TYPE_CHECKING:
    from mpi4py.MPI import Cartcomm, Intracomm

Ghosts = int | Sequence[int | tuple[int, int]]


class Message(NamedTuple):
    """A send or a receive of an Exchange. A plain tuple of the first members serves too."""

    array: Buffer
    peer: int
    tag: int = 0
    op: Op = "replace"


Messages = Iterable[
    Message | tuple[Buffer, int] | tuple[Buffer, int, int] | tuple[Buffer, int, int, Op]
]


class Exchange(Collective):
    """A rank's sends and receives. Creating it is collective, and so is closing it.

    A send matches the peer's receive with the same tag and size. A receive with an op combines
    what arrives with its array, in the order listed. The exchange keeps its arrays alive.
    """

    _own: _core.Exchange

    def __init__(self, comm: Intracomm, sends: Messages, receives: Messages) -> None:
        with failing_together(comm):
            self._own = _core.Exchange()
            for receiving, messages in ((False, sends), (True, receives)):
                for message in messages:
                    if not isinstance(message, tuple | list):
                        raise TypeError("each message must be (array, peer[, tag[, op]])")
                    self._own.add_message(receiving, *Message(*message))
        self._own.create(handle_of(comm))

    def exchange(self, *, stream: Stream = None) -> None:
        """Start and finish. After a KeyboardInterrupt, call finish()."""
        self._own.exchange(stream)

    def start(self, *, stream: Stream = None) -> None:
        """Pack and post all sends. Later work on the stream may overwrite their arrays."""
        self._own.start(stream)

    def finish(self, *, stream: Stream = None) -> None:
        """Wait for the peers, then unpack in the stream's order. Nothing was written before."""
        self._own.finish(stream, True)

    def test(self, *, stream: Stream = None) -> bool:
        """Finish if that takes no wait for a peer, and say whether it is finished."""
        return self._own.finish(stream, False)


def _layers(ghosts: Ghosts, axes: Sequence[int]) -> tuple[list[int], list[int]]:
    """Return the layers before the interior, and those after it."""
    if not isinstance(ghosts, Iterable):
        ghosts = [operator.index(ghosts) if axis >= 0 else 0 for axis in axes]
    pairs = [each if isinstance(each, Iterable) else (each, each) for each in ghosts]
    return [operator.index(low) for low, _ in pairs], [operator.index(high) for _, high in pairs]


class Halo(Exchange):
    """Fills the ghost cells of one array, or of a list of them, from a Cartesian communicator.

    Each array includes its ghosts. Those at a boundary that is not periodic are left alone.

    ghosts: the layers on each side of each axis that is distributed; or for each axis a number, or
        a pair (before, after).
    corners: whether to fill edges and corners too.
    reverse: add the ghosts to the cells that they mirror, instead.
    axes: for each axis, the communicator's dimension that it lies along, or None if the rank holds
        it whole. By default axis d lies along dimension d, and further axes are whole.
    staggered: the axes along which the arrays lie on the cells' faces, with one plane more.
    wire: a narrower float to which cells are rounded on their way.
    """

    def __init__(
        self,
        comm: Cartcomm,
        arrays: Array | Sequence[Array],
        ghosts: Ghosts = 1,
        corners: bool = False,
        *,
        reverse: bool = False,
        axes: Sequence[int | None] | None = None,
        staggered: Sequence[int] = (),
        wire: Wire | None = None,
    ) -> None:
        handle = handle_of(comm, "Cartcomm")
        with failing_together(comm):
            self._own = _core.Exchange()
            for array in arrays if isinstance(arrays, list | tuple) else [arrays]:
                own = range(len(_core.describe(array, "a field", True)[0]))
                if axes is None:
                    along = [axis if axis < comm.ndim else -1 for axis in own]
                else:
                    along = [-1 if each is None else operator.index(each) for each in axes]
                if any(axis not in own for axis in staggered):
                    raise ValueError(f"staggered is {staggered}, but a field has {len(own)} axes")
                faces = [int(axis in staggered) for axis in own]
                self._own.add_field(array, *_layers(ghosts, along), along, faces, wire)
        self._own.create_halo(handle, bool(corners), bool(reverse))


class Redistribution(Exchange):
    """Moves a distributed array from one block decomposition to another, as an FFT does.

    On each rank, `src` and `dst` are blocks of one global array, and each start gives the global
    index of a block's first element. Blocks may be empty, and may be any views: pass a transposed
    one to change the order in memory. Every element of a `dst` must lie in exactly one `src`.
    """

    def __init__(
        self,
        comm: Intracomm,
        dst: Array,
        dst_start: Sequence[SupportsIndex],
        src: Array,
        src_start: Sequence[SupportsIndex],
    ) -> None:
        with failing_together(comm):
            own = Block.of(dst, dst_start, "dst"), Block.of(src, src_start, "src")
        targets, sources = zip(*comm.allgather(own), strict=True)
        with failing_together(comm):
            check_covered(own[0], sources)
        super().__init__(
            comm, shared_views(src, own[1], targets), shared_views(dst, own[0], sources)
        )
