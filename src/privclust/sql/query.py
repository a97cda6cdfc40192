"""A query as a series of named steps, each of which adds columns to the one before."""

import re
from collections.abc import Iterable, Sequence
from itertools import count

from privclust.errors import ParameterError
from privclust.sql.dialects import Dialect

MOST_COLUMNS = 1500


class Query:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self._numbers = dialect, count(1)
        self._parts: list[Relation | str] = []

    def alias(self) -> str:
        return f"v{next(self._numbers)}"

    def relation(self, source: str, *, whole: bool = False) -> "Relation":
        """`source` is what follows FROM. With `whole`, all its columns are kept."""
        self._parts.append(found := Relation(self, self._name(), source, whole))
        return found

    def define(self, width: int, select: str) -> tuple[str, list[str]]:
        """The result's name, and those of its columns."""
        name, columns = self._name(), [self.alias() for _ in range(width)]
        self._parts.append(f"{name}({', '.join(columns)}) AS (\n{select}\n)")
        return name, columns

    def values(self, rows: Sequence[Sequence[object]]) -> tuple[str, list[str]]:
        lines = ",\n".join(f"  ({', '.join(map(str, row))})" for row in rows)
        return self.define(len(rows[0]), f"VALUES\n{lines}")

    def ending_in(self, select: str) -> str:
        steps = (
            each
            for part in self._parts
            for each in ([part] if isinstance(part, str) else part.steps)
        )
        return "WITH " + ",\n".join(steps) + f"\n{select}"

    def _name(self) -> str:
        return f"privclust_{len(self._parts) + 1}"


class Relation:
    """It can gain columns until the query is written."""

    def __init__(self, query: Query, name: str, source: str, whole: bool) -> None:
        self.query, self.name, self.source, self._whole = query, name, source, whole
        self.filter = "TRUE"
        self.keeping = query.dialect.keeping
        self._aliases: dict[str, str] = {}
        self._depths: dict[str, int] = {}

    def take(self, formula: str) -> str:
        """The name of a column that is computed from the source's."""
        return self._add(formula, 0)

    def let(self, formula: str) -> str:
        """The name of a column that is computed from this relation's."""
        used = (self._depths.get(alias, 0) for alias in re.findall(r"\bv[0-9]+\b", formula))
        return self._add(formula, 1 + max(used, default=0))

    @property
    def steps(self) -> Iterable[str]:
        source = self.source
        for depth in range(max(self._depths.values(), default=0) + 1):
            own = [
                f"{f} AS {alias}"
                for f, alias in self._aliases.items()
                if self._depths[alias] == depth
            ]
            columns = ",\n  ".join(["*"] * bool(depth or self._whole) + own)
            yield f"{self.name}_{depth} AS {self.keeping}(SELECT\n  {columns}\nFROM {source})"
            source = f"{self.name}_{depth}"
        yield f"{self.name} AS (SELECT * FROM {source} WHERE {self.filter})"

    def _add(self, formula: str, depth: int) -> str:
        if formula not in self._aliases:
            self._aliases[formula] = self.query.alias()
            self._depths[self._aliases[formula]] = depth
        if len(self._aliases) > MOST_COLUMNS:
            raise ParameterError(
                f"The SQL would need over {MOST_COLUMNS:,} columns, which is more than a database "
                "takes. Find the segments with --rules, or on fewer columns."
            )
        return self._aliases[formula]
