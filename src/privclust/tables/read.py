"""The one reader of files: parts, then frames of cells, then blocks of numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np
import polars as pl

from privclust.arrays import Floats
from privclust.engines import Blocks, Engine
from privclust.engines.threads import Threads
from privclust.errors import NoColumnError
from privclust.tables.columns.checking import Checked, Wanted, check, load
from privclust.tables.columns.identifiers import locate_person, repeat_notices
from privclust.tables.columns.numbers import Parsed, Style, looks_like_text
from privclust.tables.columns.people import Rows, by_person
from privclust.tables.columns.selection import Selection, select_named, select_numeric
from privclust.tables.columns.suspects import spelling_notices
from privclust.tables.declarations import NumberColumn
from privclust.tables.layout.choices import mark_choices, text_choices, workbook_choices
from privclust.tables.layout.marks import count_shapes, inferred_marks, judge, witnesses
from privclust.tables.names import locate
from privclust.tables.options import ReadOptions
from privclust.tables.schema import Layout
from privclust.tables.sources.opening import open_sources
from privclust.tables.sources.source import Partition, ReadAs, Source
from privclust.tables.table import Table

_KINDS = "which columns are numeric and not nearly empty"


def open_table(
    source: str | Path, options: ReadOptions | None = None, engine: Engine | None = None
) -> "TableFile":
    """Open a file, a folder or a glob pattern, and settle its layout."""
    options = options or ReadOptions()
    opened = open_sources(source, options.table, options.layout, engine or Threads())
    return TableFile(*opened, options)


@dataclass(frozen=True)
class TableFile:
    """An opened table. All its views have the same blocks, with the same rows."""

    files: tuple[Path, ...]
    sources: tuple[Source, ...]
    parts: Blocks[Partition]
    options: ReadOptions

    @property
    def names(self) -> tuple[str, ...]:
        return self.sources[0].names

    def text(self, names: Sequence[str]) -> Blocks[pl.DataFrame]:
        """The named columns as trimmed text, under the names given."""
        found = (self.names[at] for at in locate(names, self.names))
        return self.parts.map(partial(_text, dict(zip(names, found, strict=True))))

    def block_files(self) -> Blocks[Path]:
        """The file that each block comes from."""
        return self.parts.map(attrgetter("file"))

    def table(self, scratch: Path | None = None) -> Table:
        """The selected columns as numbers, after a pass that raises any error in the files.

        Grouping by person may write in `scratch`, a private folder that must outlast the table.
        """
        options, person = self.options, self._person
        person_at = None if person is None else self.names.index(person)
        selection = select_named(
            self.names, options.schema, options.columns, options.exclude, person_at
        )
        declared = self._declared_numeric()
        if selection is None and declared is not None:
            selection = select_numeric(self.names, declared, self._excluded)
        # What was found is for the holder. The guarantee says only what was left open.
        found = [choice for source in self.sources for choice in source.inferred]
        inferred = list(self._layout_choices(selection))

        positions = selection.positions if selection else self._candidates()
        columns = selection.columns.values() if selection else [NumberColumn()] * len(positions)
        wanted = dict(zip(positions, columns, strict=True))
        named = [("" if c.is_count else self.names[at], c) for at, c in wanted.items()]
        style = None
        if all(at in (declared or ()) for at, column in wanted.items() if column.holds_numbers):
            checked = check(self.parts, named, person, self._stated_style(declared))
        else:
            style, checked = self._check_in_style(named)
            found += inferred_marks(style, options.layout)
            inferred += mark_choices(options.layout)
        if selection is None:
            selection = self._select_by_majority(positions, checked)
            found.append(_KINDS)
            inferred.append(_KINDS)

        index = {position: at for at, position in enumerate(positions)}
        used = [index[position] for position in selection.positions]
        choices = tuple(dict.fromkeys(inferred))
        notices = (
            *([f"Inferred from the file: {'; '.join(dict.fromkeys(found))}."] if found else []),
            *dict.fromkeys(notice for source in self.sources for notice in source.notices),
            *selection.notices,
            *checked.notices(used),
            *spelling_notices(self.sources[0].sample, named, _KINDS not in inferred),
        )
        blocks = checked.blocks.map(partial(_take, used))
        table = Table(selection.columns, blocks, choices, notices, checked.sizes, style)
        if options.schema:  # the layout is this file's own, and a later one may differ
            table = replace(table, schema=options.schema.model_copy(update={"layout": Layout()}))
        if person is None:
            return table
        rows = checked.blocks.map(partial(_rows, used))
        return by_person(table, person, rows, checked.sizes, scratch)

    def unit_notices(self) -> tuple[str, ...]:
        """A warning if rows seem not to be people. To stay cheap, it reads two blocks at most."""
        if self._person is not None:
            return ()
        firsts = [next(iter(source.parts)) for source in self.sources[:2]]
        repeats = partial(_repeats, list(self.names))
        (notices,) = self.parts.engine.blocks([firsts]).run(repeats, "Reading")
        return notices

    @property
    def _person(self) -> str | None:
        person = self.options.person_column
        return None if person is None else self.names[locate_person(person, self.names)]

    @property
    def _excluded(self) -> Sequence[str]:
        person = self._person
        return self.options.exclude if person is None else (*self.options.exclude, person)

    def _layout_choices(self, named: Selection | None) -> Iterator[str]:
        """By format alone: only text has a separator, and only Parquet has types."""
        layout = self.options.layout
        if any(source.separator for source in self.sources):
            yield from text_choices(layout)
        if any(not source.separator and source.numeric is None for source in self.sources):
            places = named.positions if named else ()
            used = [n for at, n in enumerate(self.names) if at in places or n == self._person]
            yield from workbook_choices(layout, used if named else (), self.names)

    def _stated_style(self, declared: set[int] | None) -> Style:
        """The style where no column of numbers is text, so that nothing need be inferred."""
        return Style((declared is None and self.options.layout.decimal) or ".")

    def _declared_numeric(self) -> set[int] | None:
        """The columns that are numeric by the metadata of every file, if all have metadata."""
        kinds = [source.numeric for source in self.sources if source.numeric is not None]
        if len(kinds) < len(self.sources):
            return None
        return {at for at, name in enumerate(self.names) if all(name in kind for kind in kinds)}

    def _candidates(self) -> tuple[int, ...]:
        """The columns worth parsing, since their first rows are not plainly text."""
        sample = self.sources[0].sample
        maybe = {at for at, name in enumerate(self.names) if not looks_like_text(sample[name])}
        return select_numeric(self.names, maybe, self._excluded).positions

    def _select_by_majority(self, positions: Sequence[int], checked: Checked) -> Selection:
        if not checked.rows:
            raise NoColumnError(
                "The table has names but no rows. Check the file, or give --header 0 if its one "
                "row is data."
            )
        numeric, empty = (set(np.compress(m, positions)) for m in (checked.numeric, checked.empty))
        return select_numeric(self.names, numeric, self._excluded, empty)

    def _check_in_style(self, columns: Wanted) -> tuple[Style, Checked]:
        """Trust the first rows' marks if all other cells agree, and otherwise ask every cell."""
        names = witnesses(columns, self.sources[0].sample, self.options.layout)
        read = partial(check, self.parts, columns, self._person)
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


def _take(used: Sequence[int], block: Parsed) -> Floats:
    return block.values if len(used) == block.values.shape[1] else block.values.take(used, axis=1)


def _rows(used: Sequence[int], block: Parsed) -> Rows:
    assert block.identifiers is not None
    return Rows(block.identifiers, _take(used, block))


def _repeats(names: list[str], parts: Sequence[Partition]) -> tuple[str, ...]:
    return repeat_notices(pl.concat(part.load(names, ReadAs.TEXT)[names] for part in parts))


def _text(names: dict[str, str], part: Partition) -> pl.DataFrame:
    frame = part.load(list(dict.fromkeys(names.values())), ReadAs.TEXT)
    return pl.DataFrame([frame[found].str.strip_chars().alias(n) for n, found in names.items()])
