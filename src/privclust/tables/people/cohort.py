"""The rows of the main table that a cohort keeps."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from privclust.engines import Blocks
from privclust.schema.study import ORDERING, Cohort
from privclust.support.arrays import Floats, Ints, Mask
from privclust.tables.cells.rows import ORDER, PERSON, TIE
from privclust.tables.people.grouping import Group, find_people, row_keys


class Step(NamedTuple):
    """What is left after it. The counts are exact, and so for the holder alone."""

    name: str
    rows: int
    people: int


def in_cohort(cohort: Cohort | None, group: Group) -> Mask:
    """With `keep`, the group must hold all of each person's rows."""
    return _passed(cohort, group)[-1] if cohort else np.ones(len(group.values), bool)


def only_cohort(cohort: Cohort | None, group: Group) -> Group:
    if cohort is None:
        return group
    kept = in_cohort(cohort, group)
    extras = {key: cells.filter(kept) for key, cells in group.extras.items()}
    return group._replace(values=group.values[kept], extras=extras)


def count_steps(cohort: Cohort | None, groups: Blocks[Group]) -> list[Step]:
    """No person may be in two groups."""
    if cohort is None:
        return []
    names = [
        "the table",
        *cohort.where,
        *[f"{cohort.keep} by {cohort.order_by}"] * bool(cohort.keep),
    ]
    totals = np.sum(list(groups.run(partial(_counts, cohort), "Choosing rows")), axis=0).tolist()
    return [Step(name, *each) for name, each in zip(names, totals, strict=True)]


def _counts(cohort: Cohort, group: Group) -> list[tuple[int, int]]:
    people = group.extras.get(PERSON, pl.int_range(len(group.values), eager=True))
    steps = _passed(cohort, group)
    return [(int(rows.sum()), people.filter(rows).drop_nulls().n_unique()) for rows in steps]


def _passed(cohort: Cohort, group: Group) -> list[Mask]:
    """Before the first step, and after each."""
    steps = [np.ones(len(group.values), bool)]
    for name in cohort.steps:
        if name == ORDERING:
            steps.append(_index_rows(group, steps[-1], last=cohort.keep == "last"))
        else:
            steps.append(steps[-1] & ~np.isnan(group.values[:, group.names.index(name)]))
    return steps


def _index_rows(group: Group, rows: Mask, *, last: bool) -> Mask:
    """A hash of their values picks among rows that tie, so that their order makes no difference."""
    order, ties = group.extra(ORDER, ORDERING), group.extra(TIE, ORDERING)
    assert order is not None and ties is not None
    (_, owners), keys = find_people(group), order.to_numpy() * (-1 if last else 1)
    chosen = np.flatnonzero(rows & ~np.isnan(keys) & (owners >= 0))
    chosen = chosen[
        np.lexsort([each[chosen] for each in (row_keys(group), ties.to_numpy(), keys, owners)])
    ]
    kept = np.zeros(len(rows), bool)
    kept[chosen[np.unique(owners[chosen], return_index=True)[1]]] = True
    return kept


def label_cohort(label: Callable[[Floats], Ints], pair: tuple[Floats, Mask]) -> Ints:
    """A row outside the cohort gets -1, or NaN in place of a vector."""
    values, kept = pair
    found = np.array(label(values))
    found[~kept] = -1 if found.ndim == 1 else np.nan
    return found
