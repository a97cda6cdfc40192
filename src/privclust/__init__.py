"""Cluster tables about people without exposing them."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from privclust.errors import PrivclustError as PrivclustError
from privclust.errors import PrivclustWarning as PrivclustWarning

if TYPE_CHECKING:
    from privclust.jobs.preview import preview as preview
    from privclust.privacy.guarantee import Guarantee as Guarantee
    from privclust.privacy.ledger import Ledger as Ledger
    from privclust.publish.affinity import PrivateAffinityPropagation as PrivateAffinityPropagation
    from privclust.publish.dbscan import PrivateDBSCAN as PrivateDBSCAN
    from privclust.publish.hierarchical import (
        PrivateAgglomerativeClustering as PrivateAgglomerativeClustering,
    )
    from privclust.publish.kmeans import PrivateKMeans as PrivateKMeans
    from privclust.publish.spectral import PrivateSpectralClustering as PrivateSpectralClustering
    from privclust.publish.synthesis.synthesizer import PrivateSynthesizer as PrivateSynthesizer
    from privclust.release import Release as Release
    from privclust.report.preview import Preview as Preview
    from privclust.tables.schema import Schema as Schema

    __version__: str
else:
    # Imported on first use, so that `privclust --help` does not load the numerical stack.
    _HOMES = {
        "Guarantee": "privacy.guarantee",
        "Ledger": "privacy.ledger",
        "Preview": "report.preview",
        "PrivateAffinityPropagation": "publish.affinity",
        "PrivateAgglomerativeClustering": "publish.hierarchical",
        "PrivateDBSCAN": "publish.dbscan",
        "PrivateSpectralClustering": "publish.spectral",
        "PrivateKMeans": "publish.kmeans",
        "PrivateSynthesizer": "publish.synthesis.synthesizer",
        "Release": "release",
        "Schema": "tables.schema",
        "preview": "jobs.preview",
    }
    __all__ = [*_HOMES, "PrivclustError", "PrivclustWarning"]

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return resolve_name("importlib.metadata:version")("privclust")
        if name not in _HOMES:
            raise AttributeError(f"module 'privclust' has no attribute {name!r}")
        return resolve_name(f"privclust.{_HOMES[name]}:{name}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
