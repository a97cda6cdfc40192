"""A short name for each segment, from what sets it apart; and the names that users give."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from privclust.errors import ParameterError
from privclust.model.traits import Trait, traits_of
from privclust.support.names import listed

if TYPE_CHECKING:
    from privclust.model.record import Record

LONGEST = 100

Given = Mapping[Any, str] | Sequence[str]


def suggested_names(release: "Record", taken: Mapping[int, str] | None = None) -> list[str]:
    """Distinct names. `taken` are those that some segments have already, by their number."""
    taken, names = taken or {}, []
    used = set(taken.values())
    traits = traits_of(release)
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


def _joined(traits: list[Trait]) -> str:
    words = ", ".join(trait.words for trait in traits)
    return words[:1].upper() + words[1:]
