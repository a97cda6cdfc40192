"""What a user may say about reading a file. The command line's options have the same names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from privclust.errors import ParameterError, SchemaError
from privclust.schema.schema import Layout, Schema

NO_PERSON = "none"


@dataclass(frozen=True)
class ReadOptions:
    schema: Schema | None = None
    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    encoding: str | None = None
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    header: int | None = None
    """The row that holds the names, from 1; 0 when there is none; None to infer it."""
    person: str | Literal[False] | None = None
    """False says that each row is a different person. So does "none", as on the command line."""
    table: str | None = None
    """Its name, in a database."""
    further: Mapping[str, str] = field(default_factory=dict)
    """The file of each further table, in place of the schema's."""
    all_columns: bool = False
    """Whether to add each column of categories, with levels to discover."""

    def __post_init__(self) -> None:
        if self.all_columns and self.columns:
            raise ParameterError("--all-columns and --columns both choose the columns. Drop one.")
        if self.person in (False, NO_PERSON):
            object.__setattr__(self, "person", False)
            object.__setattr__(self, "schema", (self.schema or Schema()).with_person(False))

    @property
    def person_column(self) -> str | None:
        """The person column given here, or else in the schema."""
        if isinstance(self.person, str):
            return self.person
        return self.schema.person if self.schema else None

    @property
    def further_files(self) -> dict[str, str]:
        tables = self.schema.tables if self.schema else {}
        return {name: table.file for name, table in tables.items() if table.file} | {**self.further}

    @property
    def layout(self) -> Layout:
        """The schema's layout, overridden by the options given here."""
        pinned = self.schema.layout.model_dump() if self.schema else {}
        given = {key: getattr(self, key, None) for key in Layout.model_fields}
        try:
            return Layout(**pinned | {key: v for key, v in given.items() if v is not None})
        except SchemaError as error:
            raise ParameterError(f"--{error}" if str(error)[0].islower() else str(error)) from None


class Use(NamedTuple):
    """How much of a table a command reads. A database or a statistical file gives no more."""

    also: Sequence[str] | None = None
    """The columns besides those that the options choose, or None for all."""
    saved: Schema | None = None
    """A release's or a key's, which chooses columns too."""
    rows: int | None = None
    """The first so many will do."""


WHOLE, CHOSEN, NAMES = Use(), Use(also=()), Use(rows=0)
