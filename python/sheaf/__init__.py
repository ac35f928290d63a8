"""Halos, views and products for NumPy, CuPy and PyTorch, over any MPI.

Arrays are used in place, with any strides, on the host or on a CUDA GPU. Work on a GPU goes on the
current stream of the arrays' library, or on the one that a call is given as `stream`.
"""

import gc

from . import _core
from ._core import Error
from ._exchanges import Exchange, Halo, Message, Redistribution
from ._messages import Envelope, Request, irecv, isend, recv, send
from ._moves import Plan, copyto, pack, unpack
from ._patterns import Pattern
from ._products import matmul
from ._ranks import bind_device
from ._types import Type

__all__ = [
    "Envelope",
    "Error",
    "Exchange",
    "Halo",
    "Message",
    "Pattern",
    "Plan",
    "Redistribution",
    "Request",
    "Type",
    "bind_device",
    "copyto",
    "irecv",
    "isend",
    "matmul",
    "pack",
    "recv",
    "send",
    "unpack",
]

__version__ = _core.version


# CuPy makes a full collection before it reports that the GPU is full.
def _release_arrays(phase: str, info: dict[str, int]) -> None:
    if phase == "start" and info["generation"] == 2:
        _core.release_arrays()


gc.callbacks.append(_release_arrays)
