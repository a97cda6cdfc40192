"""Which columns a job uses. Files and frames follow the same rule."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from privclust.errors import TableError
from privclust.tables.names import is_identifier, listed, locate
from privclust.tables.schema import Column, Schema

MAX_COLUMNS = 5_000
BLOCK_CELLS = 1_000_000


@dataclass(frozen=True)
class Selection:
    columns: dict[str, Column]
    positions: tuple[int, ...]
    """Where each of `columns` stands in the source."""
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
) -> Selection | None:
    """The columns that the user or else the schema asks for; None when neither names any."""
    declared = schema.columns if schema else {}
    if not (columns or declared):
        return None
    entries = dict(zip(locate(declared, names), declared.items(), strict=True))
    if len(entries) < len(declared):
        raise TableError("The schema names one column twice, spelled in two ways. Remove one.")
    excluded = set(locate(exclude, names))
    wanted = dict.fromkeys(locate(columns, names)) if columns else entries
    positions = tuple(position for position in wanted if position not in excluded)
    if not positions:
        raise TableError("The table has no usable column: --exclude leaves none of those named.")
    return Selection(dict(entries.get(at, (names[at], Column())) for at in positions), positions)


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
        remedy = "Name the columns that hold numbers with --columns or in a schema."
        raise TableError(" ".join(("The table has no usable column.", *notices, remedy)))
    return Selection({names[at]: Column() for at in positions}, tuple(positions), notices)
