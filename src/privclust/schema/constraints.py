"""The rules that every line of a synthetic copy keeps, on blocks of values."""

from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, TypeAlias

import numpy as np

from privclust.errors import SchemaError
from privclust.schema.columns import DAYS_IN, Column, Columns, DateColumn, NumberColumn, by_kind
from privclust.schema.conditions import terms_of
from privclust.support.arrays import Floats, Mask
from privclust.support.names import category_key, listed

_ROUNDING = 1e-9  # between two units of time


class Order(NamedTuple):
    """One column lies on one side of another, by a gap that is never negative."""

    child: int
    parent: int
    side: int
    factor: float
    """From the parent's unit to the child's."""
    limits: tuple[float, float]
    """The parent's declared bounds, which the copy's will lie within."""

    def broken(self, block: Floats) -> Mask:
        gaps = self.side * (block[:, self.child] - self.factor * block[:, self.parent])
        return np.asarray(gaps < -_ROUNDING)


class Gate(NamedTuple):
    """A column applies only where others have certain levels."""

    child: int
    levels: dict[int, list[int]]
    otherwise: float

    def applies(self, block: Floats) -> Mask:
        each = [np.isin(np.floor(block[:, at]), own) for at, own in self.levels.items()]
        return np.asarray(np.all(each, axis=0))

    def is_otherwise(self, cells: Floats) -> Mask:
        return np.asarray(np.isnan(cells) if np.isnan(self.otherwise) else cells == self.otherwise)

    def broken(self, block: Floats) -> Mask:
        return ~self.applies(block) & ~self.is_otherwise(block[:, self.child])


Constraint: TypeAlias = Order | Gate


def constraints_of(columns: Columns) -> list[Constraint]:
    """Each comes after those on the columns that it reads."""
    names, found = list(columns), dict[int, Constraint]()
    for at, (name, column) in enumerate(columns.items()):
        keys = [key for key in ("at_least", "at_most", "only_if") if getattr(column, key, None)]
        if len(keys) > 1 or (column.otherwise is not None and not column.only_if):
            raise SchemaError(
                f"Give {name!r} one of `at_least`, `at_most` and `only_if`. `otherwise` goes with "
                "the last."
            )
        if keys:
            found[at] = _gate(name, columns) if column.only_if else _order(name, keys[0], columns)
    parents = {at: c.levels if isinstance(c, Gate) else [c.parent] for at, c in found.items()}
    try:
        return [found[at] for at in TopologicalSorter(parents).static_order() if at in found]
    except CycleError as error:
        circle = listed([names[at] for at in error.args[1][1:]])
        raise SchemaError(f"The rules of {circle} form a circle. Remove one.") from None


def _order(name: str, key: str, columns: Columns) -> Order:
    numbers, other = by_kind(columns).numbers, getattr(columns[name], key)
    if (
        name not in numbers
        or other not in numbers
        or _is_date(numbers[name]) != _is_date(numbers[other])
    ):
        raise SchemaError(
            f"`{key}` in {name!r} names {other!r}. Both must be columns in use, and be two numbers "
            "or two dates."
        )
    child, parent, side, factor = numbers[name], numbers[other], 1 if key == "at_least" else -1, 1.0
    if isinstance(child, DateColumn) and isinstance(parent, DateColumn) and child.is_one_date:
        side, factor = -side, DAYS_IN[parent.since] / DAYS_IN[child.since]  # later is less long ago
    return Order(
        list(columns).index(name),
        list(columns).index(other),
        side,
        factor,
        parent.bounds or (-np.inf, np.inf),
    )


def _gate(name: str, columns: Columns) -> Gate:
    column, names = columns[name], list(columns)
    levels = {
        names.index(other): places
        for other, condition in column.only_if.items()
        if (places := [_place(name, other, term, columns) for term in terms_of(condition)])
    }
    if column.otherwise is None:
        return Gate(names.index(name), levels, np.nan)
    if name in by_kind(columns).numbers and not isinstance(column.otherwise, str):
        return Gate(names.index(name), levels, column.otherwise)
    return Gate(names.index(name), levels, _place(name, name, str(column.otherwise), columns))


def _place(name: str, other: str, level: object, columns: Columns) -> int:
    column = by_kind(columns).categories.get(other)
    keys = [] if column is None or column.discover else list(map(category_key, column.categories))
    if not isinstance(level, str) or category_key(level) not in keys:
        raise SchemaError(
            f"The rule of {name!r} needs {level!r} to be a listed category of {other!r}, a column "
            "in use. List it, or correct the rule."
        )
    return keys.index(category_key(level))


def _is_date(column: Column) -> bool:
    return isinstance(column, DateColumn) and column.is_one_date


def as_gaps(orders: list[Order], block: Floats) -> Floats:
    """With each ordered column as its gap. A row that breaks the rule has none."""
    found = np.array(block)
    for order in orders:
        parents = order.factor * block[:, order.parent].clip(*order.limits)
        found[:, order.child] = np.maximum(order.side * (block[:, order.child] - parents), 0) + 0.0
    return found


def gap_column(column: NumberColumn) -> NumberColumn:
    """Its bounds are yet to be estimated."""
    return column.model_copy(update={"bounds": None, "scale": None, "whole": False})
