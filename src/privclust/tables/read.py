"""The one reader of files: parts, then frames of cells, then blocks of numbers."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np
import polars as pl

from privclust.engines import Blocks, Engine
from privclust.engines.threads import Threads
from privclust.errors import NoColumnError, ParameterError, TableError
from privclust.schema.columns import Columns, NumberColumn, holds_numbers, names_read
from privclust.schema.schema import Schema
from privclust.support.forks import check_polars_runs
from privclust.support.names import find, locate
from privclust.tables.assembly import Opened, TableRows
from privclust.tables.cells.checking import Checked, check, load
from privclust.tables.cells.numbers import Style, looks_like_text
from privclust.tables.cells.rows import Reader, Rows, Wanted
from privclust.tables.cells.selection import (
    Selection,
    select_numeric,
    sources_in,
)
from privclust.tables.cells.suspects import spelling_notices
from privclust.tables.layout.choices import mark_choices, text_choices, workbook_choices
from privclust.tables.layout.marks import (
    count_shapes,
    inferred_marks,
    judge,
    pinned_decimal,
    witnesses,
)
from privclust.tables.options import CHOSEN, NO_PERSON, WHOLE, ReadOptions, Use
from privclust.tables.people.grouping import Input
from privclust.tables.repeats.keys import Load, Values
from privclust.tables.repeats.refusal import repeat_notices
from privclust.tables.repeats.search import RepeatSearch
from privclust.tables.sources.advice import advising, reworded
from privclust.tables.sources.codes import Codes
from privclust.tables.sources.files import find_files
from privclust.tables.sources.labelled import Labelled, left_out_notices, number_notices
from privclust.tables.sources.opening import is_database, open_sources
from privclust.tables.sources.source import Partition, ReadAs, Source
from privclust.tables.table import Table

_KINDS = "which columns are numeric and not nearly empty"
_STORED_TYPES = "the columns' stored types"
"""One cell can change a type when the file is written, and with it how the other cells read."""


def open_table(
    source: str | Path,
    options: ReadOptions | None = None,
    engine: Engine | None = None,
    use: Use = WHOLE,
) -> "TableFile":
    """Open a file, a folder or a glob pattern, and settle its layout."""
    check_polars_runs()
    options = options or ReadOptions()
    engine = engine or Threads()
    files, sources, parts = open_sources(source, options, use, engine)
    file = TableFile(files, sources, parts, options, source, _search(sources, parts, engine))
    if options.person is False and (name := find(NO_PERSON, file.names)):
        raise ParameterError(
            f"--person none is unclear, as the table has a column {name!r}. In a schema, write "
            f'person = "{name}" for that column, or person = false if each row is a different '
            "person."
        )
    return file


@dataclass(frozen=True)
class TableFile(Opened):
    """An opened table. All its views have the same blocks, with the same rows."""

    by_stored_type = "which columns are numeric, from their stored types"
    files: tuple[Path, ...]
    sources: tuple[Source, ...]
    parts: Blocks[Partition]
    options: ReadOptions
    origin: str | Path = field(repr=False)
    """As the user named it."""
    search: RepeatSearch = field(repr=False)

    @property
    def inputs(self) -> list[Path]:
        """Its files and those of the further tables, which no result may replace."""
        files = list(self.files)
        for file in self.options.further_files.values():
            with suppress(TableError):  # which reading reports, if the table is needed
                files += find_files(file)
        return [file for file in files if file.exists()]

    @property
    def names(self) -> tuple[str, ...]:
        return self.sources[0].names

    @property
    def codes(self) -> dict[str, dict[Path, Codes]]:
        """The value labels, by column and file."""
        found: dict[str, dict[Path, Codes]] = {}
        for file, source in zip(self.files, self.sources, strict=False):  # a server has no file
            for name, codes in source.codes.items():
                found.setdefault(name, {})[file] = codes
        return found

    @property
    def coded(self) -> list[str]:
        """The columns whose numbers are labelled codes, and so are categories by default."""
        return [
            name
            for name, files in self.codes.items()
            if any(name in (source.numeric or ()) for source in self.sources)
            and any(codes.is_category for codes in files.values())
        ]

    def table(self, scratch: Path | None = None, *, per_person: bool = False) -> Table:
        table = super().table(scratch, per_person=per_person)
        if self.options.columns or self.schema.columns:
            return table
        codes, known = self.codes, {find(n, self.names) for n in (*table.columns, *self.excluded)}
        left_out = {name: codes[name] for name in self.coded if name not in known}
        return replace(table, notices=(*table.notices, *left_out_notices(left_out)))

    def text(self, names: Sequence[str]) -> Blocks[pl.DataFrame]:
        """The named columns as trimmed text, under the names given."""
        found = (self.names[at] for at in locate(names, self.names))
        return self.parts.map(partial(_text, dict(zip(names, found, strict=True))))

    def block_files(self) -> Blocks[Path]:
        """The file that each block comes from."""
        return self.parts.map(attrgetter("file"))

    def _other_folder_notices(self, name: str) -> list[str]:
        """A schema that is used on next year's export still names last year's further tables."""
        file = self.schema.tables[name].file
        if not file or name in self.options.further or is_database(file) or not self.files:
            return []
        if Path(file).resolve().parent == self.files[0].resolve().parent:
            return []
        return [
            f"It is read from {file}, as the schema says, though the main table "
            f"lies in another folder. To read another, give --with {name}=FILE."
        ]

    def read_further(self, name: str, schema: Schema, columns: Columns) -> TableRows:
        declared, file = self.schema.tables[name], self.options.further_files.get(name)
        if file is None and (declared.name is None or not is_database(self.origin)):
            raise ParameterError(
                f"The table {name!r} has no file. Give --with {name}=FILE, or in Python "
                f"tables={{{name!r}: path}}."
            )
        used = [n for each in columns.items() for n in names_read(*each)]
        options = ReadOptions(
            schema,
            columns=[*used, *filter(None, [schema.person])],
            table=declared.name if not file or is_database(file) else None,
        )
        with advising(name):
            further = open_table(file or self.origin, options, self.parts.engine, CHOSEN)
            table, rows = further.read(columns)
        own = (reworded(notice, name) for notice in table.notices)
        notices = (*self._other_folder_notices(name), *own)
        return TableRows(replace(table, notices=notices), rows)

    def read(self, columns: Columns | None) -> TableRows:
        layout, declared = self.options.layout, self._stored_as_numbers()
        chosen_by_user = columns is not None
        positions = () if columns else self._candidates()
        wanted = sources_in(
            self.names, columns or {self.names[at]: NumberColumn() for at in positions}
        )
        # What was found is for the holder. The guarantee says only what was left open.
        found = [choice for source in self.sources for choice in source.inferred]
        inferred = list(self._layout_choices(wanted if columns else None))
        style, stored = None, {self.names[at] for at in declared or ()}
        if all(name in stored for name, column in wanted if holds_numbers(column)):
            checked = self._check(wanted, self._stated_style(declared))
        else:
            style, checked = self._check_in_style(wanted)
            found += inferred_marks(style, layout)
        # Whatever the stored types are, since one cell can turn a column of numbers into text.
        if any(holds_numbers(column) for _, column in wanted):
            inferred += mark_choices(layout)

        used, rows, left_out = list(range(len(wanted))), checked.blocks, list[str]()
        if columns is None:
            selection = self._select_by_majority(positions, checked)
            columns, left_out = selection.columns, list(selection.notices)
            index = {position: at for at, position in enumerate(positions)}
            used = [index[position] for position in selection.positions]
            rows = rows.map(partial(_take, used))
            found.append(_KINDS)
            inferred.append(_KINDS)
        notices = (
            *([f"Inferred from the file: {'; '.join(dict.fromkeys(found))}."] if found else []),
            *dict.fromkeys(notice for source in self.sources for notice in source.notices),
            *left_out,
            *number_notices(self.codes, wanted),
            *checked.notices(dict(zip(used, columns, strict=True))),
            *spelling_notices(self.sources[0].sample, wanted, chosen_by_user),
        )
        table = Table(
            dict(columns),
            rows.map(attrgetter("values")),
            tuple(dict.fromkeys(inferred)),
            notices,
            checked.sizes,
            style,
            self.person,
            schema=self.schema.without_layouts(),
        )
        decimal = (style or self._stated_style(declared)).decimal
        return TableRows(table, Input.of(columns, replace(checked, blocks=rows), decimal))

    def unit_notices(self) -> tuple[str, ...]:
        """A warning if rows seem not to be people. It is `check_unit` that refuses them."""
        return repeat_notices(self.repeats)

    def _layout_choices(self, named: Wanted | None) -> Iterator[str]:
        """By format alone: text has a separator, and a workbook has neither that nor types."""
        layout = self.options.layout
        if any(source.numeric is not None for source in self.sources):
            yield _STORED_TYPES
        if any(source.separator for source in self.sources):
            yield from text_choices(layout)
        if any(not source.separator and source.numeric is None for source in self.sources):
            read = {n for name, column in named or () for n in (name, *column.consulted)}
            used = [name for name in self.names if name in read or name == self.person]
            yield from workbook_choices(layout, used if named else (), self.names)

    def _stated_style(self, declared: set[int] | None) -> Style:
        """The style where no column of numbers is text, so that nothing need be inferred."""
        layout = self.options.layout
        if declared is not None:
            return Style()
        return Style(pinned_decimal(layout) or ".", layout.thousands or "")

    def stored_numeric(self) -> set[int] | None:
        stored = self._stored_as_numbers()
        return stored and stored - set(locate(self.coded, self.names))

    def _stored_as_numbers(self) -> set[int] | None:
        kinds = [source.numeric for source in self.sources if source.numeric is not None]
        if len(kinds) < len(self.sources):
            return None
        return {at for at, name in enumerate(self.names) if all(name in kind for kind in kinds)}

    def _candidates(self) -> tuple[int, ...]:
        """The columns worth parsing, since their first rows are not plainly text."""
        sample = self.sources[0].sample
        maybe = {at for at, name in enumerate(self.names) if not looks_like_text(sample[name])}
        maybe -= set(locate(self.coded, self.names))
        return select_numeric(self.names, maybe, self.excluded).positions

    def _select_by_majority(self, positions: Sequence[int], checked: Checked) -> Selection:
        if not checked.rows:
            raise NoColumnError(
                "The table has names but no rows. Check the file, or give --header 0 if its one "
                "row is data."
            )
        numeric, empty = (set(np.compress(m, positions)) for m in (checked.numeric, checked.empty))
        return self.select_numeric(numeric, empty)

    def _check(self, columns: Wanted, style: Style) -> Checked:
        labelled = Labelled(self.codes)
        person, columns = labelled.person(self.person), [labelled.column(*c) for c in columns]
        parts = self.parts.map(labelled.cells) if labelled.codes else self.parts
        return check(parts, Reader(columns, person, style, self.schema.as_of), self.schema)

    def _check_in_style(self, columns: Wanted) -> tuple[Style, Checked]:
        """Trust the first rows' marks if all other cells agree, and otherwise ask every cell."""
        names = list(dict.fromkeys(witnesses(columns, self.sources[0].sample, self.options.layout)))
        read = partial(self._check, columns)
        layout, separator = self.options.layout, self.sources[0].separator
        shapes = np.sum([count_shapes(source.sample[names]) for source in self.sources], axis=0)
        first = judge(shapes, names, layout, separator)
        checked = read(first.style) if first.settled else None
        if checked and not checked.other_style.any():
            return first.style, checked

        frames = self.parts.map(partial(load, names, ReadAs.STORED))
        shapes = np.sum(list(frames.run(count_shapes, "Checking numbers")), axis=0)
        final = judge(shapes, names, layout, separator)
        if final.doubt:
            raise final.doubt
        if checked is None or final.style != first.style:
            del checked  # frees its blocks before the next are kept
            checked = read(final.style)
        return final.style, checked


def _take(used: Sequence[int], rows: Rows) -> Rows:
    whole = len(used) == rows.values.shape[1]
    return rows if whole else replace(rows, values=rows.values.take(used, axis=1))


def _search(sources: Sequence[Source], parts: Blocks[Partition], engine: Engine) -> RepeatSearch:
    """It may want columns that were not fetched, and only this machine can fetch them."""
    is_fetched = any(source.refetch for source in sources)
    engine = Threads() if is_fetched and engine.remote else engine

    def first(names: Sequence[str]) -> Blocks[Load]:
        part = next(iter(sources[0].parts_with(names, first_only=True)))
        return engine.blocks([part]).map(_text_loader)

    def every(names: Sequence[str]) -> Blocks[Load]:
        found = (part for source in sources for part in source.parts_with(names))
        return (engine.blocks(found) if is_fetched else parts).map(_text_loader)

    return RepeatSearch(sources[0].names, first, every)


def _text_loader(part: Partition) -> Load:
    return partial(_text_columns, part)


def _text_columns(part: Partition, names: Sequence[str]) -> list[Values]:
    frame = part.load(names, ReadAs.TEXT)
    return [frame[name] for name in names]


def _text(names: dict[str, str], part: Partition) -> pl.DataFrame:
    frame = part.load(list(dict.fromkeys(names.values())), ReadAs.TEXT)
    return pl.DataFrame([frame[found].str.strip_chars().alias(n) for n, found in names.items()])
