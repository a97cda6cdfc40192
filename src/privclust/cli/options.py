"""The arguments that several commands share, each declared once."""

import csv
import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from privclust.cli import terminal
from privclust.cli.paths import output_path
from privclust.engines import Engine
from privclust.errors import ParameterError
from privclust.support.progress import Progress

if TYPE_CHECKING:
    from privclust.runs.inputs import LabelOptions, TableInput
    from privclust.runs.views import Presentation
    from privclust.tables.options import ReadOptions

Command: TypeAlias = Callable[..., None]
OpenEngine: TypeAlias = Callable[[Progress | None], AbstractContextManager[Engine]]

OUTPUT_PANEL = "Output"

TablePath = Annotated[
    str,  # a Path would drop a slash from a URL
    typer.Argument(
        metavar="TABLE",
        help="A CSV, Excel, Parquet, SPSS, Stata, SAS, ARFF, SQLite or DuckDB file, a folder, "
        "or a database's URL.",
    ),
]
ReleasePath = Annotated[
    Path,
    typer.Argument(
        metavar="RELEASE", help="A release.json from `privclust cluster`, or its folder."
    ),
]
Label = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Known classes to rank the columns by. It never goes out."),
]
Epsilon = Annotated[
    float,
    typer.Option(metavar="E", help="The privacy budget. Less is more private; 1 is usual."),
]
Delta = Annotated[
    float | None,
    typer.Option(
        metavar="D", help="The budget's δ: 0 for pure ε; if absent, 1e-6 or the ledger's share."
    ),
]
Bounds = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=LOW:HIGH",
        help="A column's public range; LOW:HIGH alone is for all columns. Repeatable. "
        "Undeclared bounds are estimated, from part of the budget.",
    ),
]
LedgerPath = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Charge this run to a data set's total budget."),
]
Follow = Annotated[
    Path | None,
    typer.Option(metavar="RELEASE", help="Number and name the segments as an earlier one did."),
]
Seed = Annotated[
    int | None,
    typer.Option(metavar="N", help="Repeatable noise, for tests. The result is NOT private."),
]
NoLabels = Annotated[
    bool,
    typer.Option(
        "--no-labels", metavar="", help="Do not label the rows.", rich_help_panel=OUTPUT_PANEL
    ),
]
Clusters = Annotated[
    int | None,
    typer.Option("-k", "--clusters", metavar="K", help="How many segments. Chosen if absent."),
]
Rules = Annotated[
    int | None,
    typer.Option(metavar="N", help="Make the segments at most N if-then rules. Twice k is usual."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Any other parameter of the method. Repeatable."
    ),
]
OutFolder = Annotated[
    Path,
    typer.Option(
        metavar="DIR", parser=output_path, help="The result's folder.", rich_help_panel=OUTPUT_PANEL
    ),
]
Keep = Annotated[
    list[str] | None,
    typer.Option(
        metavar="A,B",
        help="Copy these columns, such as an identifier, beside the labels.",
        rich_help_panel=OUTPUT_PANEL,
    ),
]
PerPerson = Annotated[
    bool,
    typer.Option(
        "--per-person",
        metavar="",
        help="Write one label for each person, beside their identifier.",
        rich_help_panel=OUTPUT_PANEL,
    ),
]
OutTable = Annotated[
    Path,
    typer.Option(
        metavar="FILE",
        parser=output_path,
        help="A .csv, .parquet or .xlsx file.",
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


def further_tables(given: list[str] | None, form: str) -> dict[str, str]:
    pairs = [text.partition("=") for text in given or ()]
    if not all(name and place for name, _, place in pairs):
        raise ParameterError(f"--with takes {form}.")
    return {name: place for name, _, place in pairs}


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Reading the table")


def _read_options(
    schema: Annotated[
        Path | None, _option("FILE", "A TOML file of what is public: columns, bounds, layout.")
    ] = None,
    columns: Annotated[list[str] | None, _option("A,B", "Use only these columns.")] = None,
    exclude: Annotated[list[str] | None, _option("A,B", "Leave these columns out.")] = None,
    all_columns: Annotated[
        bool,
        typer.Option(
            "--all-columns",
            metavar="",
            help="Also describe each column of categories, by its common levels. Needs --person.",
            rich_help_panel="Reading the table",
        ),
    ] = False,
    person: Annotated[
        str | None,
        _option(
            "COLUMN",
            "Rows with the same value here are one person. "
            "`none` states that each row is a different person.",
        ),
    ] = None,
    table_name: Annotated[
        str | None,
        typer.Option(
            "--table",
            metavar="NAME",
            help="The table's name, in a database.",
            rich_help_panel="Reading the table",
        ),
    ] = None,
    further: Annotated[
        list[str] | None,
        typer.Option(
            "--with",
            metavar="NAME=FILE",
            help="The file of one of the schema's further tables. Repeatable.",
            rich_help_panel="Reading the table",
        ),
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
    from privclust.schema.schema import Schema
    from privclust.tables.options import ReadOptions

    return ReadOptions(
        table=table_name,
        further=further_tables(further, "NAME=FILE, as in --with visits=encounters.csv"),
        schema=Schema.load(schema) if schema else None,
        columns=split_names(columns),
        exclude=split_names(exclude),
        all_columns=all_columns,
        person=person,
        encoding=encoding,
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        thousands=thousands,
        header=header,
    )


def _dask_option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="On a Dask cluster")


def _engine_options(
    scheduler: Annotated[
        str | None, _dask_option("ADDRESS", "Its scheduler, such as tcp://127.0.0.1:8786.")
    ] = None,
    tls_ca_file: Annotated[Path | None, _dask_option("FILE", "For tls://, its authority.")] = None,
    tls_cert: Annotated[Path | None, _dask_option("FILE", "This client's certificate.")] = None,
    tls_key: Annotated[Path | None, _dask_option("FILE", "This client's key.")] = None,
) -> OpenEngine:
    from privclust.engines.connection import Cluster, open_engine

    if scheduler is None and (tls_ca_file or tls_cert or tls_key):
        raise ParameterError("The --tls options are for a Dask cluster. Add --scheduler.")
    cluster = None if scheduler is None else Cluster(scheduler, tls_ca_file, tls_cert, tls_key)
    return functools.partial(open_engine, cluster)


def _label_options(
    keep: Keep = None, per_person: PerPerson = False, no_labels: NoLabels = False
) -> "LabelOptions":
    from privclust.runs.inputs import LabelOptions

    return LabelOptions(split_names(keep), per_person, skip=no_labels)


def _presentation(
    reference: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            help="The segment that outcomes are compared with. The largest if absent.",
            rich_help_panel=OUTPUT_PANEL,
        ),
    ] = None,
    plots: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FORMAT",
            help="Also save the plots, as svg, pdf or png.",
            rich_help_panel=OUTPUT_PANEL,
        ),
    ] = None,
) -> "Presentation":
    from privclust.runs.views import Presentation

    return Presentation(reference, tuple(map(str.lower, split_names(plots))))


@contextmanager
def table_input(
    table: str, reading: "ReadOptions", open_engine: OpenEngine
) -> Iterator["TableInput"]:
    """The table on its engine, with progress and notices shown in the terminal."""
    with terminal.progress_bar() as progress, open_engine(progress) as engine:
        from privclust.runs.inputs import TableInput

        yield TableInput(table, reading, engine, terminal.show_notices)


def _gathered(name: str, gather: Callable[..., Any], command: Command) -> Command:
    """Give a command the options of `gather`, whose result becomes its parameter `name`."""
    shared = inspect.signature(gather).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != name]

    @functools.wraps(command, assigned=("__name__", "__doc__"))
    def with_options(**arguments: Any) -> None:
        gathered = gather(**{option: arguments.pop(option) for option in shared})
        command(**{name: gathered}, **arguments)

    # Typer takes a command's options from its signature.
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return with_options


reads_table = functools.partial(_gathered, "reading", _read_options)
writes_labels = functools.partial(_gathered, "labels", _label_options)
runs_anywhere = functools.partial(_gathered, "open_engine", _engine_options)
presents = functools.partial(_gathered, "shown", _presentation)
