"""A column of codes with value labels, and what the labels say of it.

Labels are often made from the data, so they are shown to the holder alone.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

_NO_ANSWER = re.compile(
    r"\b(do(es)?\W?n\W?o?t know|dk|refus(ed|al)|declined? to|prefer not|can\W?n?o?t (choose|say)"
    r"|no (answer|response|reply)|non\W?response|unknown|missing( data| value)?$|inapplicable|iap"
    r"|not (applicable|answered|ascertained|asked|available|known|recorded|stated|in universe)"
    r"|^n/?a$|^niu|wei(ß|ss) nicht|keine angabe|verweigert|ne sai[st] pas|refus$|sans réponse"
    r"|no sabe|no contesta|não sabe|non sa|weet niet|不知道|拒绝回答|不适用)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Codes:
    labels: Mapping[str, str]
    """By code, as text."""
    counts: Mapping[str, int]
    """The cells that have each labelled code."""
    unlabelled: int
    """The other filled cells."""

    @property
    def answers(self) -> list[str]:
        """The labelled codes, other than those for "Refused", "Don't know" and the like."""
        return [code for code, label in self.labels.items() if not _NO_ANSWER.search(label)]

    @property
    def non_answers(self) -> list[str]:
        """The other labelled codes that some cell has."""
        answers = set(self.answers)
        return [code for code in self.labels if code not in answers and self.counts.get(code)]

    @property
    def is_category(self) -> bool:
        """Whether four answers in five have a label, and not just a few special values.

        The commonest is set aside, as most of an amount's cells may be 0, labelled "None".
        """
        counts = Counter({code: self.counts.get(code, 0) for code in self.answers})
        labelled = counts.total() - max(counts.values(), default=0)
        return counts.total() > self.unlabelled <= max(1, labelled // 4)
