"""What a schema declares about one column: a number, a date, a category, a set or a vector."""

import math
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias, assert_never

import polars as pl
from pydantic import BeforeValidator, Field, field_validator, model_validator

from privclust.schema.conditions import Condition, as_cells
from privclust.schema.section import Section, check_keys, keys_of, written_if_set
from privclust.schema.themes import Themes
from privclust.support.names import category_key

MAX_CATEGORIES = 1_000
MAX_ITEMS = 200_000
MAX_VECTOR = 4_096
OTHER = "other"
ANY_CELL = ("*",)
DAYS_IN = {"days": 1.0, "months": 365.25 / 12, "years": 365.25}
_NAMING = ("order_by", "until", "event")


class _Column(Section):
    missing: tuple[str, ...] = ()
    """Cells that mean "not recorded". A number matches by value, so "0" matches 0.0."""
    role: Literal["cluster", "describe"] = "cluster"
    """An outcome is described, and takes no part in finding the segments."""
    source: str | None = Field(default=None, alias="from")
    """The table's name for it, if that is not its own."""
    table: str | None = None
    """One of the schema's further tables."""
    where: dict[str, Condition] = Field(default_factory=dict)
    """The rows that count: those with one of these cells, or in this range, in each column."""
    order_by: str | None = None
    date_format: str | None = None
    latest_year: int | None = written_if_set(None, ge=1100, le=9999, strict=True)
    """The last year that two digits can stand for, if not that of the schema's `as_of`."""
    label: str | None = written_if_set(None, min_length=1, max_length=200)
    unit: str | None = written_if_set(None, min_length=1, max_length=50)
    """Both are for pages."""
    only_if: dict[str, Condition] = Field(default_factory=dict, exclude_if=lambda gates: not gates)
    """In a synthetic copy, the levels that other columns must have for this one to apply."""
    otherwise: str | float | None = written_if_set(None)
    """Its value where it does not, unless that is blank."""

    @property
    def consulted(self) -> list[str]:
        """The other columns of its table that it reads as text."""
        return [*self.where, *filter(None, (getattr(self, key, None) for key in _NAMING))]

    def respelled(self, spelling: Callable[[str], str]) -> Self:
        """With other names for those."""
        names = {key: spelling(name) for key in _NAMING if (name := getattr(self, key, None))}
        where = {spelling(name): condition for name, condition in self.where.items()}
        return self.model_copy(update={**names, "where": where})

    @field_validator("date_format")
    @classmethod
    def _readable(cls, form: str | None) -> str | None:
        if form is None:
            return None
        try:
            written = pl.Series([datetime(2001, 2, 3, tzinfo=UTC)]).dt.to_string(form)
            read = written.str.to_datetime(form)[0]
        except pl.exceptions.PolarsError:
            read = None
        if read is None or (read.year, read.month) != (2001, 2):
            raise ValueError(f'{form!r} does not describe a date. Write it as in "%d/%m/%Y".')
        return form

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if (getattr(self, "aggregate", None) in ("first", "last")) != bool(self.order_by):
            raise ValueError(
                'The aggregates "first" and "last" go with order_by, which names a column of dates '
                "or numbers. Give both, or neither."
            )
        return self

    @field_validator("missing", mode="before")
    @classmethod
    def _one_or_many(cls, markers: Any) -> Any:
        return (markers,) if isinstance(markers, str | int | float) else markers


class NumberColumn(_Column):
    bounds: tuple[float, float] | None = None
    aggregate: Literal["mean", "sum", "count", "min", "max", "first", "last", "distinct", "any"] = (
        "mean"
    )
    """Over a person's rows. A "count" column is their number, and need not be in the table."""
    quartiles: bool = Field(default=False, strict=True)
    """Whether to describe it by its median and quartiles, as well as its mean."""
    scale: Literal["linear", "log"] | None = None
    """With neither a scale nor bounds, the noisy magnitudes choose."""
    weight: float | None = Field(default=None, ge=0.01, le=100)
    """How many times its range counts."""
    whole: bool = Field(default=False, strict=True)
    """Whether its values are whole numbers, as a synthetic copy's then are."""
    decimal: Literal[".", ","] | None = None
    """Its own decimal mark, in a file that mixes them."""
    censored: Literal["missing", "limit", "half"] = "missing"
    """How to read `<5` and `>500`. With "half", the first is 2.5."""
    yes: tuple[str, ...] = written_if_set(())
    """The cells that count for "any". ANY_CELL is every filled one that does not say no."""
    sd: bool = written_if_set(False, strict=True)
    """Whether to describe it by its standard deviation too."""
    at_least: str | None = written_if_set(None)
    at_most: str | None = written_if_set(None)
    """In a synthetic copy, the column that it never lies below, or above."""
    event: str | None = written_if_set(None)
    """For a time to an event: the flag or date that says whether follow-up ended in it."""

    @property
    def is_measurement(self) -> bool:
        """Whether its cell holds a plain value, of which a mean makes sense."""
        return self.event is None

    @property
    def is_flag(self) -> bool:
        """An outcome from 0 to 1 is taken for one, as its mean reads as a share anyway."""
        between = self.bounds == (0, 1) and (self.whole or self.role == "describe")
        return self.is_measurement and (self.aggregate == "any" or between)

    @model_validator(mode="after")
    def _can_be_followed(self) -> Self:
        if self.event is None:
            return self
        if self.role != "describe" or not self.bounds or self.bounds[0] or not self.bounds[1]:
            raise ValueError(
                'A time to an event needs role = "describe", and bounds from 0 to the longest time '
                "to show, as in [0, 10]."
            )
        if self.aggregate != "mean" or self.sd or self.quartiles:
            raise ValueError(
                "A time to an event has no `aggregate`, `sd` or `quartiles`. Remove it."
            )
        return self

    @field_validator("yes", mode="before")
    @classmethod
    def _listed(cls, cells: Any) -> tuple[str, ...]:
        return as_cells(cells, 'List the cells that mean yes, or write "*" for any filled cell.')

    @model_validator(mode="after")
    def _has_cells_for_yes(self) -> Self:
        if self.yes and not (self.event or reads_flags(self)):
            raise ValueError(
                '`yes` goes with `event` or aggregate = "any", and beside `where` or `table` it '
                "needs `from` to name its column."
            )
        return self

    @field_validator("bounds", mode="before")
    @classmethod
    def _pair(cls, bounds: Any) -> Any:
        if bounds is not None and not (hasattr(bounds, "__len__") and len(bounds) == 2):
            raise ValueError("Give two numbers, as in [18, 100].")
        return bounds

    @field_validator("bounds")
    @classmethod
    def _ordered(cls, bounds: tuple[float, float] | None) -> tuple[float, float] | None:
        if bounds is not None:
            lower, upper = bounds
            if not math.isfinite(upper - lower):
                raise ValueError("Bounds must be finite numbers, a finite distance apart.")
            if lower > upper:
                raise ValueError(f"The bounds are reversed. Write [{upper:g}, {lower:g}].")
        return bounds

    @property
    def is_whole(self) -> bool:
        return self.whole or self.aggregate in ("count", "any", "distinct")


class DateColumn(NumberColumn):
    since: Literal["years", "months", "days"]
    """The unit of the time from each date to the schema's `as_of`."""
    until: str | None = written_if_set(None)
    """The column of dates to count to instead, where it is filled."""

    @property
    def is_one_date(self) -> bool:
        """Whether a unit's value tells a day."""
        ends_elsewhere = self.until or self.event
        return not ends_elsewhere and self.aggregate in ("mean", "min", "max", "first", "last")


class WeightColumn(NumberColumn):
    """A schema makes it of its `survey`."""

    survey_weight: Literal[True]

    @property
    def is_measurement(self) -> bool:
        return False


class _Grouping(_Column):
    groups: dict[str, Condition] = Field(default_factory=dict, exclude_if=lambda groups: not groups)
    """The levels, if cells fall in them by conditions. A cell goes to the first that it meets."""


class CategoryColumn(_Grouping):
    categories: tuple[str, ...] = Field(min_length=1)
    weight: float | None = Field(default=None, ge=0, le=100)
    """How far apart two categories lie, where a numeric column's whole range is 1."""
    aggregate: Literal["mean", "first", "last"] = "mean"
    """A category's "mean" is the person's most frequent level."""
    other: bool = False
    """Whether the last level takes the filled cells that match no other."""
    discover: bool = False
    """Whether the levels are yet to be found. Until then, "other" is the only one."""
    cluster_on: tuple[str, ...] = ()
    """The levels to tell apart when clustering, if not all."""
    commonest: bool = written_if_set(False, strict=True)
    """Whether a person's most frequent level is meant, even if most people have several."""

    @model_validator(mode="before")
    @classmethod
    def _to_discover(cls, settings: Any) -> Any:
        if isinstance(settings, Mapping) and settings.get("categories") == "discover":
            return {**settings, "categories": (OTHER,), "other": True, "discover": True}
        if isinstance(settings, Mapping) and isinstance(settings.get("groups"), Mapping):
            return {
                "categories": (*settings["groups"], *[OTHER] * bool(settings.get("other"))),
                **settings,
            }
        return settings

    @field_validator("weight")
    @classmethod
    def _safe_to_divide_by(cls, weight: float | None) -> float | None:
        if weight and weight < 1e-100:
            raise ValueError("This is too small. Give 0 to leave the category out of the distance.")
        return weight

    @field_validator("aggregate", mode="before")
    @classmethod
    def _of_levels(cls, aggregate: Any) -> Any:
        if aggregate not in ("mean", "first", "last"):
            raise ValueError(
                'A category takes "first" or "last". Remove the aggregate for the most frequent.'
            )
        return aggregate

    @field_validator("categories", mode="before")
    @classmethod
    def _not_too_many(cls, categories: Any) -> Any:
        if isinstance(categories, str):
            raise ValueError('Give a list, as in ["F", "M"], or "discover".')
        if isinstance(categories, list | tuple) and len(categories) > MAX_CATEGORIES:
            raise ValueError(
                f"There are {len(categories):,}, and the limit is {MAX_CATEGORIES:,}. "
                "Merge rare categories."
            )
        return categories

    @field_validator("categories")
    @classmethod
    def _distinct(cls, categories: tuple[str, ...]) -> tuple[str, ...]:
        seen: dict[object, str] = {}
        for category in categories:
            key = category_key(category)
            if key == "":
                raise ValueError("A category is blank, but blank cells are missing. Remove it.")
            if key in seen:
                raise ValueError(f"{seen[key]!r} and {category!r} are one category. Remove one.")
            seen[key] = category
        return categories

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.weight and self.role == "describe":
            raise ValueError("A column that is only described has no weight. Remove one.")
        if self.groups and tuple(self.groups) != self.categories[: -1 if self.other else None]:
            raise ValueError("The groups are the categories. Remove `categories`.")
        markers = set(map(category_key, self.missing))
        for category in self.categories:
            if category_key(category) in markers:
                raise ValueError(f"{category!r} is both a category and missing. Remove one.")
        if unknown := set(self.cluster_on) - set(self.categories):
            raise ValueError(f"cluster_on has {min(unknown)!r}, which is no category. Remove it.")
        return self

    @property
    def placed(self) -> tuple[int, ...]:
        return tuple(sorted(map(self.categories.index, set(self.cluster_on))))


class CollectedColumn(_Column):
    """A unit's value is a collection from all its rows, and counts by its direction."""

    weight: float | None = Field(default=None, ge=0.01, le=100)
    """How far apart two unrelated values lie, where a numeric column's whole range is 1."""

    @property
    def aggregate(self) -> Literal["mean"]:
        return "mean"


class VectorColumn(CollectedColumn):
    vector: int = Field(ge=2, le=MAX_VECTOR, strict=True)
    """How many numbers each cell lists."""

    @model_validator(mode="after")
    def _clustered_on(self) -> Self:
        if self.role != "cluster":
            raise ValueError("A vector is only clustered on, and never described. Remove its role.")
        return self


class ItemsColumn(CollectedColumn, _Grouping):
    items: tuple[str, ...] = Field(max_length=MAX_ITEMS)
    discover: bool = False
    """Whether the items are yet to be found. Until then, there are none."""
    also_from: tuple[str, ...] = written_if_set(())
    """The others, where `from` lists several columns."""
    split: str | None = written_if_set(None, min_length=1)
    prefix: int | None = written_if_set(None, ge=1, strict=True)
    """How many of an item's first characters count."""
    words: bool = written_if_set(False, strict=True)
    stop_words: tuple[str, ...] | None = written_if_set(None)
    """Unless they are scikit-learn's English ones."""
    embed: str | None = written_if_set(None, min_length=1)
    """The model that turns each text into a vector, to cluster on in place of its words."""
    vector: int | None = written_if_set(None, ge=2, le=MAX_VECTOR, strict=True)
    """The length of those, once the model is loaded."""
    themes: Themes | None = written_if_set(None)
    """Once they are found, for a column that is clustered on by its items."""

    def respelled(self, spelling: Callable[[str], str]) -> Self:
        others = tuple(map(spelling, self.also_from))
        return super().respelled(spelling).model_copy(update={"also_from": others})

    @property
    def is_embedded(self) -> bool:
        return self.role == "cluster" and self.embed is not None

    @model_validator(mode="before")
    @classmethod
    def _spelled_out(cls, settings: Any) -> Any:
        if not isinstance(settings, Mapping):
            return settings
        settings, items, sources = dict(settings), settings.get("items"), settings.get("from")
        if isinstance(items, str):
            if items not in ("discover", "words", "groups"):
                raise ValueError('For `items`, give a list, "groups", "discover" or "words".')
            groups = tuple(settings.get("groups") or ())
            if items == "groups" and not groups:
                raise ValueError("Give the column its `groups`.")
            settings |= {"items": groups, "discover": not groups, "words": items == "words"}
        if isinstance(sources, list | tuple) and sources:
            settings |= {"from": sources[0], "also_from": sources[1:]}
        return settings

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        keys = {item.strip().lower() for item in self.items}
        if len(keys) < len(self.items) or "" in keys:
            raise ValueError("An item is blank, or is listed twice. Case makes no difference.")
        if self.groups and tuple(self.groups) != self.items:
            raise ValueError('The groups are the items. Write items = "groups".')
        for item in () if self.groups else map(str.strip, self.items):
            if len(item) > (self.prefix or len(item)) or (self.words and " " in item):
                raise ValueError(
                    f"No cell can give the item {item!r}. List single words, and with `prefix`, "
                    "only so many characters."
                )
        if self.words and self.split:
            raise ValueError("Words are split already. Remove `split`.")
        if not self.words and (self.embed or self.stop_words is not None):
            raise ValueError('`embed` and `stop_words` are for text. Write items = "words".')
        if self.themes and max(self.themes.items) >= len(self.items):
            raise ValueError("Its themes are of other items.")
        return self


_KINDS = DateColumn, CategoryColumn, ItemsColumn, VectorColumn
_KEYS = list(dict.fromkeys(key for kind in _KINDS for key in keys_of(kind)))
_STORED_KEYS = ("discover", "also_from", "themes", "survey_weight")  # which users do not write
_CATEGORY_KEYS = ("categories", "discover", "other")
_NUMBER_KEYS = {  # each with its value when unset, and the error for a category that sets it
    "scale": (None, "Only numbers have a scale. Remove it, or the categories."),
    "bounds": (None, "A column has categories or bounds, never both. Remove one."),
    "quartiles": (False, "Only numbers have quartiles. Remove them, or the categories."),
}


def _of_its_kind(settings: Any) -> Any:
    """A column of the kind that its keys show. Another kind's keys may be there, if unset."""
    if isinstance(settings, _Column):
        return settings
    if not isinstance(settings, Mapping):
        raise ValueError("This must be a table.")
    check_keys(*([key for key in keys if key not in _STORED_KEYS] for keys in (settings, _KEYS)))
    kind: type[_Column]
    if settings.keys() & {"items", "vector"}:
        kind, own = ItemsColumn if "items" in settings else VectorColumn, dict(settings)
        remedy = f"is not for {'items' if 'items' in settings else 'a vector'}. Remove it."
    elif foreign := settings.keys() & (set(keys_of(ItemsColumn)) - set(keys_of(CategoryColumn))):
        raise ValueError(f"The key {min(foreign)!r} is for items. Give the column its `items`.")
    elif settings.get("categories", ()) in ((), []) and not settings.get("groups"):
        if "until" in settings and "since" not in settings:
            raise ValueError('`until` needs the unit of time, as in since = "years".')
        kind = DateColumn if "since" in settings else NumberColumn
        kind = WeightColumn if "survey_weight" in settings else kind
        own = {key: value for key, value in settings.items() if key not in _CATEGORY_KEYS}
        remedy = "is for categories. Remove it, or give the column its `categories`."
    else:
        for key, (unset, error) in _NUMBER_KEYS.items():
            if settings.get(key, unset) != unset:
                raise ValueError(error)
        kind = CategoryColumn
        own = {key: value for key, value in settings.items() if key not in _NUMBER_KEYS}
        remedy = "is not for categories. Remove it, or the categories."
    if foreign := own.keys() - keys_of(kind):
        raise ValueError(f"The key {min(foreign)!r} {remedy}")
    return kind(**own)


Column: TypeAlias = Annotated[
    DateColumn | WeightColumn | NumberColumn | CategoryColumn | ItemsColumn | VectorColumn,
    BeforeValidator(_of_its_kind),
]
Columns: TypeAlias = Mapping[str, Column]


def holds_numbers(column: Column) -> bool:
    """Whether it is read from cells that are numbers."""
    match column:
        case DateColumn() | CategoryColumn() | CollectedColumn():
            return False
        case NumberColumn():
            return column.aggregate not in ("count", "any", "distinct")
        case _:
            assert_never(column)


def is_count(column: Column) -> bool:
    """Whether it stands for rows alone, and has no cells of its own."""
    rows_chosen = bool(column.where or column.table)
    return column.source is None and (
        column.aggregate == "count" or (column.aggregate == "any" and rows_chosen)
    )


def reads_flags(column: Column) -> bool:
    """Whether its cells are read as yes or no."""
    return column.aggregate == "any" and not is_count(column)


def also_read(column: Column) -> list[str]:
    """The columns of its table that it needs, besides its source."""
    return [*column.consulted, *(column.also_from if isinstance(column, ItemsColumn) else ())]


def names_read(name: str, column: Column) -> list[str]:
    """All the columns of its table that it needs, with its source last."""
    return [*also_read(column), *([] if is_count(column) else [column.source or name])]


def source_of(name: str, column: Column) -> str | None:
    """The column of the main table that holds its cells, if one does."""
    return None if is_count(column) or column.table else column.source or name


class Kinds(NamedTuple):
    """Columns by their kind, each kind in order."""

    numbers: dict[str, NumberColumn]
    """Dates too, which count as the time since."""
    categories: dict[str, CategoryColumn]
    sets: dict[str, ItemsColumn]
    vectors: dict[str, VectorColumn]
    times: dict[str, NumberColumn]
    """To an event."""
    weights: dict[str, WeightColumn]

    @property
    def collected(self) -> list[str]:
        return [*self.sets, *self.vectors]


def by_kind(columns: Columns) -> Kinds:
    kinds = Kinds({}, {}, {}, {}, {}, {})
    for name, column in columns.items():
        match column:
            case WeightColumn():
                kinds.weights[name] = column
            case NumberColumn() if column.event:
                kinds.times[name] = column
            case NumberColumn():
                kinds.numbers[name] = column
            case CategoryColumn():
                kinds.categories[name] = column
            case ItemsColumn():
                kinds.sets[name] = column
            case VectorColumn():
                kinds.vectors[name] = column
            case _:
                assert_never(column)
    return kinds


def to_discover(columns: Columns) -> dict[str, CategoryColumn]:
    """The columns whose levels are yet to be found."""
    return {name: column for name, column in by_kind(columns).categories.items() if column.discover}


def items_to_discover(columns: Columns) -> dict[str, ItemsColumn]:
    return {name: column for name, column in by_kind(columns).sets.items() if column.discover}
