"""The few words that set each segment apart, as far as the intervals bear them out."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from privclust.model.figures import Figures
from privclust.model.lines import centre_categories
from privclust.schema.columns import DateColumn
from privclust.support.arrays import Floats, Mask

if TYPE_CHECKING:
    from privclust.model.record import Record

_LEAST_GAP = 0.04
"""Of a column's range: names for more segments, against names for trifles."""
_LOW, _HIGH = 0.3, 0.7
"""Where "mid" starts and ends, from the lowest segment at 0 to the highest at 1."""
_LEVEL_STRENGTH = 0.5
"""A gap in a level's share, beside the same gap in a number's range."""
_CODE_STRENGTH = 0.5
"""A gap in something like V17, beside the same gap in something that a reader knows."""
_CENTRE_MARGIN = 0.1
"""Assumed for a level's share where there is no interval."""
_MOST_TRAITS = 3
_MOST_COLUMNS = 200
_COUNTS = ("count", "distinct", "any")
_FILLER = re.compile(
    r"[A-Z]{1,4}\d{2,}|(?<![A-Za-z])"
    r"(?i:attr(ibute)?|col(umn)?|code|feat(ure)?|field|item|question|unnamed|var(iable)?)"
    r"(?![A-Za-z])"
)
_WORD_OR_RANGE = re.compile(r"[A-Za-z]{3}|[^\x00-\x7f]|^\d+ ?(-|to) ?\d+$|[<>+]")


class Trait(NamedTuple):
    """The greater is named first."""

    typical: bool
    """Whether most of the segment has a value that could be read."""
    strength: float
    words: str


class _Figure(NamedTuple):
    words: str
    weight: float
    values: Floats
    """The segments' estimates, lows and highs. A blank one and an open side are NaN."""
    places: Floats
    """The same, as shares of the range."""
    limits: tuple[float, float]
    """What a blank figure might be."""
    recorded: Floats
    """The same three, of the share that has a value."""
    is_level: bool = False


def traits_of(release: "Record") -> list[list[Trait]]:
    """For each segment, the strongest first, and but for items one for each column at most."""
    found: list[list[Trait]] = [[] for _ in release.sizes]
    real, sizes = ~np.array(release.doubtful), np.maximum(release.sizes, 1.0)
    for column in (*_numbers(release), *_levels(release)):
        best: dict[int, Trait] = {}
        for figure in column:
            for at, strength, word in _standing_out(figure, real, sizes):
                if figure.is_level:
                    if word != "high":
                        continue
                    word = (
                        "mostly" if figure.values[1, at] * figure.recorded[1, at] > 0.5 else "more"
                    )
                typical = not figure.recorded[0, at] < 0.5
                trait = Trait(typical, figure.weight * strength, f"{word} {figure.words}")
                best[at] = max(trait, best.get(at, trait))
        for at, trait in best.items():
            found[at].append(trait)
    for at in np.flatnonzero(real).tolist():
        found[at] += _items(release, at)
    return [sorted(own, key=lambda each: each[:2], reverse=True)[:_MOST_TRAITS] for own in found]


def is_code(text: str) -> bool:
    """Whether a column's name or a level is a number with no word to explain it.

    >>> [is_code(each) for each in ("V17", "column_3", "Unnamed: 0", "DIQ010", "E11.9", "7")]
    [True, True, True, True, True, True]
    >>> [is_code(each) for each in ("bp", "HbA1c", "income2020", "18-24", "65+", "体重1")]
    [False, False, False, False, False, False]
    """
    return any(map(str.isdigit, text)) and not _WORD_OR_RANGE.search(_FILLER.sub(" ", text))


def _standing_out(figure: _Figure, real: Mask, sizes: Floats) -> Iterator[tuple[int, float, str]]:
    """The segments that are high, low or in the middle on one figure, beyond their intervals."""
    known = np.flatnonzero(real & ~np.isnan(figure.places).any(axis=0))
    (places, lows, highs), weights = figure.places[:, known], sizes[known]
    if len(places) < 2 or np.ptp(places) < _LEAST_GAP:
        return
    rank = (places - places.min()) / np.ptp(places)
    order = np.argsort(places)
    steps = np.diff(places[order], prepend=-np.inf, append=np.inf)
    alone = np.minimum(steps[:-1], steps[1:])[np.argsort(order)]
    above, below = lows > highs.min() + _LEAST_GAP, highs < lows.max() - _LEAST_GAP
    higher, lower = _against_the_rest(figure, sizes)
    for at, gap in enumerate(abs(places - _of_others(places, weights))):
        segment = int(known[at])
        if rank[at] > _HIGH and above[at] and higher[segment]:
            yield segment, gap + alone[at], "high"
        elif rank[at] < _LOW and below[at] and lower[segment]:
            yield segment, gap + alone[at], "low"
        elif _LOW <= rank[at] <= _HIGH and above[at] and below[at]:
            yield segment, alone[at], "mid"


def _against_the_rest(figure: _Figure, sizes: Floats) -> tuple[Mask, Mask]:
    """Whether each is above and below the others' average, whatever the blank figures hide."""
    lows, highs = np.where(
        np.isnan(figure.values[1:]), np.c_[list(figure.limits)], figure.values[1:]
    )
    return lows > _of_others(highs, sizes), highs < _of_others(lows, sizes)


def _of_others(values: Floats, sizes: Floats) -> Floats:
    weights = sizes / sizes.sum()  # so that huge bounds cannot overflow
    return np.asarray((values @ weights - values * weights) / (1 - weights))


def _numbers(release: "Record") -> Iterator[list[_Figure]]:
    """A centre is only a reference point, so it never stands in for a blank mean."""
    centres, margins = np.array(release.centers), np.array(release.margins)
    values = np.array([centres, centres - margins, centres + margins])
    if release.description:
        means = {each.column: each for each in release.description.of("mean")}
        for at, name in enumerate(release.columns):
            values[:, :, at] = _sides(means[name])
    places, clustered = release.space.numbers.scale(values), release.clustered
    spread = np.nan_to_num(np.fmax.reduce(places[0]) - np.fmin.reduce(places[0]))
    for at in np.argsort(-spread, kind="stable")[:_MOST_COLUMNS]:
        name, bounds = release.columns[at], release.bounds[at]
        if name in clustered:
            words, limits = _column_label(release, name), (bounds.lower, bounds.upper)
            own = values[:, :, at], places[:, :, at]
            yield [_Figure(words, _clarity(name), *own, limits, _recorded(release, name))]


def _levels(release: "Record") -> Iterator[list[_Figure]]:
    for category in centre_categories(release):
        if not category.weight:
            continue
        if release.description:
            shares = list(map(_sides, release.description.of("share", category.name)))
        else:
            margins = np.array(category.margins if release.categories else _CENTRE_MARGIN)
            centres = np.array(category.shares).T
            shares = [np.array([own, own - margins, own + margins]) for own in centres]
        recorded = _recorded(release, category.name)
        title = release.schema_.columns[category.name].label or category.name
        yield [
            _Figure(*_level(title, level), own, own, (0, 1), recorded, is_level=True)
            for level, own in zip(category.levels, shares, strict=True)
        ]


def _items(release: "Record", segment: int) -> Iterator[Trait]:
    for each in release.description.items_of(segment) if release.description else ():
        is_clustered = release.schema_.columns[each.column or ""].role == "cluster"
        if is_clustered and each.overall and each.marks[segment] == "distinctive":
            gap = (each.estimates[segment] or 0) - (each.overall.estimates[0] or 0)
            yield Trait(True, gap, _short(each.level or ""))


def _sides(figures: Figures) -> Floats:
    return np.array([figures.estimates, figures.lows, figures.highs], np.float64)


def _recorded(release: "Record", name: str) -> Floats:
    figures = release.description.of("recorded", name) if release.description else ()
    return next(map(_sides, figures), np.ones((3, len(release.sizes))))


def _clarity(*texts: str) -> float:
    return _CODE_STRENGTH if any(map(is_code, texts)) else 1


def _column_label(release: "Record", name: str) -> str:
    """For the young, "low BIRTHDATE" would read backwards."""
    column = release.schema_.columns[name]
    if column.label:
        return _short(column.label)
    unnamed = (column.source or name).lower() in name.lower()
    if isinstance(column, DateColumn) and unnamed and column.aggregate not in _COUNTS:
        return f"{column.since} since {_short(name)}"
    return _short(name)


def _level(name: str, level: str) -> tuple[str, float]:
    """Its words, and their weight. A long word says enough without its column's name."""
    long = len(level) > 6 and level[0].isalpha() and not is_code(level)
    if long and (len(name + level) > 18 or is_code(name)):
        return _short(level), _LEVEL_STRENGTH
    return f"{_short(name)} = {_short(level)}", _LEVEL_STRENGTH * _clarity(name, level)


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 24 else f"{text[:23]}…"
