"""The pass that reads every cell before any privacy is spent. Its counts are for the holder."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from privclust.arrays import Floats, Ints, Mask
from privclust.engines import Blocks
from privclust.tables.numbers import Parsed, Style, parse
from privclust.tables.selection import block_rows
from privclust.tables.source import Form, Part

KEEP_BYTES = 256 * 2**20
_NAMED_IN_NOTICE = 12


@dataclass(frozen=True)
class Checked:
    names: Sequence[str]
    blocks: Blocks[Floats]
    rows: int
    numbers: Ints
    unreadable: Ints
    other_style: Ints
    misaligned: int

    @property
    def empty(self) -> Mask:
        """Columns so sparse that using them would show that a few people have a value."""
        return self.numbers + self.unreadable < max(1, min(2, self.rows), self.rows // 100)

    @property
    def numeric(self) -> Mask:
        """Columns in which four filled cells in five are numbers, or all but one."""
        tolerated = np.maximum(1, self.numbers // 4)
        return (self.unreadable <= tolerated) & (self.numbers > self.unreadable)

    def notices(self, used: Sequence[int]) -> tuple[str, ...]:
        notices = []
        counts = [
            f"{self.unreadable[at]:,} in {self.names[at]!r}" for at in used if self.unreadable[at]
        ]
        if counts:
            more = ", and more" if len(counts) > _NAMED_IN_NOTICE else ""
            notices.append(
                "Cells that are not numbers count as missing: "
                f"{', '.join(counts[:_NAMED_IN_NOTICE])}{more}."
            )
        if self.other_style[list(used)].any():
            notices.append(
                "Some cells with a point or comma were not read as numbers. "
                "If they are numbers, check --decimal and --thousands."
            )
        if self.misaligned:
            notices.append(
                f"Rows whose cells do not line up with the columns count as all missing: "
                f"{self.misaligned:,}. Put quotes around cells that contain the separator."
            )
        if self._ends_in_totals(used):
            notices.append(
                "The last row looks like the totals of the others. If so, delete it and run "
                "again: the guarantee does not cover a row that is made from other people's."
            )
        if not self.rows:
            notices.append("The table has no rows.")
        return tuple(notices)

    def _ends_in_totals(self, used: Sequence[int]) -> bool:
        # Totals come from spreadsheets, so large tables are spared the extra pass.
        if not 4 < self.rows <= block_rows(len(self.names)):
            return False
        values = np.vstack(list(self.blocks.run(np.asarray, "Reading")))[:, used]
        with np.errstate(all="ignore"):
            last, sums = values[-1], np.nansum(values[:-1], axis=0)
            matches = np.isclose(last, sums, rtol=1e-3, atol=0) & (sums != 0)
        return bool(2 * matches.sum() > np.isfinite(last).sum())


def check(
    parts: Blocks[Part], names: Sequence[str], markers: Sequence[Sequence[str]], style: Style
) -> Checked:
    form = Form.PARSED if style.decimal == "." else Form.STORED
    frames = parts.map(partial(load, names, form))
    parsed = frames.map(partial(parse, style=style, markers=markers)).keep(KEEP_BYTES)
    rows, misaligned, cells = zip(*parsed.run(_counts, "Reading"), strict=True)
    numbers, unreadable, other_style = np.sum(cells, axis=0)
    blocks = parsed.map(_values)
    return Checked(names, blocks, sum(rows), numbers, unreadable, other_style, sum(misaligned))


def load(names: Sequence[str], form: Form, part: Part) -> pl.DataFrame:
    return part.load(names, form)


def _counts(block: Parsed) -> tuple[int, int, Ints]:
    cells = np.stack([block.numbers, block.unreadable, block.other_style])
    return len(block.values), block.misaligned, cells


def _values(block: Parsed) -> Floats:
    return block.values
