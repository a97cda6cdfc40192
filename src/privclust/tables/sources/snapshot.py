"""Rows that are fetched once, in batches, and kept so that every pass sees the same ones."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import polars as pl

from privclust.support.names import tidy
from privclust.tables.cells.selection import block_rows, check_width
from privclust.tables.cells.series import to_series
from privclust.tables.cells.text import as_text
from privclust.tables.sources.codes import Codes
from privclust.tables.sources.source import MISALIGNED, Partition, ReadAs, Source
from privclust.tables.sources.spool import Spool, spool_for

_AS_TEXT = "{} "  # no real name ends in a space


class Field(NamedTuple):
    """A column, as the table declares it."""

    name: str
    is_number: bool
    labels: Mapping[str, str] = {}
    """By code, as text."""


class Fetched(NamedTuple):
    """Some cells of a column."""

    stored: pl.Series
    text: pl.Series | None = None
    """Only where it cannot be told from `stored`, as the last digits of a long number cannot."""


class Batch(NamedTuple):
    columns: Sequence[Fetched]
    misaligned: Sequence[bool] | None = None


@dataclass(frozen=True)
class Fetchable:
    """A table whose rows are slow to come by, and so are fetched only for the columns in use."""

    file: Path
    fields: Sequence[Field]
    batches: Callable[[Sequence[Field], int | None], Iterable[Batch]]
    """These fields, and at most so many rows."""
    notices: Callable[[Sequence[Field]], Iterable[str]] = field(default=lambda _: ())
    withheld: Sequence[str] = ()
    """Further columns, which the user may not read."""

    def __post_init__(self) -> None:
        check_width(len(self.fields))

    @cached_property
    def named(self) -> dict[str, Field]:
        return dict(zip(tidy(each.name for each in self.fields), self.fields, strict=True))

    @property
    def numeric(self) -> frozenset[str]:
        return frozenset(name for name, each in self.named.items() if each.is_number)

    def snapshot(self, names: Sequence[str], rows: int | None, *, shared: bool) -> Source:
        """A source that has these columns' cells. A `shared` one lies where workers reach it."""
        fields = {name: self.named[name] for name in names or list(self.named)[:1]}
        parts = list(self._parts(fields, rows, spool_for(shared)))
        return Source(
            tuple(self.named),
            parts,
            pl.DataFrame(schema=dict.fromkeys(self.named, pl.String)),
            self.numeric,
            notices=tuple(self.notices(list(fields.values()))),
            remote_parts=parts if shared else None,
            codes={name: _codes(parts, name, f.labels) for name, f in fields.items() if f.labels},
            fetched=frozenset(fields),
            refetch=self._refetch,
        )

    def _refetch(self, names: Sequence[str], first_only: bool) -> Iterable[Partition]:
        rows = batch_rows(len(names)) if first_only else None
        return self._parts({name: self.named[name] for name in names}, rows, spool_for(False))

    def _parts(
        self, fields: Mapping[str, Field], rows: int | None, spool: Spool
    ) -> Iterator["_Kept"]:
        labels = {name: each.labels for name, each in fields.items() if each.labels}

        def keep(batch: Batch) -> _Kept:
            cells = dict(zip(fields, batch.columns, strict=True))
            kept = {name: each.stored for name, each in cells.items()}
            kept |= {_AS_TEXT.format(n): c.text for n, c in cells.items() if c.text is not None}
            if batch.misaligned is not None:
                kept[MISALIGNED] = pl.Series(batch.misaligned)
            return _Kept(self.file, spool, spool.put(pl.DataFrame(kept)), list(kept), labels)

        batches = iter(() if rows == 0 else self.batches(list(fields.values()), rows))
        yield keep(next(batches, Batch([Fetched(pl.Series(dtype=pl.String))] * len(fields))))
        yield from map(keep, batches)


@dataclass(frozen=True)
class _Kept:
    file: Path
    spool: Spool
    span: range
    columns: Sequence[str]
    labels: Mapping[str, Mapping[str, str]]

    def load(self, names: Sequence[str], read_as: ReadAs) -> pl.DataFrame:
        places = {name: at for at, name in enumerate(self.columns)}
        form = _AS_TEXT if read_as.is_text else "{}"
        wanted = {name: places.get(form.format(name), places[name]) for name in names}
        marks = [places[MISALIGNED]] if MISALIGNED in places else []
        kept = self.spool.get(self.span, sorted([*wanted.values(), *marks]))
        cells = {name: to_series(kept[self.columns[at]], read_as) for name, at in wanted.items()}
        if read_as.is_text:
            cells |= {n: cells[n].replace(own) for n, own in self.labels.items() if n in cells}
        return pl.DataFrame(cells | ({MISALIGNED: kept[MISALIGNED]} if marks else {}))


def batch_rows(width: int) -> int:
    """Fewer than a block's, as the cells may arrive as Python objects."""
    return block_rows(4 * width)


def _codes(parts: Iterable[Partition], name: str, labels: Mapping[str, str]) -> Codes:
    counts, filled = Counter[str](), 0
    for part in parts:
        cells = part.load([name], ReadAs.STORED)[name].alias("cell").drop_nulls().value_counts()
        filled += int(cells["count"].sum())
        found = zip(as_text(cells["cell"]), cells["count"], strict=True)
        counts.update({code: count for code, count in found if code in labels})
    return Codes(labels, counts, filled - counts.total())
