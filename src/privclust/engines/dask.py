"""The engine for a Dask cluster. A block's steps are fused into one task on a worker."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from operator import getitem
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import dask.array as da
import polars as pl
from dask.delayed import Delayed, delayed
from distributed import Client, Future

from privclust.engines import Blocks, waiting
from privclust.support.progress import Progress, current_progress

T = TypeVar("T")
U = TypeVar("U")

_BATCH = 16  # results fetched at once, as a round trip takes longer than a small task


@dataclass(frozen=True)
class _Task:
    """How to make one block: a call on what the cluster already holds or knows how to make."""

    call: Callable[..., Any]
    inputs: tuple[Future[Any] | Delayed, ...] = ()

    def then(self, step: Callable[[Any], Any]) -> "_Task":
        return replace(self, call=partial(_then, self.call, step))


@dataclass(frozen=True)
class _Held:
    """A value that tells Dask its true size, by which Dask moves and spills it."""

    value: Any
    nbytes: int

    def __sizeof__(self) -> int:
        return self.nbytes


@dataclass(frozen=True)
class Dask:
    client: Client
    progress: Progress | None = field(default_factory=current_progress.get)
    patience: float = field(default_factory=waiting.configured_patience)
    remote: ClassVar[bool] = True

    def blocks(self, parts: Iterable[T]) -> Blocks[T]:
        """A part that is a Dask `Delayed` stands for its value."""
        tasks = [
            _Task(_same, (part,)) if isinstance(part, Delayed) else _Task(partial(_same, part))
            for part in parts
        ]
        return DaskBlocks(self, lambda: tasks)

    def submit(self, tasks: Sequence[_Task]) -> list[Future[Any]]:
        # Nothing is scattered, so the scheduler can make any lost value again.
        if any(isinstance(source, Delayed) for task in tasks for source in task.inputs):
            with waiting.explained(self.client):
                return list(self.client.compute(_delayed(tasks)))
        calls, inputs = (
            [_Opaque(task.call) for task in tasks],
            [list(task.inputs) for task in tasks],
        )
        return self.map(_apply, calls, inputs, key="privclust", pure=False)

    def map(self, call: Callable[..., T], *inputs: Any, **options: Any) -> list[Future[T]]:
        with waiting.explained(self.client):
            return list(self.client.map(call, *inputs, **options))

    def gather(self, futures: list[Future[T]]) -> list[T]:
        return waiting.gather(self.client, futures, self.patience)


@dataclass(frozen=True)
class DaskBlocks(Blocks[T]):
    engine: Dask
    tasks: Callable[[], Sequence[_Task]]

    def map(self, step: Callable[[T], U]) -> Blocks[U]:
        return DaskBlocks(self.engine, lambda: [task.then(step) for task in self.tasks()])

    def zip(self, other: Blocks[U]) -> Blocks[tuple[T, U]]:
        assert isinstance(other, DaskBlocks)

        def tasks() -> list[_Task]:
            return [
                _Task(partial(_both, one.call, len(one.inputs), two.call), one.inputs + two.inputs)
                for one, two in zip(self.tasks(), other.tasks(), strict=True)
            ]

        return DaskBlocks(self.engine, tasks)

    def keep(self, max_bytes: int) -> Blocks[T]:
        """`max_bytes` on each worker, judged by the first blocks' sizes."""

        @cache
        def tasks() -> list[_Task]:
            source = self.tasks()
            workers = max(1, waiting.count_workers(self.engine.client, self.engine.patience))
            holding = [task.then(_hold) for task in source]
            held = self.engine.submit(holding[: 2 * workers])
            sizes = self.engine.gather(self.engine.map(_size, held))
            fitting = workers * max_bytes // max([1, *sizes])
            held += self.engine.submit(holding[len(held) : fitting])
            return [*(_Task(_value, (future,)) for future in held), *source[len(held) :]]

        return DaskBlocks(self.engine, tasks)

    def shuffle(
        self, split: Callable[[T], Sequence[pl.DataFrame]], count: int, scratch: Path | None
    ) -> Blocks[list[pl.DataFrame]]:
        @cache
        def tasks() -> list[_Task]:
            submit = self.engine.submit
            cut = submit([task.then(split).then(_hold_each) for task in self.tasks()])
            # A task for each piece, so that a worker fetches only the pieces that it needs.
            pieces = [self.engine.map(getitem, [block] * count, range(count)) for block in cut]
            return [_Task(_values, inputs) for inputs in zip(*pieces, strict=True)]

        return DaskBlocks(self.engine, tasks)

    def run(self, step: Callable[[T], U], activity: str) -> Iterator[U]:
        futures = self.engine.submit([task.then(step) for task in self.tasks()])
        total = len(futures)
        while futures:
            batch, futures = futures[:_BATCH], futures[_BATCH:]
            for done, result in enumerate(
                self.engine.gather(batch), total - len(futures) - len(batch)
            ):
                if self.engine.progress:
                    self.engine.progress(activity, done + 1, total)
                yield result


def as_array(blocks: Blocks[Any], dtype: Any) -> Any:
    """One-dimensional blocks as a lazy Dask array."""
    assert isinstance(blocks, DaskBlocks)
    sizes = blocks.run(len, "Labelling")
    parts = zip(_delayed(blocks.tasks()), sizes, strict=True)
    return da.concatenate([da.from_delayed(part, (size,), dtype) for part, size in parts])


def _delayed(tasks: Sequence[_Task]) -> list[Delayed]:
    return [delayed(_Opaque(task.call), pure=False)(*task.inputs) for task in tasks]


@dataclass(frozen=True)
class _Opaque:
    """A call that Dask neither looks into nor names by its contents."""

    call: Callable[..., Any]
    __name__ = "privclust"

    def __call__(self, *inputs: Any) -> Any:
        return self.call(*inputs)


def _apply(call: Callable[..., T], inputs: list[Any]) -> T:
    return call(*inputs)


def _same(block: T) -> T:
    return block


def _then(call: Callable[..., T], step: Callable[[T], U], *inputs: Any) -> U:
    return step(call(*inputs))


def _both(one: Callable[..., T], taken: int, two: Callable[..., U], *inputs: Any) -> tuple[T, U]:
    return one(*inputs[:taken]), two(*inputs[taken:])


def _hold(block: Any) -> _Held:
    return _Held(block, block.nbytes)


def _hold_each(pieces: Sequence[pl.DataFrame]) -> list[_Held]:
    return [_Held(piece, int(piece.estimated_size())) for piece in pieces]


def _size(held: _Held) -> int:
    return held.nbytes


def _value(held: _Held) -> Any:
    return held.value


def _values(*pieces: _Held) -> list[Any]:
    return [piece.value for piece in pieces]
