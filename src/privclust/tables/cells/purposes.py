"""Columns that hold numbers and measure nothing, as far as their names tell."""

import re
from collections.abc import Sequence
from enum import Enum

from privclust.support.names import is_identifier, words_of


class Purpose(Enum):
    """Each as a notice words it."""

    IDENTIFIER = "identifiers"
    COUNTER = "row counters"
    CODE = "codes"
    DESIGN = "a survey's weights or design"
    COORDINATE = "coordinates"


_NUMBERED = r"( \d+)*"
_RANK = "((primary|principal|main|secondary|admit|admitting|admission|discharge|ms|apr) )?"
_LATITUDE = r"(.* )?lat(itude)?( deg(rees)?| dd)?"
_LONGITUDE = r"(.* )?(lon|lng|long|longitude)( deg(rees)?| dd)?"
_NAMES = {
    Purpose.COUNTER: r"(redcap )?repeat instance|seqn|seq(uence)? (no|num|number)",
    Purpose.CODE: (
        rf"{_RANK}(diag|diagnosis|icd|drg|cpt|hcpcs|ndc|loinc|snomed|naics|isco|fips)"
        rf"{_NUMBERED}( cm| cd)?{_NUMBERED}|(dx|proc|procedure) \d+"
        rf"|(?!.* of code)(.* )?code{_NUMBERED}"
    ),
    # `weight`, `wt` and `final_weight` may be a body's, so only a survey's own terms count.
    Purpose.DESIGN: (
        r"(survey|svy|sample|sampling|design|household|hh|panel|raking|replicate|rep"
        rf"|post ?strat(ification)?) ?(weight|wght|wgt|wt)s?{_NUMBERED}"
        r"|(p|d|an)weight|pspwght|fnlwgt|finalwt|perwt|asecwt|llcpwt|wtfinl|wtfa( a)?|wtss(all|nr)?"
        rf"|p?wgtp{_NUMBERED}|wt(mec|int|saf|s[a-c]|dr|drd) ?(\d+( yr| d)?|prp)"
        r"|psu|strat(um|a)|sdmv(psu|stra)|ststr"
    ),
    Purpose.COORDINATE: r"(.* )?(latitude|longitude|easting|northing)( deg(rees)?| dd)?",
}


def purposes(names: Sequence[str]) -> dict[str, Purpose]:
    """What each column is for, of those whose names say that they are no measurement.

    >>> {name: each.name for name, each in purposes(["weight", "WTINT2YR", "dx1", "lat"]).items()}
    {'dx1': 'CODE', 'WTINT2YR': 'DESIGN'}
    """
    spelled = {name: " ".join(words_of(name)) for name in names}

    def named(pattern: str) -> list[str]:
        return [name for name, words in spelled.items() if re.fullmatch(pattern, words)]

    found = {name: purpose for purpose, pattern in _NAMES.items() for name in named(pattern)}
    # Alone, `lat` may be a latency and `long` a length.
    if (north := named(_LATITUDE)) and (east := named(_LONGITUDE)):
        found |= dict.fromkeys(north + east, Purpose.COORDINATE)
    return found | dict.fromkeys(filter(is_identifier, names), Purpose.IDENTIFIER)
