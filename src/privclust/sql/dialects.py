"""What each database says in its own way. All of a user's text goes through here."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import ClassVar

from sqlglot import exp

from privclust.errors import ParameterError

_PADDING = " \t\r\n\xa0\u3000"
_PLAIN_NUMBER = "^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,2})?$"
DIGIT = "0-9"


def real(value: float) -> str:
    """With an exponent, so that it is no integer or decimal; in brackets, so that no `--` forms."""
    text = repr(float(value))
    text += "" if "e" in text else "e0"
    return f"({text})" if text.startswith("-") else text


def case(*branches: tuple[str, object], otherwise: object = "NULL") -> str:
    whens = " ".join(f"WHEN {condition} THEN {value}" for condition, value in branches)
    return f"CASE {whens} ELSE {otherwise} END" if branches else str(otherwise)


def any_of(conditions: Iterable[str]) -> str:
    return f"({' OR '.join(conditions) or 'FALSE'})"


def all_of(conditions: Iterable[str]) -> str:
    return f"({' AND '.join(conditions) or 'TRUE'})"


class PostgreSQL:
    known_as: ClassVar[str] = "postgres"
    """To SQLGlot."""
    keeping: ClassVar[str] = "MATERIALIZED "
    """Without it, each use of a step's column would repeat its whole formula."""
    _character, _trim, _least = "chr", "btrim", "least"

    def name(self, text: str) -> str:
        if not text.isprintable():
            raise ParameterError(f"SQL cannot name {text!r}, which has a control character.")
        return exp.to_identifier(text, quoted=True).sql(self.known_as)

    def table(self, path: str) -> str:
        return ".".join(map(self.name, path.split(".")))

    def text(self, text: str) -> str:
        """A backslash goes by its code, as a server's settings can change what it means."""
        pieces: list[str] = []
        for is_plain, run in groupby(text, lambda c: c.isprintable() and c != "\\"):
            if is_plain:
                pieces.append(exp.Literal.string("".join(run)).sql(self.known_as))
            else:
                pieces += (f"{self._character}({ord(each)})" for each in run)
        return pieces[0] if len(pieces) == 1 else f"({' || '.join(pieces or [chr(39) * 2])})"

    def trimmed(self, cell: str) -> str:
        return f"{self._trim}(CAST({cell} AS TEXT), {self.text(_PADDING)})"

    def dated(self, cell: str) -> str:
        """A stored date as ISO 8601, whatever the server's style."""
        return f"(to_jsonb({cell}) #>> '{{}}')"

    def is_text(self, cell: str) -> str:
        return f"CAST(pg_typeof({cell}) AS TEXT) IN ('text', 'character varying', 'character')"

    def number(self, cell: str, text: str) -> str:
        """NULL unless it is stored as a finite number, or plainly written as one."""
        plain = self.matches(text, self.text(_PLAIN_NUMBER))
        return case((plain, f"CAST({text} AS DOUBLE PRECISION)"))

    def day(self, iso: str) -> str:
        return f"(CAST(substr({iso}, 1, 10) AS DATE) - DATE '1970-01-01')"

    def moment(self, iso: str) -> str:
        return f"extract(epoch FROM CAST({iso} AS TIMESTAMPTZ)) / 86400e0"

    def pattern(self, pieces: Sequence[str], *, whole: bool = True) -> str:
        """Each piece is a character, or several to choose from."""
        escaped = (f"[{p}]" if p[1:] else re.sub(r"([!-/:-@[-`{-~])", r"\\\1", p) for p in pieces)
        return self.text(f"^{''.join(escaped)}{'$' * whole}")

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ {pattern}"

    def has(self, text: str, characters: str) -> str:
        return self.matches(text, self.text(f"[{characters}]"))

    def least(self, values: Sequence[str]) -> str:
        return f"{self._least}({', '.join([*values, values[0]])})"

    def pieces(self, columns: str, text: str, mark: str, source: str) -> str:
        """A SELECT of the columns, beside each piece of the text between its marks."""
        return f"SELECT {columns}, unnest(string_to_array({text}, {self.text(mark)})) FROM {source}"

    def failure(self, message: str) -> str:
        """It stands for a number, and stops the query."""
        return f"CAST({message} AS INTEGER)"


class DuckDB(PostgreSQL):
    known_as, keeping, _trim = "duckdb", "", "trim"

    def dated(self, cell: str) -> str:
        return cell

    def is_text(self, cell: str) -> str:
        return f"typeof({cell}) = 'VARCHAR'"

    def number(self, cell: str, text: str) -> str:
        stored, value = (
            f"typeof({cell}) IN ('DOUBLE', 'INTEGER', 'BIGINT')",
            f"TRY_CAST({cell} AS DOUBLE)",
        )
        return case(
            (stored, case((f"isfinite({value})", value))), otherwise=super().number(cell, text)
        )

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, {pattern})"

    def failure(self, message: str) -> str:
        return f"error({message})"


class SQLite(PostgreSQL):
    known_as, _character, _trim, _least = "sqlite", "char", "trim", "min"

    def dated(self, cell: str) -> str:
        return cell

    def is_text(self, cell: str) -> str:
        return f"typeof({cell}) = 'text'"

    def number(self, cell: str, text: str) -> str:
        # Beside a number, text counts as one only if all of it is one.
        plain = f"typeof({cell}) IN ('integer', 'real') OR CAST({text} AS NUMERIC) = {text}"
        return case((plain, f"nullif(nullif(CAST({cell} AS REAL), 9e999), -9e999)"))

    def day(self, iso: str) -> str:
        day = f"julianday(substr({iso}, 1, 10))"
        return case((f"date({day}) = substr({iso}, 1, 10)", f"{day} - 2440587.5"))

    def moment(self, iso: str) -> str:
        return f"julianday({iso}) - 2440587.5"

    def pattern(self, pieces: Sequence[str], *, whole: bool = True) -> str:
        escaped = (f"[{piece}]" if piece[1:] or piece in "*?[" else piece for piece in pieces)
        return self.text("".join(escaped) + "*" * (not whole))

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} GLOB {pattern}"

    def has(self, text: str, characters: str) -> str:
        return self.matches(text, self.text(f"*[{characters}]*"))

    def pieces(self, columns: str, text: str, mark: str, source: str) -> str:
        if not mark.isprintable() or re.search(r'[\w"\\]', mark):
            raise ParameterError(f"SQLite cannot split cells at {mark!r}. Use a row for each item.")
        listed = f"""'[' || replace(json_quote({text}), {self.text(mark)}, '","') || ']'"""
        return f"SELECT {columns}, value FROM {source}, json_each({listed})"

    def failure(self, message: str) -> str:
        return f"json_extract('{{}}', {message})"


Dialect = PostgreSQL
DIALECTS = {"postgresql": PostgreSQL(), "sqlite": SQLite(), "duckdb": DuckDB()}
