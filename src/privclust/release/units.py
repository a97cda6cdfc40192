"""A table's rows, or its people, as points: scaled, with missing cells filled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from typing import Self

import numpy as np

from privclust.arrays import Floats, Ints
from privclust.clustering.scaling import Scaler
from privclust.engines import Blocks
from privclust.errors import SchemaError, TableError
from privclust.release.parts import Bounds
from privclust.release.space import numeric_names
from privclust.tables.table import Table

_LARGEST_UNSCALED = 1e100  # squared distances, and sums of them, must stay finite


@dataclass(frozen=True)
class Units:
    table: Table
    sizes: list[int]
    """The length of each block."""
    bounds: list[Bounds]
    scaler: Scaler
    scaled: bool
    to_values: Callable[[Floats], Floats]
    """From a block of the table to its numbers, filled but not scaled."""
    notes: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, scale: bool) -> Self:
        names = numeric_names(table.columns)
        if not names:
            raise SchemaError(
                "This method clusters on numbers, and the table has only categories. "
                "Add a numeric column, or use `privclust cluster` with the method 'kmeans'."
            )
        numeric = [at for at, column in enumerate(table.columns.values()) if not column.categories]
        surveys = table.blocks.run(partial(_survey, numeric), "Measuring")
        sizes, lows, highs, means, known = map(np.array, zip(*surveys, strict=True))
        if not sizes.sum():
            raise TableError("The table has no rows to cluster. Give it at least one.")
        present = known.sum(axis=0)
        fill = (means * (known / np.maximum(present, 1))).sum(axis=0)
        observed = np.where(present, [lows.min(axis=0), highs.max(axis=0)], 0).T
        if not scale and np.abs(observed).max() > _LARGEST_UNSCALED:
            raise TableError("Some values are too large to cluster unscaled. Leave scaling on.")
        bounds = [
            Bounds(lower=declared[0], upper=declared[1], source="declared")
            if scale and (declared := table.columns[name].bounds)
            else Bounds(lower=low, upper=high, source="observed")
            for name, (low, high) in zip(names, observed.tolist(), strict=True)
        ]
        scaler = Scaler(np.array([b.lower for b in bounds]), np.array([b.upper for b in bounds]))

        notes = []
        if left_out := [repr(name) for name in table.columns if name not in names]:
            notes.append(f"This method uses numbers only, so it left out {', '.join(left_out)}.")
        if missing := int((sizes.sum() - present).sum()):
            notes.append(f"{missing:,} missing cell(s) were filled with their column's mean.")
        to_values = partial(_values, numeric, fill)
        return cls(table, sizes.tolist(), bounds, scaler, scale, to_values, tuple(notes))

    def __len__(self) -> int:
        return sum(self.sizes)

    @property
    def width(self) -> int:
        return len(self.bounds)

    @property
    def blocks(self) -> Blocks[Floats]:
        """The points, for a method that need not hold them all. A block may be empty."""
        values = self.table.blocks.map(self.to_values)
        return values.map(self.scaler.scale) if self.scaled else values

    def collect(self) -> Floats:
        return np.concatenate(list(self.blocks.run(np.asarray, "Reading")))

    def split(self, labels: Ints) -> list[Ints]:
        """The labels of each block."""
        return np.split(labels, np.cumsum(self.sizes)[:-1])

    def in_blocks(self, labels: Ints) -> Blocks[Ints]:
        return self.table.blocks.engine.blocks(self.split(labels))

    def row_labels(self, labels: Ints) -> Blocks[Ints]:
        """From a label for each unit to one for each input row, in the input's blocks."""
        if not self.table.person:
            return self.in_blocks(labels)
        # A step is not told which block it has, so it knows a block of people by its contents.
        digests = self.table.blocks.run(_digest, "Labelling")
        by_digest = dict(zip(digests, self.split(labels), strict=True))
        return self.table.row_labels(partial(_look_up, by_digest))


def _survey(numeric: list[int], block: Floats) -> tuple[int, Floats, Floats, Floats, Ints]:
    values = block[:, numeric]
    known = np.isfinite(values)
    counts = known.sum(axis=0)
    return (
        len(values),
        values.min(axis=0, where=known, initial=np.inf),
        values.max(axis=0, where=known, initial=-np.inf),
        (values / np.maximum(counts, 1)).sum(axis=0, where=known),
        counts,
    )


def _values(numeric: list[int], fill: Floats, block: Floats) -> Floats:
    values = block[:, numeric]
    return np.ascontiguousarray(np.where(np.isfinite(values), values, fill))


def _digest(block: Floats) -> bytes:
    return blake2b(block.tobytes()).digest()


def _look_up(by_digest: dict[bytes, Ints], block: Floats) -> Ints:
    return by_digest[_digest(block)]
