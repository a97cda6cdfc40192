"""Runs of a private method on a stand-in, and what they show."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, assert_never

import numpy as np

from privclust.errors import TooFewRowsError
from privclust.evaluate.preview.crowd import Crowd, WeightedRows
from privclust.evaluate.preview.stand_in import StandIn
from privclust.evaluate.preview.threshold import thresholds
from privclust.model.record import Record
from privclust.publish.pipeline import Publisher
from privclust.schema.columns import CategoryColumn, CollectedColumn, Columns, NumberColumn, by_kind

SMALLEST = "smallest_segment"
_CHANCES = (0.5, 0.9)

Key = tuple[str, str | None]
"""A statistic and its column, or None for all columns."""


class Forecast(NamedTuple):
    epsilon: float
    statistic: str
    column: str | None
    typical: float
    worst_tenth: float


@dataclass(frozen=True)
class Rehearsal:
    publisher: Publisher
    delta: float | None
    stand_in: StandIn
    runs: int
    seed: int
    ran: Callable[[], None] = lambda: None
    """Called after each run, of which an ε takes twice `runs`."""
    methods: list[str] = field(default_factory=list)
    """That each run so far has used."""

    def lines(self, epsilon: float) -> Iterator[Forecast]:
        # Every ε meets the same tables, so that its figures differ by the ε alone.
        runs = [self._widths(epsilon, self._generator(0, run)) for run in range(self.runs)]
        for key in self._keys():
            widths = [run.get(key, math.inf) for run in runs]
            yield Forecast(epsilon, *key, *np.quantile(widths, _CHANCES, method="higher").tolist())
        trials = (self._generator(1, run) for run in range(self.runs))
        most = max(self.stand_in.units // 2, 1)
        sizes = thresholds(
            lambda n: self._finds(n, epsilon, next(trials)), most, _CHANCES, self.runs
        )
        yield Forecast(epsilon, SMALLEST, None, *sizes)

    def _generator(self, *run: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *run])

    def _keys(self) -> list[Key]:
        own: list[Key] = []
        for name, column in self.stand_in.known.items():
            match column:
                case NumberColumn() if not column.is_measurement:
                    own += [("survival", name)] * bool(column.event)
                case NumberColumn():
                    own.append(("mean", name))
                    if column.quartiles or column.scale == "log":
                        own.append(("median", name))
                case CategoryColumn():
                    own.append(("share", name))
                case CollectedColumn():
                    raise AssertionError("sets and vectors were left out")
                case _:
                    assert_never(column)
        pooled = sorted({statistic for statistic, _ in own} - {"median"})
        return [(statistic, None) for statistic in ("size", *pooled)] + own

    def _widths(self, epsilon: float, generator: np.random.Generator) -> dict[Key, float]:
        release, _ = self._run(self.publisher, self.stand_in.draw(generator), epsilon, generator)
        return half_widths(release, self.stand_in.known) if release else {}

    def _finds(self, size: int, epsilon: float, generator: np.random.Generator) -> bool:
        """Whether a group apart gets a segment whose size stands out from the noise.

        Of the units in the group or the segment, at least half must be in both.
        """
        publisher, method = self.publisher, self.publisher.method
        if method.clusters:
            publisher = replace(publisher, method=method.with_clusters(method.clusters + 1))
        groups = self.stand_in.draw(generator, apart=size)
        release, crowd = self._run(publisher, groups, epsilon, generator)
        if release is None or release.description is None:
            return False
        (sizes,) = release.description.of("size")
        label = release.labeller(by_place=True)
        others, members = (
            group.weight * np.bincount(label(group.rows) + 1, minlength=label.segments + 1)[1:]
            for group in crowd.groups
        )
        overlaps = members / (size + others)
        return bool(overlaps.max() >= 0.5 and sizes.lows[overlaps.argmax()])

    def _run(
        self,
        publisher: Publisher,
        groups: list[WeightedRows],
        epsilon: float,
        generator: np.random.Generator,
    ) -> tuple[Record | None, Crowd]:
        crowd = Crowd(self.stand_in.known, groups, generator)
        curator = crowd.curator(self.stand_in.schema, epsilon, self.delta)
        try:
            self.methods.append((release := publisher.publish(curator)).method)
            return release, crowd
        except TooFewRowsError:
            return None, crowd
        finally:
            self.ran()


def half_widths(release: Record, columns: Columns) -> dict[Key, float]:
    """Of the middle interval of each kind. A blank or open one is infinitely wide.

    A column's are in its own units. Over all columns, a mean's is a share of its column's range.
    """
    assert release.description
    widths: dict[Key, list[float]] = defaultdict(list)
    bounds = {name: column.bounds for name, column in by_kind(columns).numbers.items()}
    for figures in release.description.figures:
        halves = (np.array(figures.highs, float) - np.array(figures.lows, float)) / 2
        halves[np.isnan(halves)] = math.inf
        widths[figures.statistic, figures.column] += halves.tolist()
        if figures.column is not None:
            lower, upper = bounds.get(figures.column) or (0, 1)
            if upper > lower:
                widths[figures.statistic, None] += (halves / (upper - lower)).tolist()
    return {key: float(np.median(halves)) for key, halves in widths.items()}
