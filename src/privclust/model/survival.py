"""Survival curves and hazard ratios of noisy life tables, with intervals from fresh noise."""

from typing import NamedTuple, Self

import numpy as np

from privclust.model.figures import LifeTable
from privclust.support.arrays import Floats

_DRAWS = 2000


class Endings(NamedTuple):
    """How many had the event, and how many were censored, with the steps along the last axis."""

    events: Floats
    censored: Floats

    @classmethod
    def of(cls, table: LifeTable) -> Self:
        return cls(np.array(table.events), np.array(table.censored))

    @classmethod
    def drawn(cls, table: LifeTable, *, sampling: bool) -> Self:
        """Many versions, along a first axis. They are the same each time."""
        counts, inflation = np.array(cls.of(table)), np.c_[table.inflation]
        # A count that the noise has taken to 0 may yet hold some units.
        variances = table.deviation**2 + sampling * inflation * (counts.clip(0) + inflation / 2)
        steps = np.random.default_rng(0).normal(size=(_DRAWS, *counts.shape))
        return cls(*(counts + steps * np.sqrt(variances)).swapaxes(0, 1))

    @property
    def at_risk(self) -> Floats:
        """At the start of each step."""
        return np.asarray((self.events + self.censored)[..., ::-1].cumsum(axis=-1)[..., :0:-1])

    def survival(self, censored_at: float = 0.5) -> Floats:
        """At the end of each step, if those censored in it are followed so far through it."""
        exposed = self.at_risk - (1 - censored_at) * self.censored[..., :-1]
        hazards = self.events[..., :-1] / np.maximum(exposed, 1e-9)
        return np.asarray(np.cumprod(1 - hazards.clip(-1, 1), axis=-1))

    @property
    def exposure(self) -> Floats:
        """The time lived in each step, in steps."""
        return np.asarray(self.at_risk - (self.events + self.censored)[..., :-1] / 2)


def hazard_sums(endings: Endings, segment: int, reference: int) -> Floats:
    """The top and the bottom of Mantel and Haenszel's ratio of two segments' rates of events."""
    own, theirs = (endings.exposure[..., at, :].clip(0) for at in (segment, reference))
    part = own / np.maximum(own + theirs, 1e-9)
    events = endings.events[..., :-1] * (own * theirs > 0)[..., None, :]
    return np.array(
        [
            (events[..., segment, :] * (1 - part)).sum(axis=-1),
            (events[..., reference, :] * part).sum(axis=-1),
        ]
    )
