"""Column names: tidying them, finding the one a user means, and spotting identifiers."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

from privclust.errors import TableError

PERSON_WORD = (
    "patient|pat|person|subject|subj|participant|respondent|user|customer|cust|client|member"
    "|employee|student|donor|beneficiary"
)
_NUMBER_WORD = "no|nr|nbr|num|number|code|key"
_IDENTIFIER_WORD = re.compile(
    rf"({PERSON_WORD}|record|visit|case|row|sample)?ids?"
    r"|u?subjid|id(code|no|nr|num)|identifier|uu?id|guid|[ps]id|mrn|ssn|npi|iban|passport|zip|zipcode|postcode|postal"
    r"|phone|telephone|fax|e?mail"
)
_IDENTIFIER_NAME = re.compile(
    rf"(.* )?({PERSON_WORD}|pt|emp|record|rec|account|acct|case|sample|serial|row|nhs|security"
    rf"|encounter|admission|chart|claim|policy|household) ?({_NUMBER_WORD}|ref|hash)( \d+)?"
    r"|no|nr|nbr|index|row|tel|mobile|unnamed 0|mrn .*"
    r"|.*(编号|序号|身份证|病历号|病案号|住院号|门诊号|卡号|学号|工号|电话|手机号|邮编).*"
)
_MOST_CHOICES = 60  # only a wide table's columns are more
_PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)")
_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_a-zA-Z]+")


def tidy(raw: Iterable[str | None]) -> tuple[str, ...]:
    """Distinct, trimmed names. A blank one becomes `column_N`, and a repeat gets a suffix."""
    names: dict[str, None] = {}
    for position, text in enumerate(raw, start=1):
        name = " ".join((text or "").split()) or f"column_{position}"
        if re.fullmatch(r"\^.*\$", name):  # Polars would take it for a pattern
            name += "_"
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return tuple(names)


def unnamed(width: int) -> tuple[str, ...]:
    return tidy([None] * width)


def locate(wanted: Iterable[str], names: Sequence[str], noun: str = "column") -> list[int]:
    """The position of each wanted name. Case and spacing count only where names differ by them."""
    position_of = _index(tuple(names))
    positions = []
    for name in wanted:
        if (position := position_of(name)) is None:
            raise TableError(f"The table has no {noun} {name!r}. {suggestion(name, names)}")
        positions.append(position)
    return positions


def find(name: str, names: Sequence[str]) -> str | None:
    """The one of `names` that `locate` takes this name for, if any."""
    position = _index(tuple(names))(name)
    return None if position is None else names[position]


@lru_cache(maxsize=16)  # callers ask once for each of up to 5,000 columns
def _index(names: tuple[str, ...]) -> Callable[[str], int | None]:
    exact = {name: position for position, name in enumerate(names)}
    loose: dict[str, int | None] = {}
    for name, position in exact.items():
        folded = _fold(name)
        loose[folded] = None if folded in loose else position
    return lambda name: exact[name] if name in exact else loose.get(_fold(name))


def suggestion(name: str, names: Sequence[str]) -> str:
    folded = {_fold(known): known for known in names}
    nearest = get_close_matches(_fold(name), folded, n=1)
    if nearest:
        return f"Did you mean {folded[nearest[0]]!r}?"
    return f"Choose from {listed(names, _MOST_CHOICES)}."


def listed(names: Sequence[str], limit: int = 12) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(repr(name) for name in names[:limit]) + more


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(re.sub(r"(#|№)$", " no", name))]


def is_identifier(name: str) -> bool:
    """Whether a name suggests that its values label people instead of measuring them.

    >>> [is_identifier(name) for name in ("PatientID", "zip_code", "citric acid")]
    [True, True, False]
    """
    words = words_of(name)
    if _IDENTIFIER_NAME.fullmatch(" ".join(words)):
        return True
    # `phone_number` and `id_patient` are labels, but `phone_minutes` is a measurement.
    while words and re.fullmatch(rf"{_NUMBER_WORD}|\d+", words[-1]):
        words.pop()
    return bool(words and (words[0] == "id" or _IDENTIFIER_WORD.fullmatch(words[-1])))


def category_key(text: str) -> str | Decimal:
    """What two spellings of one category have in common.

    >>> category_key(" Male") == category_key("MALE"), category_key("1") == category_key("1.0")
    (True, True)
    """
    text = unicodedata.normalize("NFC", text).strip().casefold()
    return Decimal(text) if _PLAIN_NUMBER.fullmatch(text) else text


def _fold(name: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def may_hold_password(source: str) -> bool:
    """As in `user:word@host` and `;password=word`. No message may repeat such text."""
    setting = r"[;?&\s][\w.]*(password|passwd|pwd|secret|token)\w*\s*="
    return re.search(rf":[^/\\]+@|{setting}", f" {source}", re.IGNORECASE) is not None


def is_url(source: str | Path) -> bool:
    """Only text can be one, as a `Path` drops one of the slashes."""
    return isinstance(source, str) and re.match(r"[\w+:.-]{2,}://", source) is not None
