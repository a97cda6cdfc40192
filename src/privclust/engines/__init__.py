"""Where a pass over the rows runs. Algorithms see only the two protocols here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    from polars import DataFrame

T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")


class Blocks(Protocol[T_co]):
    """An ordered, lazy sequence of blocks. Steps must be pure, as an engine may repeat one."""

    engine: "Engine"

    def map(self, step: Callable[[T_co], U]) -> "Blocks[U]":
        """The blocks that `step` makes of these. Nothing runs yet."""

    def zip(self, other: "Blocks[U]") -> "Blocks[tuple[T_co, U]]":
        """Each block beside its counterpart among as many others, on the same engine."""

    def keep(self, max_bytes: int) -> "Blocks[T_co]":
        """The same blocks, held in memory between passes as far as their `nbytes` fit."""

    def shuffle(
        self, split: Callable[[T_co], Sequence["DataFrame"]], count: int, scratch: Path | None
    ) -> "Blocks[list[DataFrame]]":
        """`count` new blocks, of which the i-th lists piece i of every block here, in order.

        `split` makes `count` pieces of a block. It runs when the result is first needed. Pieces
        may be written only in `scratch`, a private folder that the caller removes.
        """

    def run(self, step: Callable[[T_co], U], activity: str) -> Iterator[U]:
        """Make one pass, yielding the result of `step` for each block in order."""


class Engine(Protocol):
    @property
    def remote(self) -> bool:
        """Whether steps run in other processes, so that a part should not carry its rows."""

    def blocks(self, parts: Iterable[U]) -> Blocks[U]:
        """One block for each part. `parts` is iterated afresh on every pass that needs it."""
