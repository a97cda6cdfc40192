"""From what the user names as a table to its sources, and their parts on an engine."""

from collections.abc import Iterator, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from privclust.engines import Blocks, Engine
from privclust.errors import TableError
from privclust.support.names import is_url, listed
from privclust.tables.options import ReadOptions, Use
from privclust.tables.sources.fetching import fetch
from privclust.tables.sources.files import find_files, open_file
from privclust.tables.sources.formats import format_of
from privclust.tables.sources.snapshot import Fetchable
from privclust.tables.sources.source import Partition, Source
from privclust.tables.sources.unchanged import Stamp, watched


def is_database(source: str | Path) -> bool:
    with suppress(OSError):  # which opening reports
        return is_url(source) or format_of(find_files(source)[0]) in ("sqlite", "duckdb")
    return False


def open_sources(
    source: str | Path, options: ReadOptions, use: Use, engine: Engine
) -> tuple[tuple[Path, ...], tuple[Source, ...], Blocks[Partition]]:
    """The files that are read, of which a database server has none; the sources; their parts."""
    table, layout = options.table, options.layout

    def fetched(found: Fetchable) -> Source:
        return fetch(found, options, use, shared=engine.remote)

    def opened(file: Path) -> Source:
        stamp, found = Stamp.of(file), open_file(file, layout, table)
        return fetched(found) if isinstance(found, Fetchable) else watched(stamp, found)

    if is_url(source):
        from privclust.tables.sources.database import open_server, parse_url

        url = parse_url(str(source))
        if url.get_backend_name() != "sqlite":
            only = fetched(open_server(url, table, layout.encoding))
            return (), (only,), engine.blocks(only.parts)
        source = url.database or ":memory:"
    files = find_files(source)
    if engine.remote:  # workers have working folders of their own
        files = tuple(file.absolute() for file in files)
    sources = tuple(map(opened, files))
    for file, other in zip(files, sources, strict=True):
        if differing := sorted(set(other.names) ^ set(sources[0].names)):
            raise TableError(
                f"The columns of {files[0]} and {file} differ: only one has {listed(differing)}. "
                "Give files with the same columns."
            )
    if engine.remote:
        sources = tuple(map(_for_workers, files, sources))
    chain = _Chain(sources)
    sized = all(isinstance(other.parts, Sized) for other in sources)
    parts = engine.blocks(list(chain) if sized else chain)
    return files, sources, parts


def _for_workers(file: Path, source: Source) -> Source:
    if source.remote_parts is None:
        raise TableError(f"Workers cannot read {file}. Save it as Parquet, or drop --scheduler.")
    return replace(source, parts=source.remote_parts)


@dataclass(frozen=True)
class _Chain:
    sources: tuple[Source, ...]

    def __iter__(self) -> Iterator[Partition]:
        return (part for source in self.sources for part in source.parts)
