"""A cell as SQL reads it: as text, a number or a day, and whether it meets a condition.

A cell that `predict` might read, and that these formulas cannot, stops the query.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Self

from privclust.schema.conditions import Condition, LastDays, Not, Range, Starts, terms_of
from privclust.sql.dialects import DIGIT, Dialect, all_of, any_of, case, real
from privclust.sql.query import Relation
from privclust.support.names import category_key
from privclust.tables.cells.dates import day_number

_IN_NUMBERS = "0-9,.' $€£¥%()+\xa0\u202f’−-"
_WIDTHS = {"%Y": 4, "%m": 2, "%d": 2}


def spellings(word: str) -> set[str]:
    """In lower case."""
    forms = (word.lower(), word.casefold())
    return {unicodedata.normalize(form, each) for each in forms for form in ("NFC", "NFD")}


def in_any_case(word: str) -> list[str]:
    """A pattern's pieces, as a database's own lower case may know only ASCII."""
    return ["".join(sorted({c, *(u for u in [c.upper()] if len(u) == 1)})) for c in word]


@dataclass(frozen=True)
class Cell:
    rows: Relation
    name: str
    stored: str
    as_of: date | None = None
    date_format: str | None = None
    decimal_comma: bool = False
    """Whether a point in a written number would mean something else."""

    def only(self, condition: str) -> Self:
        if condition == "TRUE":
            return self
        return replace(self, stored=self.rows.let(case((condition, self.stored))))

    def without(self, words: Collection[str], markers: Sequence[str] = ()) -> Self:
        """NULL in place of these lower-case words, and of any cell that a marker matches."""
        listed = ", ".join(map(self._dialect.text, sorted(words)))
        blank = any_of([f"{self.folded} IN ({listed})"] * bool(words) + [self.among(markers)])
        return self.only(f"NOT {blank}") if words or markers else self

    @property
    def text(self) -> str:
        return self.rows.let(self._dialect.trimmed(self.stored))

    @property
    def folded(self) -> str:
        return self.rows.let(f"lower({self.text})")

    @property
    def plain_number(self) -> str:
        return self.rows.let(self._dialect.number(self.stored, self.text))

    @property
    def number(self) -> str:
        has, plain = self._dialect.has, self.plain_number
        # Text is only made where it must be, which is far quicker.
        text = self._dialect.trimmed(self.stored)
        pointed = (
            f"{self._dialect.is_text(self.stored)} AND {plain} IS NOT NULL AND {has(text, '.')}"
        )
        formatted = f"{has(text, DIGIT)} AND NOT {has(text, f'^{_IN_NUMBERS}')}"
        return self.rows.let(
            case(
                *[(pointed, self._failure("number", text))] * self.decimal_comma,
                (f"{plain} IS NOT NULL", plain),
                (f"lower({text}) = 'true'", 1),
                (f"lower({text}) = 'false'", 0),
                (formatted, self._failure("number", text)),
            )
        )

    @property
    def day(self) -> str:
        return self._read(self._dialect.day(self._iso))

    @property
    def order(self) -> str:
        """A number, or else a moment."""
        formatted = f"{self._iso} IS NULL" if self.date_format else "TRUE"
        number = case((formatted, self.plain_number))
        return self._read(f"coalesce({number}, {self._dialect.moment(self._iso)})")

    def among(self, wanted: Iterable[str]) -> str:
        """They match as categories do."""
        keys = {word.strip(): category_key(word) for word in wanted}
        numbers = [real(float(key)) for key in keys.values() if isinstance(key, Decimal)]
        words = sorted({s for w, key in keys.items() if isinstance(key, str) for s in spellings(w)})
        tests = [self._like(word, whole=True) for word in words if not word.isascii()]
        if plain := [self._dialect.text(word) for word in words if word.isascii()]:
            tests.append(f"coalesce({self.folded}, '') IN ({', '.join(plain)})")
        if numbers:
            tests.append(f"{self.plain_number} IN ({', '.join(numbers)})")
        return f"coalesce({any_of(tests)}, FALSE)"

    def meets(self, condition: Condition) -> str:
        """Never NULL."""
        terms = terms_of(condition)
        tests = [self.among(term for term in terms if isinstance(term, str))]
        for term in terms:
            match term:
                case Not():
                    tests.append(f"NOT {self.meets(term.condition)}")
                case Starts():
                    tests += (self._like(each.lower(), whole=False) for each in term.starts)
                case LastDays():
                    assert self.as_of
                    today = day_number(self.as_of)
                    tests.append(f"{self.day} BETWEEN {today - term.last_days + 1} AND {today}")
                case Range():
                    key = self.day if term.holds_dates else self.number
                    ends = (
                        day_number(e) if isinstance(e, date) else e for e in (term.start, term.end)
                    )
                    sides = zip((">=", "<="), ends, strict=True)
                    tests.append(
                        all_of(
                            f"{key} {sign} {real(end)}" for sign, end in sides if end is not None
                        )
                    )
        return f"coalesce({any_of(tests)}, FALSE)"

    @property
    def _dialect(self) -> Dialect:
        return self.rows.query.dialect

    def _like(self, word: str, *, whole: bool) -> str:
        return self._dialect.matches(
            self.text, self._dialect.pattern(in_any_case(word), whole=whole)
        )

    @property
    def _iso(self) -> str:
        """The cell as ISO 8601, if it is that or has a `date_format` of fixed width."""
        dialect = self._dialect
        text = self.rows.let(dialect.trimmed(dialect.dated(self.stored)))

        def shaped(form: str, *, whole: bool) -> str:
            parts = re.findall("%.|.", form)
            pieces = [each for p in parts for each in [DIGIT] * _WIDTHS.get(p, 0) or [p]]
            return dialect.matches(text, dialect.pattern(pieces, whole=whole))

        branches, form = [(shaped("%Y-%m-%d", whole=False), text)], self.date_format or ""
        if sorted(re.findall("%.?", form)) == sorted(_WIDTHS):
            places = form.replace("%Y", "%Y..")
            parts = (f"substr({text}, {places.index(p) + 1}, {n})" for p, n in _WIDTHS.items())
            branches.insert(0, (shaped(form, whole=True), " || '-' || ".join(parts)))
        return self.rows.let(case(*branches))

    def _read(self, formula: str) -> str:
        found = self.rows.let(formula)
        failure = self._dialect.has(self.text, DIGIT), self._failure("date", self.text)
        return self.rows.let(case((f"{found} IS NOT NULL", found), failure))

    def _failure(self, kind: str, text: str) -> str:
        message = self._dialect.text(f"privclust: store {self.name} as a {kind}. It holds ")
        return self._dialect.failure(f"{message} || {text}")
