"""What a column's name, and the form of its cells, say about whether it names people."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from functools import partial

from privclust.support.names import PERSON_WORD, is_identifier, words_of


class Look(Enum):
    """From the most telling to the least."""

    PERSON_ID = auto()
    """As `patient_id`."""
    ID = auto()
    """Just `id`, which may number the rows instead."""
    PERSONAL = auto()
    """As `subject`, or cells such as e-mail addresses."""
    FULL_NAME = auto()
    OTHER_ID = auto()
    """As `booking_id`."""
    CODE = auto()
    """As P-0042."""
    LONG_NUMBER = auto()
    LABEL = auto()
    """A whole number, or a word with a digit."""
    SHARED = auto()
    """As `hospital_id`, which may number hospitals or a hospital's patients."""


_WHO = (
    f"{PERSON_WORD}|resident|pupil|applicant|candidate|voter|guest|passenger|subscriber"
    "|worker|citizen|claimant|policyholder|tenant|borrower|player|visitor"
)
_ID = "ids?|identifier|uu?id|guid|no|nr|nbr|num|number|code|key|ref|hash"
_PERSON_ID = re.compile(
    rf"(.* )?({_WHO}|pt|emp|nhs|social security|national|passport|medical record) ?(unique )?"
    rf"({_ID})( hash| \d+)?|id ?({_WHO})|u? ?subjid|(.* )?(mrn|ssn)( {_ID})?|mrn .*"
    r"|.*(身份证|病历号|病案号|住院号|门诊号|学号|工号|(患者|病人|客户|用户|会员)(编号|号| id)).*"
)
_BARE_ID = re.compile("id ?(code|no|nr|num|number)?")
_PERSON = re.compile(rf"{_WHO}|individual|who|pid|hospital (no|number)|seqn|user ?name|姓名")
_ENDS_IN_PERSON = re.compile(rf"(?!.*\bper\b).* ({_WHO})")
_NAME = re.compile(rf"(({_WHO}|full) ?)?name")
_SHARED = re.compile(
    # Places, and others whom many people have in common.
    r"\b(zip ?(code)?|post ?(code|al)|fips|[lm]soa|tract|county|city|town|village|district|region"
    r"|state|country|area|location|site|cent(er|re)|hospital|clinic|practice|ward|school|class"
    r"|store|branch|dept|department|company|employer|team|household|family|hh|psu|strat(um|a)"
    r"|cluster|doctor|physician|gp|provider|npi|teacher|manager|interviewer|batch"
    # Kinds of thing, and medical terms.
    r"|sex|gender|race|status|type|category|group|level|plan|product|item|sku|stock|job|occupation"
    r"|industry|diag|diagnosis|dx|icd|drg|cpt|proc|procedure|drug|medication|ndc|atc|loinc|snomed"
    r"|concept|condition|cause|term|ae(llt|pt|hlt|hlgt|soc|bdsy)(cd)?"
    # Times.
    r"|date|time|timestamp|year|month|week|day|hour|dob) ?(s|id|cd|code|no)?\b|邮编"
)
_TRAIT = re.compile(r"\b(sex|gender|dob|birth ?(date|year|day)?)\b")
_MEASURE = re.compile(
    r"\b(age|score|count|total|amount|price|cost|income|salary|wage|balance|weight|population)s?\b"
)

_SSN_OR_EMAIL = r"\d{3}-\d\d-\d{4}|[^\s@]+@\S+"
_HASH = r"(?=.*[a-f])[\da-f-]{16,}"
_CODE = r"([a-z]+[-_]?)\d{3,}[a-z]?"
# As in FY2024, 20240131, seconds since 1970, 31/01/2024 and 12:30; and fractions and amounts.
_TIME_OR_AMOUNT = (
    r"[a-z]+[-_]?(19|20)\d\d|(19|20)\d\d[01]\d([0-3]\d(\d{4,6})?)?|1\d{9}(\d{3})?|[1-9]\d*00"
    r"|(19|20)\d\d[-/.wqm]+\d\d?\b.*|\d\d?[-/.]?(\d\d?[-/.]|[a-z]{3}[-/.]?)(19|20)?\d\d"
    r"|.*[:.,%$€£].*"
)


def may_be_named(name: str) -> bool:
    """Whether the name alone makes a column worth a look."""
    words = " ".join(words_of(name))
    patterns = (_PERSON_ID, _PERSON, _NAME)
    return is_identifier(name) or any(pattern.fullmatch(words) for pattern in patterns)


def is_trait(name: str) -> bool:
    """Whether a person's rows should agree in this column."""
    return _TRAIT.search(" ".join(words_of(name))) is not None


def look_of(name: str, examples: Sequence[str]) -> Look | None:
    """None for a column that names no people.

    >>> look_of("USUBJID", ["07-300"]).name, look_of("x", ["P-001", "P-002"]).name
    ('PERSON_ID', 'CODE')
    >>> look_of("GenderID", ["0", "1"]).name, look_of("last_name", ["Ash", "Holt"])
    ('SHARED', None)
    """
    words = " ".join(words_of(name))
    if _PERSON_ID.fullmatch(words):
        return Look.PERSON_ID
    if _BARE_ID.fullmatch(words):
        return Look.ID
    if _PERSON.fullmatch(words):
        return Look.PERSONAL
    if _NAME.fullmatch(words):
        return Look.FULL_NAME if _mostly(examples, r".+[ ,].+") else None
    look = _look_of_cells(name, words, examples)
    if look is None or not _SHARED.search(words):
        return look
    if _mostly(examples, _SSN_OR_EMAIL):
        return Look.CODE  # and so passed over beside a person's identifier that never repeats
    return Look.OTHER_ID if _ENDS_IN_PERSON.fullmatch(words) else Look.SHARED


def _look_of_cells(name: str, words: str, examples: Sequence[str]) -> Look | None:
    most = partial(_mostly, examples)
    if most(f"{_SSN_OR_EMAIL}|{_HASH}"):
        return Look.PERSONAL
    if is_identifier(name):
        return Look.OTHER_ID
    if _MEASURE.search(words) or most(_TIME_OR_AMOUNT) or not most(r"(?!-)\S*\d\S*"):
        return None
    if most(r"[a-z]+[-_]?\d{5,}[a-z]?|0\d{5,}") or (most(_CODE) and _one_prefix(examples)):
        return Look.CODE
    return Look.LONG_NUMBER if most(r"\d{6,}") else Look.LABEL


def _mostly(examples: Sequence[str], shape: str) -> bool:
    matches = sum(bool(re.fullmatch(shape, cell, re.IGNORECASE)) for cell in examples)
    return 10 * matches > 9 * len(examples)


def _one_prefix(codes: Sequence[str]) -> bool:
    """Diagnoses such as E119 and I509 start with many letters."""
    prefixes = Counter(re.split(r"\d", code)[0] for code in codes)
    return 2 * max(prefixes.values()) > len(codes)
