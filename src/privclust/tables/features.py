"""Arrays and frames as scikit-learn's users expect them to be taken and given."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import issparse

from privclust.errors import MissingExtraError
from privclust.schema.columns import Columns
from privclust.support.forks import check_polars_runs
from privclust.support.names import find, locate, unnamed
from privclust.tables.frames import header_of, is_path
from privclust.tables.sources.streams import collected as collected


def note_features(estimator: Any, X: Any) -> None:
    """Set `n_features_in_` and `feature_names_in_`, which count the columns that go unused too."""
    for stale in ("n_features_in_", "feature_names_in_"):
        vars(estimator).pop(stale, None)
    if is_path(X):
        return
    names, estimator.n_features_in_ = header_of(X)
    given = list(getattr(X, "columns", ()))
    if names and given and all(isinstance(name, str) for name in given):
        estimator.feature_names_in_ = np.array(given, dtype=object)


def by_position_if_unnamed(X: Any, columns: Columns) -> Any:
    """A frame, for columns that were fitted as an array's, and so have no names to look for."""
    if is_path(X) or issparse(X):
        return X
    names, width = header_of(X)
    own = unnamed(width)
    if names is None or tuple(columns) != own or any(find(name, names) for name in own):
        return X
    mapping = dict(zip(X.columns, own, strict=True))
    return X.rename(mapping) if isinstance(X, pl.DataFrame) else X.rename(columns=mapping)


def only_used(X: Any, fitted_names: Any, columns: Columns) -> Any:
    """Of an array with all the columns of the frame that was fitted, those that were used."""
    X, names = collected(X), list(fitted_names)
    whole = isinstance(X, np.ndarray) and X.shape[1:] == (len(names),)
    if whole and all(find(name, names) for name in columns):
        return X[:, locate(columns, names)]
    return X


def as_pandas(make: Callable[[], pl.DataFrame]) -> Any:
    try:
        import_module("pandas")
    except ImportError:
        raise MissingExtraError(
            "to_pandas needs pandas. Run `pip install pandas`, or use to_polars."
        ) from None
    check_polars_runs()
    return make().to_pandas()
