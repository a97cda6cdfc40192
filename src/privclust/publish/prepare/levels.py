"""Which levels a category has, where none are declared, and which of many to cluster on."""

import numpy as np

from privclust.curator.curator import Curator
from privclust.curator.queries.counts import Levels
from privclust.model.space import categories_of
from privclust.privacy.allowance import Sensitivity
from privclust.schema.columns import MAX_CATEGORIES, OTHER, Column, by_kind
from privclust.schema.schema import MAX_CATEGORIES_IN_ALL
from privclust.support.names import category_key

_DISCOVERY_SHARES = (0.01, 0.03, 0.06, 0.12)
MOST_PLACED = 32  # levels with a coordinate: detail, against noise
_RARE_LEVEL = 0.005  # of the units, the threshold to aim for: rare levels, against budget
_COMMONEST_SHARE = 0.03  # of the budget left; only the order of the counts matters
_PLANNED_CHANCE = 1e-7  # of a level passing, near enough to choose the share by


def discover_levels(curator: Curator, noisy_count: float) -> list[str]:
    """Give the curator's columns their discovered levels. The result is notes for the release."""
    names, columns = curator.discovered, dict(curator.schema.columns)
    if not names:
        return []
    sensitivity = Sensitivity.of_counts(len(names))
    enough = (
        share
        for share in _DISCOVERY_SHARES
        if curator.allowance.threshold(sensitivity, share, _PLANNED_CHANCE)
        < _RARE_LEVEL * noisy_count
    )
    found = curator.discover(next(enough, _DISCOVERY_SHARES[-1]), noisy_count)
    categories = by_kind(columns).categories
    spare = MAX_CATEGORIES_IN_ALL - sum(len(column.categories) for column in categories.values())
    most = min(spare // len(names), MAX_CATEGORIES - 1)
    threshold, notes = curator.draws[-1].threshold, []
    for name in names:
        levels = _distinct(found[name], columns[name])
        changes = {"categories": (*levels[:most], OTHER), "discover": False}
        columns[name] = columns[name].model_copy(update=changes)
        rest = f"Those with a noisy count under {threshold:,}"
        if len(levels) > most:
            rest = f"There is room for the {most:,} with the highest noisy counts, and the rest"
        notes.append(f"The levels of {name!r} were discovered. {rest} are in {OTHER!r}.")
    curator.declare(columns)
    return notes


def place_commonest(curator: Curator, clusters: int) -> list[str]:
    """Of a category with many levels, cluster on the commonest: the others would add only noise."""
    columns, most = dict(curator.schema.columns), max(MOST_PLACED, 2 * clusters)
    many = tuple(c for c in categories_of(columns) if c.weight and not c.only and c.levels > most)
    if not many:
        return []
    (counts,) = curator.ask(
        Levels(categories=many), _COMMONEST_SHARE * curator.left, "Common levels"
    ).values
    for category, own in zip(
        many, np.split(counts, np.cumsum([c.levels + 1 for c in many])), strict=False
    ):
        column = by_kind(columns).categories[category.name]
        levels = tuple(column.categories[at] for at in np.argsort(-own[:-1])[:most])
        columns[category.name] = column.model_copy(update={"cluster_on": levels})
    curator.declare(columns)
    return [
        f"Only the {most} commonest levels of {category.name!r} were told apart in finding the "
        "segments. A schema's `cluster_on` can name others."
        for category in many
    ]


def _distinct(levels: list[str], column: Column) -> list[str]:
    """The commonest spelling of each, as cells will match it in any case."""
    spellings = dict.fromkeys(map(category_key, ("", OTHER, *column.missing)), "")
    for level in levels:
        spellings.setdefault(category_key(level), level)
    return [level for level in spellings.values() if level]
