"""The files that pass between holder and analyst, which have a header and most often tokens."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from privclust.engines import Engine
from privclust.errors import TableError
from privclust.handover.records import COPY, STATEMENT, TOKEN, ColumnUse
from privclust.support.arrays import Floats
from privclust.support.names import locate
from privclust.tables.cells.dates import day_number, written_days
from privclust.tables.escapes import unescaped
from privclust.tables.options import ReadOptions
from privclust.tables.read import TableFile, open_table

CLUSTER = "cluster"


def open_exchanged(
    path: Path, reading: ReadOptions, engine: Engine, *, tokens: bool = True
) -> tuple[TableFile, list[str]]:
    """The file, and its columns other than the token. A synthetic copy has no `tokens`."""
    if reading.person_column is not None:
        raise TableError(f"{path} is not grouped by person. Drop --person.")
    if tokens:
        file = _open_at_header(path, reading, engine)
    else:
        header = 1 if reading.layout.header is None else reading.header
        file = open_table(path, replace(reading, header=header), engine)
    file = unescaped(file, {})
    gone = set(locate([*[TOKEN] * tokens, *reading.exclude], file.names))
    places = locate(reading.columns or file.names, file.names)
    others = [file.names[at] for at in dict.fromkeys(places) if at not in gone]
    if not others:
        beside = f" beside {TOKEN!r}" if tokens else ""
        raise TableError(f"{path} has no column to use{beside}. Give it one.")
    return file, others


def _open_at_header(path: Path, reading: ReadOptions, engine: Engine) -> TableFile:
    if reading.layout.header is None:
        # With text alone a header cannot be told from a row, so row 1 is tried before any search.
        with suppress(TableError):
            return _open_at_header(path, replace(reading, header=1), engine)
    file = open_table(path, reading, engine)
    try:
        locate([TOKEN], file.names)
    except TableError:
        raise TableError(
            f"{path} has no column {TOKEN!r}. Give a file with a header, and with that column "
            f"from {COPY}. A synthetic copy has none, and needs its {STATEMENT} beside it."
        ) from None
    return file


def check_no_stray_text(cells: pl.Series, remedy: str) -> None:
    """Refuse numbers with a damaged cell among them, which would turn them all into names."""
    text = cells.filter(~cells.cast(pl.Float64, strict=False).is_finite().fill_null(False))
    strays = text.filter(text.is_unique() | (text == ""))
    if len(strays) and 2 * len(text) < len(cells):
        raise TableError(f"{cells.name!r} holds numbers, but also {strays[0][:40]!r}. {remedy}")


def find_columns(names: Iterable[str], file: TableFile) -> dict[str, str]:
    """Their names in the file, where one that looks like a formula has gained an apostrophe."""
    found, present = {}, set(file.names)
    for name in names:
        forms = [f"input_{name}"] * (name == CLUSTER) + [name, f"'{name}"]
        with suppress(TableError):  # the analyst may have deleted it
            exact = next((form for form in forms if form in present), None)
            found[name] = exact or file.names[locate([name], file.names)[0]]
    return found


def read_numbers(file: TableFile, names: list[str]) -> dict[str, Floats]:
    if not names:
        return {}
    table = replace(file, options=replace(file.options, columns=names, exclude=())).table()
    values = np.concatenate(list(table.blocks.run(np.asarray, "Reading")))
    return dict(zip(table.columns, values.T, strict=True))


def read_text(file: TableFile, names: list[str]) -> pl.DataFrame:
    return pl.concat(file.text(names).run(pl.DataFrame, "Reading"))


def read_values(file: TableFile, uses: Mapping[str, ColumnUse | None]) -> dict[str, Floats]:
    """As `read_numbers`, with a column of dates as the time since each."""
    since = {name: use.since for name, use in uses.items() if use and use.since}
    found = read_numbers(file, [name for name in uses if name not in since])
    for name, (as_of, unit) in since.items():
        found[name] = (day_number(as_of) - written_days(read_text(file, [name])[name])) / unit
    return found
