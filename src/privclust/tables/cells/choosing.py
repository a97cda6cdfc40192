"""The rows that each of many `where` chooses, at little more than the cost of one."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import polars as pl

from privclust.schema.columns import Column
from privclust.schema.conditions import Condition, terms_of
from privclust.support.arrays import Ints, Mask
from privclust.support.names import category_key
from privclust.tables.cells.categories import among
from privclust.tables.cells.texts import Texts

_NONE = np.zeros(0, np.int64)


def chosen_rows(text: Texts, columns: Sequence[Column], decimal: str) -> list[Ints]:
    """For each column, in order, the rows that meet all of its `where`."""
    wanted = defaultdict[str, list[str]](list)
    for column in columns:
        for name, condition in column.where.items():
            wanted[name] += _listed(condition)
    indexes = {name: _index(text, name, terms, decimal) for name, terms in wanted.items() if terms}
    masks: dict[str, Mask] = {}

    def rows_of(column: Column) -> Ints:
        rows, tests = None, []
        for name, condition in column.where.items():
            if terms := _listed(condition):
                found = (rows for term in terms for rows in indexes[name][category_key(term)])
                own = np.unique(np.concatenate([_NONE, *found]))
                rows = own if rows is None else np.intersect1d(rows, own, assume_unique=True)
                continue
            key = repr((name, condition, text.calendar(column)))
            if key not in masks:
                masks[key] = text.meets(name, condition, column)
            tests.append(masks[key])
        rows = np.flatnonzero(~text.misaligned) if rows is None else rows
        for met in tests:
            rows = rows[met[rows]]
        return rows

    return list(map(rows_of, columns))


def _listed(condition: Condition) -> list[str]:
    """Its cells, if it is no more than a list of them."""
    terms = terms_of(condition)
    cells = [term for term in terms if isinstance(term, str)]
    return cells if len(cells) == len(terms) else []


def _index(
    text: Texts, name: str, terms: Sequence[str], decimal: str
) -> dict[str | Decimal, list[Ints]]:
    """By each term's key, the rows of each spelling that matches it."""
    cells = text.cells(name).fill_null("")
    met = pl.DataFrame({"cell": cells, "row": np.arange(len(cells))})
    met = met.filter(among(cells, terms, decimal) & ~text.misaligned).group_by("cell").agg("row")
    index = defaultdict[str | Decimal, list[Ints]](list)
    for cell, rows in zip(*met, strict=True):
        for key in {category_key(cell), category_key(cell.replace(decimal, "."))}:
            index[key].append(rows.to_numpy())
    text.unmet |= {(name.rstrip(), term) for term in terms if not index[category_key(term)]}
    return index
