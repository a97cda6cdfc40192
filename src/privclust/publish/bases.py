"""What the estimators take from scikit-learn, whose import would be a third of a short command."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

_PLAIN: dict[str, type] = {}


class _Parameters:
    def set_params(self, **parameters: Any) -> None:
        vars(self).update(parameters)


class _Clusterer:
    pass


class _Transformer:
    pass


def do_without_scikit_learn() -> None:
    """For a process that has yet to import an estimator, and will only publish with it."""
    _PLAIN.update(BaseEstimator=_Parameters, ClusterMixin=_Clusterer, TransformerMixin=_Transformer)


def check_is_fitted(estimator: object) -> None:
    from sklearn.utils import validation

    validation.check_is_fitted(estimator)


if TYPE_CHECKING:
    from sklearn.base import BaseEstimator as BaseEstimator
    from sklearn.base import ClusterMixin as ClusterMixin
    from sklearn.base import TransformerMixin as TransformerMixin
else:

    def __getattr__(name: str) -> type:
        if name not in ("BaseEstimator", "ClusterMixin", "TransformerMixin"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _PLAIN.get(name) or resolve_name(f"sklearn.base:{name}")
