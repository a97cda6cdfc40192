"""Label the rows of a table with a saved release."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from privclust.engines import Engine
from privclust.errors import OutputError, ParameterError
from privclust.jobs import Notify
from privclust.jobs.labels import LabelSheet
from privclust.release import Release
from privclust.tables.names import locate
from privclust.tables.options import ReadOptions
from privclust.tables.output import write_file
from privclust.tables.read import TableFile, open_table
from privclust.tables.schema import Column, Schema
from privclust.tables.table import Table


def predict_table(
    release_path: Path,
    source: Path,
    out: Path,
    *,
    reading: ReadOptions,
    keep: Sequence[str],
    force: bool,
    engine: Engine,
    notify: Notify,
) -> None:
    release = Release.load(release_path)
    table_file = open_table(source, reading, engine)
    sheet = LabelSheet(table_file, keep)
    with write_file(out, private=True, overwrite=force) as file:
        if out.exists() and any(map(out.samefile, (release_path, *table_file.files))):
            raise OutputError(f"{out} is an input of this command. Choose another --out.")
        table = _as_released(table_file, release)
        notify(table.notices)
        sheet.write(file, table, release)


def _as_released(table_file: TableFile, release: Release) -> Table:
    """The release's columns in its order, with its missing markers and those of the schema."""
    options, names = table_file.options, table_file.names
    given = options.schema.columns if options.schema else {}
    markers = {at: c.missing for at, c in zip(locate(given, names), given.values(), strict=True)}
    allowed = set(locate(options.columns or names, names)) - set(locate(options.exclude, names))

    needed = release.schema_.columns
    columns = {}
    for at, (name, column) in zip(locate(needed, names), needed.items(), strict=True):
        if at not in allowed:
            raise ParameterError(
                f"The release needs the column {name!r}. Drop --columns and --exclude: "
                "other columns are ignored anyway."
            )
        columns[name] = Column(missing=column.missing + markers.get(at, ()))
    schema = Schema(layout=options.layout, columns=columns)
    return replace(table_file, options=ReadOptions(schema)).table()
