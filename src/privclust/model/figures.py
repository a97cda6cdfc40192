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

SAMPLING_Z = 2.0
"""A little over 1.96, as a sampling variance is itself estimated."""

Key = tuple[str | None, str | None, str]
"""A figure's column, level and statistic."""

SIZES_PURPOSE, LEVELS_PURPOSE = "Sizes", "Levels"
"""The stored names of two draws, by which a report finds the noise on its counts."""

Reason = Literal["no_value", "far"]
APART: dict[Reason, str] = {"no_value": "No clustered value", "far": "Far from all segments"}
"""Why a unit is labelled -1, and the name of such units."""

Sides = tuple[float | None, float | None]
Mark = Literal["distinctive", "shown"]
"""An item sets its segment apart, or is only common or listed."""

Applies = Callable[[Column, Bounds | None], bool]


class Quantity(Enum):
    COUNT = auto()
    SHARE = auto()
    VALUE = auto()
    """In the column's own units."""
    SPREAD = auto()
    """The same, but a length, and so counted from 0."""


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
    return isinstance(column, NumberColumn) and column.is_measurement


def _is_time(column: Column, bounds: Bounds | None) -> bool:
    return isinstance(column, NumberColumn) and bool(column.event)


def _is_category(column: Column, bounds: Bounds | None) -> bool:
    return isinstance(column, CategoryColumn)


def _has_levels(column: Column, bounds: Bounds | None) -> bool:
    return isinstance(column, CategoryColumn | ItemsColumn)


def _has_quartiles(column: Column, bounds: Bounds | None) -> bool:
    return isinstance(column, NumberColumn) and bool(column.quartiles or (bounds and bounds.knee))


FIGURE_KINDS = {
    "size": FigureKind("size", Quantity.COUNT, lambda *_: False),
    "population_share": FigureKind("share of the population", Quantity.SHARE, lambda *_: False),
    "mean": FigureKind(
        "mean",
        Quantity.VALUE,
        _is_number,
        "A number is the mean over the segment's {units} that have a value, after clipping to "
        "any declared bounds. A few values far past estimated bounds can go unseen, and the true "
        "mean can then lie outside its interval.",
        main=True,
        average=True,
        required=_is_number,
    ),
    "sd": FigureKind("standard deviation", Quantity.SPREAD, _is_number),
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
    "survival": FigureKind("event-free", Quantity.SHARE, _is_time),
    "median_survival": FigureKind(
        "median time",
        Quantity.SPREAD,
        _is_time,
        "By the median time to an event, half would have had it; those whose follow-up ended "
        "earlier are allowed for.",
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
    population: list[Sides] = Field(default_factory=list, exclude_if=lambda sides: not sides)
    """The intervals that also allow for sampling, were the table a sample of a population."""
    overall: "Figures | None" = Field(default=None, exclude_if=lambda figures: figures is None)
    """The same statistic, with those in all segments together as its one segment."""

    @property
    def key(self) -> Key:
        return self.column, self.level, self.statistic

    @property
    def kind(self) -> FigureKind:
        return FIGURE_KINDS[self.statistic]

    def __getitem__(self, segment: int) -> Figure:
        return Figure(self.estimates[segment], self.lows[segment], self.highs[segment])

    def reordered(self, order: list[int]) -> Self:
        return in_order(self, order, "estimates", "lows", "highs", "margins", "marks", "population")

    def sampled(self, segment: int) -> Figure:
        """With the interval about the population, if there is one."""
        low, high = self.population[segment] if self.population else (None, None)
        return Figure(self.estimates[segment], low, high)

    @property
    def about_population(self) -> Self:
        """With those intervals in place of its own, if it has them."""
        if not self.population:
            return self
        lows, highs = map(list, zip(*self.population, strict=True))
        return self.model_copy(update={"lows": lows, "highs": highs})

    def beside(self, overall: "Figures") -> Self:
        return self.model_copy(update={"overall": overall})

    def is_measured(self, segment: int) -> bool:
        return not self.marks or self.marks[segment] is not None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.statistic not in FIGURE_KINDS:
            raise ValueError(f"{self.statistic!r:.40} is not a known statistic")
        lists = self.estimates, self.lows, self.highs, self.margins
        sizes = {
            len(each) for each in (*lists, self.marks or self.lows, self.population or self.lows)
        }
        if len(sizes) > 1 or (self.overall and len(self.overall.lows) != 1):
            raise ValueError("each estimate needs its two sides and its margin")
        values = (abs(value or 0) for value in (*self.estimates, *self.lows, *self.highs))
        if self.kind.quantity in (Quantity.COUNT, Quantity.SHARE) and max(values, default=0) > 1e18:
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


class LifeTable(Stored):
    """For each segment and step of time, the noisy numbers whose follow-up ended there."""

    events: list[list[float]]
    censored: list[list[float]]
    """Each has a last number, of those who were followed through all the steps."""
    deviation: NonNegativeFloat
    """Of the noise on each number."""
    inflation: list[NonNegativeFloat]
    """For each segment, a number's sampling variance over the number itself."""

    def reordered(self, order: list[int]) -> Self:
        return in_order(self, order, "events", "censored", "inflation")

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        widths = {len(row) for row in (*self.events, *self.censored)}
        if (
            len(widths) != 1
            or min(widths) < 2
            or not len(self.events) == len(self.censored) == len(self.inflation)
        ):
            raise ValueError("each segment needs a number for each step")
        return self


class Weighting(Stored):
    """What a survey's weights cost, by noisy sums."""

    noise_factor: NonNegativeFloat
    """The cap over the mean weight."""
    design_effect: NonNegativeFloat
    """Kish's, times any that was declared."""


class Adjusted(Stored):
    """Each outcome's figure, had each segment the strata's shares that all have together."""

    strata: dict[str, str]
    """How each column was divided."""
    figures: list[Figures]
    """A `survival` one holds a rate of events, which means something only beside another's."""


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
    life_tables: dict[str, LifeTable] = Field(
        default_factory=dict, exclude_if=lambda each: not each
    )
    weighting: Weighting | None = Field(default=None, exclude_if=lambda found: not found)
    adjusted: Adjusted | None = Field(default=None, exclude_if=lambda found: not found)

    def reordered(self, order: list[int]) -> Self:
        tables = {name: table.reordered(order) for name, table in self.life_tables.items()}
        changes = {
            "figures": [each.reordered(order) for each in self.figures],
            "life_tables": tables,
        }
        if self.adjusted:
            figures = [each.reordered(order) for each in self.adjusted.figures]
            return self.model_copy(
                update={
                    **changes,
                    "adjusted": self.adjusted.model_copy(update={"figures": figures}),
                }
            )
        return self.model_copy(update=changes)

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
            usual = item.overall.estimates[0] if item.overall and is_distinctive else 0
            return is_distinctive, (item.estimates[segment] or 0) - (usual or 0)

        items = (each for each in self.figures if each.marks and each.marks[segment])
        return sorted(items, key=rank, reverse=True)

    def check(self, columns: Columns) -> None:
        """Raise a ValueError unless it describes these columns."""
        required: list[Key] = [(None, None, "size")]
        optional: set[tuple[str | None, str]] = {(None, "population_share")}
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
            or not self.life_tables.keys() <= by_kind(columns).times.keys()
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
