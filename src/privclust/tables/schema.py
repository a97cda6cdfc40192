"""What is public about a table."""

import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from privclust.errors import SchemaError
from privclust.tables.names import category_key, suggestion

FORMAT = 2
MAX_CATEGORIES = 1_000
MAX_CATEGORIES_IN_ALL = 5_000
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise SchemaError(_explain(error.errors()[0])) from None

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, settings: Any) -> Any:
        for key in settings if isinstance(settings, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"Unknown key {key!r}. {suggestion(key, list(cls.model_fields))}")
        return settings


class _Column(_Section):
    missing: tuple[str, ...] = ()
    """Cells that mean "not recorded". A number matches by value, so "0" matches 0.0."""
    role: Literal["cluster", "describe"] = "cluster"
    """An outcome is described, and takes no part in finding the segments."""

    @field_validator("missing", mode="before")
    @classmethod
    def _one_or_many(cls, markers: Any) -> Any:
        return (markers,) if isinstance(markers, str | int | float) else markers


class NumberColumn(_Column):
    bounds: tuple[float, float] | None = None
    aggregate: Literal["mean", "sum", "count"] = "mean"
    """Over a person's rows. A "count" column is their number, and need not be in the table."""
    quartiles: bool = Field(default=False, strict=True)
    """Whether to describe it by its median and quartiles, as well as its mean."""
    categories: ClassVar[tuple[str, ...]] = ()
    weight: ClassVar[None] = None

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
    def is_count(self) -> bool:
        return self.aggregate == "count"

    @property
    def holds_numbers(self) -> bool:
        """Whether the column is read from cells that are numbers."""
        return not self.is_count


class CategoryColumn(_Column):
    categories: tuple[str, ...] = Field(min_length=1)
    weight: float | None = Field(default=None, ge=0, le=100)
    """How far apart two categories lie, where a numeric column's whole range is 1."""
    bounds: ClassVar[None] = None
    aggregate: ClassVar[str] = "mean"
    quartiles: ClassVar[bool] = False
    is_count: ClassVar[bool] = False
    holds_numbers: ClassVar[bool] = False

    @field_validator("categories", mode="before")
    @classmethod
    def _not_too_many(cls, categories: Any) -> Any:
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
        markers = set(map(category_key, self.missing))
        for category in self.categories:
            if category_key(category) in markers:
                raise ValueError(f"{category!r} is both a category and missing. Remove one.")
        return self


_MISPLACED = {
    "weight": "Only categories have a weight. Declare them, or remove the weight.",
    "bounds": "A column has categories or bounds, never both. Remove one.",
    "quartiles": "Only numbers have quartiles. Remove them, or the categories.",
    "aggregate": "A person's category is their most frequent. Remove the aggregate.",
}


def _of_its_kind(settings: Any) -> Any:
    """A column of the kind that its keys show. Another kind's keys may be there, if unset."""
    if isinstance(settings, _Column):
        return settings
    if not isinstance(settings, Mapping):
        raise ValueError("This must be a table.")
    kind = NumberColumn if settings.get("categories", ()) in ((), []) else CategoryColumn
    foreign = [key for key in settings if key in kind.__class_vars__]
    for key in foreign:
        if key in _MISPLACED and settings[key] != getattr(kind, key):
            raise ValueError(_MISPLACED[key])
    return kind(**{key: value for key, value in settings.items() if key not in foreign})


Column: TypeAlias = Annotated[NumberColumn | CategoryColumn, BeforeValidator(_of_its_kind)]
Columns: TypeAlias = Mapping[str, Column]


class Layout(_Section):
    """How a file is written. What is left as None is inferred, but the encoding is then UTF-8."""

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    thousands: Literal["", ",", ".", " ", "'"] | None = None
    header: int | None = Field(default=None, ge=0, strict=True)
    """The row that holds the names, from 1; 0 when there is none."""
    width: int | None = Field(default=None, ge=1, strict=True)
    """The number of columns, for a file whose header does not settle it."""
    line_ends: Literal["lf", "cr"] | None = None
    """Whether only a line feed ends a line ("lf"), or also a lone carriage return ("cr")."""
    encoding: str | None = None
    sheet: str | None = None

    @field_validator("separator")
    @classmethod
    def _one_byte(cls, separator: str | None) -> str | None:
        if separator is None:
            return None
        separator = "\t" if separator == r"\t" else SEPARATORS.get(separator, separator)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise ValueError(f"Give one ASCII character, or one of {', '.join(SEPARATORS)}.")
        return separator

    @field_validator("thousands", mode="before")
    @classmethod
    def _spelled_out(cls, mark: Any) -> Any:
        return "" if mark == "none" else " " if mark == "space" else mark

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode("utf-8" if encoding is None else encoding)
        except (LookupError, ValueError):
            raise ValueError(f"{encoding!r} is no encoding. Try cp1252, gbk or utf-16.") from None
        return encoding

    @model_validator(mode="after")
    def _distinct_marks(self) -> Self:
        if self.decimal is not None and self.decimal == self.thousands:
            raise ValueError("The decimal mark and the thousands mark must differ.")
        return self


class About(_Section):
    """Free text for the privacy statement."""

    dataset: str | None = None
    holder: str | None = None
    purpose: str | None = None
    period: str | None = None


class Schema(_Section):
    """The columns to use, in order, with what is public about each.

    >>> Schema(columns={"age": {"bounds": (18, 100)}}).columns["age"].bounds
    (18.0, 100.0)
    """

    format: Literal[2] = 2
    about: About = Field(default_factory=About)
    person: str | None = None
    """The column whose value is the same in all rows of one person."""
    layout: Layout = Field(default_factory=Layout)
    columns: dict[str, Column] = {}

    @field_validator("format", mode="before")
    @classmethod
    def _migrated(cls, version: Any) -> Any:
        return FORMAT if version == 1 else version  # format 2 only adds keys

    @field_validator("columns")
    @classmethod
    def _not_too_many(cls, columns: dict[str, Column]) -> dict[str, Column]:
        count = sum(len(column.categories) for column in columns.values())
        if count > MAX_CATEGORIES_IN_ALL:
            raise ValueError(
                f"There are {count:,} categories in all, and the limit is "
                f"{MAX_CATEGORIES_IN_ALL:,}. Merge rare categories, or declare fewer columns."
            )
        return columns

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a schema from a TOML file."""
        try:
            settings = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise SchemaError(f"Cannot read the schema {path}: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise SchemaError(f"The schema {path} is not valid TOML in UTF-8: {error}.") from None
        version = settings.get("format")
        if isinstance(version, int) and version > FORMAT:
            raise SchemaError(
                f"The schema {path} has format {version}, and this privclust reads format "
                f"{FORMAT}. Upgrade privclust."
            )
        try:
            return cls(**settings)
        except SchemaError as error:
            raise SchemaError(f"In the schema {path}, {_lower_first(str(error))}") from None


def _explain(problem: Mapping[str, Any]) -> str:
    """One of Pydantic's findings as `columns.age.bounds: Sentence.`"""
    place = ".".join(step for step in problem["loc"] if isinstance(step, str))
    cause = problem.get("ctx", {}).get("error")
    if cause is None:
        wanted = {"model_type": "a table", "dict_type": "a table", "tuple_type": "a list"}
        kind = wanted.get(problem["type"])
        return f"{place}: {f'This must be {kind}' if kind else problem['msg']}."
    # A nested section has already put its own key in front.
    nested = isinstance(cause, SchemaError) and str(cause)[0].islower()
    return f"{place}{'.' if nested else ': '}{cause}" if place else str(cause)


def _lower_first(text: str) -> str:
    return text[:1].lower() + text[1:]
