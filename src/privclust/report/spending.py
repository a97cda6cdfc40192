"""Where a budget went."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from privclust.privacy.guarantee import Draw


@dataclass(frozen=True)
class Step:
    purpose: str
    noise: str
    draws: int
    cost: float
    """Pure ε for Laplace noise, zCDP ρ for Gaussian. The two must never be added."""


def steps_of(draws: Sequence[Draw]) -> list[Step]:
    """The draws, with "Summary, round 1" and its like as one step, so that they fit on a page."""
    costs = defaultdict(list)
    for draw in draws:
        costs[draw.purpose.partition(",")[0], draw.noise].append(draw.cost)
    return [Step(purpose, noise, len(each), sum(each)) for (purpose, noise), each in costs.items()]
