"""From tables of rows to a table of people, and from people's labels back to their rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from privclust.engines import Blocks
from privclust.schema.columns import Column, Columns, to_discover
from privclust.support.arrays import Floats, Ints
from privclust.tables.cells.rows import ORDER, TEXT
from privclust.tables.cells.selection import KEEP_BYTES
from privclust.tables.people.aggregates import aggregate, aggregate_text, ranks, without_ties
from privclust.tables.people.grouping import (
    Group,
    Input,
    Pieces,
    cut,
    find_people,
    group_count,
    owners_among,
    shuffled,
)
from privclust.tables.people.levels import Levels, count_levels
from privclust.tables.people.lines import person_lines
from privclust.tables.table import People, Table, Undiscovered

NO_LABEL = -1

Groups = dict[str | None, Group]
"""The same people's rows in each table. The main one is under None."""


class _People(NamedTuple):
    values: Floats
    owners: Ints
    """The person of each row of the main table, or -1."""
    indices: Ints
    """Each such row's place in the block that it came from."""
    sizes: Ints
    """How many came from each block."""
    matched: list[int]
    """How many rows of each table are these people's."""

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.owners.nbytes + self.indices.nbytes


def by_person(table: Table, inputs: Mapping[str | None, Input], scratch: Path | None) -> Table:
    """`table` with a row for each person of the main input."""
    main, count = inputs[None], group_count(list(inputs.values()))
    groups: Blocks[Groups] = main.rows.engine.blocks([{}] * count)
    for name, source in inputs.items():
        groups = groups.zip(shuffled(source, count, scratch)).map(partial(_beside, name))
    people = _people(groups, table.columns, len(main.sizes))
    # This pass also makes the shuffles, so that a full disk shows before any privacy is spent.
    total, named, *shared = np.sum(list(people.run(_counts, "Combining rows")), axis=0).tolist()
    notices = [
        f"The table {name!r} shares no identifier with the main one, so nobody has a row in it. "
        "Check its person column: identifiers are compared as text, and 7 is not 007."
        for name, rows in zip(list(inputs)[1:], shared, strict=True)
        if not rows
    ]
    lines = partial(person_lines, main, groups.map(itemgetter(None)), scratch)
    found = People(total, sum(main.sizes) - named, lines)
    table = replace(table, notices=(*table.notices, *notices), people=found)

    def of_people(columns: Columns, people: Blocks[_People]) -> Table:
        tied, plain = people.map(attrgetter("values")), partial(without_ties, [*columns.values()])
        return replace(
            table,
            columns=dict(columns),
            blocks=tied.map(plain),
            tied_blocks=tied,
            label_by_person=partial(_row_labels, people, plain, len(main.sizes), scratch),
        )

    def declared(columns: Columns) -> Table:
        columns = table.columns | dict(columns)
        return of_people(columns, _people(groups, columns, len(main.sizes)))

    unknown = to_discover(table.columns)
    undiscovered = Undiscovered(groups.map(partial(_levels, unknown)), declared)
    return replace(of_people(table.columns, people), undiscovered=undiscovered if unknown else None)


def _counts(people: _People) -> list[int]:
    return [len(people.values), *people.matched]


def _beside(name: str | None, pair: tuple[Groups, Group]) -> Groups:
    return pair[0] | {name: pair[1]}


def _people(groups: Blocks[Groups], columns: Columns, blocks: int) -> Blocks[_People]:
    return groups.map(partial(_combine, columns, blocks)).keep(KEEP_BYTES)


def _owners(groups: Groups) -> tuple[pl.Series, dict[str | None, Ints]]:
    people, owners = find_people(groups[None])
    return people, {
        name: owners if name is None else owners_among(people, group)
        for name, group in groups.items()
    }


def _order(group: Group, name: str) -> Floats | None:
    order = group.extra(ORDER, name)
    return None if order is None else order.to_numpy()


def _combine(columns: Columns, blocks: int, groups: Groups) -> _People:
    people, owners = _owners(groups)
    values = np.empty((len(people), len(columns)))
    for at, (name, column) in enumerate(columns.items()):
        group = groups[column.table]
        text = group.extra(TEXT, name) if column.aggregate == "distinct" else None
        cells = group.cells(name, columns) if text is None else ranks(text)
        values[:, at] = aggregate(column, cells, _order(group, name), owners[column.table], people)
    origins = groups[None].extras
    return _People(
        values,
        owners[None],
        origins["index"].to_numpy().copy(),
        np.bincount(origins["block"].to_numpy(), minlength=blocks),
        [int((each >= 0).sum()) for each in owners.values()],
    )


def _levels(columns: Mapping[str, Column], groups: Groups) -> Levels:
    people, owners = _owners(groups)
    levels = {}
    for name, column in columns.items():
        group = groups[column.table]
        text, order = group.extra(TEXT, name), _order(group, name)
        assert text is not None
        found = aggregate_text(column, text, order, owners[column.table], len(people))
        levels[name] = count_levels(found)
    return levels


def _row_labels(
    people: Blocks[_People],
    plain: Callable[[Floats], Floats],
    blocks: int,
    scratch: Path | None,
    label: Callable[[Floats], Ints],
) -> Blocks[Ints]:
    return people.shuffle(partial(_label_pieces, plain, label), blocks, scratch).map(_in_order)


def _label_pieces(
    plain: Callable[[Floats], Floats], label: Callable[[Floats], Ints], people: _People
) -> Pieces:
    """A second shuffle sends each row's label to the block that it came from."""
    found = label(plain(people.values))
    nobody = np.full((1, *found.shape[1:]), NO_LABEL if found.ndim == 1 else np.nan, found.dtype)
    labels = np.concatenate([found, nobody])[people.owners]  # the last is for the owner -1
    rows = pl.DataFrame({"index": people.indices, "label": labels})
    return cut(rows, people.sizes.tolist())


def _in_order(pieces: Sequence[pl.DataFrame]) -> Ints:
    rows = pl.concat(pieces)
    labels = np.empty_like(shuffled := rows["label"].to_numpy())
    labels[rows["index"].to_numpy()] = shuffled
    return labels
