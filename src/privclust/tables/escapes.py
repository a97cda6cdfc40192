"""Our own CSV files, read back. In them, text that looks like a formula has an apostrophe."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from privclust.schema.columns import Columns, by_kind
from privclust.tables.sources.source import Partition, ReadAs

if TYPE_CHECKING:
    from privclust.tables.read import TableFile


def unescaped(file: "TableFile", columns: Columns) -> "TableFile":
    """The file, with the names and levels that its options and these columns ask for restored."""
    wanted = {*columns, *file.options.columns, *file.options.exclude}
    levels = {level for each in by_kind(columns).categories.values() for level in each.categories}
    names = _originals(wanted - set(file.names), wanted)
    restoring = _Restoring(
        {escaped: name for escaped, name in names.items() if escaped in file.names},
        _originals(levels, levels),
    )
    if not (restoring.names or restoring.cells):
        return file
    sources = tuple(
        replace(
            source,
            names=tuple(map(restoring.name, source.names)),
            sample=restoring.frame(source.sample),
            numeric=source.numeric and frozenset(map(restoring.name, source.numeric)),
        )
        for source in file.sources
    )
    return replace(file, sources=sources, parts=file.parts.map(partial(_Restored, restoring)))


def _originals(texts: Iterable[str], taken: Collection[str]) -> dict[str, str]:
    """Each by its escaped form, unless that is `taken` by a text of its own."""
    formulas = (text for text in texts if text.lstrip().startswith(("=", "+", "-", "@")))
    return {f"'{text}": text for text in formulas if f"'{text}" not in taken}


@dataclass(frozen=True)
class _Restoring:
    names: Mapping[str, str]
    cells: Mapping[str, str]

    def name(self, written: str) -> str:
        return self.names.get(written, written)

    def frame(self, written: pl.DataFrame) -> pl.DataFrame:
        return written.with_columns(pl.col(pl.String).replace(self.cells)).rename(self.name)


@dataclass(frozen=True)
class _Restored:
    restoring: _Restoring
    part: Partition

    @property
    def file(self) -> Path:
        return self.part.file

    def load(self, names: Sequence[str], read_as: ReadAs) -> pl.DataFrame:
        written = {name: escaped for escaped, name in self.restoring.names.items()}
        return self.restoring.frame(self.part.load([written.get(n, n) for n in names], read_as))
