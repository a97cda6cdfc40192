"""Cluster tables about people without exposing them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from privclust.errors import PrivclustError, PrivclustWarning

if TYPE_CHECKING:
    from privclust.privacy.guarantee import Guarantee
    from privclust.privacy.ledger import Ledger
    from privclust.publish.affinity import PrivateAffinityPropagation
    from privclust.publish.dbscan import PrivateDBSCAN
    from privclust.publish.hierarchical import PrivateAgglomerativeClustering
    from privclust.publish.kmeans import PrivateKMeans
    from privclust.publish.spectral import PrivateSpectralClustering
    from privclust.release import Release
    from privclust.tables.schema import Schema

__all__ = [
    "Guarantee",
    "Ledger",
    "PrivateAffinityPropagation",
    "PrivateAgglomerativeClustering",
    "PrivateDBSCAN",
    "PrivateKMeans",
    "PrivateSpectralClustering",
    "PrivclustError",
    "PrivclustWarning",
    "Release",
    "Schema",
]

# Imported on first use, so that `privclust --help` does not load the numerical stack.
_HOMES = {
    "Guarantee": "privacy.guarantee",
    "Ledger": "privacy.ledger",
    "PrivateAffinityPropagation": "publish.affinity",
    "PrivateAgglomerativeClustering": "publish.hierarchical",
    "PrivateDBSCAN": "publish.dbscan",
    "PrivateSpectralClustering": "publish.spectral",
    "PrivateKMeans": "publish.kmeans",
    "Release": "release",
    "Schema": "tables.schema",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'privclust' has no attribute {name!r}")
    return getattr(import_module(f"privclust.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
