"""Which columns a job uses. Files and frames follow the same rule."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from privclust.errors import NoColumnError, SchemaError, TableError
from privclust.schema.columns import (
    CategoryColumn,
    Column,
    NumberColumn,
    by_kind,
    is_count,
    names_read,
    source_of,
)
from privclust.schema.schema import Schema
from privclust.support.names import find, listed, locate
from privclust.support.sentences import Sentence
from privclust.tables.cells.purposes import Purpose, purposes

MAX_COLUMNS = 5_000
BLOCK_CELLS = 1_000_000
LIST_CELLS = 20  # that a list is taken to hold, in sizing the blocks
KEEP_BYTES = 256 * 2**20
LEFT_OUT = "left-out"
"""The code of the notices about columns that were not chosen."""

_DATES, _TEXT = "dates", "not numeric"
_ADVICE = {
    _DATES: "To use one as the time since, see the draft from `privclust schema`.",
    _TEXT: "To use those that are categories, list their `categories` in a schema. A private "
    "method can also discover them, with --all-columns.",
    f"named like {Purpose.CODE.value}": "--all-columns describes them as categories.",
}
_IF_MEASUREMENTS = "To use any as numbers, name the columns with --columns or in a schema."

Judge: TypeAlias = Callable[[Sequence[str]], Collection[str]]
"""Those of these columns whose cells are of some kind."""


@dataclass(frozen=True)
class Selection:
    columns: dict[str, Column]
    positions: tuple[int, ...]
    """Where each of `columns` stands in the source. Ignore the place of a derived one."""
    notices: tuple[str, ...] = ()


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise TableError(
            f"The table has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save a copy with only the columns that you need."
        )


def block_rows(width: int) -> int:
    return max(1, BLOCK_CELLS // max(1, width))


def select_named(
    names: Sequence[str],
    schema: Schema | None,
    columns: Sequence[str] = (),
    exclude: Sequence[str] = (),
    person: int | None = None,
) -> Selection | None:
    """The columns that the user or else the schema asks for; None when neither names any."""
    declared = schema.columns if schema else {}
    if not (columns or declared):
        return None
    own = {name: source_of(name, column) for name, column in declared.items()}
    names = [*names, *(name for name in declared if own[name] != name and name not in names)]
    entries = dict(zip(locate(declared, names), declared.items(), strict=True))
    if len(entries) < len(declared):
        raise TableError("The schema names one column twice, spelled in two ways. Remove one.")
    excluded = {*locate(exclude, names), person}
    gone = [names[at] for at in locate(exclude, names)]
    excluded |= {
        at for at, (n, _) in entries.items() if own[n] and find(own[n] or n, names) in gone
    }
    wanted = dict.fromkeys(locate(columns, names)) if columns else entries
    positions = tuple(position for position in wanted if position not in excluded)
    if not positions:
        cause = "--exclude leaves" if person is None else "the person column and --exclude leave"
        raise TableError(f"The table has no usable column: {cause} none of those named.")
    chosen = dict(entries.get(at, (names[at], NumberColumn())) for at in positions)
    chosen |= by_kind(declared).weights
    if schema and schema.contrasts and (lacking := schema.contrasts.lacking(chosen)):
        raise SchemaError(f"The contrasts are adjusted for {listed(lacking)}. Do not leave it out.")
    if person is None:
        check_no_aggregates(chosen)
    return Selection(chosen, positions)


def check_no_aggregates(columns: Mapping[str, Column]) -> None:
    """For a table in which no person column is given."""
    for name, column in columns.items():
        if column.aggregate != "mean" or column.table:
            raise SchemaError(
                f"The column {name!r} is a {column.aggregate} over a person's rows, but no column "
                "identifies people. Give --person, or set person in the schema."
            )


def sources_in(names: Sequence[str], columns: Mapping[str, Column]) -> list[tuple[str, Column]]:
    """Each column beside its source, with every name spelled as in this table."""
    found = []
    for name, column in columns.items():
        asked = names_read(name, column)
        try:
            spelled = {n: names[at] for n, at in zip(asked, locate(asked, names), strict=True)}
        except TableError as error:
            if name.endswith(" "):
                raise TableError(f"{error} The schema's cohort needs it.") from None
            hint = "" if column.table else " If it is in a further table, name that with `table`."
            raise TableError(f"{error} The schema's column {name!r} needs it.{hint}") from None
        conditions, column = len(column.where), column.respelled(spelled.__getitem__)
        if len(column.where) < conditions:
            raise SchemaError(f"The `where` of {name!r} names one column twice. Remove one.")
        found.append(("" if is_count(column) else spelled[asked[-1]], column))
    return found


def columns_of(table: str | None, columns: Mapping[str, Column]) -> dict[str, Column]:
    """Those of one table. A main table with none still has its rows counted, to find the people."""
    own = {name: column for name, column in columns.items() if column.table == table}
    return own or {"": NumberColumn(aggregate="count")}


def further_tables(columns: Mapping[str, Column]) -> list[str]:
    return list(dict.fromkeys(column.table for column in columns.values() if column.table))


def select_numeric(
    names: Sequence[str],
    numeric: Collection[int],
    exclude: Sequence[str] = (),
    empty: Collection[int] = (),
    dates_among: Judge = lambda _: (),
) -> Selection:
    """The columns that measure something: numbers, but not identifiers, codes, dates and so on."""
    excluded, named = set(locate(exclude, names)), purposes(names)
    reasons: dict[str, str | None] = {}
    for at, name in enumerate(names):
        if at in excluded:
            continue
        if at in empty:
            reasons[name] = "empty"
        elif name in named:
            reasons[name] = f"named like {named[name].value}"
        else:
            reasons[name] = None if at in numeric else _TEXT
    reasons |= dict.fromkeys(dates_among([n for n, why in reasons.items() if not why]), _DATES)
    if all(reasons.values()):  # a table of places alone is there to be clustered by place
        usable = (names[at] for at in numeric if at not in empty and at not in excluded)
        reasons |= dict.fromkeys(name for name in usable if named.get(name) is Purpose.COORDINATE)

    left_out: dict[str, list[str]] = {}
    for name, why in reasons.items():
        if why:
            left_out.setdefault(why, []).append(name)
    notices = [
        f"Left out as {why}: {listed(which)}. {_ADVICE.get(why, '')}".rstrip()
        for why, which in left_out.items()
    ]
    positions = tuple(at for at, name in enumerate(names) if reasons.get(name, "") is None)
    if not positions:
        raise NoColumnError(
            " ".join(("The table has no usable column.", *notices, _IF_MEASUREMENTS))
        )
    if left_out.keys() - {"empty", _TEXT, _DATES, f"named like {Purpose.IDENTIFIER.value}"}:
        notices.append(_IF_MEASUREMENTS)
    coded = tuple(Sentence(notice, LEFT_OUT) for notice in notices)
    return Selection({names[at]: NumberColumn() for at in positions}, positions, coded)


def select_all(
    names: Sequence[str],
    used: Mapping[str, Column],
    exclude: Sequence[str],
    categories_among: Judge,
) -> Selection:
    """`used`, and each other column that holds categories. Those are clustered on only if alone."""
    sources = (find(source_of(name, column) or name, names) for name, column in used.items())
    taken = {*sources, *(find(name, names) for name in (*used, *exclude))}
    rest, named = [name for name in names if name not in taken], purposes(names)
    found = categories_among([n for n in rest if named.get(n, Purpose.CODE) is Purpose.CODE])
    levels = {"categories": "discover", "role": "describe" if used else "cluster"}
    columns = {**used, **dict.fromkeys(found, CategoryColumn.model_validate(levels))}
    left_out = [name for name in rest if name not in columns]
    notice = (
        f"Left out, as they hold no categories: {listed(left_out)}. To use a date or any other of "
        "them, see the draft from `privclust schema`."
    )
    if not columns:
        raise NoColumnError(f"The table has no usable column. {notice if left_out else ''}".strip())
    return Selection(columns, (), (notice,) if left_out else ())
