"""The table of methods that are compared, and the settings that each is tried at."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from privclust.estimators.clusterers import (
    PrivateAffinityPropagation,
    PrivateAgglomerativeClustering,
    PrivateDBSCAN,
    PrivateKMeans,
    PrivateSpectralClustering,
)
from privclust.estimators.synthesizer import PrivateSynthesizer
from privclust.evaluate.compare import trials as runs
from privclust.evaluate.compare.dataset import Dataset
from privclust.perturb import DPAP, DPSC, IDPSC, DPDisAP
from privclust.protect import AKA, GCCG, MDAV, UPA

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
class Method:
    name: str
    family: Family
    parameter: Parameter
    run: Callable[[Dataset, float | None], runs.Run]
    audited: Any = None
    """The class of a private estimator, for the membership test."""
    slow: bool = False
    """It runs only on request, and once."""


def _private(name: str, kind: Any) -> Method:
    return Method(name, "private", EPSILON, partial(runs.private, kind), audited=kind)


METHODS = (
    Method("plain k-means", "plain", FIXED, runs.plain),
    _private("kmeans", PrivateKMeans),
    _private("spectral", PrivateSpectralClustering),
    _private("affinity", PrivateAffinityPropagation),
    _private("dbscan", PrivateDBSCAN),
    _private("hierarchical", PrivateAgglomerativeClustering),
    Method("synthetic", "synthetic", EPSILON, runs.synthetic, audited=PrivateSynthesizer),
    Method("dp-sc", "perturbed", FEWER_EPSILONS, partial(runs.noisy_graph, DPSC)),
    Method("idp-sc", "perturbed", FEWER_EPSILONS, partial(runs.noisy_graph, IDPSC)),
    Method("dp-ap", "perturbed", FEWER_EPSILONS, partial(runs.noisy_messages, DPAP)),
    Method("dp-disap", "perturbed", FEWER_EPSILONS, partial(runs.noisy_messages, DPDisAP)),
    Method("mdav", "grouped", GROUP_SIZE, partial(runs.grouped, MDAV)),
    Method("gccg", "grouped", GROUP_SIZE, partial(runs.grouped, GCCG)),
    Method("aka", "grouped", GROUP_SIZE, partial(runs.grouped, AKA)),
    Method("upa", "grouped", GROUP_SIZE, partial(runs.grouped, UPA)),
    Method("rppp", "mapped", STRENGTH, runs.rppp),
    Method("rbt", "mapped", FIXED, runs.rbt),
    Method("ppcm", "outsourced", FIXED, partial(runs.outsourced, "ppcm")),
    Method("ckks", "outsourced", FIXED, partial(runs.outsourced, "ckks"), slow=True),
)
