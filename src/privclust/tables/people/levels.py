"""How many units and people have each level of the columns whose levels are to be discovered."""

from collections.abc import Iterable

import polars as pl

from privclust.engines import Blocks
from privclust.support.arrays import Ints

Levels = dict[str, pl.DataFrame]
"""By column, a block's `level`s, and for each its `units` and its different `people`.

No person is in two blocks.
"""


def count_levels(cells: pl.Series, people: pl.Series | None = None) -> pl.DataFrame:
    """`people` says whose each unit is, where a person can be several."""
    units = pl.DataFrame({"level": cells} | ({} if people is None else {"person": people}))
    different = pl.len() if people is None else pl.col("person").n_unique()
    filled = units.filter(pl.col("level") != "")
    return filled.group_by("level").agg(units=pl.len(), people=different)


def shared_levels(
    levels: Blocks[Levels], names: Iterable[str]
) -> tuple[list[tuple[str, str]], Ints]:
    """In order, each column and level that two people or more have; and their exact units."""
    blocks = list(levels.run(dict, "Discovering levels"))
    shared = pl.concat(
        _shared(pl.concat(block[name] for block in blocks)).with_columns(column=pl.lit(name))
        for name in names
    ).sort("column", "level")
    return shared.select("column", "level").rows(), shared["units"].to_numpy()


def _shared(counts: pl.DataFrame) -> pl.DataFrame:
    several = pl.col("people") > 1
    # Hashes are quicker to compare than text, and rule out most levels of one person.
    likely = counts.filter(several | pl.col("level").hash().is_duplicated())
    totals = likely.group_by("level").agg(pl.col("units", "people").cast(pl.Int64).sum())
    return totals.filter(several)
