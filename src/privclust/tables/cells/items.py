"""Cells to sets of items. A cell may be an item, a list, several with a mark between, or text."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import polars as pl
import pyarrow.compute as pc

from privclust.schema.columns import ItemsColumn
from privclust.support.arrays import Floats, Ints
from privclust.support.units import Sets, sets_from
from privclust.tables.cells.categories import WHITESPACE, filled_text, level_text
from privclust.tables.cells.series import listed_cells
from privclust.tables.cells.text import as_text
from privclust.tables.people.kernels import hash_text

_LONGEST_ITEM = 200  # characters; the rest is cut off
_WRITTEN_LIST = r"(?s)^\s*(?:\[(.*)\]|\{(.*)\})\s*$"
_WRITTEN_ITEM = r"""\s*"(?:[^"\\]|\\.)*"|\s*'(?:[^'\\]|\\.)*'|[^,]+"""
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\p{{L}}\p{{M}}\p{{N}}--{_UNSPACED}]"
_WORD = rf"[\p{{L}}--{_UNSPACED}]{_LETTER}+(?:'t\b)?"


class NamedSets(NamedTuple):
    """Sets, with a column for each of the different texts that occur in them."""

    sets: Sets
    names: pl.Series

    @classmethod
    def of(cls, cells: pl.Series, owners: Ints | None = None, units: int = 0) -> Self:
        """A set for each cell; or with their `owners`, for each of so many units."""
        lengths = np.ones(len(cells), np.int64)
        if cells.dtype == pl.List:
            lengths = cells.list.len().fill_null(0).to_numpy()
            cells = cells.explode(empty_as_null=False, keep_nulls=False)
        if owners is None:
            owners, units = np.arange(len(lengths)), len(lengths)
        encoded = pc.dictionary_encode(cells.rechunk().to_arrow())
        places, names = encoded.indices.fill_null(-1).to_numpy(), pl.Series(encoded.dictionary)
        sets = sets_from(np.repeat(owners, lengths), places, (units, len(names)))
        return cls(sets, as_text(names))

    def expanded(self, meanings: pl.Series) -> Self:
        """With each name replaced by what it stands for: an item, a list of them, or null."""
        inner, names = self.of(meanings)
        return type(self)((self.sets.astype(bool) @ inner.astype(bool)).astype(np.int8), names)

    def among(self, items: Sequence[str]) -> Sets:
        """With a column for each of these items, which match in any case."""
        known = pl.Series(items, dtype=pl.String).str.strip_chars().str.to_lowercase()
        found = pc.index_in(self.names.str.to_lowercase().to_arrow(), known.to_arrow())
        units, places = self.sets.tocoo().coords
        return sets_from(
            units, found.fill_null(-1).to_numpy()[places], (self.sets.shape[0], len(items))
        )

    @property
    def lists(self) -> pl.Series:
        return listed_cells(self.names.gather(self.sets.indices), np.diff(self.sets.indptr))

    @property
    def hashes(self) -> Floats:
        return hashed(self.sets, self.names)


def hashed(sets: Sets, names: pl.Series) -> Floats:
    """A number for each set, from its items alone; NaN for an empty one."""
    sums = sets @ (hash_text(names) >> np.uint64(36)).astype(np.int64)
    return np.where(np.diff(sets.indptr) > 0, sums, np.nan)


def texts_in(sources: Sequence[pl.Series]) -> NamedSets:
    """Each row's cells in these columns, with any lists taken apart."""
    if len(sources) == 1:
        return NamedSets.of(sources[0])
    lists = pl.concat(NamedSets.of(cells).lists for cells in sources)
    return NamedSets.of(lists, np.tile(np.arange(len(sources[0])), len(sources)), len(sources[0]))


def items_in(texts: NamedSets, column: ItemsColumn) -> NamedSets:
    """A declared item counts, even if it is also a stop word or a way to write a blank."""
    stop: Iterable[str] = ()
    if column.words:
        found = texts.expanded(words_in(filled_text(texts.names, column.missing)))
        stop = _english() if column.stop_words is None else map(str.lower, column.stop_words)
    else:
        found = texts.expanded(written_lists(texts.names, column.split))
    names = found.names.str.strip_chars(WHITESPACE)
    declared = names.str.to_lowercase().is_in([item.strip().lower() for item in column.items])
    names = names.zip_with(
        declared, level_text(names.set(names.is_in(list(stop)), None), column.missing)
    )
    return found.expanded(
        names.str.head(column.prefix or _LONGEST_ITEM).str.strip_chars(WHITESPACE)
    )


def written_lists(cells: pl.Series, mark: str | None = None) -> pl.Series:
    """Text as lists: cut at the mark, or else as JSON, Python and PostgreSQL write one.

    >>> written_lists(pl.Series(['{a,"b, c"}', "['d']", "e, f"])).to_list()
    [['a', 'b, c'], ['d'], ['e, f']]
    """
    if mark:
        return cells.str.split(mark)
    cell, item = pl.first(), pl.element().str.strip_chars()
    items = cell.str.replace(_WRITTEN_LIST, "$1$2").str.extract_all(_WRITTEN_ITEM)
    unquoted = item.str.replace(r"""(?s)^(?:"(.*)"|'(.*)')$""", "$1$2")
    items = items.list.eval(unquoted.str.replace_all(r"""\\(["'\\])""", "$1"))
    lists = pl.when(cell.str.contains(_WRITTEN_LIST)).then(items).otherwise(pl.concat_list(cell))
    return cells.to_frame().select(lists).to_series()


def words_in(texts: pl.Series) -> pl.Series:
    """In lower case. Where a script has no spaces, each two neighbouring characters are a word.

    >>> words_in(pl.Series(["I can’t pay Zoë's 50 €", "银行卡"])).to_list()
    [["can't", 'pay', 'zoë'], ['银行', '行卡']]
    """
    text = pl.first().str.normalize("NFKC").str.to_lowercase().str.replace_all("’", "'")
    shifted = text.str.replace_all(f"[{_UNSPACED}]([{_UNSPACED}]*)", " $1")
    pairs = (each.str.extract_all(f"[{_UNSPACED}]{{2}}") for each in (text, shifted))
    spaced = text.str.replace_all(r"'(s|m|d|re|ve|ll)\b", "").str.extract_all(_WORD)
    return texts.to_frame().select(pl.concat_list(spaced, *pairs)).to_series()


@cache
def _english() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # slow to load

    return frozenset(ENGLISH_STOP_WORDS)
