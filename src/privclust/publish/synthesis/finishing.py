"""From lines as they were drawn to lines that keep the schema's rules."""

from collections.abc import Mapping

import numpy as np

from privclust.model.space import Bounds
from privclust.schema.columns import Columns, NumberColumn, by_kind
from privclust.schema.constraints import Gate, Order, constraints_of
from privclust.support.arrays import Floats
from privclust.support.follow_up import followed_until

_STRAYS = 6  # in deviations of a count, the most lines that noise alone leaves at `otherwise`


def finish(
    lines: Floats,
    columns: Columns,
    bounds: Mapping[str, Bounds],
    noise: float,
    generator: np.random.Generator,
) -> None:
    """In place. `noise` is the deviation on a share of the lines."""
    names, kinds = list(columns), by_kind(columns)
    for name, column in kinds.times.items():
        assert column.bounds
        lines[:, names.index(name)] = followed_until(lines[:, names.index(name)], column.bounds[1])
    for rule in constraints_of(columns):
        if isinstance(rule, Order):
            name = names[rule.child]
            _from_gaps(lines, rule, kinds.numbers[name], bounds[name].lower, generator)
        else:
            _gated(lines, rule, noise, generator)


def _from_gaps(
    lines: Floats, rule: Order, column: NumberColumn, least: float, generator: np.random.Generator
) -> None:
    """Where the rule and the column's bounds disagree, the rule wins."""
    parent = rule.factor * lines[:, rule.parent]
    values = parent + rule.side * lines[:, rule.child]
    if rule.side < 0:  # a gap that is too long for its line would pile values up at the bound
        within = least + generator.random(len(lines)) * (parent - least)
        values = np.where(values < least, within, values)
    values = values.clip(*column.bounds or (None, np.inf))
    values = np.maximum(rule.side * values.round(9), rule.side * parent)
    lines[:, rule.child] = rule.side * (np.ceil(values) if column.is_whole else values) + 0.0


def _gated(lines: Floats, rule: Gate, noise: float, generator: np.random.Generator) -> None:
    """Values move to the lines that may have them, so that the column keeps its shares."""
    cells, applies = lines[:, rule.child], rule.applies(lines)
    vacant = rule.is_otherwise(cells)
    spare, takers = (
        cells[~applies & ~vacant],
        generator.permutation(np.flatnonzero(applies & vacant)),
    )
    if 0 < len(takers) - len(spare) < _STRAYS * noise * len(lines) + 1 and not vacant.all():
        spare = np.append(spare, generator.choice(cells[~vacant], len(takers)))
    cells[takers[: len(spare)]] = spare[: len(takers)]
    cells[~applies] = rule.otherwise
