"""Label the rows of a table with a saved release."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from privclust.engines import Engine
from privclust.errors import OutputError, ParameterError
from privclust.jobs import Notify
from privclust.jobs.labels import LabelSheet
from privclust.release import Release
from privclust.tables.identifiers import locate_person
from privclust.tables.names import locate
from privclust.tables.options import ReadOptions
from privclust.tables.output import write_file
from privclust.tables.read import TableFile, open_table
from privclust.tables.schema import Column, Schema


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
        released = replace(table_file, options=ReadOptions(_as_released(table_file, release)))
        with TemporaryDirectory(prefix=".privclust-", dir=out.parent) as scratch:  # mode 0700
            table = released.table(Path(scratch))
            notify(table.notices)
            sheet.write(file, table.row_labels(release.labeller()))


def _as_released(table_file: TableFile, release: Release) -> Schema:
    """The release's schema, with the layout, person column and missing markers given here."""
    options, names = table_file.options, table_file.names
    released = release.schema_
    given = _located(options.schema.columns if options.schema else {}, names)
    markers = {at: column.missing for at, (_, column) in given.items()}
    person = released.person if options.person_column is None else options.person_column

    columns = dict(released.columns)
    allowed = _places(options.columns or names, table_file, released)
    allowed -= _places(options.exclude, table_file, released)
    for at, (name, column) in _located(released.columns, names).items():
        if at not in allowed:
            raise ParameterError(
                f"The release needs the column {name!r}. Drop --columns and --exclude: "
                "other columns are ignored anyway."
            )
        if person is not None and at == locate_person(person, names):
            raise ParameterError(f"The release is made from {name!r}. Give another --person.")
        columns[name] = column.model_copy(update={"missing": column.missing + markers.get(at, ())})
    return Schema(layout=options.layout, person=person, columns=columns)


def _located(columns: Mapping[str, Column], names: Sequence[str]) -> dict[int, tuple[str, Column]]:
    """The columns by their places in the table. A count has none."""
    stored = {name: column for name, column in columns.items() if not column.is_count}
    return dict(zip(locate(stored, names), stored.items(), strict=True))


def _places(wanted: Sequence[str], table_file: TableFile, released: Schema) -> set[int]:
    counts = [name for name, column in released.columns.items() if column.is_count]
    return set(locate((name for name in wanted if name not in counts), table_file.names))
