"""Where a pass over the rows runs. Algorithms see only the two protocols here."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeAlias, TypeVar

T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")

Progress: TypeAlias = Callable[[str, int, int | None], None]
"""Told the activity, the blocks done, and the blocks in all where that is known."""


class Blocks(Protocol[T_co]):
    """An ordered, lazy sequence of blocks. Steps must be pure, as an engine may repeat one."""

    def map(self, step: Callable[[T_co], U]) -> "Blocks[U]":
        """The blocks that `step` makes of these. Nothing runs yet."""

    def keep(self, max_bytes: int) -> "Blocks[T_co]":
        """The same blocks, held in memory between passes as far as their `nbytes` fit."""

    def run(self, step: Callable[[T_co], U], activity: str) -> Iterator[U]:
        """Make one pass, yielding the result of `step` for each block in order."""


class Engine(Protocol):
    def blocks(self, parts: Iterable[U]) -> Blocks[U]:
        """One block for each part. `parts` is iterated afresh on every pass that needs it."""
