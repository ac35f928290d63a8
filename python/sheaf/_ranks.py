"""mpi4py's communicators, and the rules of collective objects."""

from __future__ import annotations

import ctypes
import importlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import TracebackType
from typing import TYPE_CHECKING, Any, TypeVar

from . import _core

if TYPE_CHECKING:
    from mpi4py.MPI import Comm, Intracomm


def _mpi_of(module: Any) -> int | None:
    """Return an address within the MPI that an extension module is linked to."""
    function = getattr(ctypes.CDLL(module.__file__), "PMPI_Initialized", None)
    return None if function is None else ctypes.cast(function, ctypes.c_void_p).value


@cache
def mpi() -> Any:
    """Return mpi4py's MPI module, once it is known to run on sheaf's MPI."""
    if not _core.mpi:
        raise _core.Error("this sheaf was built without MPI: install one, and build sheaf again")
    module = importlib.import_module("mpi4py.MPI")
    if _mpi_of(module) != _mpi_of(_core):
        theirs = " ".join(module.Get_library_version().splitlines()[0].split(",")[0].split())
        raise _core.Error(
            f"mpi4py runs on another MPI ({theirs}) than sheaf ({_core.mpi}): build both with one"
        )
    return module


def handle_of(comm: Comm, kind: str = "Comm") -> int:
    """Return the Fortran handle of a communicator, which must be of mpi4py's class `kind`."""
    if not isinstance(comm, getattr(mpi(), kind)):
        raise TypeError(f"comm is {comm!r}, and not mpi4py's {kind}")
    return int(comm.py2f())


def await_all_ranks(comm: Intracomm) -> None:
    """A barrier that answers Ctrl-C, obeys SHEAF_TIMEOUT and advances sheaf's messages."""
    handle = handle_of(comm, "Intracomm")
    empty = _core.Exchange()
    empty.create(handle)
    empty.close()


@contextmanager
def failing_together(comm: Intracomm) -> Iterator[None]:
    """If the body raises on one rank, raise on all, or the others would wait for it in vain."""
    handle_of(comm, "Intracomm")
    own: Exception | None = None
    try:
        yield
    except Exception as error:
        own = error
    await_all_ranks(comm)
    rank = comm.allreduce(comm.size if own is None else comm.rank, op=mpi().MIN)
    if rank == comm.size:
        return
    usual = [kind for kind in (TypeError, ValueError, MemoryError) if isinstance(own, kind)]
    kind, message = comm.bcast(((*usual, _core.Error)[0], str(own)), root=rank)
    raise own or kind(f"on rank {rank}: {message}")


_Self = TypeVar("_Self", bound="Collective")


class Collective:
    """An object that all ranks create together, and close together."""

    _own: _core.Exchange | _core.Pattern

    def close(self) -> None:
        """Free it. All ranks must call this, with nothing under way. A second call does nothing."""
        if self._own.is_open():
            self._own.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        # The other ranks may never come, and then the exception would not be seen.
        if kind is None:
            self.close()
        else:
            self._abandoned = True

    def __del__(self) -> None:
        if hasattr(self, "_own") and self._own.is_open() and not hasattr(self, "_abandoned"):
            warnings.warn(
                f"a sheaf.{type(self).__name__} was not closed, so its buffers are leaked",
                ResourceWarning,
                stacklevel=2,
            )


def bind_device(comm: Intracomm) -> int | None:
    """Spread each node's ranks over its GPUs, and make this rank's the current one. Collective.

    Returns the GPU's number, or None if the rank sees none.
    """
    handle = handle_of(comm, "Intracomm")
    device = _core.bind_device(handle)
    return None if device < 0 else device
