"""Rectangular blocks of a global array, and what they share."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple, SupportsIndex

import numpy as np

from . import _core
from ._hints import Array


class Block(NamedTuple):
    start: tuple[int, ...]
    stop: tuple[int, ...]
    dtype: str

    @staticmethod
    def of(array: Array, start: Sequence[SupportsIndex], name: str) -> Block:
        shape, dtype = _core.describe(array, name, name == "dst")
        first = tuple(map(operator.index, start))
        if len(first) != len(shape):
            raise ValueError(f"{name} has {len(shape)} axes, but {name}_start is {first}")
        return Block(first, tuple(map(operator.add, first, shape)), dtype)

    def size(self) -> int:
        return math.prod(max(0, b - a) for a, b in zip(self.start, self.stop, strict=True))

    def shared_with(self, other: Block) -> Block:
        start, stop = map(max, self.start, other.start), map(min, self.stop, other.stop)
        return Block(tuple(start), tuple(stop), self.dtype)


def check_covered(target: Block, sources: Sequence[Block]) -> None:
    """Raise unless each element of the target lies in exactly one of the sources."""
    for rank, source in enumerate(sources):
        if source.dtype != target.dtype:
            raise TypeError(f"dst is {target.dtype}, but the src of rank {rank} is {source.dtype}")
        if len(source.start) != len(target.start):
            raise ValueError(f"dst and the src of rank {rank} differ in their number of axes")
    shared = {rank: target.shared_with(source) for rank, source in enumerate(sources)}
    ranks = [rank for rank, block in shared.items() if block.size() > 0]
    starts = np.array([shared[rank].start for rank in ranks])
    stops = np.array([shared[rank].stop for rank in ranks])
    for index, rank in enumerate(ranks):
        meets = ((starts[:index] < stops[index]) & (starts[index] < stops[:index])).all(axis=1)
        if meets.any():
            raise ValueError(
                f"the src of rank {ranks[meets.argmax()]} overlaps that of rank {rank}"
            )
    if missing := target.size() - sum(shared[rank].size() for rank in ranks):
        raise ValueError(f"{missing} elements of the dst at {target.start} lie in no rank's src")


def shared_views(array: Array, own: Block, others: Sequence[Block]) -> Iterator[tuple[Array, int]]:
    """Yield each part of the array that lies in another rank's block, with that rank."""
    for rank, other in enumerate(others):
        part = own.shared_with(other)
        if part.size() > 0:
            bounds = zip(part.start, part.stop, own.start, strict=True)
            yield array[(*(slice(a - first, b - first) for a, b, first in bounds), ...)], rank
