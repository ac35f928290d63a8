"""One-off messages. Each is one MPI_PACKED message, so the peer may use mpi4py itself."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, NamedTuple

from . import _core
from ._hints import Buffer, Stream
from ._ranks import handle_of, mpi

if TYPE_CHECKING:
    from mpi4py.MPI import Comm


class Envelope(NamedTuple):
    """Whom a message came from or went to, its tag, and its length."""

    peer: int
    tag: int
    bytes: int


class Request:
    """A message or a pattern's call that is under way. It keeps its arrays alive.

    Only wait() and test() write to a target, in the order of the stream that the call began on.
    """

    def __init__(self, own: _core.Request) -> None:
        self._own = own

    def wait(self) -> Envelope:
        """Wait until it is complete. After a KeyboardInterrupt you may wait again."""
        envelope = self._own.finish(True)
        assert envelope is not None
        return Envelope(*envelope)

    def test(self) -> bool:
        """Complete it if that takes no wait, and say whether it is complete."""
        return self._own.finish(False) is not None

    def __del__(self) -> None:
        if self._own.is_pending():
            warnings.warn(
                "a sheaf.Request was never completed, so its arrays are leaked",
                ResourceWarning,
                stacklevel=2,
            )


def _begin_receive(
    blocks: bool, comm: Comm, array: Buffer, source: int | None, tag: int | None, stream: Stream
) -> Request:
    handle = handle_of(comm)
    peer = mpi().ANY_SOURCE if source is None else source
    wanted = mpi().ANY_TAG if tag is None else tag
    return Request(_core.message(True, blocks, handle, array, peer, wanted, stream))


def send(comm: Comm, array: Buffer, dest: int, tag: int = 0, *, stream: Stream = None) -> None:
    """Send the elements of a view, in C's order."""
    handle = handle_of(comm)
    _core.message(False, True, handle, array, dest, tag, stream).finish(True)


def isend(comm: Comm, array: Buffer, dest: int, tag: int = 0, *, stream: Stream = None) -> Request:
    """Begin to send a view. Leave it unchanged until the request is complete.

    From a GPU, the message advances only while this process is in one of sheaf's MPI calls. So
    complete the request before you block in mpi4py.
    """
    handle = handle_of(comm)
    return Request(_core.message(False, False, handle, array, dest, tag, stream))


def recv(
    comm: Comm,
    array: Buffer,
    source: int | None = None,
    tag: int | None = None,
    *,
    stream: Stream = None,
) -> Envelope:
    """Receive into a view. None stands for any source, or any tag.

    A shorter message leaves the rest of the view untouched, and a longer one is a ValueError.
    """
    return _begin_receive(True, comm, array, source, tag, stream).wait()


def irecv(
    comm: Comm,
    array: Buffer,
    source: int | None = None,
    tag: int | None = None,
    *,
    stream: Stream = None,
) -> Request:
    """Begin a recv."""
    return _begin_receive(False, comm, array, source, tag, stream)
