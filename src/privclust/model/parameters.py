"""A mixture's own parameters, in the columns' units and the segments' order."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from privclust.errors import ParameterError
from privclust.model.record import Record
from privclust.model.rules import Likeliest
from privclust.schema.columns import Columns, by_kind
from privclust.support.arrays import Floats

_HEADER = {
    "segment": pl.Int64,
    **dict.fromkeys(("name", "column", "level", "parameter"), pl.String),
    "estimate": pl.Float64,
}
RANGE = {"lower": -1, "centre": 0, "upper": 1}
"""The parameters of a number, each so many standard deviations from its mean, on its scale."""


class Parameter(NamedTuple):
    column: str | None
    level: str | None
    kind: str
    values: Floats
    """One for each segment."""


def mixture_rule(record: Record, columns: Columns | None = None) -> Likeliest:
    rule = record.labeller(columns, by_place=True)
    if not isinstance(rule, Likeliest):
        raise ParameterError(
            f"This release of {record.method} puts each row in one segment, and has no "
            "probabilities. For those, find the segments with the method mixture, and no rules."
        )
    return rule


def parameters_of(record: Record) -> Iterator[Parameter]:
    rule, columns = mixture_rule(record), record.schema_.columns
    mixture, names = rule.mixture[np.argsort(rule.labels)], list(columns)
    found: dict[int, list[Parameter]] = {}
    deviations = np.sqrt(mixture.covariances.diagonal(0, 1, 2))
    for kind, steps in RANGE.items():
        values = rule.scaler.unscale((mixture.means + steps * deviations).clip(0, 1))
        for number, own in zip(rule.numbers, values.T, strict=True):
            parameter = Parameter(names[number.position], None, kind, own)
            found.setdefault(number.position, []).append(parameter)
    probabilities, categories = iter(mixture.probabilities.T), by_kind(columns).categories
    for position, count, start in rule.questions:
        name = names[position]
        wholes = (f"{np.ceil(start) + step:z.0f}" for step in range(count))
        levels = categories[name].categories if name in categories else wholes
        found[position] = [Parameter(name, n, "probability", next(probabilities)) for n in levels]
    yield Parameter(None, None, "weight", mixture.weights)
    for position in sorted(found):
        yield from found[position]


def parameter_lines(record: Record) -> pl.DataFrame:
    parameters = list(parameters_of(record))
    lines = [
        (number, name, column, level, kind, values[place])
        for place, (number, name) in enumerate(zip(record.numbers, record.names, strict=True))
        for column, level, kind, values in parameters
    ]
    return pl.DataFrame(lines, schema=_HEADER, orient="row")
