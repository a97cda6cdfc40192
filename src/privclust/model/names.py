"""A short name for each segment, from what sets it apart; and the names that users give."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from privclust.errors import ParameterError
from privclust.model.lines import centre_categories
from privclust.schema.columns import DateColumn
from privclust.support.arrays import Floats
from privclust.support.names import listed

if TYPE_CHECKING:
    from privclust.model.record import Record

LONGEST = 100
_LEAST_GAP = 0.04
"""Of a column's range: names for more segments, against names for trifles."""
_LOW, _HIGH = 0.3, 0.7
"""Where "mid" starts and ends, from the lowest segment at 0 to the highest at 1."""
_LEVEL_STRENGTH = 0.5
"""A gap in a level's share, beside the same gap in a number's range."""
_CENTRE_MARGIN = 0.1
"""Assumed for a level's share where there is no interval."""
_MOST_TRAITS = 3
_MOST_COLUMNS = 200
_COUNTS = ("count", "distinct", "any")

Given = Mapping[Any, str] | Sequence[str]


class _Trait(NamedTuple):
    strength: float
    words: str


def suggested_names(release: "Record", taken: Mapping[int, str] | None = None) -> list[str]:
    """Distinct names. `taken` are those that some segments have already, by their number."""
    taken, names = taken or {}, []
    used = set(taken.values())
    traits = _traits(release)
    short = Counter(_joined(own[:2]) for own in traits)
    for number, own in zip(release.numbers, traits, strict=True):
        name = _joined(own[:2] if short[_joined(own[:2])] == 1 else own) or f"Segment {number}"
        while name in used:
            name = f"{name} ({number})"
        names.append(taken.get(number, name))
        used.add(names[-1])
    return names


def renamed(release: "Record", given: Given) -> list[str]:
    names = dict(zip(release.numbers, release.names, strict=True))
    if not isinstance(given, Mapping):
        if not isinstance(given, list | tuple) or len(given) != len(names):
            raise ParameterError(
                f"Give a list of {len(names)} names, or a dict such as {{0: 'Frail'}}."
            )
        given = dict(zip(names, given, strict=True))
    numbers: dict[Any, int] = {key: n for n in names for key in (n, str(n))}
    numbers = {name: n for n, name in names.items()} | numbers
    for segment, name in given.items():
        if segment not in numbers:
            raise ParameterError(
                f"There is no segment {segment!r}. Choose from "
                f"{listed([f'{n} ({name})' for n, name in names.items()])}."
            )
        names[numbers[segment]] = _checked(name)
    chosen = list(names.values())
    if twice := [name for name in chosen if chosen.count(name) > 1]:
        raise ParameterError(f"Two segments would be named {twice[0]!r}. Give each its own name.")
    return chosen


def _checked(name: object) -> str:
    if not isinstance(name, str) or not 0 < len(name.strip()) <= LONGEST:
        raise ParameterError(f"A name is text of 1 to {LONGEST} characters, not {name!r:.120}.")
    if any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in name.strip()):
        raise ParameterError(f"The name {name!r} has a line break or a control character. Drop it.")
    return name.strip()


def _joined(traits: list[_Trait]) -> str:
    words = ", ".join(trait.words for trait in traits)
    return words[:1].upper() + words[1:]


def _traits(release: "Record") -> list[list[_Trait]]:
    """For each segment, the strongest first, and one for each column at most."""
    found: list[list[_Trait]] = [[] for _ in release.sizes]
    real = ~np.array(release.doubtful)
    sizes = np.maximum(release.sizes, 1)
    for column in (*_numbers(release), *_levels(release)):
        best: dict[int, _Trait] = {}
        for name, level, (places, lows, highs) in column:
            known = np.flatnonzero(real & ~np.isnan(places + lows + highs))
            each = _standing_out(places[known], lows[known], highs[known], sizes[known])
            for at, strength, word in each:
                if level is None:
                    trait = _Trait(strength, f"{word} {name}")
                elif word == "high":
                    word = "mostly" if lows[known[at]] > 0.5 else "more"
                    trait = _Trait(_LEVEL_STRENGTH * strength, f"{word} {_level(name, level)}")
                else:
                    continue
                best[known[at]] = max(trait, best.get(known[at], trait))
        for at, trait in best.items():
            found[at].append(trait)
    return [sorted(own, key=lambda trait: -trait.strength)[:_MOST_TRAITS] for own in found]


def _standing_out(
    places: Floats, lows: Floats, highs: Floats, sizes: Floats
) -> Iterator[tuple[int, float, str]]:
    """The segments that are high, low or in the middle on one figure, beyond their intervals."""
    if len(places) < 2 or np.ptp(places) < _LEAST_GAP:
        return
    rank = (places - places.min()) / np.ptp(places)
    others = (places @ sizes - places * sizes) / (sizes.sum() - sizes)
    order = np.argsort(places)
    steps = np.diff(places[order], prepend=-np.inf, append=np.inf)
    alone = np.minimum(steps[:-1], steps[1:])[np.argsort(order)]
    above, below = lows > highs.min() + _LEAST_GAP, highs < lows.max() - _LEAST_GAP
    for at, gap in enumerate(places - others):
        if rank[at] > _HIGH and above[at] and gap > 0:
            yield at, gap + alone[at], "high"
        elif rank[at] < _LOW and below[at] and gap < 0:
            yield at, alone[at] - gap, "low"
        elif _LOW <= rank[at] <= _HIGH and above[at] and below[at]:
            yield at, alone[at], "mid"


_Figure = tuple[str, str | None, Floats]
"""A column, a level, and the segments' estimates, lows and highs, as shares of the range."""


def _numbers(release: "Record") -> Iterator[list[_Figure]]:
    centres, margins = np.array(release.centers), np.array(release.margins)
    values = np.array([centres, centres - margins, centres + margins])
    if release.description:
        means = {each.column: each for each in release.description.of("mean")}
        for at, name in enumerate(release.columns):
            figures = means[name].estimates, means[name].lows, means[name].highs
            described = np.array(figures, np.float64)
            # A blank segment keeps its centre, or the others would be ranked without it.
            values[:, :, at] = np.where(
                np.isnan(described).any(axis=0), values[:, :, at], described
            )
    places, clustered = release.space.numbers.scale(values), release.clustered
    spread = np.nan_to_num(np.fmax.reduce(places[0]) - np.fmin.reduce(places[0]))
    for at in np.argsort(-spread, kind="stable")[:_MOST_COLUMNS]:
        if release.columns[at] in clustered:
            yield [(_column_label(release, release.columns[at]), None, places[:, :, at])]


def _column_label(release: "Record", name: str) -> str:
    """For the young, "low BIRTHDATE" would read backwards."""
    column = release.schema_.columns[name]
    unnamed = (column.source or name).lower() in name.lower()
    if isinstance(column, DateColumn) and unnamed and column.aggregate not in _COUNTS:
        return f"{column.since} since {_short(name)}"
    return _short(name)


def _levels(release: "Record") -> Iterator[list[_Figure]]:
    for category in centre_categories(release):
        if category.weight:
            shares, margins = np.array(category.shares).T, np.array(category.margins)
            margins = margins if release.categories else np.full(len(margins), _CENTRE_MARGIN)
            yield [
                (category.name, level, np.array([own, own - margins, own + margins]))
                for level, own in zip(category.levels, shares, strict=True)
            ]


def _level(name: str, level: str) -> str:
    """A long word says enough without its column's name."""
    telling = len(level) > 6 and level[0].isalpha() and len(name + level) > 18
    return _short(level) if telling else f"{_short(name)} = {_short(level)}"


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 24 else f"{text[:23]}…"
