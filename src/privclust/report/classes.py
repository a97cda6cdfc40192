"""A mixture's model, as latent class papers show it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from privclust.model.figures import Figure
from privclust.model.parameters import Parameter, parameters_of
from privclust.model.record import Record
from privclust.report.measures import Shown
from privclust.support.numbers import format_share, format_value, outward

MOST_LINES = 200
MEANING = (
    "These are the model's parameters, in which each unit counts for every class by its "
    "probability. They have noise, but no intervals. All other figures are about those whose "
    "likeliest class it is, and so can differ from these."
)


class Line(NamedTuple):
    level: str | None
    cells: list[Shown]
    heat: list[float]
    """From 0 to 1, for each class. A number has none."""


class Variable(NamedTuple):
    name: str
    lines: list[Line]


@dataclass(frozen=True)
class Classes:
    weights: list[str]
    variables: list[Variable]
    sharpness: str

    @property
    def has_numbers(self) -> bool:
        return any(not each.lines[0].heat for each in self.variables)

    @property
    def most_telling(self) -> list[Variable]:
        """Those whose probabilities differ most between classes, as far as a page has room."""

        def contrast(at: int) -> float:
            return max(float(np.ptp(line.heat or [0, 1])) for line in self.variables[at].lines)

        ranked = sorted(range(len(self.variables)), key=contrast, reverse=True)
        lines = np.cumsum([len(self.variables[at].lines) for at in ranked])
        shown = ranked[: max(int(np.sum(lines <= MOST_LINES)), 1)]
        return [self.variables[at] for at in sorted(shown)]


def classes_of(release: Record) -> Classes | None:
    if release.classing is None:
        return None
    weights, *others = parameters_of(release)
    by_column = groupby(others, key=lambda parameter: str(parameter.column))
    variables = [Variable(name, list(_lines(list(own)))) for name, own in by_column]
    return Classes(list(map(format_share, weights.values)), variables, sharpness_of(release))


def sharpness_of(release: Record) -> str:
    """Empty where there is nothing to say."""
    if release.classing is None or len(release.sizes) == 1:
        return ""
    highest, entropy = release.classing.highest, release.classing.entropy
    if highest.estimate is None or entropy.estimate is None:
        return "The noise hides how sharply the model classes."
    return (
        f"On average, the likeliest class has a probability of {_shown(highest)}. The entropy "
        f"measure is {_shown(entropy)}, where 1 is certainty and 0 no idea; 0.8 counts as sharp."
    )


def _shown(figure: Figure) -> Shown:
    low, high = outward(figure.low or 0, 2, up=False), outward(figure.high or 0, 2, up=True)
    return Shown(f"{figure.estimate:.2f}", f"{low:.2f} to {high:.2f}")


def _lines(parameters: list[Parameter]) -> Iterator[Line]:
    if parameters[0].kind != "probability":
        ends = np.array([each.values for each in parameters])
        span = float(np.ptp(ends)) or 1
        lower, centre, upper = ([format_value(value, span) for value in row] for row in ends)
        ranges = map("{} to {}".format, lower, upper)
        yield Line(None, list(map(Shown, centre, ranges)), [])
        return
    is_flag = [each.level for each in parameters] == ["0", "1"]
    for _, level, _, values in parameters[is_flag:]:
        yield Line(level, [Shown(format_share(value)) for value in values], values.tolist())
