"""What is public about a table."""

import tomllib
from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    Field,
    PrivateAttr,
    ValidationError,
    field_serializer,
    field_validator,
    model_validator,
)

from privclust.errors import SchemaError
from privclust.schema.columns import (
    ANY_CELL,
    Column,
    Columns,
    DateColumn,
    NumberColumn,
    by_kind,
    reads_flags,
)
from privclust.schema.conditions import LastDays, Range, leaves_of, terms_of
from privclust.schema.section import Section, written_if_set
from privclust.schema.study import Cohort, Contrasts, Survey
from privclust.support.names import is_url, suggestion

FORMAT = 3
_KEYS_OF_FORMAT_3 = {
    *("yes", "commonest", "latest_year", "identifiers", "items", "vector"),
    *("label", "unit", "sd", "event", "until", "groups", "only_if", "at_least", "at_most"),
}
MAX_CATEGORIES_IN_ALL = 5_000
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


class Layout(Section):
    """How a file is written. What is left as None is inferred, but the encoding is then UTF-8."""

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    thousands: Literal["", ",", ".", " ", "'"] | None = None
    header: int | None = Field(default=None, ge=0, strict=True)
    """The row that holds the names, from 1; 0 when there is none."""
    first_row: int | None = Field(default=None, ge=1, le=1_000, strict=True)
    """The row where the data starts, if that is not just under the header."""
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

    @model_validator(mode="after")
    def _data_under_header(self) -> Self:
        if self.first_row is not None and (self.header is None or self.header >= self.first_row):
            raise ValueError("With `first_row`, give a `header` that lies above it.")
        return self


class About(Section):
    """Free text for the privacy statement."""

    dataset: str | None = None
    holder: str | None = None
    purpose: str | None = None
    period: str | None = None


class FurtherTable(Section):
    """Rows about the same people. The main table says who is in the study."""

    file: str | None = None
    name: str | None = None
    """In the main table's database."""
    person: str | None = None
    """Its person column, if that is not named as the main table's is."""
    identifiers: Literal["exact", "loose"] | None = written_if_set(None)
    """Whether leading zeros, case and a final .0 tell people apart. Unset, a run may ask."""
    layout: Layout = Field(default_factory=Layout)


class Schema(Section):
    """What is public about a table: the columns to use, and what is known of each.

    Parameters
    ----------
    format : int, default=3
        The version of the format. 1 and 2 are read the same way.
    about : dict, optional
        Free text for the privacy statement: `dataset`, `holder`, `purpose` and `period`.
    person : str, False or None, default=None
        The column whose value is the same in all rows of one person. False says that each row is
        a different person; the attribute is then None, and `states_unit` is true.
    rows_per_person : int or None, default=None
        To cluster rows and not people, keeping at most so many of each person's, up to 10,000.
    as_of : datetime.date or None, default=None
        The day that elapsed time is counted to.
    layout : dict, optional
        How the file is written. What is left out is inferred, but the encoding is then UTF-8.
    cohort : dict or None, default=None
        The rows that count: `where`, and for one row a person `keep` and `order_by`.
    survey : dict or None, default=None
        The `weight` column, the `most` that a weight can be, and any `design_effect`.
    contrasts : dict or None, default=None
        The columns to `adjust` for.
    tables : dict, optional
        Each further table's `file` or `name`, `person`, `identifiers` and `layout`, by name.
    columns : dict, optional
        Each column's declaration, by name and in order, with the keys of a schema file. With none,
        the numeric columns are used.

    Examples
    --------
    >>> Schema(columns={"age": {"bounds": (18, 100)}}).columns["age"].bounds
    (18.0, 100.0)
    """

    format: Literal[3] = 3
    about: About = Field(default_factory=About)
    person: str | None = None
    rows_per_person: int | None = Field(default=None, ge=1, le=10_000, strict=True)
    as_of: date | None = None
    layout: Layout = Field(default_factory=Layout)
    cohort: Cohort | None = written_if_set(None)
    survey: Survey | None = written_if_set(None)
    contrasts: Contrasts | None = written_if_set(None)
    tables: dict[str, FurtherTable] = Field(default_factory=dict)
    columns: dict[str, Column] = Field(default_factory=dict)
    _rows_are_people: bool = PrivateAttr(default=False)

    def __init__(self, /, **settings: Any) -> None:
        rows_are_people = settings.get("person") is False
        super().__init__(**settings | ({"person": None} if rows_are_people else {}))
        self._rows_are_people = rows_are_people

    @field_validator("person", mode="before")
    @classmethod
    def _a_name(cls, person: Any) -> Any:
        if person is True:
            raise ValueError("Name a column, or write false if each row is a different person.")
        return person

    @field_validator("format", mode="before")
    @classmethod
    def _migrated(cls, version: Any) -> Any:
        return FORMAT if version in (1, 2) else version  # later formats only add keys

    @field_serializer("format")
    def _oldest(self, _: int) -> int:
        """So that a schema's digest stays, and an older privclust reads what it can."""
        sections = (*self.columns.values(), *self.tables.values())
        newer = any(section.model_dump(include=_KEYS_OF_FORMAT_3) for section in sections)
        newer |= not all(isinstance(each, str | Range) for each in self._terms())
        return FORMAT if newer or self.cohort or self.survey or self.contrasts else 2

    def _terms(self) -> Iterator[object]:
        for column in (
            *self.columns.values(),
            *(self.cohort.steps.values() if self.cohort else ()),
        ):
            for condition in (*column.where.values(), *getattr(column, "groups", {}).values()):
                yield from (*terms_of(condition), *leaves_of(condition))

    @field_validator("as_of", mode="wrap")
    @classmethod
    def _a_day(cls, day: Any, parse: Callable[[Any], date | None]) -> date | None:
        try:
            return parse(day)
        except ValidationError:
            raise ValueError("write the year first, as in `as_of = 2026-06-30`") from None

    @field_validator("columns")
    @classmethod
    def _not_too_many(cls, columns: dict[str, Column]) -> dict[str, Column]:
        count = sum(len(column.categories) for column in by_kind(columns).categories.values())
        if count > MAX_CATEGORIES_IN_ALL:
            raise ValueError(
                f"There are {count:,} categories in all, and the limit is "
                f"{MAX_CATEGORIES_IN_ALL:,}. Merge rare categories, or declare fewer columns."
            )
        return columns

    @model_validator(mode="after")
    def _is_a_study(self) -> Self:
        weights = by_kind(self.columns).weights
        if (self.cohort or self.survey or self.contrasts) and len(self.columns) == len(weights):
            raise ValueError("With a cohort, a survey or contrasts, list the columns to use.")
        if self.survey and self.survey.weight in self.columns.keys() - weights:
            raise ValueError(f"{self.survey.weight!r} is the survey's weight. Remove its column.")
        for name in weights.keys() - {self.survey and self.survey.weight}:
            del self.columns[name]
        if self.survey:
            self.columns[self.survey.weight] = self.survey.column
        if self.contrasts and (lacking := self.contrasts.lacking(self.columns)):
            raise ValueError(
                f"To adjust for {lacking[0]!r}, declare it as a number or a category; "
                'role = "describe" keeps it out of the segments.'
            )
        if self.as_of is None and any(isinstance(each, LastDays) for each in self._terms()):
            raise ValueError("`last_days` needs a day to count from, as in `as_of = 2026-06-30`.")
        if self.cohort and self.cohort.keep and self.rows_per_person:
            raise ValueError("The cohort keeps one row of each person. Remove rows_per_person.")
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if {"exact", "loose"} <= {table.identifiers for table in self.tables.values()}:
            raise ValueError(
                'One table has identifiers = "loose", which holds for all of them, and another '
                'has "exact". Remove one.'
            )
        for name, column in self.columns.items():
            if isinstance(column, DateColumn) and self.as_of is None:
                raise ValueError(
                    f"The column {name!r} has `since`, but no day to count to. Put one at the top "
                    "of the schema, as in `as_of = 2026-06-30`."
                )
            if column.table is not None and column.table not in self.tables:
                known = suggestion(column.table, list(self.tables)) if self.tables else ""
                raise ValueError(
                    f"The column {name!r} is in the table {column.table!r}, which is not declared. "
                    f"{known or f'Add [tables.{column.table}].'}"
                )
            if self.rows_per_person and (column.table or column.aggregate != "mean"):
                raise ValueError(
                    f"The column {name!r} combines a person's rows, and rows_per_person clusters "
                    "them one by one. Remove one of the two."
                )
        return self

    @property
    def states_unit(self) -> bool:
        """Whether it names a person column, or says that each row is a different person."""
        return self.person is not None or self._rows_are_people

    def with_person(self, person: str | Literal[False] | None) -> Self:
        """The schema with another unit.

        Parameters
        ----------
        person : str, False or None
            As for a new schema.

        Returns
        -------
        Schema
            A copy with this in place of its own.
        """
        copy = self.model_copy(update={"person": None if person is False else person})
        copy._rows_are_people = person is False
        return copy

    def published(self, person: str | None, columns: Columns) -> Self:
        """The schema as a release holds it.

        Parameters
        ----------
        person : str or None
            The person column that was used.
        columns : dict
            The declarations of the columns that were used, by name.

        Returns
        -------
        Schema
            A copy with these, with only the further tables that they need, and with no file's name.
        """
        used = {column.table for column in columns.values()}
        tables = {
            name: table.model_copy(update={"file": None})
            for name, table in self.tables.items()
            if name in used
        }
        changes: dict[str, Any] = {"columns": dict(columns), "tables": tables}
        if not by_kind(columns).weights:
            changes["survey"] = None
        if self.contrasts and self.contrasts.lacking(columns):
            changes["contrasts"] = None
        # That one table had a row for each person says nothing of the next one.
        return self.with_person(person).model_copy(update=changes)

    def without_layouts(self) -> Self:
        """Drop the layouts. A layout is one file's own, and that of a later export may differ.

        Returns
        -------
        Schema
            A copy that pins no layout.
        """
        plain = {"layout": Layout()}
        tables = {name: table.model_copy(update=plain) for name, table in self.tables.items()}
        return self.model_copy(update={**plain, "tables": tables})

    def for_labelling(self, columns: Columns) -> Self:
        """The schema to read a table by, in order to label it.

        Parameters
        ----------
        columns : dict
            The declarations of the columns to read, by name.

        Returns
        -------
        Schema
            A copy with these columns. Rows that are clustered one by one need no person for a
            label, so it then names none. What means yes was settled in the fit, and is not asked
            again.
        """
        columns = {name: _settled(column) for name, column in columns.items()}
        person = None if self.rows_per_person else self.person
        unused = dict.fromkeys(("rows_per_person", "survey", "contrasts"))
        return self.model_copy(update={"columns": columns, "person": person, **unused})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a schema file.

        Parameters
        ----------
        path : path
            A TOML file in UTF-8.

        Returns
        -------
        Schema
            The schema, with its further tables' files taken as relative to this one.
        """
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
            schema = cls(**settings)
        except SchemaError as error:
            raise SchemaError(f"In the schema {path}, {_lower_first(str(error))}") from None
        tables = {
            name: table.model_copy(update={"file": str(Path(path).parent / table.file)})
            for name, table in schema.tables.items()
            if table.file and not is_url(table.file)
        }
        return schema.model_copy(update={"tables": schema.tables | tables}) if tables else schema


def _settled(column: Column) -> Column:
    if (
        isinstance(column, NumberColumn)
        and (column.event or reads_flags(column))
        and not column.yes
    ):
        return column.model_copy(update={"yes": ANY_CELL})
    return column


def _lower_first(text: str) -> str:
    return text[:1].lower() + text[1:]
