"""What a cell must be, for its row to count or for it to fall in a group."""

import math
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from itertools import chain
from typing import Annotated, Any, Self, TypeAlias

from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    field_validator,
    model_validator,
)

from privclust.schema.section import Section


class Range(Section):
    """Both ends are included."""

    start: float | date | None = Field(default=None, alias="from")
    end: float | date | None = Field(default=None, alias="to")

    @property
    def holds_dates(self) -> bool:
        return isinstance(self.start, date) or isinstance(self.end, date)

    @field_validator("start", "end", mode="wrap")
    @classmethod
    def _an_end(cls, end: Any, parse: Callable[[Any], float | date | None]) -> float | date | None:
        try:
            return parse(end)
        except ValidationError:
            raise ValueError("Give a number, or a day written as 2026-06-30.") from None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        ends: list[Any] = [end for end in (self.start, self.end) if end is not None]
        if len(set(map(type, ends))) != 1 or not (
            self.holds_dates or all(map(math.isfinite, ends))
        ):
            raise ValueError("A range has `from`, `to` or both, as finite numbers or as dates.")
        if ends[0] > ends[-1]:
            raise ValueError("The range is reversed. Swap `from` and `to`.")
        return self


class Starts(Section):
    starts: tuple[Annotated[str, Field(min_length=1)], ...]

    @field_validator("starts", mode="before")
    @classmethod
    def _listed(cls, beginnings: Any) -> tuple[str, ...]:
        return as_cells(beginnings, "Give how the cells begin, or a list of beginnings.")


class LastDays(Section):
    """The days up to the schema's `as_of`, and that one."""

    last_days: int = Field(ge=1, le=10**6, strict=True)


class Not(Section):
    """A blank cell meets it."""

    condition: "Condition" = Field(alias="not")


Test: TypeAlias = Range | Starts | LastDays | Not
_TESTS: dict[str, type[Test]] = {"starts": Starts, "last_days": LastDays, "not": Not}


def _read(given: Any) -> Test | tuple[str | Test, ...]:
    if isinstance(given, Test):
        return given
    if isinstance(given, Mapping):
        return next((kind for key, kind in _TESTS.items() if key in given), Range)(**given)
    remedy = "Give a cell, a list, or a table with `from` and `to`, `starts`, `last_days` or `not`."
    many = list(given) if isinstance(given, list | tuple | set) else [given]
    tests = [_read(each) for each in many if isinstance(each, Mapping | Test)]
    cells = [each for each in many if not isinstance(each, Mapping | Test)]
    return (*(as_cells(cells, remedy) if cells or not tests else ()), *chain(*map(terms_of, tests)))


def _written(condition: "Condition") -> Any:
    if isinstance(condition, tuple):
        return tuple(each if isinstance(each, str) else each.model_dump() for each in condition)
    return condition.model_dump()


Condition: TypeAlias = Annotated[
    Test | tuple[str | Test, ...], PlainValidator(_read), PlainSerializer(_written)
]
"""A list is met by a cell that equals, or passes, any of its terms."""


def terms_of(condition: Condition) -> tuple[str | Test, ...]:
    return condition if isinstance(condition, tuple) else (condition,)


def leaves_of(*conditions: Condition) -> Iterator[str | Range | Starts | LastDays]:
    """All their terms, with any `not` opened."""
    for term in chain(*map(terms_of, conditions)):
        yield from leaves_of(term.condition) if isinstance(term, Not) else [term]


def in_words(condition: Condition) -> str:
    """
    >>> in_words(_read({"not": [11, {"from": 18}]}))
    'not 11 nor at least 18'
    """
    match condition:
        case tuple():
            return " or ".join(
                each if isinstance(each, str) else in_words(each) for each in condition
            )
        case Not():
            return (
                f"not {' nor '.join(in_words((each,)) for each in terms_of(condition.condition))}"
            )
        case Starts():
            return f"a code that starts with {' or '.join(condition.starts)}"
        case LastDays():
            return f"in the last {condition.last_days:,} days"
        case Range():
            ends = {"at least": condition.start, "at most": condition.end}
            written = {
                words: str(end).removesuffix(".0") for words, end in ends.items() if end is not None
            }
            return " and ".join(f"{words} {end}" for words, end in written.items())


def as_cells(cells: Any, remedy: str) -> tuple[str, ...]:
    many = cells if isinstance(cells, list | tuple | set) else [cells]
    if not many or not all(isinstance(cell, str | int | float | date) for cell in many):
        raise ValueError(remedy)
    return tuple(str(cell).lower() if isinstance(cell, bool) else str(cell) for cell in many)


Not.model_rebuild()
