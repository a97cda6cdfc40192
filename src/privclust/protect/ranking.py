"""How much each column tells: symmetric uncertainty, beside the PCA and LDA rankings."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from privclust.errors import TableError
from privclust.exact.observed import Observed, scaled
from privclust.support.arrays import Floats, Ints
from privclust.support.forks import check_polars_runs
from privclust.support.jit import jit
from privclust.tables.frames import as_table

BINS = 10
_PAIR_CELLS = 2_000_000_000  # the most cells that a pass over all pairs of columns visits
_LEAST_SAMPLE, _MOST_SAMPLE = 500, 50_000


class Rankings(NamedTuple):
    """A score for each column, in the table's order. Higher is better."""

    su: Floats
    pca: Floats
    """The column's share of the variance in the components that hold 90% of it."""
    lda: Floats | None
    """The column's share of the discriminants' weights. None without a label."""


def symmetric_uncertainty(X: Any, y: Any = None) -> Floats:
    """2·I(X;Y) / (H(X) + H(Y)) for each column in ten equal bins, over the cells present.

    With no label, a column's mean against the other columns, on a sample of a large table.

    >>> symmetric_uncertainty([[0, 0], [0, 1], [1, 0], [1, 1]], list("aabb")).tolist()
    [1.0, 0.0]
    """
    rows = _rows(X)
    if y is None:
        return np.asarray(pairwise_uncertainty(rows).sum(axis=1) / max(rows.shape[1] - 1, 1))
    classes = class_codes(y, len(rows))
    return _against(_binned(rows), classes, int(classes.max()) + 1)


def pairwise_uncertainty(rows: Floats) -> Floats:
    """SU between each two columns, with zeros on the diagonal."""
    width = rows.shape[1]
    size = int(np.clip(_PAIR_CELLS // width**2, _LEAST_SAMPLE, _MOST_SAMPLE))
    bins = _binned(sample(rows, size))
    scores = np.zeros((width, width))
    for at in range(1, width):
        scores[at, :at] = _against(bins[:at], bins[at].astype(np.int64), BINS)
    return scores + scores.T


def rankings(X: Any, y: Any = None) -> Rankings:
    """Each column's SU, PCA and LDA score.

    >>> scores = rankings([[0, 0], [1, 9], [8, 0], [9, 9]], list("aabb"))
    >>> int(scores.su.argmax()), int(scores.lda.argmax())
    (0, 0)
    """
    rows = _rows(X)
    points = scaled(rows)
    centred = points - points.mean(axis=0)
    lda = None if y is None else _lda(centred, class_codes(y, len(rows)))
    return Rankings(symmetric_uncertainty(rows, y), _pca(centred), lda)


def sample(rows: Floats, size: int) -> Floats:
    """At most `size` rows, the same ones on every run."""
    if len(rows) <= size:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), size, replace=False))]


def class_codes(y: Any, count: int) -> Ints:
    """The label as classes from 0, and -1 where it is missing."""
    values = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if values.shape not in ((count,), (count, 1)):
        raise TableError(f"The label has shape {values.shape}. Give one for each of {count} rows.")
    values = values.ravel()
    check_polars_runs()
    if values.dtype.kind in "biuf":
        labels = pl.Series(values.astype(np.float64)).fill_nan(None)
    else:
        labels = pl.Series([str(value) for value in values]).replace(["None", "nan", "<NA>"], None)
    codes: Ints = labels.rank("dense").fill_null(0).to_numpy().astype(np.int64) - 1
    if codes.max() < 1:
        raise TableError("The label has one class at most, so it ranks nothing. Leave it out.")
    return codes


def _rows(X: Any) -> Floats:
    if not (isinstance(X, np.ndarray) and X.dtype == np.float64 and X.ndim == 2 and X.shape[1]):
        X = np.concatenate(list(as_table(X).blocks.run(np.asarray, "Reading")))
    if not len(X):
        raise TableError("The table has no rows to rank its columns by. Give it at least one.")
    return np.where(np.isinf(X), np.nan, X) if np.isinf(X).any() else np.asarray(X)


def _binned(rows: Floats) -> Any:
    """A row of bins for each column, and -1 for a missing cell."""
    scaler = Observed.of(rows).scaler
    bins = np.empty(rows.shape[::-1], np.int8)
    for start in range(0, len(rows), 4096):
        # The nudge keeps a value on an edge in the upper bin, whichever way it was rounded.
        places = scaler.scale(rows[start : start + 4096]) * BINS + 1e-9
        bins[:, start : start + 4096] = np.nan_to_num(np.minimum(places, BINS - 1), nan=-1).T
    return bins


@jit()
def _against(bins: Any, classes: Ints, count: int) -> Floats:
    scores = np.zeros(len(bins))
    for j in range(len(bins)):
        joint, own, theirs = np.zeros((BINS, count)), np.zeros(BINS), np.zeros(count)
        for i in range(len(classes)):
            if bins[j, i] >= 0 and classes[i] >= 0:
                joint[bins[j, i], classes[i]] += 1
        for row in range(BINS):  # sums along an axis would take Numba seconds to compile
            for column in range(count):
                own[row] += joint[row, column]
                theirs[column] += joint[row, column]
        apart = _entropy(theirs) + _entropy(own)
        if apart > 0:
            scores[j] = max(0.0, 2 - 2 * _entropy(joint.ravel()) / apart)
    return scores


@jit()
def _entropy(counts: Floats) -> float:
    total, entropy = counts.sum(), 0.0
    for count in counts:
        if count:
            entropy -= count / total * np.log2(count / total)
    return entropy


def _pca(centred: Floats) -> Floats:
    variances, axes = np.linalg.eigh(centred.T @ centred)
    variances, axes = np.maximum(variances[::-1], 0), axes[:, ::-1]
    leading = int(np.searchsorted(variances.cumsum(), 0.9 * variances.sum())) + 1
    return _shares(axes[:, :leading] ** 2 @ variances[:leading])


def _lda(centred: Floats, classes: Ints) -> Floats:
    points, classes = centred[classes >= 0], classes[classes >= 0]
    points -= points.mean(axis=0)
    points /= np.maximum(points.std(axis=0), 1e-12)
    sums = np.column_stack([np.bincount(classes, column) for column in points.T])
    between = sums / np.sqrt(np.bincount(classes))[:, None]
    # The ridge keeps constant and repeated columns from making the scatter singular.
    within = points.T @ points - between.T @ between + 1e-6 * len(points) * np.eye(sums.shape[1])
    return _shares(np.linalg.norm(np.linalg.solve(within, between.T), axis=1))


def _shares(scores: Floats) -> Floats:
    return scores / total if (total := scores.sum()) > 0 else scores
