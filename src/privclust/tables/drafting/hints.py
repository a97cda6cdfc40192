"""What a table's first rows suggest for its schema. The answers are names and formats only."""

from collections.abc import Iterator

import polars as pl

from privclust.tables.people.identifiers import may_name_people, to_identifiers
from privclust.tables.read import TableFile
from privclust.tables.sources.source import ReadAs

_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}($|[T ])"
_DAYS = [
    *(mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *("%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y", "%d %B %Y"),
    *("%B %d, %Y", "%Y%m%d", "%Y%m", "%Y%m%d%H%M%S"),
]
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_JUDGED_CELLS = 2_000
_LISTS = {None: r"^[\[{].*[\]}]$", ";": r"^[^.?!]*;", "|": r"\|", ",": r"^[\w.-]+(,[\w.-]+)+$"}
_LEAST_LISTS = 0.25  # of the filled cells; many lists have just one item


def first_rows(file: TableFile) -> pl.DataFrame:
    names = list(file.names)
    return next(iter(file.sources[0].parts)).load(names, ReadAs.TEXT)[names]


def date_formats(cells: pl.Series) -> list[str | None]:
    """The formats that best read a column of dates, where None stands for ISO 8601.

    >>> date_formats(pl.Series(["01/02/2020"])), date_formats(pl.Series(["13/02/2020"]))
    (['%d/%m/%Y', '%m/%d/%Y'], ['%d/%m/%Y'])
    """
    filled = to_identifiers(cells).drop_nulls()
    filled = filled.gather_every(1 + len(filled) // _JUDGED_CELLS)
    least = 0.8 * len(filled)
    filled = filled.filter(filled.str.contains("[0-9]{4}"))  # %Y would take any short number
    if len(filled) <= least:
        return []
    if filled.str.contains(_ISO).sum() > least:
        return [None]
    read = {
        day + time: filled.str.to_date(day + time, strict=False).count()
        for day in _DAYS
        for time in _TIMES
    }
    most = max(read.values())
    return [each for each, count in read.items() if count == most > least]


def person_columns(file: TableFile, rows: pl.DataFrame) -> list[str]:
    """The columns that may identify people: first those in which someone seems to repeat."""
    repeating = [each.column for each in file.search.found]
    named = [c.name for c in rows if may_name_people(c.name) and 2 * c.n_unique() > c.count()]
    return list(dict.fromkeys([*repeating, *named]))


def link(ours: pl.DataFrame, theirs: pl.DataFrame) -> tuple[str | None, str | None]:
    """The column of each table whose identifiers are most nearly the same, if any are shared."""
    own = {cells.name: _distinct(cells) for cells in ours}
    shares = {}
    for cells in theirs:
        found = _distinct(cells)
        for name, known in own.items():
            if shared := len(known & found):
                shares[name, cells.name] = shared / len(known | found), name == cells.name
    return max(shares, key=shares.__getitem__) if shares else (None, None)


def _distinct(cells: pl.Series) -> set[str]:
    return set(to_identifiers(cells).drop_nulls().unique())


def list_marks(rows: pl.DataFrame) -> Iterator[tuple[str, str | None]]:
    """The columns in which many cells list several items, with the mark between those."""
    for cells in rows:
        filled = cells.head(_JUDGED_CELLS).drop_nulls()
        shares = {mark: filled.str.contains(form).sum() for mark, form in _LISTS.items()}
        mark = max(shares, key=shares.__getitem__)
        if shares[mark] > _LEAST_LISTS * len(filled):
            yield cells.name, mark
