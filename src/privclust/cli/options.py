"""The arguments that several commands share, each declared once."""

import csv
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from privclust.tables.options import ReadOptions

OUTPUT_PANEL = "Output"

TablePath = Annotated[
    Path,
    typer.Argument(metavar="TABLE", help="A CSV, Excel or Parquet file, or a Parquet folder."),
]
ReleasePath = Annotated[
    Path, typer.Argument(metavar="RELEASE", help="A release.json from `privclust cluster`.")
]
Clusters = Annotated[
    int | None,
    typer.Option("-k", "--clusters", metavar="K", help="How many segments. Chosen if absent."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Any other parameter of the method. Repeatable."
    ),
]
OutFolder = Annotated[
    Path, typer.Option(metavar="DIR", help="The result's folder.", rich_help_panel=OUTPUT_PANEL)
]
Keep = Annotated[
    list[str] | None,
    typer.Option(
        metavar="A,B",
        help="Copy these columns, such as an identifier, beside the labels.",
        rich_help_panel=OUTPUT_PANEL,
    ),
]
Force = Annotated[
    bool,
    typer.Option(
        "--force", metavar="", help="Replace an earlier result.", rich_help_panel=OUTPUT_PANEL
    ),
]


def split_names(lists: list[str] | None) -> tuple[str, ...]:
    """The names in comma-separated lists. A name that holds a comma is quoted, as in CSV.

    >>> split_names(['a, "b,c"', "d\\ne"])
    ('a', 'b,c', 'd', 'e')
    """
    lines = (line for text in lists or () for line in text.splitlines())
    rows = csv.reader(lines, skipinitialspace=True)
    return tuple(name.strip() for row in rows for name in row if name.strip())


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Reading the table")


def _read_options(
    schema: Annotated[
        Path | None, _option("FILE", "A TOML file of what is public: columns, bounds, layout.")
    ] = None,
    columns: Annotated[list[str] | None, _option("A,B", "Use only these columns.")] = None,
    exclude: Annotated[list[str] | None, _option("A,B", "Leave these columns out.")] = None,
    person: Annotated[
        str | None, _option("COLUMN", "Rows with the same value here are one person.")
    ] = None,
    encoding: Annotated[str | None, _option("NAME", "The text's encoding, if not UTF-8.")] = None,
    sheet: Annotated[str | None, _option("NAME", "The sheet of an Excel workbook.")] = None,
    separator: Annotated[
        str | None, _option("CHAR", "A character, or comma, semicolon, tab, bar or space.")
    ] = None,
    decimal: Annotated[str | None, _option("MARK", "The decimal mark: . or ,")] = None,
    thousands: Annotated[str | None, _option("MARK", "The thousands mark, or none.")] = None,
    header: Annotated[
        int | None, _option("ROW", "The row that holds the names, from 1; 0 if none does.")
    ] = None,
) -> "ReadOptions":
    from privclust.tables.options import ReadOptions
    from privclust.tables.schema import Schema

    return ReadOptions(
        schema=Schema.load(schema) if schema else None,
        columns=split_names(columns),
        exclude=split_names(exclude),
        person=person,
        encoding=encoding,
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        thousands=thousands,
        header=header,
    )


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading a table, gathered into its `reading` parameter."""
    shared = inspect.signature(_read_options).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]

    @functools.wraps(command, assigned=("__name__", "__doc__"))
    def with_options(**arguments: Any) -> None:
        reading = _read_options(**{name: arguments.pop(name) for name in shared})
        command(reading=reading, **arguments)

    # Typer takes a command's options from its signature.
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return with_options
