"""The SELECT that gives each person or row their segment."""

from collections.abc import Mapping

from privclust.errors import ParameterError
from privclust.model.record import Record
from privclust.model.space import without_outcomes
from privclust.schema.redeclared import redeclared
from privclust.schema.schema import Schema
from privclust.sql.dialects import DIALECTS, case
from privclust.sql.query import Query
from privclust.sql.rules import labelled
from privclust.sql.units import Units, check_translatable
from privclust.tables.assembly import check_declared


def scoring_query(
    release: Record,
    dialect: str,
    table: str,
    tables: Mapping[str, str],
    key: str | None,
    later: Schema,
) -> str:
    if dialect not in DIALECTS:
        raise ParameterError(f"There is no dialect {dialect!r}. Choose from {', '.join(DIALECTS)}.")
    columns = without_outcomes(release.schema_.columns)
    check_translatable(release.schema_.published(None, columns))
    schema = redeclared(release.schema_, columns, later)
    schema = schema.for_labelling(schema.columns)
    check_declared(tables, schema.tables)
    if not (key := key or (schema.person and (later.person or schema.person))):
        raise ParameterError(
            "This release labels rows. Name the column that tells them apart, with --key or `key`."
        )
    if key.lower() in ("cluster", "name"):
        raise ParameterError(f"The result has a column {key!r} of its own. Rename it in a view.")
    further = dict.fromkeys(column.table for column in columns.values() if column.table)
    paths: dict[str | None, str] = {None: table}
    paths |= {name: tables.get(name) or schema.tables[name].name or name for name in further}

    query, own = Query(DIALECTS[dialect]), DIALECTS[dialect]
    units = Units(query, schema, paths, key)
    rows, unit, label = labelled(release.labeller(schema.columns), units, schema.columns)
    names = zip(release.numbers, release.names, strict=True)
    name = case(*((f"{label} = {number}", own.text(text)) for number, text in names))
    outputs = f'{unit} AS {own.name(key)}, {label} AS "cluster",\n  {name} AS "name"'
    return query.ending_in(f"SELECT {outputs}\nFROM {rows.name}")
