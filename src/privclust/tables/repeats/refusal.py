"""What is refused, or pointed out, while nobody has said which rows are one person's."""

from collections.abc import Sequence
from dataclasses import replace

from privclust.errors import ParameterError, TableError
from privclust.schema.columns import items_to_discover, to_discover
from privclust.support.names import listed
from privclust.tables.repeats.search import Repeat, RepeatSearch
from privclust.tables.table import Table

_REFUSED = " The private methods and the k-anonymous copies refuse such a table."


def check_unit(table: Table) -> Table:
    """Call this before a promise is made about each row. A few repeats only add a notice."""
    search = table.repeats
    if search and search.found and search.found[0].is_common:
        raise TableError(f"{_finding(search.found)} {_advice(search)}")
    notices = dict.fromkeys((*table.notices, *repeat_notices(search)))
    return replace(table, notices=tuple(notices))


def check_unit_for_discovery(table: Table) -> None:
    """Levels are text from the cells, and one person's many rows would pass for many people."""
    if notices := discovery_notices(table):
        raise ParameterError(notices[0])


def discovery_notices(table: Table) -> tuple[str, ...]:
    discovered = [*to_discover(table.columns), *items_to_discover(table.columns)]
    if not discovered or table.person is not None or table.schema.states_unit:
        return ()
    return (
        f"The levels of {listed(discovered)} cannot be discovered until the unit is stated, as a "
        f"level that one person has in many rows would be published. {_remedies(None)}",
    )


def repeat_notices(search: RepeatSearch | None) -> tuple[str, ...]:
    if not search or not search.found:
        return ()
    refused = _REFUSED if search.found[0].is_common else ""
    return (f"{_finding(search.found)}{refused} {_advice(search)}",)


def _advice(search: RepeatSearch) -> str:
    column = search.found[0].column
    if column in search.index_levels:
        return f"It is in the index, so make it a column with `reset_index()`. {_remedies(column)}"
    return _remedies(column)


def _finding(found: Sequence[Repeat]) -> str:
    (column, rows, repeats), *_ = found
    others = [each.column for each in found[1:] if each.is_common == found[0].is_common]
    too = f" (and in {listed(others)})" if others else ""
    return (
        f"Values repeat in {column!r}{too}: about {repeats:,} of {rows:,} rows have an earlier "
        "row's. So a person may have several rows, and would then be protected less."
    )


def _remedies(column: str | None) -> str:
    first = (
        "Name the column that identifies people with --person."
        if column is None
        else f"If {column!r} identifies people, give it as --person."
    )
    return (
        f"{first} If each row is a different person, give --person none. In a schema that is "
        'person = "COLUMN" or person = false, and in Python person="COLUMN" or person=False.'
    )
