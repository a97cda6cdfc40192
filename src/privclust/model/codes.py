"""The codes of a release's sentences, and how formats 1 and 2, which have none, get theirs."""

import re
from enum import StrEnum
from typing import Any

from privclust.support.sentences import Sentence


class Code(StrEnum):
    """A sentence has one if a later step must find it, to drop it or to avoid repeating it."""

    SHORTFALL = "shortfall"
    DOUBTFUL = "doubtful"
    UNDESCRIBED = "undescribed"
    FOLLOWS = "follows"
    DESCRIBED_LATER = "described-later"


_OLD_WORDING = {
    Code.SHORTFALL: "^The rows support only",
    Code.DOUBTFUL: "^The noise alone could have made segment",
    Code.UNDESCRIBED: "^Sizes are added up from the microclusters|^Category profiles need a pass",
    Code.FOLLOWS: "^An earlier release is treated as published:",
    Code.DESCRIBED_LATER: r"was made by one holder, who saw its rows and is trusted\.$",
}


def add_codes(stored: Any) -> Any:
    """A part of a release of format 1 or 2, as it was read, with codes on its sentences."""
    if isinstance(stored, dict):
        prose = stored.keys() & {"notes", "guarantee", "public", "trust"}
        return stored | {name: add_codes(stored[name]) for name in prose}
    if isinstance(stored, list):
        return list(map(add_codes, stored))
    for code, wording in _OLD_WORDING.items():
        if isinstance(stored, str) and re.search(wording, stored):
            return Sentence(stored, code)
    return stored
