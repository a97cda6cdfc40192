"""The methods that are compared, and the settings that each is tried at."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Literal

from privclust.curator.curator import Curator
from privclust.evaluate.compare import trials
from privclust.evaluate.compare.dataset import Dataset
from privclust.model.record import Record
from privclust.perturb import DPAP, DPSC, IDPSC, DPDisAP
from privclust.runs.registry import GROUPING, PRIVATE, SYNTHETIC
from privclust.support.arrays import Floats

Family = Literal["plain", "private", "synthetic", "perturbed", "grouped", "mapped", "outsourced"]


@dataclass(frozen=True)
class Parameter:
    """What trades a method's protection against its utility."""

    name: str
    settings: tuple[float | None, ...]
    """From the most protective to the least."""
    usual: float | None
    """Where methods are ranked, and the membership test is run."""

    def label(self, setting: float | None) -> str:
        return "" if setting is None else f"{self.name} = {setting:g}"


FIXED = Parameter("", (None,), None)
EPSILON = Parameter("ε", (0.1, 0.3, 1, 3, 10), 1)
FEWER_EPSILONS = Parameter("ε", (0.1, 1, 10), 1)
GROUP_SIZE = Parameter("group size", (25, 10, 5, 2), 5)
STRENGTH = Parameter("strength", (5, 3, 1), 1)


@dataclass(frozen=True)
class Candidate:
    name: str
    family: Family
    parameter: Parameter
    run: Callable[[Dataset, float | None], trials.Trial]
    publish: Callable[[Dataset, Curator], Record | Floats] | None = None
    """What a private method makes of a curator's answers, for the membership test."""
    slow: bool = False
    """It runs only on request, and once."""


def candidates() -> list[Candidate]:
    """Every private or grouping method of the registry, and those with a trial of their own."""
    return [
        Candidate("plain k-means", "plain", FIXED, trials.plain),
        *map(_private, PRIVATE),
        Candidate(SYNTHETIC, "synthetic", EPSILON, trials.synthetic, trials.copy_of),
        Candidate("dp-sc", "perturbed", FEWER_EPSILONS, partial(trials.noisy_graph, DPSC)),
        Candidate("idp-sc", "perturbed", FEWER_EPSILONS, partial(trials.noisy_graph, IDPSC)),
        Candidate("dp-ap", "perturbed", FEWER_EPSILONS, partial(trials.noisy_messages, DPAP)),
        Candidate("dp-disap", "perturbed", FEWER_EPSILONS, partial(trials.noisy_messages, DPDisAP)),
        *(
            Candidate(name, "grouped", GROUP_SIZE, partial(trials.grouped, resolve_name(path)))
            for name, path in GROUPING.items()
        ),
        Candidate("rppp", "mapped", STRENGTH, trials.rppp),
        Candidate("rbt", "mapped", FIXED, trials.rbt),
        Candidate("ppcm", "outsourced", FIXED, partial(trials.outsourced, "ppcm")),
        Candidate("ckks", "outsourced", FIXED, partial(trials.outsourced, "ckks"), slow=True),
    ]


def _private(name: str) -> Candidate:
    run, publish = partial(trials.private, name), partial(trials.release_of, name)
    return Candidate(name, "private", EPSILON, run, publish)
