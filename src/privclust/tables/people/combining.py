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
from privclust.errors import TableError
from privclust.schema.columns import Column, Columns, ItemsColumn, items_to_discover, to_discover
from privclust.schema.study import Cohort
from privclust.support.arrays import Floats, Ints
from privclust.tables.cells.rows import ITEMS, ORDER, PERSON, TEXT
from privclust.tables.cells.selection import KEEP_BYTES
from privclust.tables.cells.texts import only
from privclust.tables.people.aggregates import (
    aggregate,
    aggregate_text,
    count_mixed,
    ranks,
    without_ties,
)
from privclust.tables.people.cohort import count_steps, in_cohort
from privclust.tables.people.collecting import weigh_items, with_collections
from privclust.tables.people.grouping import (
    Group,
    Input,
    Likeness,
    Pieces,
    cut,
    find_people,
    group_count,
    owners_among,
    shuffled,
)
from privclust.tables.people.levels import Levels, count_levels
from privclust.tables.people.lines import person_lines
from privclust.tables.people.matching import (
    JoinedTable,
    Match,
    check_match,
    count_matches,
    match_notices,
)
from privclust.tables.table import People, Table, Undiscovered

NO_LABEL = -1

Groups = dict[str | None, Group]
"""The same people's rows in each table. The main one is under None."""


class _People(NamedTuple):
    values: Floats
    owners: Ints
    """The person of each row of the main table, or -1."""
    named: int
    """How many of those rows name anyone."""
    indices: Ints
    """Each such row's place in the block that it came from."""
    sizes: Ints
    """How many came from each block."""
    matches: list[Match]
    """Of each further table."""
    mixed: list[tuple[int, int]]
    """For each of `_unsettled`, the people with a level, and those with several."""

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.owners.nbytes + self.indices.nbytes


def by_person(table: Table, inputs: Mapping[str | None, Input], scratch: Path | None) -> Table:
    """`table` with a row for each person of the main input."""
    main, count = inputs[None], group_count(list(inputs.values()))
    further = {name: table.schema.tables[name] for name in inputs if name is not None}
    likeness = Likeness.NOTED if further else Likeness.IGNORED
    if any(each.identifiers == "loose" for each in further.values()):
        likeness = Likeness.MERGED
    groups: Blocks[Groups] = main.rows.engine.blocks([{}] * count)
    for key, source in inputs.items():
        groups = groups.zip(shuffled(source, count, scratch, likeness)).map(partial(_beside, key))
    cohort = table.schema.cohort
    table = replace(table, cohort=count_steps(cohort, groups.map(itemgetter(None))))
    people = _people(groups, table.columns, cohort, len(main.sizes))
    # This pass also makes the shuffles, so that a full disk shows before any privacy is spent.
    counts = zip(*people.run(_counts, "Combining rows"), strict=True)
    (total, named), matched, mixed = (np.sum(each, axis=0).tolist() for each in counts)
    matches, notices = dict(zip(further, map(Match._make, matched), strict=True)), list[str]()
    for name, match in matches.items():
        check_match(name, match, further[name])
        notices += match_notices(name, match, further[name])
    for name, (filled, several) in zip(_unsettled(table.columns), mixed, strict=True):
        _check_one_level_each(name, filled, several)
    lines = partial(person_lines, main, groups.map(itemgetter(None)), scratch)
    found = People(total, sum(main.sizes) - named, lines)
    table = replace(table, notices=(*table.notices, *notices), people=found)
    table = JoinedTable(**vars(table), matches=matches)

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
        return of_people(columns, _people(groups, columns, cohort, len(main.sizes)))

    unknown = to_discover(table.columns) | items_to_discover(table.columns)
    undiscovered = Undiscovered(groups.map(partial(_levels, unknown, cohort)), declared)
    return replace(of_people(table.columns, people), undiscovered=undiscovered if unknown else None)


def _counts(people: _People) -> tuple[tuple[int, int], list[Match], list[tuple[int, int]]]:
    return (len(people.values), people.named), people.matches, people.mixed


def _unsettled(columns: Columns) -> list[str]:
    """The columns to discover that do not say which of a person's levels is meant."""
    unknown = to_discover(columns)
    return [name for name, column in unknown.items() if not (column.commonest or column.order_by)]


def _check_one_level_each(name: str, filled: int, several: int) -> None:
    if several > max(1, filled // 2):
        raise TableError(
            f"Most people have several levels of {name!r} ({several:,} of {filled:,}), and a "
            'category keeps one for each person. To use them all, write `items = "discover"` in '
            "place of its categories. For the earliest or latest, "
            'give `aggregate = "first"` or `"last"`, with `order_by`. If the commonest is meant, '
            "give the column `commonest = true`. Or leave it out, with --exclude."
        )


def _beside(name: str | None, pair: tuple[Groups, Group]) -> Groups:
    return pair[0] | {name: pair[1]}


def _people(
    groups: Blocks[Groups], columns: Columns, cohort: Cohort | None, blocks: int
) -> Blocks[_People]:
    return groups.map(partial(_combine, columns, cohort, blocks)).keep(KEEP_BYTES)


def _owners(groups: Groups, cohort: Cohort | None) -> tuple[pl.Series, dict[str | None, Ints]]:
    """The people in the study, and whose each row is, if it counts."""
    main = groups[None]
    if cohort:
        main = main._replace(extras={PERSON: only(main.extras[PERSON], in_cohort(cohort, main))})
    people, owners = find_people(main)
    return people, {
        name: owners if name is None else owners_among(people, group)
        for name, group in groups.items()
    }


def _order(group: Group, name: str) -> Floats | None:
    order = group.extra(ORDER, name)
    return None if order is None else order.to_numpy()


def _text(groups: Groups, column: Column, name: str, kind: str = TEXT) -> pl.Series:
    text = groups[column.table].extra(kind, name)
    assert text is not None
    return text


def _combine(columns: Columns, cohort: Cohort | None, blocks: int, groups: Groups) -> _People:
    people, owners = _owners(groups, cohort)
    values = np.empty((len(people), len(columns)))
    sparse = {name: own for group in groups.values() for name, own in group.entries().items()}
    for at, (name, column) in enumerate(columns.items()):
        if own := sparse.get(name):
            order, whose = own.order if column.order_by else None, owners[column.table][own.rows]
            values[:, at] = aggregate(column, own.values, order, whose, people)
            continue
        group = groups[column.table]
        text = group.extra(TEXT, name) if column.aggregate == "distinct" else None
        cells = group.cells(name, columns) if text is None else ranks(text)
        values[:, at] = aggregate(column, cells, _order(group, name), owners[column.table], people)
    origins = groups[None].extras

    def rows_of(name: str) -> tuple[Group, Ints]:
        return groups[columns[name].table], owners[columns[name].table]

    return _People(
        with_collections(values, columns, rows_of),
        owners_among(people, groups[None]) if cohort else owners[None],
        origins[PERSON].count(),
        origins["index"].to_numpy().copy(),
        np.bincount(origins["block"].to_numpy(), minlength=blocks),
        [
            count_matches(people, group.extras[PERSON], owners[name])
            for name, group in groups.items()
            if name is not None
        ],
        [
            count_mixed(_text(groups, columns[name], name), owners[columns[name].table])
            for name in _unsettled(columns)
        ],
    )


def _levels(columns: Mapping[str, Column], cohort: Cohort | None, groups: Groups) -> Levels:
    people, owners = _owners(groups, cohort)
    levels = {}
    for name, column in columns.items():
        if isinstance(column, ItemsColumn):
            lists = _text(groups, column, name, ITEMS)
            levels[name] = weigh_items(lists, owners[column.table], len(people))
            continue
        text, order = _text(groups, column, name), _order(groups[column.table], name)
        found = aggregate_text(column, text, order, owners[column.table], people)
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
