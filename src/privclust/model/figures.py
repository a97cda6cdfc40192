"""What a release says about the people of each segment."""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import Annotated, Literal, NamedTuple, Self, assert_never

from pydantic import Field, NonNegativeFloat, model_validator

from privclust.model.parts import Size, Stored, in_order
from privclust.model.space import Bounds
from privclust.schema.columns import (
    CategoryColumn,
    CollectedColumn,
    Column,
    Columns,
    ItemsColumn,
    NumberColumn,
    by_kind,
)

Key = tuple[str | None, str | None, str]
"""A figure's column, level and statistic."""

SIZES_PURPOSE, LEVELS_PURPOSE = "Sizes", "Levels"
"""The stored names of two draws, by which a report finds the noise on its counts."""

Reason = Literal["no_value", "far"]
APART: dict[Reason, str] = {"no_value": "No clustered value", "far": "Far from all segments"}
"""Why a unit is labelled -1, and the name of such units."""

Mark = Literal["distinctive", "shown"]
"""An item sets its segment apart, or is only common or listed."""

Applies = Callable[[Column, Bounds | None], bool]


class Quantity(Enum):
    COUNT = auto()
    SHARE = auto()
    VALUE = auto()
    """In the column's own units."""


class FigureKind(NamedTuple):
    """What the file, the pages and the terminal must know of a figure's statistic."""

    label: str
    quantity: Quantity
    describes: Applies
    """Whether a column, with these bounds, has such figures."""
    meaning: str = ""
    """For the reader. `{units}` stands for a word such as "rows" or "people"."""
    main: bool = False
    """Whether it stands for its column, and so is shown under the column's name alone."""
    average: bool = False
    """Whether it is a mean of bounded values, so that its sampling error can be bounded too."""
    required: Applies = lambda *_: False
    """Whether a file without it is damaged. Never so for new figures, which older files lack."""


def _is_number(column: Column, bounds: Bounds | None) -> bool:
    return isinstance(column, NumberColumn)


def _is_category(column: Column, bounds: Bounds | None) -> bool:
    return isinstance(column, CategoryColumn)


def _has_levels(column: Column, bounds: Bounds | None) -> bool:
    return isinstance(column, CategoryColumn | ItemsColumn)


def _has_quartiles(column: Column, bounds: Bounds | None) -> bool:
    return isinstance(column, NumberColumn) and bool(column.quartiles or (bounds and bounds.knee))


FIGURE_KINDS = {
    "size": FigureKind("size", Quantity.COUNT, lambda *_: False),
    "mean": FigureKind(
        "mean",
        Quantity.VALUE,
        _is_number,
        "A number is the mean over the segment's {units} that have a value, after clipping to "
        "any declared bounds.",
        main=True,
        average=True,
        required=_is_number,
    ),
    "q1": FigureKind("lower quartile", Quantity.VALUE, _has_quartiles, required=_has_quartiles),
    "median": FigureKind(
        "median",
        Quantity.VALUE,
        _has_quartiles,
        "A quarter of the values lie below the lower quartile, half below the median, and three "
        "quarters below the upper quartile.",
        required=_has_quartiles,
    ),
    "q3": FigureKind("upper quartile", Quantity.VALUE, _has_quartiles, required=_has_quartiles),
    "share": FigureKind(
        "share",
        Quantity.SHARE,
        _has_levels,
        "A level's share is among those with a listed level.",
        main=True,
        average=True,
        required=_is_category,
    ),
    "recorded": FigureKind(
        "recorded",
        Quantity.SHARE,
        lambda *_: True,
        "“Recorded” is the share that has a value, or a listed level.",
        average=True,
        required=_is_number,
    ),
}
"""By the statistic's stored name, in the order that a column's figures are stored and shown."""


class Figure(NamedTuple):
    """An estimate in its 95% interval. With no estimate it is blank; with no side, open there."""

    estimate: float | None
    low: float | None
    high: float | None


class Figures(Stored):
    """One statistic, with a value for each segment."""

    statistic: str
    column: str | None = None
    level: str | None = None
    estimates: list[float | None]
    lows: list[float | None]
    highs: list[float | None]
    margins: list[NonNegativeFloat | None]
    """The interval's longer half, before any side was opened or clipped to what is possible."""
    marks: list[Mark | None] = Field(default_factory=list, exclude_if=lambda marks: not marks)
    """For an item, why each segment shows it. Where none does, it was not measured."""
    overall: Figure | None = Field(default=None, exclude_if=lambda figure: figure is None)
    """The same statistic, of those in all segments together."""

    @property
    def key(self) -> Key:
        return self.column, self.level, self.statistic

    @property
    def kind(self) -> FigureKind:
        return FIGURE_KINDS[self.statistic]

    def __getitem__(self, segment: int) -> Figure:
        return Figure(self.estimates[segment], self.lows[segment], self.highs[segment])

    def reordered(self, order: list[int]) -> Self:
        return in_order(self, order, "estimates", "lows", "highs", "margins", "marks")

    @property
    def of_everyone(self) -> Self:
        """With `overall` as its one segment."""
        value, low, high = self.overall or (None, None, None)
        sides = (
            abs(side - value) for side in (low, high) if value is not None and side is not None
        )
        lists = {"estimates": [value], "lows": [low], "highs": [high], "marks": []}
        return self.model_copy(update=lists | {"margins": [max(sides, default=None)]})

    def is_measured(self, segment: int) -> bool:
        return not self.marks or self.marks[segment] is not None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.statistic not in FIGURE_KINDS:
            raise ValueError(f"{self.statistic!r:.40} is not a known statistic")
        lists = self.estimates, self.lows, self.highs, self.margins, self.marks or self.lows
        if len(set(map(len, lists))) > 1:
            raise ValueError("each estimate needs its two sides and its margin")
        values = (abs(value or 0) for value in (*self.estimates, *self.lows, *self.highs))
        if self.kind.quantity is not Quantity.VALUE and max(values, default=0) > 1e18:
            raise ValueError("a size or a share is too large")
        return self


def in_stored_order(figures: Iterable[Figures], columns: Columns) -> list[Figures]:
    """The sizes, and then each column's figures, by kind."""
    places = {name: at for at, name in enumerate([None, *columns])}
    kinds = list(FIGURE_KINDS)
    return sorted(figures, key=lambda each: (places[each.column], kinds.index(each.statistic)))


class Headcount(Stored):
    """A noisy number of units, in its 95% interval."""

    estimate: Size
    low: Size
    high: Size

    @property
    def stands_out(self) -> bool:
        """By two margins, since most tables have no such unit, and some would pass one."""
        return self.estimate > 2 * max(self.high - self.estimate, 0)


class Description(Stored):
    figures: list[Figures]
    bounds: dict[str, Bounds]
    """Of each numeric column, outcomes too."""
    notes: tuple[str, ...] = ()
    """Those of the release's notes that are about these figures, and go when they do."""
    apart: dict[Reason, Headcount] = Field(default_factory=dict, exclude_if=lambda each: not each)
    """The units in no segment. With no count, those with no clustered value are in the figures."""
    least_dropped: Annotated[float, Field(ge=0, le=1)] | None = Field(
        default=None, exclude_if=lambda share: share is None
    )
    """The share of the rows that `rows_per_person` dropped is at least this, 19 times in 20."""

    @property
    def outsiders(self) -> dict[Reason, Headcount]:
        """Those of `apart` that stand out from the noise."""
        return {reason: count for reason, count in self.apart.items() if count.stands_out}

    def counts_like(self, other: "Description") -> bool:
        """False if one has set some units apart that the other would have put in a segment."""
        both = self.apart and other.apart
        return bool(both) or "no_value" not in self.outsiders | other.outsiders

    def of(self, statistic: str, column: str | None = None) -> Iterator[Figures]:
        """The figures of this statistic: for all columns, or for one."""
        return (f for f in self.figures if f.statistic == statistic and column in (None, f.column))

    def items_of(self, segment: int) -> list[Figures]:
        """The distinctive ones, by how far they pass everyone's share; and then the commonest."""

        def rank(item: Figures) -> tuple[bool, float]:
            is_distinctive = item.marks[segment] == "distinctive"
            usual = item.overall.estimate if item.overall and is_distinctive else 0
            return is_distinctive, (item.estimates[segment] or 0) - (usual or 0)

        items = (each for each in self.figures if each.marks and each.marks[segment])
        return sorted(items, key=rank, reverse=True)

    def check(self, columns: Columns) -> None:
        """Raise a ValueError unless it describes these columns."""
        required: list[Key] = [(None, None, "size")]
        optional = set()
        for name, column in columns.items():
            for statistic, kind in FIGURE_KINDS.items():
                if kind.required(column, self.bounds.get(name)):
                    required += [(name, level, statistic) for level in _levels(column)]
                elif kind.describes(column, self.bounds.get(name)):
                    optional.add((name, statistic))
        if (
            [f.key for f in self.figures if (f.column, f.statistic) not in optional] != required
            or len({each.key for each in self.figures}) < len(self.figures)
            or set(self.bounds) != set(by_kind(columns).numbers)
        ):
            raise ValueError("the description is not of its schema's columns")


def _levels(column: Column) -> tuple[str | None, ...]:
    match column:
        case NumberColumn():
            return (None,)
        case CategoryColumn():
            return column.categories
        case CollectedColumn():
            return ()
        case _:
            assert_never(column)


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
