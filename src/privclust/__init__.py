"""Cluster tables about people without exposing them."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from privclust.errors import PrivclustError as PrivclustError
from privclust.errors import PrivclustWarning as PrivclustWarning

if TYPE_CHECKING:
    from privclust.estimators.synthesizer import PrivateSynthesizer as PrivateSynthesizer
    from privclust.evaluate.preview.api import preview as preview
    from privclust.evaluate.preview.result import Preview as Preview
    from privclust.privacy.guarantee import Guarantee as Guarantee
    from privclust.privacy.ledger import Ledger as Ledger
    from privclust.publish.methods.affinity import (
        PrivateAffinityPropagation as PrivateAffinityPropagation,
    )
    from privclust.publish.methods.dbscan import PrivateDBSCAN as PrivateDBSCAN
    from privclust.publish.methods.hierarchical import (
        PrivateAgglomerativeClustering as PrivateAgglomerativeClustering,
    )
    from privclust.publish.methods.kmeans import PrivateKMeans as PrivateKMeans
    from privclust.publish.methods.spectral import (
        PrivateSpectralClustering as PrivateSpectralClustering,
    )
    from privclust.release import Release as Release
    from privclust.schema.schema import Schema as Schema

    __version__: str
else:
    # Imported on first use, so that `privclust --help` does not load the numerical stack.
    _HOMES = {
        "Guarantee": "privacy.guarantee",
        "Ledger": "privacy.ledger",
        "Preview": "evaluate.preview.result",
        "PrivateAffinityPropagation": "publish.methods.affinity",
        "PrivateAgglomerativeClustering": "publish.methods.hierarchical",
        "PrivateDBSCAN": "publish.methods.dbscan",
        "PrivateSpectralClustering": "publish.methods.spectral",
        "PrivateKMeans": "publish.methods.kmeans",
        "PrivateSynthesizer": "estimators.synthesizer",
        "Release": "release",
        "Schema": "schema.schema",
        "preview": "evaluate.preview.api",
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
