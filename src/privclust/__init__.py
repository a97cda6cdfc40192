"""Cluster tables about people without exposing them."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from privclust.errors import PrivclustError as PrivclustError
from privclust.errors import PrivclustWarning as PrivclustWarning

if TYPE_CHECKING:
    from privclust.estimators.clusterers import (
        PrivateAffinityPropagation as PrivateAffinityPropagation,
    )
    from privclust.estimators.clusterers import (
        PrivateAgglomerativeClustering as PrivateAgglomerativeClustering,
    )
    from privclust.estimators.clusterers import PrivateDBSCAN as PrivateDBSCAN
    from privclust.estimators.clusterers import PrivateKMeans as PrivateKMeans
    from privclust.estimators.clusterers import PrivateMixture as PrivateMixture
    from privclust.estimators.clusterers import (
        PrivateSpectralClustering as PrivateSpectralClustering,
    )
    from privclust.estimators.synthesizer import PrivateSynthesizer as PrivateSynthesizer
    from privclust.evaluate.preview.api import preview as preview
    from privclust.evaluate.preview.result import Preview as Preview
    from privclust.privacy.guarantee import Guarantee as Guarantee
    from privclust.privacy.ledger import Ledger as Ledger
    from privclust.release import Release as Release
    from privclust.schema.schema import Schema as Schema

    __version__: str
else:
    # Imported on first use, so that `privclust --help` does not load the numerical stack.
    _HOMES = {
        "Guarantee": "privacy.guarantee",
        "Ledger": "privacy.ledger",
        "Preview": "evaluate.preview.result",
        "PrivateAffinityPropagation": "estimators.clusterers",
        "PrivateAgglomerativeClustering": "estimators.clusterers",
        "PrivateDBSCAN": "estimators.clusterers",
        "PrivateSpectralClustering": "estimators.clusterers",
        "PrivateMixture": "estimators.clusterers",
        "PrivateKMeans": "estimators.clusterers",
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
