"""From a database's tables to a row for each unit, with the values that its schema derives."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from privclust.errors import ParameterError
from privclust.schema.columns import (
    ANY_CELL,
    DAYS_IN,
    CategoryColumn,
    Column,
    DateColumn,
    ItemsColumn,
    NumberColumn,
    is_count,
)
from privclust.schema.schema import Schema
from privclust.sql.cells import Cell, in_any_case
from privclust.sql.dialects import all_of, case, real
from privclust.sql.query import Query, Relation
from privclust.tables.cells.dates import day_number
from privclust.tables.cells.flags import NO
from privclust.tables.cells.spellings import BLANK, NOT_FILLED


class _Table(NamedTuple):
    rows: Relation
    unit: str
    counted: str
    """Whether a row is in the cohort."""


class Units:
    """`key` names the person column, or else the one that tells the rows apart."""

    def __init__(
        self, query: Query, schema: Schema, tables: Mapping[str | None, str], key: str
    ) -> None:
        self._query, self._schema, self._paths, self._key = query, schema, tables, key
        self._columns = list(schema.columns.items())
        self._tables = {name: self._open(name) for name in tables}
        self._people = {
            name: query.relation(f"{table.rows.name} GROUP BY {table.unit}")
            for name, table in self._tables.items()
            if schema.person
        }
        self._joined: list[tuple[str, str]] = []

    def value(self, position: int) -> str:
        """A formula for the column's number, or its level's place."""
        name, column = self._columns[position]
        assert isinstance(column, NumberColumn | CategoryColumn)
        table, chosen = self._tables[column.table], self._chosen(column)
        if is_count(column):
            cells = table.rows.let(case((chosen, 1)))
        else:
            cell = self._cell(table.rows, column.source or name, column.date_format).only(chosen)
            cells = table.rows.let(
                _level(cell, column)
                if isinstance(column, CategoryColumn)
                else self._number(cell, column)
            )
            if isinstance(column, CategoryColumn) and column.aggregate == "mean" and self._people:
                times = f"count({cells}) OVER (PARTITION BY {table.unit}, {cells})"
                return self._at_end(column, cells, table.rows.let(times), "max", "min")
        return self._aggregated(column, cells, chosen) if self._people else cells

    def sums(self, position: int, amounts: Mapping[int, list[float]]) -> list[str]:
        """For each unit that has any of these items, the sums of their amounts; or else NULL."""
        name, column = self._columns[position]
        assert isinstance(column, ItemsColumn)
        held, (unit, place) = self._held(name, column)
        table, (listed, *parts) = self._query.values(
            [[at, *map(real, own)] for at, own in amounts.items()]
        )
        summed = self._query.relation(f"{held} JOIN {table} ON {place} = {listed} GROUP BY {unit}")
        self._joined.append((summed.name, summed.take(unit)))
        return [summed.take(f"sum(CAST({part} AS DOUBLE PRECISION))") for part in parts]

    def gathered(self) -> tuple[Relation, str]:
        """Once every value was asked for: the relation that has them all, and its key."""
        main = self._tables[None]
        if self._people:
            people, *further = self._people.items()
            start, unit = people[1].name, people[1].take(main.unit)
            key = unit
            joins = [(own.name, own.take(self._tables[name].unit)) for name, own in further]
        else:
            start, unit, key = main.rows.name, main.unit, self._cell(main.rows, self._key).stored
            joins = []
        source = start + "".join(
            f"\nLEFT JOIN {n} ON {on} = {unit}" for n, on in joins + self._joined
        )
        return self._query.relation(source, whole=True), key

    def _open(self, name: str | None) -> _Table:
        schema = self._schema
        rows = self._query.relation(f"{self._query.dialect.table(self._paths[name])} AS t")
        if schema.person:
            own = (name and schema.tables[name].person) or self._key
            unit = self._cell(rows, own).without(NOT_FILLED).text
        else:
            self._cell(rows, self._key)
            unit = rows.let("row_number() OVER ()")
        counted = self._in_cohort(rows, unit) if name is None else "TRUE"
        rows.filter = all_of([counted, *[f"{unit} IS NOT NULL"] * bool(schema.person)])
        return _Table(rows, unit, counted)

    def _in_cohort(self, rows: Relation, unit: str) -> str:
        if not (cohort := self._schema.cohort):
            return "TRUE"
        steps = (self._cell(rows, n, cohort.date_format).meets(c) for n, c in cohort.where.items())
        passed = rows.let(all_of(steps))
        if not cohort.order_by:
            return passed
        key = self._cell(rows, cohort.order_by, cohort.date_format).only(passed).order
        order = f"{key} {'DESC' if cohort.keep == 'last' else 'ASC'} NULLS LAST"
        return rows.let(
            f"{key} IS NOT NULL AND row_number() OVER (PARTITION BY {unit} ORDER BY {order}) = 1"
        )

    def _cell(self, rows: Relation, name: str, date_format: str | None = None) -> Cell:
        stored = rows.take(f"t.{self._query.dialect.name(name)}")
        return Cell(rows, name, stored, self._schema.as_of, date_format)

    def _chosen(self, column: Column) -> str:
        rows, _, counted = self._tables[column.table]
        tests = [self._cell(rows, n, column.date_format).meets(c) for n, c in column.where.items()]
        return rows.let(all_of([counted, *tests])) if tests else counted

    def _number(self, cell: Cell, column: NumberColumn) -> str:
        if column.aggregate == "any" and column.yes not in ((), ANY_CELL):
            return case((cell.among(column.yes), 1))
        if column.aggregate == "any":
            return case((f"{cell.without(NOT_FILLED, [*column.missing, *NO]).text} IS NOT NULL", 1))
        if isinstance(column, DateColumn) and column.aggregate != "count":
            assert self._schema.as_of
            end = str(day_number(self._schema.as_of))
            if column.until:
                until = self._cell(cell.rows, column.until, column.date_format)
                until = until.without(NOT_FILLED, column.missing)
                end = case((f"{until.text} IS NULL", end), otherwise=until.day)
            days = f"CAST({end} - {cell.without((), column.missing).day} AS DOUBLE PRECISION)"
            return f"{days} / {real(DAYS_IN[column.since])}"
        if column.aggregate in ("count", "distinct"):
            text = cell.without(NOT_FILLED, column.missing).text
            return text if self._people else case((f"{text} IS NOT NULL", 1))
        layout = (self._schema.tables[column.table] if column.table else self._schema).layout
        is_comma = (column.decimal or layout.decimal) == "," or layout.thousands == "."
        return replace(cell, decimal_comma=is_comma).without((), column.missing).number

    def _aggregated(self, column: NumberColumn | CategoryColumn, cells: str, chosen: str) -> str:
        take = self._people[column.table].take
        match column.aggregate:
            case "first" | "last":
                assert column.order_by
                rows, end = (
                    self._tables[column.table].rows,
                    "min" if column.aggregate == "first" else "max",
                )
                order = self._cell(rows, column.order_by, column.date_format).only(chosen).order
                return self._at_end(column, cells, order, end, end)
            case "count":
                return f"coalesce({take(f'count({cells})')}, 0)"
            case "distinct":
                return f"coalesce({take(f'count(DISTINCT {cells})')}, 0)"
            case "any":
                return f"coalesce({take(f'max({cells})')}, 0)"
            case "sum" if column.where or column.table:
                return f"coalesce({take(f'sum({cells})')}, 0)"
            case kind:
                return take(f"{kind.replace('mean', 'avg')}({cells})")

    def _at_end(self, column: Column, cells: str, order: str, end: str, of_ties: str) -> str:
        """The cell at one `end` of the order, among a person's filled ones."""
        rows, unit, _ = self._tables[column.table]
        best = rows.let(
            f"{end}({case((f'{cells} IS NOT NULL', order))}) OVER (PARTITION BY {unit})"
        )
        return self._people[column.table].take(f"{of_ties}({case((f'{order} = {best}', cells))})")

    def _held(self, name: str, column: ItemsColumn) -> tuple[str, list[str]]:
        """Each unit, beside the place of each of its items."""
        query, dialect, (rows, unit, _) = (
            self._query,
            self._query.dialect,
            self._tables[column.table],
        )
        rows.keeping, selects = "MATERIALIZED ", []  # so that the rows' numbers hold
        for source in (column.source or name, *column.also_from):
            text = self._cell(rows, source).only(self._chosen(column)).text
            if column.split:
                selects.append(dialect.pieces(unit, text, column.split, rows.name))
            else:
                message = dialect.text(f"privclust: give {source} a row for each item. It holds ")
                failure = f"CAST({dialect.failure(f'{message} || {text}')} AS TEXT)"
                checked = case((f"substr({text}, 1, 1) IN ('[', '{{')", failure), otherwise=text)
                selects.append(f"SELECT {unit}, {checked} FROM {rows.name}")
        every, (whose, piece) = query.define(2, "\nUNION ALL ".join(selects))
        pieces = query.relation(every, whole=True)
        blank = BLANK - {item.strip().lower() for item in column.items}
        cell = Cell(pieces, name, piece, self._schema.as_of, column.date_format).without(
            blank, column.missing
        )
        if column.prefix:
            cut = pieces.let(f"substr({cell.text}, 1, {column.prefix})")
            cell = Cell(pieces, name, cut, cell.as_of, cell.date_format)
        if column.groups:
            return query.define(
                2, f"SELECT DISTINCT {whose}, {_group(cell, column)} FROM {pieces.name}"
            )
        words = [(at, item.strip().lower()) for at, item in enumerate(column.items)]
        selects = []
        if plain := [(at, dialect.text(word)) for at, word in words if word.isascii()]:
            table, (place, word) = query.values(plain)
            selects.append(f"{place} FROM {pieces.name} JOIN {table} ON {cell.folded} = {word}")
        if others := [(at, dialect.pattern(in_any_case(w))) for at, w in words if not w.isascii()]:
            table, (place, word) = query.values(others)
            selects.append(
                f"{place} FROM {pieces.name} JOIN {table} ON {dialect.matches(cell.text, word)}"
            )
        return query.define(
            2, "\nUNION ".join(f"SELECT DISTINCT {whose}, {each}" for each in selects)
        )


def _level(cell: Cell, column: CategoryColumn) -> str:
    filled = cell.without(BLANK, column.missing)
    rest = (
        case((f"{filled.text} IS NOT NULL", len(column.categories) - 1)) if column.other else "NULL"
    )
    if column.groups:
        return f"coalesce({_group(filled, column)}, {rest})"
    levels = ((cell.among([level]), at) for at, level in enumerate(column.categories))
    return case(*levels, otherwise=rest)


def _group(filled: Cell, column: CategoryColumn | ItemsColumn) -> str:
    groups = ((filled.meets(each), at) for at, each in enumerate(column.groups.values()))
    return case((f"{filled.text} IS NULL", "NULL"), *groups)


def check_translatable(schema: Schema) -> None:
    faults = [
        f"`{key}` in {name!r}"
        for name, column in schema.columns.items()
        for key in ("vector", "embed", "words", "censored")
        if getattr(column, key, None) not in (None, False, "missing")
    ]
    faults += (
        f'identifiers = "loose" in the table {name!r}'
        for name, table in schema.tables.items()
        if table.identifiers == "loose"
    )
    if faults:
        raise ParameterError(
            f"SQL cannot repeat {', or '.join(faults)}. Label the rows with `privclust predict`, "
            "or derive that in the database and cluster on the result."
        )
