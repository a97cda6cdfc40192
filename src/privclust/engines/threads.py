"""The default engine: a pool of threads, for steps that release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import ClassVar, Generic, TypeVar

import polars as pl

from privclust.engines import Blocks
from privclust.engines.cores import usable_cores
from privclust.engines.pieces import PieceStore, Stored
from privclust.support.forks import check_polars_runs
from privclust.support.progress import Progress, current_progress

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Threads:
    workers: int = field(default_factory=usable_cores)
    progress: Progress | None = field(default_factory=current_progress.get)
    remote: ClassVar[bool] = False

    def blocks(self, parts: Iterable[T]) -> Blocks[T]:
        count = len(parts) if isinstance(parts, Sized) else None
        return ThreadBlocks(self, lambda: (partial(_same, part) for part in parts), count)


@dataclass(frozen=True)
class ThreadBlocks(Blocks[T]):
    engine: Threads
    loaders: Callable[[], Iterable[Callable[[], T]]]
    count: int | None

    def map(self, step: Callable[[T], U]) -> Blocks[U]:
        return ThreadBlocks(
            self.engine, lambda: (partial(_then, load, step) for load in self.loaders()), self.count
        )

    def zip(self, other: Blocks[U]) -> Blocks[tuple[T, U]]:
        assert isinstance(other, ThreadBlocks)

        def loaders() -> Iterator[Callable[[], tuple[T, U]]]:
            for one, two in zip(self.loaders(), other.loaders(), strict=True):
                yield partial(_both, one, two)

        return ThreadBlocks(self.engine, loaders, self.count)

    def keep(self, max_bytes: int) -> Blocks[T]:
        return ThreadBlocks(self.engine, _Cache(self.loaders, max_bytes).loaders, self.count)

    def shuffle(
        self, split: Callable[[T], Sequence[pl.DataFrame]], count: int, scratch: Path | None
    ) -> Blocks[list[pl.DataFrame]]:
        check_polars_runs()

        @cache
        def loaders() -> list[Callable[[], list[pl.DataFrame]]]:
            stored = list(self.map(split).run(PieceStore(scratch).put, "Grouping"))
            return [partial(_fetch_all, [block[at] for block in stored]) for at in range(count)]

        return ThreadBlocks(self.engine, loaders, count)

    def run(self, step: Callable[[T], U], activity: str) -> Iterator[U]:
        for done, result in enumerate(self._results(step), start=1):
            if self.engine.progress:
                self.engine.progress(activity, done, self.count)
            yield result

    def _results(self, step: Callable[[T], U]) -> Iterator[U]:
        if self.count == 1 or self.engine.workers == 1:
            yield from (step(load()) for load in self.loaders())
            return
        # A short queue keeps the workers busy without holding the whole table.
        pending: deque[Future[U]] = deque()
        with ThreadPoolExecutor(self.engine.workers) as pool:
            for load in self.loaders():
                pending.append(pool.submit(_then, load, step))
                if len(pending) > 2 * self.engine.workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()


class _Cache(Generic[T]):
    """Holds the first blocks that fit; the others are loaded again on each pass."""

    def __init__(self, source: Callable[[], Iterable[Callable[[], T]]], room: int) -> None:
        self._source = source
        self._room = room
        self._held: dict[int, T] = {}
        self._count: int | None = None
        self._lock = Lock()

    def loaders(self) -> Iterator[Callable[[], T]]:
        if self._count == len(self._held):
            yield from (partial(_same, self._held[index]) for index in range(len(self._held)))
            return
        index = -1
        for index, load in enumerate(self._source()):
            yield partial(self._fetch, index, load)
        self._count = index + 1

    def _fetch(self, index: int, load: Callable[[], T]) -> T:
        if index in self._held:
            return self._held[index]
        block = load()
        size: int = block.nbytes  # type: ignore[attr-defined]
        with self._lock:
            if size <= self._room:
                self._room -= size
                self._held[index] = block
        return block


def _fetch_all(pieces: Iterable[Stored]) -> list[pl.DataFrame]:
    return [fetch() for fetch in pieces]


def _both(one: Callable[[], T], two: Callable[[], U]) -> tuple[T, U]:
    return one(), two()


def _same(block: T) -> T:
    return block


def _then(load: Callable[[], T], step: Callable[[T], U]) -> U:
    return step(load())
