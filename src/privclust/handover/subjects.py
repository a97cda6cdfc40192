"""A table as `protect` and `rank` see it: a row for each unit, and nothing that names anyone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from privclust.engines import Blocks
from privclust.errors import TableError
from privclust.exact.units import Units
from privclust.schema.columns import NumberColumn, by_kind, holds_numbers, source_of
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats, Ints
from privclust.support.follow_up import followed_until
from privclust.support.names import category_key, is_identifier, listed, locate
from privclust.support.progress import Notify
from privclust.tables.outcomes import leave_out_outcomes
from privclust.tables.people.aggregates import most_frequent
from privclust.tables.people.identifiers import may_name_people, to_identifiers
from privclust.tables.read import TableFile
from privclust.tables.repeats.refusal import check_unit
from privclust.tables.table import Table

_TELLING_RUN = 10  # fewer rows could count upwards by chance


@dataclass(frozen=True)
class Subjects:
    table: Table
    values: Floats
    """The table's blocks, joined, and clipped to any declared bounds."""
    owners: Blocks[Ints]
    """Each input row's place in `values`, or -1 if it names nobody."""
    classes: Floats | None
    """Each unit's label as a number, or NaN."""

    @classmethod
    def read(
        cls,
        file: TableFile,
        label: str | None,
        keep: Sequence[str],
        scratch: Path,
        notify: Notify,
        *,
        grouping: bool = False,
    ) -> Self:
        """`grouping` is for a k-anonymous copy: it carries outcomes, and must count people."""
        narrow, notices = withhold(file, label, keep, numbering=True)
        notify(notices)
        table = narrow.table(scratch)
        table, outcomes = leave_out_outcomes(table, carry=grouping)
        if grouping:
            check_unit(table)
        found = (*table.notices, *outcomes, *file.unit_notices())
        notify(found)
        subjects = cls.of(replace(table, notices=(*notices, *found)))
        if not len(subjects.values):
            raise TableError("The table has no rows. Give it at least one.")
        return subjects.labelled(file, label)

    def labelled(self, file: TableFile, label: str | None) -> Self:
        return self if label is None else replace(self, classes=_classes(file, label, self.owners))

    @classmethod
    def of(cls, table: Table) -> Self:
        """It refuses nothing, since a synthetic copy has been paid for by now."""
        if table.schema.rows_per_person:  # every row is to be labelled, and not only those kept
            rows: Any = table.row_labels(np.asarray)
            table = replace(table, blocks=rows, person=None, label_by_person=None, schema=Schema())
        blocks = table.blocks.run(np.asarray, "Reading")
        values = np.concatenate([np.empty((0, len(table.columns))), *blocks])
        if not len(values):
            return cls(table, values, table.row_labels(_nobody), None)
        kinds = by_kind(table.columns)
        for cells, name in zip(values.T, table.columns, strict=True):
            if name in kinds.numbers and (bounds := kinds.numbers[name].bounds):
                np.clip(cells, *bounds, out=cells)
            elif name in kinds.times and (bounds := kinds.times[name].bounds):
                cells[:] = followed_until(cells, bounds[1])
        # Only the way back to the rows is wanted, so categories may pass for numbers.
        units = Units.of(
            replace(table, columns=dict.fromkeys(table.columns, NumberColumn())), scale=True
        )
        return cls(table, values, units.row_labels(np.arange(len(values))), None)


def _nobody(block: Floats) -> Ints:
    return np.full(len(block), -1)


def withhold(
    file: TableFile, label: str | None, keep: Sequence[str], *, numbering: bool
) -> tuple[TableFile, list[str]]:
    """The file less what must not go out, and notices. Only `numbering` looks at any cell."""
    withheld = {why: names for why, names in _withheld(file, label, keep, numbering) if names}
    exclude = [*file.options.exclude, *(name for names in withheld.values() for name in names)]
    notices = [f"Left out as {why}: {listed(names)}." for why, names in withheld.items()]
    return replace(file, options=replace(file.options, exclude=exclude)), notices


def _withheld(
    file: TableFile, label: str | None, keep: Sequence[str], numbering: bool
) -> Iterator[tuple[str, list[str]]]:
    """Columns to leave out besides those that the reader does, by reason."""
    options, names = file.options, file.names
    declared = options.schema.columns if options.schema else {}
    derived = [name for name, column in declared.items() if source_of(name, column) != name]

    def located(wanted: Sequence[str]) -> list[str]:
        return [names[at] for at in locate((n for n in wanted if n not in derived), names)]

    yield "the label", [names[at] for at in locate([] if label is None else [label], names)]
    gone = located([*options.exclude, *filter(None, [label, options.person_column])])
    if wanted := options.columns or list(declared):
        named = [name for name in located(wanted) if may_name_people(name) and name not in gone]
        # Renaming an identifier hides nothing, while counting identifiers gives none away.
        numbers = by_kind(declared).numbers
        copies = [n for n in derived if n not in numbers or holds_numbers(numbers[n])]
        named += (n for n in copies if n in wanted and may_name_people(declared[n].source or n))
        yield "named like identifiers", named
        return
    rest = [name for name in names if name not in gone and not is_identifier(name)]
    yield "given to --keep", [name for name in located(keep) if name in rest]
    if numbering:
        sample = file.sources[0].sample
        yield "row numbers", [name for name in rest if name in sample and _counts_up(sample[name])]


def _counts_up(cells: pl.Series) -> bool:
    numbers = cells.cast(pl.Float64, strict=False).to_numpy()
    return len(numbers) >= _TELLING_RUN and numbers[0] in (0, 1) and all(np.diff(numbers) == 1)


def _classes(file: TableFile, label: str, owners: Blocks[Ints]) -> Floats:
    """A person's label is the most frequent among their rows."""
    cells = to_identifiers(pl.concat(file.text([label]).run(pl.DataFrame, "Reading"))[label])
    cells = cells.replace({cell: str(category_key(cell)) for cell in cells.drop_nulls().unique()})
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        cells = numbers
    levels = cells.drop_nulls().unique().sort()
    if len(levels) < 2:
        raise TableError(f"{label!r} has fewer than two values. Give another --label, or none.")
    places = (cells.rank("dense").cast(pl.Float64) - 1).to_numpy()
    owner = np.concatenate(list(owners.run(np.asarray, "Reading"))).astype(np.int64)
    return most_frequent(places, owner, int(owner.max()) + 1)
