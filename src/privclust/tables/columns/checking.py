"""The pass that reads every cell before any privacy is spent. Its counts are for the holder."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from privclust.arrays import Ints, Mask
from privclust.engines import Blocks
from privclust.tables.columns.categories import counted_notices, to_places, undeclared_notices
from privclust.tables.columns.identifiers import to_identifiers
from privclust.tables.columns.numbers import Parsed, Style, parse
from privclust.tables.columns.selection import KEEP_BYTES, block_rows
from privclust.tables.columns.suspects import code_notices, find_codes, totals_notices
from privclust.tables.declarations import Column
from privclust.tables.sources.source import MISALIGNED, Cells, ReadAs

Wanted = Sequence[tuple[str, Column]]
"""Columns to read, each under the file's own name for it."""


@dataclass(frozen=True)
class Checked:
    columns: Wanted
    blocks: Blocks[Parsed]
    sizes: Sequence[int]
    numbers: Ints
    unreadable: Ints
    other_style: Ints
    misaligned: int
    valueless: int
    codes: Sequence[tuple[int, float]] = ()

    @property
    def rows(self) -> int:
        return sum(self.sizes)

    @property
    def empty(self) -> Mask:
        """Columns so sparse that using them would show that a few people have a value."""
        return self.numbers + self.unreadable < max(1, min(2, self.rows), self.rows // 100)

    @property
    def numeric(self) -> Mask:
        """Columns in which four filled cells in five are numbers, or all but one."""
        tolerated = np.maximum(1, self.numbers // 4)
        return (self.unreadable <= tolerated) & (self.numbers > self.unreadable)

    def cell_notices(self, used: Sequence[int], marks: str) -> tuple[str, ...]:
        """What was not read. `marks` says where the holder sets the decimal and thousands marks."""
        counts = {at: (self.columns[at][0], int(self.unreadable[at])) for at in used}
        numeric = [at for at in used if self.columns[at][1].holds_numbers]
        notices = [
            *counted_notices(
                "Cells that are not numbers count as missing", [counts[at] for at in numeric]
            ),
            *undeclared_notices(counts[at] for at in used if self.columns[at][1].categories),
            *code_notices(self.codes, {at: self.columns[at][0] for at in numeric}),
        ]
        if self.other_style[list(used)].any():
            notices.append(
                "Some cells with a point or comma were not read as numbers. "
                f"If they are numbers, check {marks}."
            )
        return tuple(notices)

    def notices(self, used: Sequence[int]) -> tuple[str, ...]:
        notices = list(self.cell_notices(used, "--decimal and --thousands"))
        if self.misaligned:
            notices.append(
                f"Rows whose cells do not line up with the columns count as all missing: "
                f"{self.misaligned:,}. Put quotes around cells that contain the separator."
            )
        if self.valueless > self.misaligned:
            notices.append(
                f"Rows with no value in any column are still counted: {self.valueless:,}. "
                "Delete any that are not people, such as a row of units."
            )
        # Totals come from spreadsheets, so large tables are spared the extra pass.
        if self.rows <= block_rows(len(self.columns)):
            numeric = [at for at in used if self.columns[at][1].holds_numbers]
            notices += totals_notices(self.blocks, numeric)
        if not self.rows:
            notices.append("The table has no rows.")
        return tuple(notices)


def check(parts: Blocks[Cells], columns: Wanted, person: str | None, style: Style) -> Checked:
    # Rows that are to be grouped are needed only once more, and their people need the memory.
    room = KEEP_BYTES if person is None else KEEP_BYTES // 8
    parsed = parts.map(partial(read_block, columns, person, style)).keep(room)
    sizes, odd_rows, cells, codes = zip(*parsed.run(_counts, "Reading"), strict=True)
    numbers, unreadable, other_style = np.sum(cells, axis=0)
    misaligned, valueless = np.sum(odd_rows, axis=0)
    return Checked(
        columns, parsed, sizes, numbers, unreadable, other_style, misaligned, valueless, codes[0]
    )


def read_block(columns: Wanted, person: str | None, style: Style, part: Cells) -> Parsed:
    numeric = [at for at, (_, column) in enumerate(columns) if column.holds_numbers]
    if len(numeric) == len(columns) and person is None:
        return _numbers(columns, style, part)

    names = [name for name, column in columns if column.categories]
    text = part.load(names if person is None else [*names, person], ReadAs.TEXT)
    misaligned = text.get_column(MISALIGNED, default=pl.repeat(False, len(text), eager=True))
    values = np.ones((len(text), len(columns)))  # which is what a row adds to a count
    counts = np.zeros((3, len(columns)), np.int64)
    if numeric:
        block = _numbers([columns[at] for at in numeric], style, part)
        values[:, numeric] = block.values
        counts[:, numeric] = block.numbers, block.unreadable, block.other_style
    for at, (name, column) in enumerate(columns):
        if column.categories:
            cells = text[name].set(misaligned, None)
            values[:, at], counts[1, at] = to_places(cells, column, style.decimal)
    # In a row whose cells have shifted, any cell may stand in the identifier's place.
    identifiers = None if person is None else to_identifiers(text[person].set(misaligned, None))
    return Parsed(values, counts[0], counts[1], counts[2], int(misaligned.sum()), identifiers)


def _numbers(columns: Wanted, style: Style, part: Cells) -> Parsed:
    frame = part.load([name for name, _ in columns], style.read_as(columns))
    return parse(frame, style, columns)


def load(names: Sequence[str], read_as: ReadAs, part: Cells) -> pl.DataFrame:
    return part.load(names, read_as)


def _counts(block: Parsed) -> tuple[int, tuple[int, int], Ints, list[tuple[int, float]]]:
    cells = np.stack([block.numbers, block.unreadable, block.other_style])
    suspects = block.values[np.isnan(block.values[:, 0])]
    valueless = int(np.isnan(suspects).all(axis=1).sum())
    return len(block.values), (block.misaligned, valueless), cells, find_codes(block.values)
