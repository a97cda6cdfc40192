"""Labels one to a person."""

from collections.abc import Callable, Sequence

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


def person_header(person: str, kept: Sequence[str] = ()) -> list[str]:
    """The person column, `cluster` and the kept columns, under names that differ.

    >>> person_header("cluster", ["ward"])
    ['input_cluster', 'cluster', 'ward']
    """
    _, first, *others = distinct_names(["cluster", person, *kept])
    return [first, "cluster", *others]


def cluster_column(labels: Ints) -> pl.DataFrame:
    return pl.DataFrame({"cluster": labels})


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
    rows = table.row_labels(label).map(cluster_column)
    lines = table.people.lines(person_header(table.person), rows)
    return pl.concat(lines.run(pl.DataFrame, "Labelling"))
