"""What has changed since the release that this one follows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from privclust.model.earlier import Change, Earlier
from privclust.model.figures import Figure, Figures
from privclust.model.lines import changes_in
from privclust.model.record import Record
from privclust.report.differences import FALSE_ALARM
from privclust.report.measures import Measure, Shown
from privclust.support.names import listed
from privclust.support.numbers import UNKNOWN

MOST_MOVES = 4
STEADY = 0.9
"""The overlap below which a segment's border is said to have moved."""
_SLIGHT = 0.005
"""Of a span. A real change may not be worth telling."""
_KEEP_BORDERS = "To keep the borders fixed, `describe` the earlier release on the new table."
_BLANK = Figure(None, None, None)


@dataclass(frozen=True)
class Course:
    """What became of one segment."""

    number: int
    name: str
    before: int | None
    after: int | None
    """Its sizes. A new segment has none before, and a vanished one none after."""
    growth: Shown
    overlap: float | None
    moves: list[tuple[str, bool]]
    """Its largest clear changes, in words, and whether each is a rise."""

    @property
    def status(self) -> str:
        return "new" if self.before is None else "vanished" if self.after is None else "kept"

    @property
    def redrawn(self) -> bool:
        return self.overlap is not None and self.overlap < STEADY

    @property
    def _otherwise(self) -> str:
        return "no clear change" if self.growth.interval else "not compared"

    def __str__(self) -> str:
        if self.status != "kept":
            return f"{self.status}, with about {self.before or self.after or 0:,}."
        moves = "; ".join(words for words, _ in self.moves) or self._otherwise
        return f"{self.before:,} → {self.after:,}; {'its border moved; ' * self.redrawn}{moves}."


@dataclass(frozen=True)
class Changes:
    since: str
    courses: list[Course]
    measures: list[Measure]
    """Whose values are the changes, in the release's places."""
    meaning: list[str]


def signed(shown: Shown) -> Shown:
    rise = shown.value[0].isdigit() and shown.value.strip("0.%")
    return shown._replace(value=f"+{shown.value}") if rise else shown


def changes_since(release: Record, measures: Sequence[Measure]) -> Changes | None:
    earlier = release.earlier
    if earlier is None:
        return None
    found = [changes_in(release, earlier, number) for number in release.numbers]
    compared = [
        _as_change(measure, measure.figures, [own.get(measure.figures.key) for own in found])
        for measure in measures
        if measure.figures and any(measure.figures.key in own for own in found)
    ]
    # Laplace tails are the longer, and the earlier release's noise is not recorded.
    widening = math.log(FALSE_ALARM / max(sum(map(len, found)), 1), 0.05)
    old = dict(zip(earlier.numbers, zip(earlier.sizes, earlier.overlaps, strict=True), strict=True))
    courses = {
        number: Course(number, name, old[number][0], None, Shown(UNKNOWN), None, [])
        for number, name in zip(earlier.numbers, earlier.names, strict=True)
    }
    for place, (number, name) in enumerate(zip(release.numbers, release.names, strict=True)):
        before, overlap = old.get(number, (None, None))
        size = found[place].get((None, None, "size"))
        growth = size.difference if size else _BLANK
        # Swapping a share of the members moves a mean by that share of the span at most. Twice
        # that, as the overlap is an estimate.
        after, swapped = release.sizes[place], 2 * (1 - (overlap or 0))
        rises = _clear(growth, widening, swapped * max(after, before or 0))
        moves = [(f"size {_count(growth)}", rise) for rise in rises]
        moves += _moves(compared, place, widening, swapped)
        courses[number] = Course(number, name, before, after, _count(growth), overlap, moves)
    return Changes(
        earlier.period or "the earlier release",
        [courses[number] for number in sorted(courses)],
        compared,
        _meaning(release, earlier, described=any(found)),
    )


def _as_change(measure: Measure, figures: Figures, changes: list[Change | None]) -> Measure:
    differences = [change.difference if change else _BLANK for change in changes]
    estimates, lows, highs = map(list, zip(*differences, strict=True))
    margins = [
        max((abs(side - value) for side in sides if None not in (side, value)), default=None)
        for value, *sides in zip(estimates, lows, highs, strict=True)
    ]
    update = {"estimates": estimates, "lows": lows, "highs": highs, "margins": margins}
    values = np.array(estimates, np.float64)
    return replace(measure, values=values, figures=figures.model_copy(update=update))


def _clear(change: Figure, widening: float, border: float) -> list[bool]:
    """Whether it is a rise, if it is more than the noise and a moved border could make."""
    value, low, high = change
    if value is None or low is None or high is None:
        return []
    margin = value - low if value > 0 else high - value
    return [value > 0] if abs(value) > widening * margin + border else []


def _moves(
    measures: Sequence[Measure], place: int, widening: float, swapped: float
) -> list[tuple[str, bool]]:
    """One for each column, since a category's levels mirror one another."""
    moves: dict[str, tuple[str, bool]] = {}
    usable = (each for each in measures if each.span and not np.isnan(each.values[place]))
    for measure in sorted(usable, key=lambda each: -abs(each.values[place]) / each.span):
        assert measure.figures
        for rise in _clear(measure.figures[place], widening, max(swapped, _SLIGHT) * measure.span):
            words = f"{measure.label(most=40)} {signed(measure.shown(place))}"
            moves.setdefault(measure.name, (words, rise))
    return list(moves.values())[:MOST_MOVES]


def _count(change: Figure) -> Shown:
    value, low, high = change
    if value is None or low is None or high is None:
        return Shown(UNKNOWN)
    return signed(Shown(f"{value:z,.0f}", f"{math.floor(low):,} to {math.ceil(high):,}"))


def _meaning(release: Record, earlier: Earlier, described: bool) -> list[str]:
    new, was = release.description, earlier.description
    if new and was and not new.counts_like(was):
        return [
            "No figures are compared, as only one of the releases leaves out those with no "
            "clustered value. `describe` the older release on its own table, and follow that."
        ]
    if not (described and release.description and earlier.description):
        return ["No figures are compared, as that takes a described segment in both releases."]
    now = release.description.bounds
    clipped = [
        name
        for name, old in earlier.description.bounds.items()
        if name in now
        and "declared" in (old.source, now[name].source)
        and (old.lower, old.upper) != (now[name].lower, now[name].upper)
    ]
    return [
        "A change is this release's figure less the earlier one's, and that of a share is in "
        "percentage points. Its 95% interval allows for the noise in both, and not for sampling.",
        "It compares two segments, and not the same people. It is called clear if neither the "
        "noise nor a move of the segment's border is likely to explain it.",
        *([_KEEP_BORDERS] if any(each and each < STEADY for each in earlier.overlaps) else []),
        *([f"The bounds of {listed(clipped)} differ, so clipping may differ."] if clipped else []),
    ]
