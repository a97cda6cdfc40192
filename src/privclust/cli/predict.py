"""`privclust predict`: label a table's rows with a saved release."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privclust.cli import terminal
from privclust.cli.options import (
    OUTPUT_PANEL,
    Force,
    Keep,
    PerPerson,
    ReleasePath,
    TablePath,
    reads_table,
    runs_anywhere,
    split_names,
    table_input,
)
from privclust.cli.paths import output_path

if TYPE_CHECKING:
    from privclust.cli.options import OpenEngine
    from privclust.tables.options import ReadOptions


@reads_table
@runs_anywhere
def predict(
    release: ReleasePath,
    table: TablePath,
    *,
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            parser=output_path,
            help="A .csv, .parquet or .xlsx file. With --scheduler, any name but .csv and .xlsx "
            "is a Parquet folder.",
            rich_help_panel=OUTPUT_PANEL,
        ),
    ],
    keep: Keep = None,
    per_person: PerPerson = False,
    names: Annotated[
        bool,
        typer.Option("--names", help="Add each segment's name.", rich_help_panel=OUTPUT_PANEL),
    ] = False,
    probabilities: Annotated[
        bool,
        typer.Option(
            "--probabilities",
            help="Add the probability of each class of a mixture, as p0, p1 and so on.",
            rich_help_panel=OUTPUT_PANEL,
        ),
    ] = False,
    force: Force = False,
    reading: "ReadOptions",
    open_engine: "OpenEngine",
) -> None:
    """Label each row of a table with its segment in a release. This spends no privacy."""
    with table_input(table, reading, open_engine) as given:
        from privclust.runs.inputs import LabelOptions
        from privclust.runs.predict import predict_table

        labels = LabelOptions(split_names(keep), per_person)
        predict_table(
            release,
            given,
            out,
            labels=labels,
            probabilities=probabilities,
            names=names,
            force=force,
        )
    terminal.say("Confidential, as each label comes from a raw row. Do not share:", "bold")
    terminal.say(f"  {out}")
