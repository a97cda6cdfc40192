"""From a path, a folder or a pattern to opened files."""

import glob
import re
from pathlib import Path

from privclust.errors import TableError
from privclust.schema.schema import Layout
from privclust.support.names import may_hold_password
from privclust.tables.layout.choices import is_pinned
from privclust.tables.sources.arff import open_arff
from privclust.tables.sources.delimited import open_delimited
from privclust.tables.sources.excel import open_workbook
from privclust.tables.sources.formats import format_of
from privclust.tables.sources.snapshot import Fetchable
from privclust.tables.sources.source import Source

_SUFFIXES = {".parquet", ".parq", ".pq", ".csv", ".tsv", ".gz", ".xlsx", ".xls", ".xlsb", ".ods"}
_TEXT_SUFFIXES = {".csv", ".tsv", ".txt"}


def find_files(source: str | Path) -> tuple[Path, ...]:
    """The files that `source` stands for, each once, with `part-2` before `part-10`."""
    try:
        return _find(source)
    except OSError as error:
        raise TableError(f"Cannot read {source}: {error.strerror}. Check the path.") from None


def _find(source: str | Path) -> tuple[Path, ...]:
    path, remedy = Path(source).expanduser(), "Check the path."
    if path.is_file():
        return (path,)
    if path.is_dir():
        found = [file for file in path.rglob("*") if _is_table(file.relative_to(path))]
        problem = f"The folder {source} holds no CSV, Excel or Parquet file."
        remedy = f"For another format, name the file, or quote a pattern such as '{path}/*.sav'."
    elif path.exists():
        raise TableError(
            f"{source} is not a regular file, and is read more than once. Save it first."
        )
    else:
        found = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
        pattern = re.search(r"[*?\[]", str(source))
        problem = f"No file matches {source}." if pattern else f"There is no file {source}."
    # A file that was read under two names would give each of its people twice the influence.
    files: dict[object, Path] = {}
    for file in sorted(filter(Path.is_file, found), key=_natural_order):
        files.setdefault(_identity(file), file)
    if not files and may_hold_password(str(source)):
        raise TableError(
            "There is no such file. Write a database as postgresql://user@host:port/database, "
            "without its password."
        )
    if not files:
        raise TableError(f"{problem} {remedy}")
    return tuple(files.values())


def open_file(file: Path, layout: Layout, table: str | None = None) -> Source | Fetchable:
    try:
        # With no header the first bytes are a person's, and could pass for another format's.
        is_text = layout.header == 0 and is_pinned(layout) and file.suffix.lower() in _TEXT_SUFFIXES
        return _open_as("text" if is_text else format_of(file), file, layout, table)
    except OSError as error:
        raise TableError(f"Cannot read {file}: {error.strerror}.") from None
    except TableError as error:
        raise error if str(file) in str(error) else TableError(f"{file}: {error}") from None


def _open_as(kind: str, file: Path, layout: Layout, table: str | None) -> Source | Fetchable:
    # The imports in here are slow, or need an extra.
    if kind == "sqlite":
        from privclust.tables.sources.database import open_sqlite

        return open_sqlite(file, table)
    if kind == "duckdb":
        from privclust.tables.sources.duck import open_duckdb

        return open_duckdb(file, table)
    if table is not None:
        raise TableError(f"{file} is not a database, so it has no table {table!r}. Drop --table.")
    if kind == "text":
        return open_delimited(file, layout)
    if kind == "workbook":
        return open_workbook(file, layout)
    if kind == "parquet":
        from privclust.tables.sources.parquet import open_parquet

        return open_parquet(file)
    if kind == "arff":
        return open_arff(file, layout.encoding)
    from privclust.tables.sources.statistical import open_statistical

    return open_statistical(file, kind, layout.encoding)


def _identity(file: Path) -> object:
    status = file.stat()
    # Some network drives number no files.
    return (status.st_dev, status.st_ino) if status.st_ino else file.resolve()


def _is_table(relative: Path) -> bool:
    # Spark, Excel and others keep their own files beside the data.
    hidden = any(part.startswith((".", "_", "~$")) for part in relative.parts)
    return not hidden and relative.suffix.lower() in _SUFFIXES


def _natural_order(file: Path) -> tuple[str, str]:
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), str(file)), str(file)
