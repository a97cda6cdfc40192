"""Label the rows of a table with a saved release."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from privclust.clustering.space import without_outcomes
from privclust.engines import Engine
from privclust.errors import ParameterError
from privclust.jobs import Notify
from privclust.jobs.labels import LabelSheet
from privclust.jobs.result import RELEASE, find_file, spare_inputs
from privclust.release import Release
from privclust.tables.columns.identifiers import locate_person
from privclust.tables.declarations import Column
from privclust.tables.names import find, locate
from privclust.tables.options import ReadOptions
from privclust.tables.output import write_file, write_parts
from privclust.tables.read import TableFile, open_table
from privclust.tables.schema import Schema


def predict_table(
    release_path: Path,
    source: str | Path,
    out: Path,
    *,
    reading: ReadOptions,
    keep: Sequence[str],
    force: bool,
    engine: Engine,
    notify: Notify,
) -> None:
    release_path = find_file(release_path, RELEASE)
    release = Release.load(release_path)
    table_file = open_table(source, reading, engine)
    sheet = LabelSheet(table_file, keep)
    inputs = (release_path, *table_file.files, *(file.parent for file in table_file.files))
    spare_inputs([out], inputs)
    released = replace(table_file, options=ReadOptions(_as_released(table_file, release)))
    with ExitStack() as stack:
        if engine.remote and out.suffix.lower() != ".csv":
            folder = stack.enter_context(write_parts(out, overwrite=force))
            sheet.prepare_parts(folder)
            write = partial(sheet.write_parts, folder)
        else:
            file = stack.enter_context(write_file(out, private=True, overwrite=force))
            write = partial(sheet.write, file)
        scratch = stack.enter_context(TemporaryDirectory(prefix=".privclust-", dir=out.parent))
        table = released.table(Path(scratch))  # which has mode 0700
        notify(table.notices)
        write(table.row_labels(release.labeller(table.columns)), table.input_sizes)


def _as_released(table_file: TableFile, release: Release) -> Schema:
    """The release's schema, with the layout, person column and missing markers given here."""
    options, names = table_file.options, table_file.names
    released = release.schema_
    released = released.model_copy(update={"columns": without_outcomes(released.columns)})
    declared = options.schema.columns if options.schema else {}
    needed = {n: c for n, c in declared.items() if c.role == "cluster" or find(n, names)}
    given = _located(needed, names)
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
