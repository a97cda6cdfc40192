"""The pass that reads every cell before any privacy is spent. Its counts are for the holder."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from privclust.engines import Blocks
from privclust.engines.threads import Threads
from privclust.errors import TableError
from privclust.schema.columns import DAYS_IN, DateColumn, NumberColumn, by_kind, holds_numbers
from privclust.schema.schema import Schema
from privclust.support.arrays import Ints, Mask
from privclust.support.names import listed
from privclust.tables.cells.categories import counted_notices, undeclared_notices
from privclust.tables.cells.entries import SparseReader, is_sparse
from privclust.tables.cells.flags import FlagCounts, checked_flags, flag_notices
from privclust.tables.cells.markers import codes_in, common_codes
from privclust.tables.cells.rows import Reader, Rows, Wanted
from privclust.tables.cells.selection import KEEP_BYTES, block_rows
from privclust.tables.cells.suspects import code_notices, totals_notices
from privclust.tables.cells.texts import DateCounts
from privclust.tables.sources.source import Cells, ReadAs


@dataclass(frozen=True)
class Checked:
    columns: Wanted
    blocks: Blocks[Rows]
    dense: Sequence[int]
    """The places of the columns that the blocks' `values` hold. The others are entries."""
    sizes: Sequence[int]
    numbers: Ints
    unreadable: Ints
    other_style: Ints
    dated: Ints
    """Above 0 for a column of numbers whose cells look like dates."""
    impossible: Ints
    dates: Sequence[DateCounts]
    misaligned: int
    valueless: int
    codes: Sequence[tuple[int, float | date]]
    unmet: frozenset[tuple[str, str]]
    unmatched: frozenset[tuple[int, str]]
    flags: Sequence[FlagCounts]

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

    def cell_notices(self, used: Mapping[int, str], marks: str) -> tuple[str, ...]:
        """What was not read in the `used` columns, which are the schema's names by place.

        `marks` says where the holder sets the decimal and thousands marks.
        """
        counts = {at: (name, int(self.unreadable[at])) for at, name in used.items()}
        numeric = [at for at in used if holds_numbers(self.columns[at][1])]
        kinds = by_kind({name: self.columns[at][1] for at, name in used.items()})
        undated: dict[str, int] = {}
        for each in self.dates:  # columns that share a source may each read other rows of it
            undated[each.name] = max(each.unreadable, undated.get(each.name, 0))
        notices = [
            *counted_notices(
                "Cells that are not numbers count as missing", [counts[at] for at in numeric]
            ),
            *undeclared_notices(
                counts[at] for at, name in used.items() if name in kinds.categories
            ),
            *code_notices((used[at], code) for at, code in self.codes if at in used),
            *flag_notices(self.flags),
            *(
                notice
                for finding, names in (
                    ("Times that end before they begin count as missing", kinds.times),
                    ("Weights that are missing or negative count as 0", kinds.weights),
                )
                for notice in counted_notices(
                    finding, ((n, int(self.impossible[at])) for at, n in used.items() if n in names)
                )
            ),
            *counted_notices(
                "Cells that cannot be read as dates, or to choose or order rows, count as missing",
                undated.items(),
            ),
            *counted_notices(
                "Unless the column's `latest_year` says otherwise, two-digit years just after "
                "`as_of` count as a century earlier",
                {each.name: each.early for each in self.dates if each.early}.items(),
            ),
        ]
        if self.unmet and self.rows:
            cells = listed([f"{name} = {cell}" for name, cell in sorted(self.unmet)])
            notices.append(f"No row has {cells}, which the schema lists. Check the spelling.")
        markers = [f"{used[at]} = {marker}" for at, marker in sorted(self.unmatched) if at in used]
        if markers and self.rows:
            notices.append(
                f"No cell has {listed(markers)}, which `missing` lists. Check the spelling."
            )
        if words := [
            used[at]
            for at in numeric
            if self.unreadable[at] and not (self.numbers[at] or self.dated[at])
        ]:
            notices.append(
                f"No cell of {listed(words)} is a number. For a category, list its levels in the "
                "schema's `categories`."
            )
        if short := [used[at] for at in used if used[at] in kinds.vectors and self.unreadable[at]]:
            notices.append(
                f"Some cells of {listed(short)} do not list as many numbers as `vector` says, and "
                "count as missing."
            )
        if unfit := list(dict.fromkeys(e.name for e in self.dates if e.unreadable > e.read)):
            notices.append(
                f"Most cells of {listed(unfit)} were not read. If they are dates, check the "
                "schema's `date_format`, as the others may have day and month swapped."
            )
        if dated := list(dict.fromkeys(self.columns[at][0] for at in used if self.dated[at])):
            notices.append(
                f"Dates are not numbers, and there are dates in {listed(dated)}. To use them as "
                'elapsed time, give the column `since = "years"` (or "months", "days") in a '
                "schema, and put the day to count to at its top, as in `as_of = 2026-06-30`."
            )
        if self.other_style[list(used)].any():
            notices.append(
                "Some cells with a point or comma were not read as numbers. "
                f"If they are numbers, check {marks}."
            )
        return tuple(notices)

    def notices(self, used: Mapping[int, str]) -> tuple[str, ...]:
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
            held = (place for place, at in enumerate(self.dense) if at in used)
            numeric = [place for place in held if holds_numbers(self.columns[self.dense[place]][1])]
            notices += totals_notices(self.blocks, numeric)
        if not self.rows:
            notices.append("The table has no rows.")
        return tuple(notices)


def check(parts: Blocks[Cells], reader: Reader, schema: Schema) -> Checked:
    # Rows that are to be grouped are needed only once more, and their people need the memory.
    room = KEEP_BYTES if reader.person is None else KEEP_BYTES // 8
    progress = parts.engine.progress if isinstance(parts.engine, Threads) else None
    read: Callable[[Cells], Rows] = (reader := replace(reader, progress=progress))
    dense = list(range(len(reader.columns)))
    # A cohort and a cap choose among whole rows. Otherwise a row only adds to its person's values.
    is_combined = reader.person is not None and not (schema.cohort or schema.rows_per_person)
    if is_combined and any(is_sparse(column) for _, column in reader.columns):
        read = sparse = SparseReader(reader)
        dense = sparse.dense
    parsed = parts.map(read).keep(room)
    counts = parsed.run(_counts, "Reading")
    codes, sizes, odd_rows, cells, dates, flags, unmet, unmatched = zip(*counts, strict=True)
    numbers, unreadable, other_style, dated, impossible = np.sum(cells, axis=0)
    misaligned, valueless = np.sum(odd_rows, axis=0)
    if reader.person is not None or any(column.where for _, column in reader.columns):
        valueless = 0  # the row names a person, or was only not chosen
    totals = [_checked_dates(blocks) for blocks in zip(*dates, strict=True)]
    return Checked(
        reader.columns,
        parsed,
        dense,
        sizes,
        numbers,
        unreadable,
        other_style,
        dated,
        impossible,
        totals,
        misaligned,
        valueless,
        list(_as_written(common_codes(codes), reader)),
        frozenset.intersection(*unmet),
        frozenset.intersection(*unmatched),
        [checked_flags(blocks) for blocks in zip(*flags, strict=True)],
    )


def _as_written(
    codes: Iterable[tuple[int, float]], reader: Reader
) -> Iterator[tuple[int, float | date]]:
    """Those of numbers and dates. The other columns' values are only places and counts."""
    for at, code in codes:
        _, column = reader.columns[at]
        if isinstance(column, NumberColumn) and not column.is_measurement:
            continue
        if holds_numbers(column):
            yield at, code
        elif isinstance(column, DateColumn) and reader.as_of and not column.until:
            with suppress(OverflowError):  # a `date_format` can read a year past 9999
                yield at, reader.as_of - timedelta(round(code * DAYS_IN[column.since]))


def _checked_dates(blocks: Iterable[DateCounts]) -> DateCounts:
    names, *counts = zip(*blocks, strict=True)
    total = DateCounts(names[0], *map(sum, counts))
    if total.doubtful > max(1, total.read):  # never for the sake of one cell
        raise TableError(
            f"The dates in {total.name!r} can be read with the day or the month first. Say how "
            "they are written in each column of the schema that uses them, as in "
            '`date_format = "%d/%m/%Y"` or `"%m/%d/%Y"`.'
        )
    return total


def load(names: Sequence[str], read_as: ReadAs, part: Cells) -> pl.DataFrame:
    return part.load(names, read_as)


def _counts(block: Rows) -> tuple[Any, ...]:
    suspects = block.values[np.isnan(block.values[:, 0])]
    valueless = int(np.isnan(suspects).all(axis=1).sum())
    odd = block.misaligned, valueless
    found = block.counts, block.dates, block.flags, block.unmet, block.unmatched
    codes = codes_in(block.values) if block.codes is None else block.codes
    return codes, len(block.values), odd, *found
