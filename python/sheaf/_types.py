"""Layouts from MPI datatypes."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from . import _core
from ._hints import Array
from ._ranks import mpi

if TYPE_CHECKING:
    from mpi4py.MPI import Datatype


def _import(datatype: object) -> _core.Type:
    if not isinstance(datatype, mpi().Datatype):
        raise TypeError(f"the datatype is {datatype!r}, and not a sheaf.Type or mpi4py's Datatype")
    return _core.type_from_mpi(datatype.py2f())


class Type:
    """The layout of one of mpi4py's datatypes, committed or not.

    It stays valid after the datatype is freed, and can be pickled. Use it, or the datatype itself,
    as mpi4py does: pass [array, type] or [array, count, type] in place of a view.
    """

    def __init__(self, datatype: Datatype) -> None:
        self._own = _import(datatype)

    @property
    def size(self) -> int:
        """The packed bytes of one copy."""
        return self._own.size()

    @property
    def lb(self) -> int:
        """The lower bound, in bytes."""
        return self._own.bounds()[0]

    @property
    def extent(self) -> int:
        """The bytes from one copy to the next."""
        return self._own.bounds()[1]

    def __str__(self) -> str:
        return self._own.describe()

    def __getstate__(self) -> bytes:
        return self._own.serialize()

    def __setstate__(self, stored: bytes) -> None:
        self._own = _core.Type.deserialize(stored)


def with_type(parts: Sequence[Any], name: str) -> tuple[Array, int | None, _core.Type]:
    """Return the array, the count and the type of mpi4py's description of a buffer."""
    if len(parts) not in (2, 3) or not (isinstance(parts[-1], Type) or hasattr(parts[-1], "py2f")):
        raise TypeError(f"{name} must be an array, [array, datatype] or [array, count, datatype]")
    count = None if len(parts) == 2 or parts[1] is None else operator.index(parts[1])
    if count is not None and not 0 <= count < 2**63:
        raise ValueError(f"{name} has a count of {count}")
    return parts[0], count, parts[-1]._own if isinstance(parts[-1], Type) else _import(parts[-1])
