"""The columns' rankings, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from privclust.privacy.guarantee import Guarantee
from privclust.support.arrays import Floats
from privclust.support.html import render

MOST_DRAWN = 100


class Score(NamedTuple):
    value: float
    rank: int
    length: float
    """As a share of the measure's best score."""


@dataclass(frozen=True)
class Ranking:
    measures: list[str]
    columns: dict[str, list[Score]]
    """A score for each measure. The first measure's best column comes first."""
    label: str | None

    @classmethod
    def of(cls, names: Sequence[str], scores: Mapping[str, Floats], label: str | None) -> Self:
        def score(values: Floats, at: int) -> Score:
            value = float(values[at])
            return Score(value, 1 + int((values > value).sum()), value / (values.max() or 1))

        order = np.argsort(-next(iter(scores.values())), kind="stable").tolist()
        columns = {names[at]: [score(values, at) for values in scores.values()] for at in order}
        return cls(list(scores), columns, label)

    @property
    def legend(self) -> str:
        against = "the other columns, on average" if self.label is None else repr(self.label)
        lda = "" if self.label is None else " LDA is its share of the discriminants' weights."
        return (
            f"SU is a column's symmetric uncertainty with {against}. PCA is its share of the "
            f"variance in the leading components.{lda} Higher is better; ranks are in brackets."
        )


def ranking_page(ranking: Ranking) -> str:
    drawn = list(ranking.columns.items())[:MOST_DRAWN]
    return render("ranking.html", ranking=ranking, drawn=drawn, guarantee=Guarantee(kind="none"))
