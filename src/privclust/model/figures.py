"""What a release says about the people of each segment."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, Self

from pydantic import NonNegativeFloat, model_validator

from privclust.model.parts import Stored, in_order
from privclust.model.space import Bounds
from privclust.schema.columns import Columns

Statistic = Literal["size", "mean", "recorded", "q1", "median", "q3", "share"]
Key = tuple[str | None, str | None, str]
"""A figure's column, level and statistic."""


class Figure(NamedTuple):
    """An estimate in its 95% interval. With no estimate it is blank; with no side, open there."""

    estimate: float | None
    low: float | None
    high: float | None


class Figures(Stored):
    """One statistic, with a value for each segment."""

    statistic: Statistic
    column: str | None = None
    level: str | None = None
    estimates: list[float | None]
    lows: list[float | None]
    highs: list[float | None]
    margins: list[NonNegativeFloat | None]
    """The interval's longer half, before any side was opened or cut at what is possible."""

    @property
    def key(self) -> Key:
        return self.column, self.level, self.statistic

    def __getitem__(self, segment: int) -> Figure:
        return Figure(self.estimates[segment], self.lows[segment], self.highs[segment])

    def reordered(self, order: list[int]) -> Self:
        return in_order(self, order, "estimates", "lows", "highs", "margins")

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if len({len(self.estimates), len(self.lows), len(self.highs), len(self.margins)}) > 1:
            raise ValueError("each estimate needs its two sides and its margin")
        values = (abs(value or 0) for value in (*self.estimates, *self.lows, *self.highs))
        if self.statistic in ("size", "recorded", "share") and max(values, default=0) > 1e18:
            raise ValueError("a size or a share is too large")
        return self


class Description(Stored):
    figures: list[Figures]
    """The sizes, and then each column's statistics in the schema's order."""
    bounds: dict[str, Bounds]
    """Of each numeric column, outcomes too."""
    notes: tuple[str, ...] = ()
    """Those of the release's notes that are about these figures, and go when they do."""

    def of(self, statistic: Statistic, column: str | None = None) -> Iterator[Figures]:
        """The figures of this statistic: for all columns, or for one."""
        return (f for f in self.figures if f.statistic == statistic and column in (None, f.column))

    def check(self, columns: Columns) -> None:
        """Raise a ValueError unless it describes these columns."""
        wanted: list[tuple[str, str | None, str | None]] = [("size", None, None)]
        for name, column in columns.items():
            logged = name in self.bounds and self.bounds[name].knee
            ranks = ("q1", "median", "q3") if column.quartiles or logged else ()
            numeric = [(statistic, name, None) for statistic in ("mean", *ranks, "recorded")]
            wanted += [("share", name, level) for level in column.categories] or numeric
        numbers = {name for name, column in columns.items() if not column.categories}
        found = [(each.statistic, each.column, each.level) for each in self.figures]
        if found != wanted or set(self.bounds) != numbers:
            raise ValueError("the description is not of its schema's columns")


class Profile(Stored):
    """How each cluster divides among the levels of one category, where it is known."""

    name: str
    levels: tuple[str, ...]
    weight: NonNegativeFloat
    """0 if the category was profiled but not clustered on."""
    shares: list[list[float]]
    margins: list[NonNegativeFloat]
    """Where the description is blank, the shares are 0 and the margin is 1."""

    def reordered(self, order: list[int]) -> Self:
        return in_order(self, order, "shares", "margins")

    @classmethod
    def of(cls, name: str, weight: float, levels: list[Figures]) -> Self:
        shares = zip(*(each.estimates for each in levels), strict=True)
        margins = zip(*(each.margins for each in levels), strict=True)
        return cls(
            name=name,
            levels=tuple(each.level or "" for each in levels),
            weight=weight,
            shares=[[share or 0 for share in row] for row in shares],
            margins=[min(max(1 if m is None else m for m in row), 1) for row in margins],
        )
