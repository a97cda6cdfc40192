"""A table read as a run would read it, so that a schema's mistakes show before they cost budget."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from privclust.engines import Engine
from privclust.schema.columns import by_kind, to_discover
from privclust.support.arrays import Floats, Ints
from privclust.support.progress import Notify
from privclust.tables.options import ReadOptions
from privclust.tables.people.matching import JoinedTable, Match
from privclust.tables.read import open_table
from privclust.tables.repeats.refusal import discovery_notices


class Reading(NamedTuple):
    """Exact counts, and so for the holder alone."""

    units: int
    of_people: bool
    filled: dict[str, int | None]
    """By column, the units that have a value. None where the levels are yet to be discovered."""
    beyond: dict[str, int]
    """The values outside declared bounds."""
    matches: Mapping[str, Match]
    """By further table."""


def check_table(
    source: str | Path, reading: ReadOptions, engine: Engine, notify: Notify
) -> Reading:
    file = open_table(source, reading, engine)
    table = file.table()
    notify((*table.notices, *file.unit_notices(), *discovery_notices(table)))
    columns = table.columns
    bounds = {name: c.bounds for name, c in by_kind(columns).numbers.items() if c.bounds}
    lower, upper = np.transpose([bounds.get(name, (-np.inf, np.inf)) for name in columns])
    unknown = to_discover(columns)

    def counts(block: Floats) -> Ints:
        cells = np.ones(block.shape, bool), ~np.isnan(block), (block < lower) | (block > upper)
        return np.array([each.sum(axis=0) for each in cells])

    units, filled, beyond = sum(
        table.blocks.run(counts, "Counting"), np.zeros((3, len(columns)), int)
    )
    return Reading(
        int(units[0]),
        bool(table.person and not table.schema.rows_per_person),
        {
            name: None if name in unknown else int(n)
            for name, n in zip(columns, filled, strict=True)
        },
        {name: int(n) for name, n in zip(columns, beyond, strict=True) if name in bounds},
        table.matches if isinstance(table, JoinedTable) else {},
    )
