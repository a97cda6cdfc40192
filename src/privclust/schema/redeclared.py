"""A saved schema, as it applies to a later table that comes with a schema of its own.

The later one may say how its cells are written, and move the period. It is never half applied: any
other difference in what a column means is refused.
"""

from collections.abc import Mapping
from datetime import date
from typing import Any

from privclust.errors import SchemaError
from privclust.schema.columns import (
    CategoryColumn,
    Column,
    Columns,
    DateColumn,
    ItemsColumn,
    by_kind,
)
from privclust.schema.conditions import Condition, Range
from privclust.schema.schema import Schema
from privclust.support.names import category_key, find, listed

TAKEN = frozenset(
    {"missing", "quartiles", "date_format", "latest_year", "decimal", "commonest", "where"}
    | {"label", "unit", "sd"}
)
"""The keys that the later schema has a say in."""
KEPT = frozenset(
    {"role", "bounds", "scale", "weight", "whole", "categories", "other", "discover", "cluster_on"}
    | {"items", "themes", "vector", "only_if", "otherwise", "at_least", "at_most"}
)
"""The keys that place a value among the segments, and do not change the value."""

_CALENDAR_DAYS = 3  # by which two months, quarters or years can differ


def redeclared(saved: Schema, needed: Columns, given: Schema, holder: str = "release") -> Schema:
    """The `needed` part of `saved`, with the period, files and spellings that are `given`."""
    columns = dict(needed)
    saved = saved.model_copy(update={"columns": dict(needed)})
    for name, column in given.columns.items():
        if same := find(name, list(columns)):
            columns[same] = _amended(same, saved.columns[same], column, holder)
    _check_models_named(columns, given, holder)
    changes = {
        "columns": columns,
        "as_of": given.as_of or saved.as_of,
        "cohort": given.cohort or saved.cohort,
        "tables": saved.tables | given.tables,
        "layout": given.layout if "layout" in given.model_fields_set else saved.layout,
    }
    later = saved.model_copy(update=changes)
    _check_moved_together(saved, later, holder)
    return later


def same_cohort(was: Schema, now: Schema) -> bool:
    """But for the period."""
    old, new = was.cohort, now.cohort
    if not (old and new):
        return old == new
    return (old.keep, old.where.keys()) == (new.keep, new.where.keys()) and all(
        _alike(old.where[name], new.where[name]) for name in old.where
    )


def changed(column: Column, **changes: Any) -> Column:
    """Checked afresh, as a release with a column that contradicts itself would not load."""
    kind = type(column)
    return kind(
        **column.model_dump() | {k: v for k, v in changes.items() if k in kind.model_fields}
    )


def _check_models_named(columns: Columns, given: Schema, holder: str) -> None:
    """A release may come from anyone, and must not choose what is downloaded and run."""
    named = {column.embed for column in by_kind(given.columns).sets.values()}
    for name, column in by_kind(columns).sets.items():
        if column.is_embedded and column.embed not in named:
            raise SchemaError(
                f"The {holder} embeds {name!r} with the model {column.embed!r}. If you trust it, "
                "give a schema that declares that column with this `embed`."
            )


def _amended(name: str, own: Column, given: Column, holder: str) -> Column:
    changes = given.model_dump(include=set(TAKEN - {"where"}), exclude_unset=True)
    changes["missing"] = tuple(dict.fromkeys(own.missing + given.missing))
    if not own.model_dump(include={"yes"}):  # a later table's words may need what the first did not
        changes |= given.model_dump(include={"yes"})
    # An entry that only says how cells are written does not declare the column anew.
    if given.model_fields_set - changes.keys():
        if differences := _differences(name, changed(own, **changes), given):
            raise SchemaError(
                f"The schema's column {name!r} differs from the {holder}'s in "
                f"{' and '.join(differences)}, and so would mean something else. Declare it as the "
                f"{holder} does: only `as_of` and windows of dates can move."
            )
        changes["where"] = _respelled(given.where, own)
    return changed(own, **changes)


def _differences(name: str, own: Column, given: Column) -> list[str]:
    if isinstance(own, CategoryColumn) != isinstance(given, CategoryColumn):
        return ["whether it has `categories`"]
    if isinstance(own, ItemsColumn) != isinstance(given, ItemsColumn):
        return ["whether it has `items`"]
    was, now = (each.model_dump(exclude=set(TAKEN | KEPT)) for each in (own, given))
    for settings in (was, now):
        settings["from"] = settings["from"] or name
    for key in ("from", "order_by"):
        if was[key] and now[key] and find(now[key], [was[key]]):
            now[key] = was[key]
    found = [f"`{key}`" for key in was | now if was.get(key) != now.get(key)]
    where = _respelled(given.where, own)
    if where.keys() != own.where.keys() or not all(_alike(own.where[n], where[n]) for n in where):
        found.append("the rows that `where` chooses, or the length of its window")
    return found


def _respelled(where: Mapping[str, Any], own: Column) -> dict[str, Any]:
    return {find(name, list(own.where)) or name: cells for name, cells in where.items()}


def _alike(was: Condition, now: Condition) -> bool:
    """Whether two conditions are the same, or one window of dates at two times."""
    if isinstance(was, tuple) and isinstance(now, tuple):
        old, new = (
            {category_key(t) if isinstance(t, str) else t for t in each} for each in (was, now)
        )
        return old == new
    if not (isinstance(was, Range) and isinstance(now, Range) and was.holds_dates):
        return was == now
    ends = (was.start, now.start), (was.end, now.end)
    if any(type(old) is not type(new) for old, new in ends):
        return False
    moves = [
        (new - old).days for old, new in ends if isinstance(old, date) and isinstance(new, date)
    ]
    # A window slides, or grows from a fixed start.
    return moves[0] == 0 or max(moves) - min(moves) <= _CALENDAR_DAYS


def _check_moved_together(saved: Schema, later: Schema, holder: str) -> None:
    was, now = _windows(saved), _windows(later)
    moved = list(dict.fromkeys(place[0] for place in was if was[place] != now.get(place)))
    stayed = list(dict.fromkeys(place[0] for place in was if was[place] == now.get(place)))
    day_moved = saved.as_of is not None and later.as_of != saved.as_of
    if stayed and (day_moved or moved):
        what = f"`as_of` from {saved.as_of}" if day_moved else f"the window of {listed(moved)}"
        raise SchemaError(
            f"The schema moves {what}, but not the {holder}'s window of dates in {listed(stayed)}, "
            "so the columns would be of different periods. Declare each with its new `where`, or "
            "move nothing."
        )
    if moved and not day_moved and any(isinstance(c, DateColumn) for c in saved.columns.values()):
        raise SchemaError(
            f"The schema moves the window of {listed(moved)}, but time is still counted to the "
            f"{holder}'s {saved.as_of}. Give the new `as_of` too."
        )


def _windows(schema: Schema) -> dict[tuple[str, str], Range]:
    """By the column, and the one whose dates choose its rows."""
    return {
        (name, dates): window
        for name, column in (*schema.columns.items(), ("[cohort]", schema.cohort))
        for dates, window in (column.where.items() if column else ())
        if isinstance(window, Range) and window.holds_dates
    }
