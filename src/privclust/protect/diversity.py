"""Sensitive columns: carried unchanged, and made to differ within each group if that is asked."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from privclust.errors import OutputError, ParameterError
from privclust.protect.grouping import parts
from privclust.support.arrays import Floats, Ints, Mask

_GROUPS_PER_PART = 1024


def check_reachable(sensitive: Sequence[pl.Series], diversity: int) -> None:
    if not sensitive:
        raise ParameterError(
            "diversity is about sensitive columns, and the copy has none. Give one "
            'role = "describe" in a schema, with any categories listed, or drop diversity.'
        )
    for cells in sensitive:
        if (count := cells.drop_nulls().n_unique()) < diversity:
            lower = f"Set diversity to {count}" if count > 1 else "Drop diversity"
            raise ParameterError(
                f"No group can hold {diversity:,} different values of {cells.name!r}, as the whole "
                f"table has {count:,}. {lower}, or leave that column out."
            )


def diversify(points: Floats, groups: Ints, sensitive: Sequence[pl.Series], diversity: int) -> Ints:
    """Merge each group that has too few values with a near one, until there is none such.

    Moving single units would lose less, but the stranger in a group would be seen to be the one
    with the rare value.

    >>> points, groups = np.array([[0.0], [0], [1], [1], [9], [9]]), np.array([0, 0, 1, 1, 2, 2])
    >>> diversify(points, groups, [pl.Series(list("aaabab"))], 2).tolist()
    [0, 0, 0, 0, 1, 1]
    """
    while groups.any():
        lacking = np.any([_variety(groups, cells) < diversity for cells in sensitive], axis=0)
        if not lacking.any():
            break
        sizes = np.bincount(groups).astype(np.float64)
        centres = np.column_stack([np.bincount(groups, axis) / sizes for axis in points.T])
        homes = np.arange(len(sizes))
        for part in parts(centres, homes.copy(), 1, _GROUPS_PER_PART):
            homes[part] = part[_merged(centres[part], sizes[part], lacking[part])]
        groups = np.unique(homes, return_inverse=True)[1][groups]
    return groups


def _merged(centres: Floats, sizes: Floats, lacking: Mask) -> Ints:
    """The group that each joins, by Ward's cost. One that has grown waits for the next count."""
    homes, norms = np.arange(len(sizes)), (centres**2).sum(axis=1)
    grown = np.zeros(len(sizes), bool)
    for one in sorted(np.flatnonzero(lacking), key=sizes.__getitem__):
        if grown[one]:
            continue
        own, norms[one] = norms[one], np.inf  # it is no partner, now or later
        squares = np.maximum(norms - 2 * (centres @ centres[one]) + own, 1e-12)
        other = homes[one] = np.argmin(squares * sizes / (sizes + sizes[one]))
        sizes[other] += sizes[one]
        centres[other] += (centres[one] - centres[other]) * sizes[one] / sizes[other]
        norms[other], grown[other] = centres[other] @ centres[other], True
    return homes


def variety(published: pl.DataFrame, sensitive: Sequence[pl.Series]) -> list[Ints]:
    """For each sensitive column and line, how many values its look-alikes hold. Blanks are none."""
    # Named by place, as Polars reads some names as patterns.
    rows = pl.DataFrame({str(at): cells for at, cells in enumerate(published)})
    groups = rows.to_struct().rank("dense").to_numpy().astype(np.int64) - 1
    return [_variety(groups, cells)[groups] for cells in sensitive]


def verify_diverse(published: pl.DataFrame, sensitive: Sequence[pl.Series], diversity: int) -> None:
    for cells, counts in zip(sensitive, variety(published, sensitive), strict=True):
        if counts.min() < diversity:
            raise OutputError(
                f"The copy is not {diversity}-diverse: a group has {counts.min()} value(s) of "
                f"{cells.name!r}. Do not share it. Check that no two of its values read alike."
            )


def _variety(groups: Ints, cells: pl.Series) -> Ints:
    pairs = pl.DataFrame({"group": groups, "cell": cells}).drop_nulls().unique()
    return np.bincount(pairs["group"].to_numpy(), minlength=groups.max() + 1)
