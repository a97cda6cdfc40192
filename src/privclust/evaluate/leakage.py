"""What a method's output gives away. A high figure shows a leak; a low one proves no safety."""

import math

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.preprocessing import StandardScaler

from privclust.cloud.package import Package, pack
from privclust.errors import ParameterError, needs_extra
from privclust.perturb.estimator import PerturbedClusterer
from privclust.support.arrays import Floats
from privclust.support.checks import check_whole
from privclust.tables.frames import as_table

_ROUNDING = 1e-12  # what scaling a value and back may change, as a share of its column's largest


def known_rows_recovery(
    original: Floats, copy: Floats, known: int, generator: np.random.Generator
) -> float:
    """The columns' mean R² on the other rows, of an affine map fitted on `known` random rows.

    1 is exact recovery, and below 0 is worse than guessing the mean. Constant columns are left
    out. It is NaN if all are, or if fewer than two rows are left to score.
    """
    check_whole("The number of known rows", known)
    if len(original) != len(copy):
        raise ParameterError("The copy must have the original's rows, in the same order.")
    seen, others = np.split(generator.permutation(len(original)), [known])
    if len(others) < 2 or not (varying := np.ptp(original[others], axis=0) > 0).any():
        return math.nan
    # Standardised, or the fit would drop a column of small numbers as rounding error.
    inputs = StandardScaler().fit_transform(np.asarray(copy, np.float64))
    inputs = np.column_stack([inputs - inputs[seen].mean(axis=0), np.ones(len(inputs))])
    targets = original[:, varying]
    weights = np.linalg.lstsq(inputs[seen], targets[seen], rcond=None)[0]
    return float(r2_score(targets[others], inputs[others] @ weights))


def ppcm_server_view(rows: Floats) -> Floats:
    """Encrypt under a fresh key, and give the points that the server works out without it."""
    with needs_extra("cloud", "The scheme ppcm"):
        from privclust.cloud.ppcm.formats import SCHEME, open_table
        from privclust.cloud.ppcm.owner import encrypt
        from privclust.cloud.ppcm.server import differences

    encrypted = encrypt(rows, True, {})
    data = pack("ciphertext", SCHEME, encrypted.header, encrypted.sections)
    table = Package.open(data, "ciphertext")
    return differences(table, *open_table(table))[0]


def verbatim_share(published: Floats, rows: Floats) -> float:
    """The share of the published points that equal one of the rows, up to rounding.

    >>> verbatim_share(np.array([[1.0, 2.0], [1.0, 4.0]]), np.array([[1.0, 2.0], [3.0, 4.0]]))
    0.5
    """
    if not len(published):
        return math.nan
    largest = np.abs(rows).max(axis=0)
    unit = np.where(largest > 0, largest, 1)
    gaps, _ = KDTree(rows / unit).query(published / unit, p=np.inf)
    return float(np.mean(gaps <= _ROUNDING))


def neighbours_shown(estimator: PerturbedClusterer, rows: Floats) -> float:
    """The share of the true graph's edges that are among as many of the heaviest noisy ones.

    A copy of the estimator, DP-SC or IDP-SC, is fitted with noise and without. It is NaN if there
    are too few distinct rows for a graph.
    """
    noisy, exact = clone(estimator), clone(estimator).set_params(epsilon=math.inf)
    for model in (noisy, exact):
        model.fit_table(as_table(rows))
    if not hasattr(exact, "affinity_matrix_"):
        return math.nan
    true = noisy.affinity_matrix_[sparse.triu(exact.affinity_matrix_).nonzero()]
    weights = np.sort(sparse.triu(noisy.affinity_matrix_).data)[-len(true) :]
    if not len(weights):
        return 0.0
    # Clipping ties many weights, and a reader can only choose among those by chance.
    cut = weights[0]
    chance = (weights == cut).sum() / (sparse.triu(noisy.affinity_matrix_).data == cut).sum()
    return float(np.mean((true > cut) + chance * (true == cut)))
