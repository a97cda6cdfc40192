"""A draft schema: a table's layout, names and kinds, and nothing from its cells.

A schema is public, and a column's least value or rarest category is some person's.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import polars as pl

from privclust.engines import Engine
from privclust.errors import NoColumnError
from privclust.schema.columns import Column, ItemsColumn, WeightColumn
from privclust.schema.schema import FORMAT, SEPARATORS, Layout, Schema
from privclust.support.names import find, is_url
from privclust.support.progress import Notify
from privclust.support.sentences import without_codes
from privclust.tables.cells.dates import look_like_dates
from privclust.tables.cells.kinds import categories_among, dates_among
from privclust.tables.cells.numbers import Style
from privclust.tables.cells.purposes import Purpose, purposes
from privclust.tables.cells.selection import LEFT_OUT
from privclust.tables.drafting.hints import (
    date_formats,
    first_rows,
    link,
    list_marks,
    person_columns,
)
from privclust.tables.drafting.toml_text import assignments, commented, literal, section
from privclust.tables.layout.marks import pinned_decimal
from privclust.tables.options import ReadOptions, Use
from privclust.tables.read import TableFile, open_table
from privclust.tables.sources.advice import advising, reworded

_OPENING = f"""\
# What is public about this table. Use it with --schema.
# Only the layout, names and kinds came from the file: check them. Fill in the rest from what is
# known without looking at the table, since a schema's contents are published with the result.

format = {FORMAT}"""

_PERSON = """\
# Rows with the same value in the person column are one person, and are protected together.
# Name it, or write false if each row is a different person. With neither, each row is protected
# alone, no levels can be discovered, and a table in which people seem to repeat is refused."""

_COLUMNS = """\
# Each column below is used; delete those that you do not want. Under its name, it can have:
#   bounds = [LOW, HIGH]  Its plausible range, to which values are clipped. If absent, the range
#                         is estimated from part of the budget.
#   missing = ["-99"]     Cells that mean "not recorded", besides blanks, NA, ? and the like.
#   scale = "log"         For skewed amounts, such as costs. Zeros and negatives are fine.
#   weight = 2            Its range counts twice.
#   aggregate = "sum"     How a person's rows become one: "mean" (if absent), "sum", "min", "max",
#                         "count", "distinct", "any", or "first" or "last" with order_by = "DATE".
#   where = { A = "x" }   Only the rows with this cell count.
#   role = "describe"     An outcome, such as a cost: described in each segment, not clustered on.
#   quartiles = true      Describe it by its median and quartiles, as well as its mean."""

_ABOUT = """\
# Free text for the privacy statement, which is published with the result.
# [about]
# dataset = ""
# holder = ""
# purpose = ""
# period = \"\""""

_CATEGORIES = """\
# These columns are categories or codes. Their common levels are found from part of the budget, once
# the person is stated above; list them where you know them, as in categories = ["a", "b"]. To
# cluster on one that is only described, put weight = 0.3, say, in place of its role: that is how
# far apart two categories lie, where a numeric column's whole range is 1."""

_TEXT = """\
# These columns are free text, names or nearly empty, and are left out. To use the common words of
# a text, remove its # signs. Names must stay out."""

_LISTS = """\
# These columns hold several items in a cell, and are left out. To use one, remove its # signs."""

_COORDINATES = """\
# These columns are named like coordinates, and are left out. To cluster by place, remove their #
# signs, and give the bounds of the region."""

_UNMEASURED = {
    Purpose.DESIGN: "# Left out as a survey's weights or design. To use weights, add [survey].",
    Purpose.COUNTER: "# Left out as row counters.",
    Purpose.IDENTIFIER: "# Left out as identifiers.",
}

_AS_OF = "# The day that elapsed time is counted to, such as that of the export. Dates need it."

_DATES = """\
# These columns are dates, and are left out. To use one as the time before as_of, in "years",
# "months" or "days", remove its # signs. Of two formats, keep the right one."""

_FURTHER = """\
# More rows about the same people. A file's path is relative to this schema. To use a column of this
# table, remove its # signs."""

_UNPINNED_HEADER = "# header: unclear, so each run infers it. To pin it, draft again with --header."
_CHECK_NAMES = (
    "With no numbers to go by, a person's row can pass for the header. Check the names in the "
    "draft before you share it, and give --header 0 if the file has none."
)
_SAMPLE = Use(rows=20_000)
_DISCOVER = {"categories": "discover"}
_ITEMS: dict[str, object] = {"items": "discover"}
_WORDS = {"items": "words"}
_BOUNDS = "bounds = [LOW, HIGH]"
_SEPARATOR_WORDS = {mark: word for word, mark in SEPARATORS.items()}


@dataclass(frozen=True)
class _Unused:
    """What the reader left out of its own accord, by what it holds."""

    dates: Mapping[str, Sequence[str | None]]
    """With their formats."""
    categories: Sequence[str]
    text: Sequence[str]
    lists: Mapping[str, str | None]
    """With the mark between their items, if they need one."""
    named: Mapping[str, Purpose]


@dataclass(frozen=True)
class _Examined:
    file: TableFile
    rows: pl.DataFrame
    """The first ones, as text. They decide what is suggested, and are never shown."""
    columns: Mapping[str, Column]
    style: Style | None

    @classmethod
    def of(cls, file: TableFile, notify: Notify) -> Self:
        layout = file.options.layout
        try:
            table = file.table()
        except NoColumnError:
            # A table of text alone is the one that most needs a schema.
            if layout.header is None and any(source.numeric is None for source in file.sources):
                notify([_CHECK_NAMES])
            return cls(file, first_rows(file), {}, Style(pinned_decimal(layout) or "."))
        if file.sources[0].refetch and sum(table.input_sizes) >= (_SAMPLE.rows or 0):
            notify(
                [f"Only the first {_SAMPLE.rows:,} rows were read. `privclust check` reads all."]
            )
        # The draft itself says what became of each column.
        notify(without_codes(table.notices, LEFT_OUT))
        style, columns = table.style, dict(table.columns)
        for name in columns.keys() & set(style.contrary) if style else ():
            columns[name] = columns[name].model_copy(update={"decimal": style and style.other})
        return cls(file, first_rows(file), columns, style)

    def unused(self, *people: str | None) -> _Unused:
        options, names, first = self.file.options, self.file.names, self.file.search.first
        if options.columns or (options.schema and options.schema.columns):
            return _Unused({}, [], [], {}, {})
        taken = {find(name or "", names) for name in (*self.columns, *options.exclude, *people)}
        named = {name: each for name, each in purposes(names).items() if name not in taken}
        codes = [name for name in named if named[name] is Purpose.CODE]
        left = [name for name in names if name not in taken and name not in named]
        dated = {*dates_among(first, left), *(n for n in left if look_like_dates(self.rows[n]))}
        formats = {name: date_formats(self.rows[name]) for name in left}
        dates = {name: found for name, found in formats.items() if found or name in dated}
        rest = [name for name in names if name in codes or (name in left and name not in dates)]
        lists = dict(list_marks(self.rows[rest]))
        categories = categories_among(first, rest := [n for n in rest if n not in lists])
        return _Unused(dates, categories, [n for n in rest if n not in categories], lists, named)


def draft_schema(
    source: str | Path, *, reading: ReadOptions, engine: Engine, notify: Notify
) -> str:
    """TOML that reads the table just as these options do, with the reader's choices pinned."""
    own = reading.schema or Schema()
    known = {name: file for name, file in reading.further.items() if name in own.tables}
    main = _Examined.of(
        open_table(source, replace(reading, further=known, all_columns=False), engine, _SAMPLE),
        notify,
    )
    person = reading.person_column and find(reading.person_column, main.file.names)
    suspects = [person] if person else person_columns(main.file, main.rows)

    further: list[str] = []
    dated = False
    for name, given in reading.further.items():
        if name in known:
            continue
        beside = reading.table is not None and not (is_url(given) or Path(given).exists())
        options = ReadOptions(table=given if beside else None)
        with advising(name):
            file = open_table(source if beside else given, options, engine, _SAMPLE)
            other = _Examined.of(file, partial(_notify_about, name, notify))
        ours, theirs = link(main.rows[[person] if person else suspects], other.rows)
        person = person or ours
        dated |= bool(other.unused(theirs).dates)
        further += _further(name, {"name" if beside else "file": given}, other, theirs)
    if person is None:
        notify(main.file.unit_notices())

    unused = main.unused(person, *suspects)
    used = {
        name: column
        for name, column in main.columns.items()
        if name != person and not isinstance(column, WeightColumn)
    }
    sections = (
        _OPENING,
        _person(person, suspects, own),
        *_as_of(own, dated or bool(unused.dates)),
        section(("about",), dict(own.about)) if own.about != Schema().about else _ABOUT,
        *_study(own),
        *_layout(main),
        *_own_tables(own, known),
        *_columns(used),
        *_offers(unused, alone=not used),
        *further,
    )
    return "\n\n".join(sections) + "\n"


def _person(person: str | None, suspects: Sequence[str], own: Schema) -> str:
    if person is not None or own.states_unit:
        stated = {"person": person or False, "rows_per_person": own.rows_per_person}
        return "\n".join((_PERSON, *assignments(stated)))
    suggestions = (f"# person = {literal(name)}" for name in suspects or ["COLUMN"])
    return "\n".join((_PERSON, *suggestions, "# person = false"))


def _as_of(own: Schema, needed: bool) -> Iterator[str]:
    if own.as_of:
        yield f"{_AS_OF}\nas_of = {literal(own.as_of)}"
    elif needed:
        yield f"{_AS_OF}\n# as_of = YYYY-MM-DD"


def _study(own: Schema) -> Iterator[str]:
    parts = own.model_dump(include={"cohort", "survey", "contrasts"}, exclude_defaults=True)
    return (section((name,), settings) for name, settings in parts.items())


def _layout(table: _Examined, *path: str) -> Iterator[str]:
    file, style = table.file, table.style
    given, each = file.options.layout, [source.pins for source in file.sources]
    found = {key: v for key, v in each[0].items() if all(other.get(key) == v for other in each)}
    if style:
        found |= {"decimal": style.decimal, "thousands": style.thousands}
    pinned = found | given.model_dump(exclude_none=True)
    if separator := _SEPARATOR_WORDS.get(str(pinned.get("separator"))):
        pinned["separator"] = separator
    if pinned.get("thousands") == "":
        pinned["thousands"] = "none"

    lines = assignments({key: pinned.get(key) for key in Layout.model_fields})
    if "header" not in pinned and any(source.inferred for source in file.sources):
        lines.append(_UNPINNED_HEADER)
    if lines:
        yield section((*path, "layout"), {}, *lines)


def _own_tables(own: Schema, files: Mapping[str, str]) -> Iterator[str]:
    for name, table in own.tables.items():
        settings = table.model_dump(exclude_defaults=True)
        yield section(("tables", name), settings | {"file": files.get(name, table.file)})


def _columns(columns: Mapping[str, Column]) -> Iterator[str]:
    yield _COLUMNS
    for name, column in columns.items():
        declared = column.model_dump(exclude_defaults=True)  # only ever by the user's own schema
        if isinstance(column, ItemsColumn):
            declared = _as_written(column, declared)
        elif declared.pop("discover", False):
            declared |= {"categories": "discover", "other": None}
        yield section(("columns", name), declared, *([] if declared else [commented(_BOUNDS)]))


def _as_written(column: ItemsColumn, stored: Mapping[str, object]) -> dict[str, object]:
    changes: dict[str, object] = dict.fromkeys(("discover", "also_from", "vector"))
    if column.discover:
        changes |= {"items": "words" if column.words else "discover", "words": None}
    if column.also_from:
        changes["from"] = column.source, *column.also_from
    return {**stored, **changes}


def _offers(unused: _Unused, *, alone: bool) -> Iterator[str]:
    """Categories are on, as under --all-columns, and are clustered on if they are `alone`."""

    def entries(heading: str, found: Sequence[str]) -> list[str]:
        return [heading, *found] if found else []

    def off(name: str, settings: Mapping[str, object], *more: str) -> str:
        return commented(section(("columns", name), settings, *more))

    def named(purpose: Purpose) -> list[str]:
        return [name for name, each in unused.named.items() if each is purpose]

    levels = _DISCOVER | ({} if alone else {"role": "describe"})
    yield from entries(_CATEGORIES, [section(("columns", n), levels) for n in unused.categories])
    dates = [off(n, {"since": "years"}, *_formats(formats)) for n, formats in unused.dates.items()]
    yield from entries(_DATES, dates)
    yield from entries(_COORDINATES, [off(n, {}, _BOUNDS) for n in named(Purpose.COORDINATE)])
    yield from entries(_TEXT, [off(name, _WORDS) for name in unused.text])
    lists = [off(name, _ITEMS | {"split": mark}) for name, mark in unused.lists.items()]
    yield from entries(_LISTS, lists)
    for purpose, heading in _UNMEASURED.items():
        if names := named(purpose):
            yield "\n".join((heading, *(f"#   {literal(name)}" for name in names)))


def _further(
    table: str, place: Mapping[str, str], other: _Examined, person: str | None
) -> Iterator[str]:
    def suggestion(name: str, settings: Mapping[str, object], *more: str) -> str:
        own = {"table": table, "from": name, **settings}
        return commented(section(("columns", f"{table}_{name}"), own, *more))

    unknown = [] if person else ['# person = "COLUMN"']
    yield f"{_FURTHER}\n{section(('tables', table), {**place, 'person': person}, *unknown)}"
    yield from _layout(other, "tables", table)
    yield commented(section(("columns", table), {"table": table, "aggregate": "count"}))
    unused = other.unused(person)
    for name, formats in unused.dates.items():
        yield suggestion(name, {"since": "days", "aggregate": "min"}, *_formats(formats))
    latest = [f'# or "last", with order_by = {literal(name)}' for name in unused.dates][:1]
    for name in other.columns:
        if name != person:
            aggregate = "  ".join(('aggregate = "mean"', *latest))
            yield suggestion(name, {}, aggregate, 'scale = "linear"  # or "log"')
    for name in (*unused.categories, *unused.text, *unused.lists):
        settings = _ITEMS | {"split": unused.lists.get(name)}
        yield suggestion(name, settings, '# or, for one level a person: categories = "discover"')


def _formats(formats: Sequence[str | None]) -> list[str]:
    if not formats:
        return ['date_format = "FORMAT"  # as in "%d/%m/%y", or "%s" for seconds since 1970']
    return [f"date_format = {literal(each)}" for each in formats if each]


def _notify_about(table: str, notify: Notify, notices: Iterable[str]) -> None:
    notify([f"{table}: {reworded(notice, table)}" for notice in notices])
