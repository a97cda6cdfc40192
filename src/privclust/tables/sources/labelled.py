"""Labelled codes as a schema's columns read them: each may name a value by its code or its label.

Two columns can read one source in different ways. Each way then has a name of its own, which is
the source's with spaces after it. No real name ends in one.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from privclust.schema.columns import (
    ANY_CELL,
    CategoryColumn,
    Column,
    ItemsColumn,
    NumberColumn,
    VectorColumn,
    holds_numbers,
)
from privclust.schema.conditions import Condition, leaves_of
from privclust.support.names import category_key, listed
from privclust.support.sentences import Sentence
from privclust.tables.cells.selection import LEFT_OUT
from privclust.tables.cells.series import mixed
from privclust.tables.cells.text import as_text
from privclust.tables.sources.codes import Codes
from privclust.tables.sources.source import Cells, Partition, ReadAs

Spelling = dict[str, str]
"""The cell that stands for each code, where that is not the code itself."""

_YES_OR_NO = re.compile(r"\s*(yes|no|true|false)\s*(,|$)", re.IGNORECASE)
_NAMED_IN_NOTICE = 12


@dataclass
class Labelled:
    """The ways in which one run reads labelled codes."""

    codes: Mapping[str, Mapping[Path, Codes]]
    """By column and file, as each file has labels of its own."""
    _ways: dict[str, dict[Path, Spelling]] = field(default_factory=dict)

    def person(self, name: str | None) -> str | None:
        if name is None or name not in self.codes:
            return name
        return self._named(name, {file: dict(c.labels) for file, c in self.codes[name].items()})

    def column(self, name: str, column: Column) -> tuple[str, Column]:
        """The column to read, with the name of the right way in place of each source's."""
        where = {self._consulted(key, cells): cells for key, cells in column.where.items()}
        order_by = column.order_by and self._consulted(column.order_by, ())
        changes: dict[str, object] = {"where": where, "order_by": order_by}
        if isinstance(column, NumberColumn) and column.event:
            flag = column.model_copy(update={"aggregate": "any"})
            changes["event"] = self._source(column.event, flag)
        if isinstance(column, ItemsColumn):
            changes["also_from"] = tuple(self._source(each, column) for each in column.also_from)
        return self._source(name, column), column.model_copy(update=changes)

    def cells(self, part: Partition) -> Cells:
        return _Spelled(part, {name: way.get(part.file, {}) for name, way in self._ways.items()})

    def _source(self, name: str, column: Column) -> str:
        if name not in self.codes:
            return name
        files = self.codes[name].items()
        return self._named(name, {file: _spelling(codes, column) for file, codes in files})

    def _consulted(self, name: str, condition: Condition) -> str:
        if name not in self.codes:
            return name
        terms = _cells_in(condition)
        files = self.codes[name].items()
        return self._named(name, {file: _to_match(codes, terms) for file, codes in files})

    def _named(self, name: str, way: dict[Path, Spelling]) -> str:
        while self._ways.setdefault(name, way) != way:
            name += " "
        return name


@dataclass(frozen=True)
class _Spelled:
    part: Partition
    spellings: Mapping[str, Spelling]

    def load(self, names: Sequence[str], read_as: ReadAs) -> pl.DataFrame:
        sources = list(dict.fromkeys(name.rstrip() for name in names))
        frame = self.part.load(sources, read_as)
        if not (spelled := [name for name in names if name in self.spellings]):
            return frame
        stored = self.part.load(sources, ReadAs.STORED)
        cells = (
            _spell(stored[name.rstrip()], self.spellings[name], read_as).alias(name)
            for name in spelled
        )
        return frame.with_columns(cells)


def _spell(codes: pl.Series, spelling: Spelling, read_as: ReadAs) -> pl.Series:
    if read_as.is_text or codes.dtype == pl.String:
        return as_text(codes).replace(spelling)
    if not spelling:
        return codes
    words = as_text(codes).replace_strict(spelling, default=None, return_dtype=pl.String)
    return mixed(words, codes.set(words.is_not_null(), None))


def _cells_in(*conditions: Condition) -> list[str]:
    return [term for term in leaves_of(*conditions) if isinstance(term, str)]


def _spelling(codes: Codes, column: Column) -> Spelling:
    if isinstance(column, CategoryColumn | ItemsColumn) and column.groups:
        return _to_match(codes, (*_cells_in(*column.groups.values()), *column.missing))
    if isinstance(column, CategoryColumn):
        return _by_label(codes, (*column.categories, *column.missing))
    if isinstance(column, ItemsColumn):
        return _by_label(codes, (*column.items, *column.missing))
    if isinstance(column, VectorColumn):
        return {}
    if column.yes not in ((), ANY_CELL) and column.aggregate == "any":
        return _by_label(codes, (*column.yes, *column.missing))
    marked = _marked(codes, column.missing)
    if column.aggregate != "any":
        return marked
    markers = set(map(category_key, column.missing))
    answers = _yes_or_no(codes).items()
    return {code: cell for code, cell in answers if category_key(code) not in markers} | marked


def _to_match(codes: Codes, terms: Collection[str]) -> Spelling:
    labels = set(map(category_key, codes.labels.values()))
    return {} if labels.isdisjoint(map(category_key, terms)) else _by_label(codes, terms)


def _by_label(codes: Codes, terms: Collection[str]) -> Spelling:
    """Labels, but for the codes among the terms. A term that could be either is a label."""
    named = set(map(category_key, terms)) - set(map(category_key, codes.labels.values()))
    return {code: label for code, label in codes.labels.items() if category_key(code) not in named}


def _marked(codes: Codes, markers: Collection[str]) -> Spelling:
    """The marker of each code whose label is one. Here, a marker that is a number is a code."""
    words = {category_key(m): m for m in markers if isinstance(category_key(m), str)}
    keys = ((code, category_key(label)) for code, label in codes.labels.items())
    return {code: words[key] for code, key in keys if key in words}


def _yes_or_no(codes: Codes) -> Spelling:
    """Codes say which is yes only where 0 is no. Surveys often have 1 for yes, and 2 for no."""
    answers = codes.answers
    spelling = dict.fromkeys(codes.labels.keys() - answers, "")
    for code in answers:
        if plain := _YES_OR_NO.match(codes.labels[code]):
            spelling[code] = plain[1]
        elif len(answers) > 1 and "0" not in answers:
            spelling[code] = codes.labels[code]
    return spelling


def number_notices(
    codes: Mapping[str, Mapping[Path, Codes]], used: Sequence[tuple[str, Column]]
) -> Iterator[str]:
    """Of the labelled codes that are read as numbers."""
    read = [
        (name, column, each)
        for name, column in used
        if holds_numbers(column)
        for each in codes.get(name, {}).values()
    ]
    if categories := list(dict.fromkeys(name for name, _, each in read if each.is_category)):
        yield (
            f"Codes with value labels are read as numbers in {listed(categories)}. If they are "
            "no scale, give the column `categories` in a schema."
        )
    if found := _non_answers([(name, column.missing, each) for name, column, each in read]):
        yield (
            f"Codes that seem to mean no answer count as numbers: {found}. List them, or their "
            "labels, under the column's `missing` in a schema."
        )


def left_out_notices(codes: Mapping[str, Mapping[Path, Codes]]) -> Iterator[str]:
    """Of these columns, which were left out as categories."""
    if not codes:
        return
    yield Sentence(
        f"Codes with value labels are categories, and not numbers: {listed(list(codes))}. If one "
        "is a scale, name it with --columns or in a schema.",
        LEFT_OUT,
    )
    if found := _non_answers([(name, (), c) for name in codes for c in codes[name].values()]):
        yield f"In a scale, list the codes that mean no answer under `missing`: {found}."


def _non_answers(columns: Sequence[tuple[str, Sequence[str], Codes]]) -> str:
    """Those that are not among each column's markers."""
    found: dict[str, None] = {}
    for name, markers, codes in columns:
        declared = set(map(category_key, (*markers, *_marked(codes, markers))))
        for code in codes.non_answers:
            if category_key(code) not in declared:
                found[f"{code} ({codes.labels[code]!r}) in {name!r}"] = None
    more = ", and more" if len(found) > _NAMED_IN_NOTICE else ""
    return ", ".join(list(found)[:_NAMED_IN_NOTICE]) + more
