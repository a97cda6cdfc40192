"""Labels one to a person."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from privclust.errors import ParameterError
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats, Ints
from privclust.tables.table import Table


def check_one_label_each(person: str | None, schema: Schema | None, remedy: str) -> None:
    """Refuse where people are not the units. `remedy` says how to get the rows' labels."""
    if schema and schema.rows_per_person:
        raise ParameterError(
            "With rows_per_person, each row is labelled by its own values, so a person has no one "
            f"label. To label the rows, {remedy}."
        )
    if person is None:
        raise ParameterError(
            "Labels for each person need a column that identifies people, and none is named. Give "
            f"--person, or set person in the schema; or to label the rows, {remedy}."
        )


@dataclass(frozen=True)
class LabelColumns:
    """What is written of each unit's label."""

    names: Mapping[int, str] | None = None
    """The segments', by their numbers, to write beside those."""
    classes: Sequence[int] = ()
    """The segments' numbers, where each label is followed by its unit's probabilities."""

    @property
    def header(self) -> list[str]:
        return ["cluster", *["name"] * bool(self.names), *(f"p{n}" for n in self.classes)]

    def __call__(self, found: Ints | Floats) -> pl.DataFrame:
        first, *probabilities = found.T if self.classes else [found]
        labels = pl.Series(np.nan_to_num(first, nan=-1).astype(np.int32))
        columns = [labels, *(pl.Series(each, nan_to_null=True) for each in probabilities)]
        if self.names:
            columns.insert(1, labels.replace_strict(self.names, default=None))
        return pl.DataFrame(dict(zip(self.header, columns, strict=True)))


PLAIN = LabelColumns()


def person_header(person: str, kept: Sequence[str] = (), own: LabelColumns = PLAIN) -> list[str]:
    """The person column, the label's and the kept columns, under names that differ.

    >>> person_header("cluster", ["ward"])
    ['input_cluster', 'cluster', 'ward']
    """
    first, *others = distinct_names([*own.header, person, *kept])[len(own.header) :]
    return [first, *own.header, *others]


def distinct_names(names: Sequence[str]) -> list[str]:
    """A name that an earlier one has taken gets `input_` in front."""
    header: dict[str, None] = {}
    for name in names:
        while name in header:
            name = f"input_{name}"
        header[name] = None
    return list(header)


def label_people(table: Table, label: Callable[[Floats], Ints]) -> pl.DataFrame:
    """Each person's identifier, as text, and `cluster`. `check_one_label_each` comes first."""
    assert table.person is not None and table.people
    rows = table.row_labels(label).map(PLAIN)
    lines = table.people.lines(person_header(table.person), rows)
    return pl.concat(lines.run(pl.DataFrame, "Labelling"))
