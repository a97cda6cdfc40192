"""Which items a column has, where none are declared, and how common each is."""

import math

import numpy as np

from privclust.curator.curator import Curator
from privclust.curator.queries.items import ItemSums
from privclust.errors import TooFewRowsError
from privclust.model.space import width_of, without_outcomes
from privclust.privacy.allowance import Sensitivity
from privclust.schema.columns import by_kind
from privclust.support.arrays import Floats
from privclust.support.names import listed

MOST_DISCOVERED = 5_000
_SHARES = {170: 0.3, 420: 0.16, 3000: 0.14, 20_000: 0.02}
"""Of the budget, by the units over the threshold that all of it would buy: rare items, against
good themes."""
_LEAST_UNITS = 6  # in those thresholds: tables refused, against budget spent in vain
_FOR_DESCRIBING = 0.6  # of that share, for a column whose items take no part in clustering
_PLANNED_CHANCE = 1e-10  # of an item passing, near enough to choose the share by
_TOO_SMALL = (
    "The table is too small to discover any item of {} at this ε{}. List the items, or raise ε."
)


def check_room(curator: Curator, noisy_count: float) -> None:
    """Before anything but the count is spent."""
    if curator.discovered_items and noisy_count < _LEAST_UNITS * _threshold(curator):
        cost = ", by a noisy count. Nothing more was spent"
        raise TooFewRowsError(_TOO_SMALL.format(listed(curator.discovered_items), cost))


def discover_items(curator: Curator, noisy_count: float) -> tuple[dict[str, Floats], list[str]]:
    """Give the curator's columns their items. The result is their noisy weights, and notes."""
    names, columns = curator.discovered_items, dict(curator.schema.columns)
    if not names:
        return {}, []
    signal = math.log(max(noisy_count, 1) / _threshold(curator))
    share = float(np.interp(signal, np.log([*_SHARES]), [*_SHARES.values()])) / math.sqrt(
        len(names)
    )
    weights, notes = {}, []
    for name in names:
        column = by_kind(columns).sets[name]
        own = share * (_FOR_DESCRIBING if column.embed or column.role != "cluster" else 1)
        found = curator.discover_items(name, own * curator.left, noisy_count)
        spellings = {item.lower(): item for item in reversed(found)}
        items = [item for item in found if spellings[item.lower()] == item][:MOST_DISCOVERED]
        weights[name] = np.array([found[item] for item in items])
        columns[name] = column.model_copy(update={"items": tuple(items), "discover": False})
        notes.append(
            f"{len(items):,} items of {name!r} were common enough to be discovered. No other "
            "takes any part."
            if items
            else _TOO_SMALL.format(repr(name), "")
        )
    sets = by_kind(without_outcomes(columns)).sets.values()
    if not (width_of(columns) or any(each.items or each.embed for each in sets)):
        cost = ". Nothing more was spent on it, but a ledger keeps the whole charge"
        raise TooFewRowsError(_TOO_SMALL.format(listed(names), cost))
    curator.declare(columns)
    return weights, notes


def weighing(position: int, count: int, pure: bool) -> ItemSums:
    """The query for the weights of a declared list, in units of LENGTH."""
    return ItemSums(position=position, items=tuple(range(count)), scales=(1,) * count, pure=pure)


def _threshold(curator: Curator) -> float:
    return curator.allowance.threshold(Sensitivity.of_counts(1), 1, _PLANNED_CHANCE)
