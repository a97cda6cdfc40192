"""A table's rows, or its people, as points: scaled, with missing cells filled."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from typing import Self

import numpy as np

from privclust.clustering.fingerprint import Fingerprint, changed_rows
from privclust.clustering.scaling import Scaler
from privclust.engines import Blocks
from privclust.errors import SchemaError, TableError
from privclust.exact.observed import Observed, filled
from privclust.model.space import Bounds, numeric_names
from privclust.schema.columns import NumberColumn, by_kind
from privclust.support.arrays import Floats, Ints
from privclust.support.names import listed
from privclust.tables.outcomes import leave_out_outcomes
from privclust.tables.table import Table


@dataclass(frozen=True)
class Units:
    table: Table
    sizes: list[int]
    """The length of each block."""
    fingerprints: list[Fingerprint]
    bounds: list[Bounds]
    scaler: Scaler
    scaled: bool
    to_values: Callable[[Floats], Floats]
    """From a block of the table to its numbers, filled but not scaled."""
    notes: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, scale: bool, *, clip: bool = True) -> Self:
        """With `scale`, log scales are used; and with `clip` too, declared bounds."""
        table, outcomes = leave_out_outcomes(table, log_scales=scale)
        names = numeric_names(table.columns)
        if not names:
            raise SchemaError(
                "This method clusters on numbers, and the table has only categories. "
                "Add a numeric column, or use `privclust cluster` with the method 'kmeans'."
            )
        numbers = by_kind(table.columns).numbers
        numeric = [at for at, name in enumerate(table.columns) if name in numbers]
        observed = list(table.blocks.run(partial(_observe, numeric), "Measuring"))
        blocks, fingerprints = [block for block, _ in observed], [each for _, each in observed]
        seen = Observed.joined(blocks)
        if not seen.rows:
            raise TableError("The table has no rows to cluster. Give it at least one.")
        if not scale:
            seen.check_unscaled()
        ranges = seen.bounds.T.tolist()
        bounds = [
            _bounds(numbers[name] if scale else NumberColumn(), least, most, clip)
            for name, (least, most) in zip(names, ranges, strict=True)
        ]
        scaler = Scaler(*np.array([each.axis for each in bounds], np.float64).T.copy())

        notes = [*outcomes, *_centre_notes(names, bounds, ranges)]
        if left_out := [repr(name) for name in table.columns if name not in names]:
            notes.append(f"This method uses numbers only, so it left out {', '.join(left_out)}.")
        if seen.missing:
            notes.append(f"{seen.missing:,} missing cell(s) were filled with their column's mean.")
        to_values = partial(_values, numeric, seen.means)
        sizes = [block.rows for block in blocks]
        return cls(table, sizes, fingerprints, bounds, scaler, scale, to_values, tuple(notes))

    def __len__(self) -> int:
        return sum(self.sizes)

    @property
    def width(self) -> int:
        return len(self.bounds)

    @property
    def blocks(self) -> Blocks[Floats]:
        """The points, for a method that need not hold them all. A block may be empty."""
        blocks = self.table.blocks
        # Labels are paired with these by position.
        same = blocks.zip(blocks.engine.blocks(self.fingerprints)).map(_as_first_read)
        values = same.map(self.to_values)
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


def _bounds(column: NumberColumn, least: float, most: float, clip: bool) -> Bounds:
    lower, upper = column.bounds or (least, most)
    knee = None
    if column.scale == "log" and (size := max(-lower, upper)):
        # Where the private methods put it, for such bounds.
        usual = max(lower, -upper, 0) or min(size / 1000, 1)
        knee = max(usual, 1e-12 * max(size, -least, most)) or None
    if clip and column.bounds:
        return Bounds(lower=lower, upper=upper, source="declared", knee=knee)
    return Bounds(lower=least, upper=most, source="observed", knee=knee)


def _centre_notes(
    names: Sequence[str], bounds: Sequence[Bounds], ranges: Sequence[Sequence[float]]
) -> Iterator[str]:
    """Where a centre is not the plain mean that a reader would take it for."""
    columns = list(zip(names, bounds, ranges, strict=True))
    if logged := [name for name, own, _ in columns if own.knee]:
        yield (
            f"Clustered on a log scale: {listed(logged)}. A centre is in the column's own units, "
            "but is averaged on that scale, so large values pull it less than they do a mean."
        )
    if cut := [name for name, own, (low, high) in columns if low < own.lower or high > own.upper]:
        yield f"Values beyond the declared bounds are clipped, in the centres too: {listed(cut)}."


def _observe(numeric: list[int], block: Floats) -> tuple[Observed, Fingerprint]:
    return Observed.of(block.take(numeric, axis=1)), Fingerprint.of(block)


def _as_first_read(pair: tuple[Floats, Fingerprint]) -> Floats:
    block, first = pair
    if Fingerprint.of(block) != first:
        raise changed_rows()
    return block


def _values(numeric: list[int], fill: Floats, block: Floats) -> Floats:
    return filled(block.take(numeric, axis=1), fill)


def _digest(block: Floats) -> bytes:
    return blake2b(block.tobytes()).digest()


def _look_up(by_digest: dict[bytes, Ints], block: Floats) -> Ints:
    return by_digest[_digest(block)]
