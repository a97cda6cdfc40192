"""The description step: which queries to ask, at what shares, and the figures that they give."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from privclust.curator.curator import Answer, Curator, Question
from privclust.curator.kernels.histograms import PARTS
from privclust.curator.queries.base import Query
from privclust.curator.queries.counts import Beyond, Levels, Recorded
from privclust.curator.queries.sums import Lengths, Residuals
from privclust.model.figures import Description, Figures, Profile
from privclust.model.record import Record
from privclust.model.space import Bounds, categories_of
from privclust.privacy.allowance import Sensitivity
from privclust.publish import tuning
from privclust.publish.statistics.columns import Numbers
from privclust.publish.statistics.counts import Counts, share_figures
from privclust.publish.statistics.intervals import Interval, deviations
from privclust.publish.statistics.means import Frame
from privclust.publish.statistics.quartiles import quartiles
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats
from privclust.support.names import listed

_ONE_COUNT = Sensitivity.of_counts(1)


def describe(
    release: Record, curator: Curator, bounds: Mapping[str, Bounds], sizes: Floats
) -> Record:
    """The release with its description, for all that is left of the allowance.

    `bounds` are of every numeric column, and `sizes` are a guess at the segments', to plan by.
    """
    step = _Step(release, curator, Numbers.of(curator.schema.columns, bounds), sizes)
    by_column = {name: list(figures) for name, figures in step.figures()}
    figures = [step.counts.size_figures(step.z)]
    figures += [each for name in curator.schema.columns for each in by_column[name]]
    description = Description(figures=figures, bounds=dict(bounds))
    return _with_description(release, description, curator.schema, step.notes(figures))


def _with_description(
    release: Record, description: Description, schema: Schema, notes: list[str]
) -> Record:
    """The same segments, whose sizes and categories are now the description's."""
    (sizes,) = description.of("size")
    profiles = [
        Profile.of(category.name, category.weight, list(description.of("share", category.name)))
        for category in categories_of(schema.columns)
    ]
    stale = release.description.notes if release.description else ()
    changes = {
        "description": description.model_copy(update={"notes": tuple(notes)}),
        "schema_": schema,
        "sizes": [int(size or 0) for size in sizes.estimates],
        "size_margins": sizes.margins,
        "categories": profiles,
        "notes": (*(note for note in release.notes if note not in stale), *notes),
    }
    return release.model_copy(update=changes)


class _Step:
    def __init__(self, release: Record, curator: Curator, numbers: Numbers, sizes: Floats) -> None:
        self._curator, self._numbers, self._columns = curator, numbers, curator.schema.columns
        self._labeller = release.labeller(self._columns, by_place=True)
        self._categories = categories_of(self._columns)
        self._ranked = [
            at
            for at, n in enumerate(numbers.names)
            if self._columns[n].quartiles or numbers.knees[at]
        ]
        clustered = release.clustered
        self._placed = [at for at, n in enumerate(numbers.names) if n in clustered]
        self._others = [at for at, n in enumerate(numbers.names) if n not in clustered]
        self._shares = self._divide(curator.left)
        self.z = deviations(curator.allowance.pure)
        chance = min(1e-3, 0.02 / (len(sizes) * len(self._columns)))
        self._sure = (curator.allowance.threshold(_ONE_COUNT, 1, chance) - 0.5) / self._noise(1)
        self._frames: dict[str, Frame] = {}
        self._answers: dict[str, Answer] = {}
        self._measure(release, sizes)

    def _divide(self, left: float) -> dict[str, float]:
        width, levels = len(self._numbers.names), len(self._categories)
        weights = {
            "Sizes": tuning.SIZES_WEIGHT,
            "Levels": tuning.LEVELS_WEIGHT * math.sqrt(levels),
            "Values beyond the bounds": tuning.BEYOND_WEIGHT * bool(width),
            "Means of outcomes": tuning.OUTCOMES_WEIGHT * math.sqrt(len(self._others)),
            "Means, their reach": tuning.REACH_WEIGHT * bool(self._placed),
            "Quartiles": tuning.QUARTILES_WEIGHT * math.sqrt(len(self._ranked)),
            "Means": float(bool(self._placed)),
        }
        return {step: left * w / sum(weights.values()) for step, w in weights.items() if w}

    def _noise(self, share: float) -> float:
        return self._curator.allowance.deviation(_ONE_COUNT, share)

    def _ask(self, queries: Mapping[str, Query]) -> None:
        questions = [Question(query, self._shares[step], step) for step, query in queries.items()]
        self._answers |= zip(queries, self._curator.ask_together(questions), strict=True)

    def _measure(self, release: Record, sizes: Floats) -> None:
        numbers, pure, frames = self._numbers, self._curator.allowance.pure, self._frames
        weight = max(1, round(math.sqrt(len(numbers.names))))
        counting = Recorded(labeller=self._labeller, positions=numbers.positions, size=weight)
        queries: dict[str, Query] = {"Sizes": counting}
        if self._categories:
            queries["Levels"] = Levels(labeller=self._labeller, categories=tuple(self._categories))
        limits = numbers.limits(0)
        if self._placed:
            frame = Frame.at_centres(release, self._labeller, numbers.only(self._placed), pure)
            frames["Means"] = frame = self._reaching(frame, sizes)
            limits[:, self._placed] = frame.limits
        if self._others:
            noise = self._noise(self._shares["Means of outcomes"]) / max(sizes.min(), 1)
            frame = Frame.uncut(self._labeller, numbers.only(self._others), pure, noise)
            frames["Means of outcomes"], limits[:, self._others] = frame, frame.limits
        if numbers.names:
            beyond = Beyond(positions=numbers.positions, limits=limits, pure=pure)
            queries["Values beyond the bounds"] = beyond
        self._ask(queries | {step: Residuals(**frame.query) for step, frame in frames.items()})
        self.counts = Counts.of(self._answers["Sizes"], weight)

    def _reaching(self, frame: Frame, sizes: Floats) -> Frame:
        """With reaches that cut little, and are no longer than they need be."""
        shares, step = self._shares, "Means, their reach"
        free = frame.free_reaches(sizes, self._noise(shares["Means"]))
        frame = replace(frame, limits=frame.numbers.limits(float(np.clip(free.min(), 4, 1000))))
        unseen = self._noise(shares[step]) / max(sizes.sum(), 1)
        if (free >= frame.corners(4)).all():
            shares["Means"] += shares[step]
            reaches = free
        elif 3 * unseen > tuning.MOST_UNSEEN:
            shares["Means"] += shares[step]
            frame = frame.reaching_corners(0.5)
            reaches, free = frame.reaches, frame.reaches
        else:
            reaches = np.minimum(self._measured_reaches(frame, sizes), frame.corners(4))
        reaches = np.minimum(np.maximum(reaches, free), frame.corners(1000))
        return replace(frame, reaches=reaches, unseen=min(2 * unseen, 0.03))

    def _measured_reaches(self, frame: Frame, sizes: Floats) -> Floats:
        """A far length that barely stands out is counted again: a fluke would drown every mean."""
        step, query = "Means, their reach", Lengths(**frame.query)
        self._ask({step: query})
        first = self._answers[step]
        reaches = frame.reaches_from(first, sizes)
        if (reaches < 3 * frame.reaches_from(first, sizes, bar=4.5)).all():
            return reaches
        self._shares["Means"] -= self._shares[step]
        second = self._curator.ask(query, self._shares[step], f"{step} again")
        both = Answer((first.values + second.values) / 2, first.deviation / 2**0.5)
        return frame.reaches_from(both, sizes, bar=3.5)

    @property
    def _beyond(self) -> Floats:
        """For each side and column, the units past the limits, where they stand out; or else 0."""
        if not self._numbers.names:
            return np.zeros((2, 0))
        values, deviation = self._answers["Values beyond the bounds"]
        surely = np.floor((values - self.z * deviation) / PARTS)
        return np.where(values > (self._sure + 0.3) * deviation, np.maximum(surely, 0), 0)

    def figures(self) -> Iterator[tuple[str, Iterator[Figures]]]:
        ranked = self._quartiles()
        for at, name in enumerate(self._numbers.names):
            yield name, self._of_number(at, ranked.get(at, {}))
        start = 0
        for category in self._categories:
            values, deviation = self._answers["Levels"]
            own = Answer(values[:, start : (start := start + category.levels + 1)], deviation)
            name, levels = category.name, self._columns[category.name].categories
            yield name, share_figures(name, levels, own, self.counts.sizes, self.z, self._sure)

    def _of_number(self, at: int, ranked: Mapping[str, Interval]) -> Iterator[Figures]:
        numbers, recorded = self._numbers, self.counts.recorded(at)
        name, possible = numbers.names[at], numbers.possible(at)
        step = "Means" if at in self._placed else "Means of outcomes"
        mean = self._frames[step].means(self._answers[step], name, recorded, self.z, self._sure)
        empty = np.isnan(mean.estimate) | (numbers.spans[at] == 0 and not numbers.declared[at])
        mean = mean.if_within(-np.inf, np.inf, numbers.spans[at] or np.inf)
        if not numbers.declared[at]:
            below, above = np.where(self._beyond[:, at] > 0, np.inf, 0)
            mean = mean._replace(low=mean.low - below, high=mean.high + above)
        yield mean.blank(empty).figures(*possible, statistic="mean", column=name)
        for statistic, interval in ranked.items():
            interval = interval.blank(empty | (np.isinf(interval.low) & np.isinf(interval.high)))
            yield interval.figures(*possible, statistic=statistic, column=name)
        yield self.counts.recorded_figures(at, name, self.z, self._sure)

    def _quartiles(self) -> dict[int, dict[str, Interval]]:
        if not self._ranked:
            return {}
        numbers, share = self._numbers, self._curator.left
        edges = numbers.edges(13)[self._ranked]
        positions = tuple(numbers.positions[at] for at in self._ranked)
        usual = float(np.median(self.counts.sizes.values)) / self._noise(share / len(positions))
        rounds = int(np.clip(math.log(max(usual, 1), 4), 1, 5))
        found = quartiles(
            self._curator, self._labeller, positions, edges, rounds, share, self.z + 0.15
        )
        return {
            at: {
                statistic: Interval(*(part[:, column, which] for part in found))
                for which, statistic in enumerate(("q1", "median", "q3"))
            }
            for column, at in enumerate(self._ranked)
        }

    def notes(self, figures: list[Figures]) -> list[str]:
        numbers, notes = self._numbers, []
        for name, declared, count in zip(
            numbers.names, numbers.declared, self._beyond.sum(axis=0), strict=True
        ):
            if count and declared:
                notes.append(
                    f"At least {count:,.0f} values of {name!r} lie beyond its declared bounds, "
                    "and were clipped to them."
                )
            elif count:
                notes.append(
                    f"At least {count:,.0f} values of {name!r} lie far beyond its estimated "
                    "bounds, so its means are open on that side. Declare its bounds, or list "
                    "such values as missing if they are codes."
                )
        main = [f for f in figures if f.statistic in ("mean", "share")]
        shown = {f.column for f in main if any(value is not None for value in f.estimates)}
        if blank := [name for name in self._columns if name not in shown]:
            notes.append(
                f"No figure of {listed(blank)} stands out from the noise. There are too few "
                "values for this ε, or the cells did not read as the declared numbers or levels."
            )
        return notes
