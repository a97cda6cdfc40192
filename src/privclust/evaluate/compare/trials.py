"""One run of each kind of method, with real noise, and the self-check that suits its output."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import pairwise_distances_argmin, r2_score

from privclust import cloud
from privclust.clustering.kmeans import row_kmeans
from privclust.estimators.synthesizer import PrivateSynthesizer
from privclust.evaluate.compare.dataset import Dataset
from privclust.evaluate.leakage import (
    known_rows_recovery,
    neighbours_shown,
    ppcm_server_view,
    verbatim_share,
)
from privclust.privacy.guarantee import Guarantee
from privclust.protect import RBT, RPPP
from privclust.protect.loss import distance_distortion
from privclust.support.arrays import Floats, Ints

_FEW_ROWS = 20
_DRAWS = 5


class Leak(NamedTuple):
    value: float
    measure: str


@dataclass(frozen=True)
class Trial:
    labels: Ints
    guarantee: Guarantee
    iterations: int | None = None
    loss: Callable[[], float | None] = lambda: None
    leak: Callable[[], Leak | None] = lambda: None
    """Both are put off, so that they do not count towards the method's time."""


def plain(dataset: Dataset, _: float | None) -> Trial:
    labels, _centres, iterations = _kmeans(dataset.points, dataset)
    return Trial(labels, Guarantee(kind="none"), iterations)


def estimator(kind: Any, dataset: Dataset, epsilon: float | None) -> Any:
    """At its defaults, but told the number of clusters and the bounds if it takes them."""
    model = kind(epsilon=epsilon)
    known = {"n_clusters": dataset.clusters, "bounds": (0, 1), "scale": False}
    return model.set_params(**{name: known[name] for name in known.keys() & model.get_params()})


def private(kind: Any, dataset: Dataset, epsilon: float | None) -> Trial:
    model = estimator(kind, dataset, epsilon).fit(dataset.points)
    return Trial(model.labels_, model.release_.guarantee, model.release_.iterations)


def synthetic(dataset: Dataset, epsilon: float | None) -> Trial:
    model = estimator(PrivateSynthesizer, dataset, epsilon).fit(dataset.points)
    _, centres, iterations = _kmeans(model.sample(), dataset)
    return Trial(pairwise_distances_argmin(dataset.points, centres), model.guarantee_, iterations)


def noisy_graph(kind: Any, dataset: Dataset, epsilon: float | None) -> Trial:
    model = estimator(kind, dataset, epsilon).fit(dataset.points)

    def leak() -> Leak:
        return Leak(neighbours_shown(model, dataset.points), "share of neighbour links shown")

    return Trial(model.labels_, model.guarantee_, model.n_iter_, leak=leak)


def noisy_messages(kind: Any, dataset: Dataset, epsilon: float | None) -> Trial:
    model = estimator(kind, dataset, epsilon).fit(dataset.points)

    def leak() -> Leak:
        share = verbatim_share(model.cluster_centers_, dataset.points)
        return Leak(share, "share of exemplars that are real rows")

    return Trial(model.labels_, model.guarantee_, model.n_iter_, leak=leak)


def rppp(dataset: Dataset, strength: float | None) -> Trial:
    model, frame = RPPP(strength=int(strength or 1), scale=False), _frame(dataset)
    copy = model.fit(frame, dataset.truth).transform(frame)
    # Filtered rows get their nearest centre, so that every method is scored on the same rows.
    _, centres, iterations = _kmeans(copy[model.kept(frame, dataset.clusters)], dataset)
    return Trial(
        pairwise_distances_argmin(copy, centres),
        model.guarantee_,
        iterations,
        lambda: distance_distortion(dataset.points, copy),
        lambda: _recovery(frame[model.selected_].to_numpy(), copy, _few(copy)),
    )


def rbt(dataset: Dataset, _: float | None) -> Trial:
    model, points = RBT(scale=False), dataset.points
    copy = model.fit_transform(points)
    known = points.shape[1] + 1
    return _on_copy(copy, dataset, model.guarantee_, lambda: _recovery(points, copy, known))


def grouped(kind: Any, dataset: Dataset, size: float | None) -> Trial:
    model, frame = kind(int(size or 5)), _frame(dataset)
    copy = model.fit_transform(frame, dataset.truth)

    def leak() -> Leak:
        original = frame[model.selected_].to_numpy()
        fitted = _recovery(original, copy, _few(copy))
        # This copy is in the clear, and reading it as it stands can beat any fit.
        return fitted._replace(value=max(fitted.value, float(r2_score(original, copy))))

    return _on_copy(copy, dataset, model.guarantee_, leak)


def outsourced(scheme: str, dataset: Dataset, _: float | None) -> Trial:
    points = dataset.points
    with TemporaryDirectory(prefix="privclust-") as scratch:  # which has mode 0700
        ciphertext = Path(scratch, "table.enc")
        key = cloud.encrypt(points, Path(scratch, "table.key"), ciphertext, scheme=scheme)
        found = cloud.cluster(ciphertext, key, n_clusters=dataset.clusters)

    def leak() -> Leak | None:
        if scheme != "ppcm":
            return None
        return _recovery(points, ppcm_server_view(points), points.shape[1] + 1)

    return Trial(found.labels, key.side.GUARANTEE, found.iterations, leak=leak)


def _on_copy(copy: Floats, dataset: Dataset, promise: Guarantee, leak: Callable[[], Leak]) -> Trial:
    labels, _, iterations = _kmeans(copy, dataset)
    loss = partial(distance_distortion, dataset.points, copy)
    return Trial(labels, promise, iterations, loss, leak)


def _kmeans(rows: Floats, dataset: Dataset) -> tuple[Ints, Floats, int]:
    """The same for the table and for its copies, so that any difference is the protection's."""
    return row_kmeans(rows, dataset.clusters, np.random.default_rng(0))


def _frame(dataset: Dataset) -> pl.DataFrame:
    return pl.DataFrame(dataset.points, orient="row")


def _few(copy: Floats) -> int:
    """Enough rows to fit a noisy map."""
    return max(_FEW_ROWS, 2 * (int(copy.shape[1]) + 1))


def _recovery(original: Floats, copy: Floats, known: int) -> Leak:
    known, generator = min(known, len(original) // 2), np.random.default_rng()
    # The best, as a draw with repeated rows knows fewer than it seems to.
    scores = [known_rows_recovery(original, copy, known, generator) for _ in range(_DRAWS)]
    return Leak(float(np.fmax.reduce(scores)), f"R² from {known:,} known rows")
