"""Which columns a job uses. Files and frames follow the same rule."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from privclust.errors import NoColumnError, SchemaError, TableError
from privclust.tables.declarations import Column, NumberColumn
from privclust.tables.names import is_identifier, listed, locate
from privclust.tables.schema import Schema

MAX_COLUMNS = 5_000
BLOCK_CELLS = 1_000_000
KEEP_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Selection:
    columns: dict[str, Column]
    positions: tuple[int, ...]
    """Where each of `columns` stands in the source. A count stands nowhere, so ignore its own."""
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
    counts = (name for name, column in declared.items() if column.is_count)
    names = [*names, *(name for name in counts if name not in names)]
    entries = dict(zip(locate(declared, names), declared.items(), strict=True))
    if len(entries) < len(declared):
        raise TableError("The schema names one column twice, spelled in two ways. Remove one.")
    excluded = {*locate(exclude, names), person}
    wanted = dict.fromkeys(locate(columns, names)) if columns else entries
    positions = tuple(position for position in wanted if position not in excluded)
    if not positions:
        cause = "--exclude leaves" if person is None else "the person column and --exclude leave"
        raise TableError(f"The table has no usable column: {cause} none of those named.")
    chosen = dict(entries.get(at, (names[at], NumberColumn())) for at in positions)
    if person is None:
        check_no_aggregates(chosen)
    return Selection(chosen, positions)


def check_no_aggregates(columns: Mapping[str, Column]) -> None:
    """For a table in which no person column is given."""
    for name, column in columns.items():
        if column.aggregate != "mean":
            raise SchemaError(
                f"The column {name!r} is a {column.aggregate} over a person's rows, but no column "
                "identifies people. Give --person, or set person in the schema."
            )


def select_numeric(
    names: Sequence[str],
    numeric: Collection[int],
    exclude: Sequence[str] = (),
    empty: Collection[int] = (),
) -> Selection:
    """The numeric columns, other than those named like identifiers."""
    excluded = set(locate(exclude, names))
    positions = []
    left_out: dict[str, list[str]] = {}
    for position, name in enumerate(names):
        if position in excluded:
            continue
        if position in empty:
            left_out.setdefault("empty", []).append(name)
        elif is_identifier(name):
            left_out.setdefault("named like identifiers", []).append(name)
        elif position not in numeric:
            left_out.setdefault("not numeric", []).append(name)
        else:
            positions.append(position)
    notices = tuple(f"Left out as {why}: {listed(which)}." for why, which in left_out.items())
    if not positions:
        remedy = (
            "To cluster on words such as Yes and No, list each column's `categories` in a schema, "
            "which `privclust schema` drafts. Name any columns of numbers with --columns."
        )
        raise NoColumnError(" ".join(("The table has no usable column.", *notices, remedy)))
    return Selection({names[at]: NumberColumn() for at in positions}, tuple(positions), notices)
