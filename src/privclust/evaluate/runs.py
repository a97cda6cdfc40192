"""One run of each kind of method, with real noise, and the self-check that suits its output."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import pairwise_distances_argmin, r2_score

from privclust import cloud
from privclust.arrays import Floats, Ints
from privclust.clustering.kmeans import row_kmeans
from privclust.evaluate.leakage import (
    known_rows_recovery,
    neighbours_shown,
    ppcm_server_view,
    verbatim_share,
)
from privclust.evaluate.specimen import Specimen
from privclust.privacy.guarantee import Guarantee
from privclust.protect import RBT, RPPP
from privclust.protect.loss import distance_distortion

_FEW_ROWS = 20
_DRAWS = 5


class Leak(NamedTuple):
    value: float
    measure: str


@dataclass(frozen=True)
class Run:
    labels: Ints
    guarantee: Guarantee
    iterations: int | None = None
    loss: Callable[[], float | None] = lambda: None
    leak: Callable[[], Leak | None] = lambda: None
    """Both are put off, so that they do not count towards the method's time."""


def plain(specimen: Specimen, _: float | None) -> Run:
    labels, _centres, iterations = _kmeans(specimen.points, specimen)
    return Run(labels, Guarantee(kind="none"), iterations)


def estimator(kind: Any, specimen: Specimen, epsilon: float | None) -> Any:
    """At its defaults, but told the number of clusters and the bounds if it takes them."""
    model = kind(epsilon=epsilon)
    known = {"n_clusters": specimen.clusters, "bounds": (0, 1), "scale": False}
    return model.set_params(**{name: known[name] for name in known.keys() & model.get_params()})


def private(kind: Any, specimen: Specimen, epsilon: float | None) -> Run:
    model = estimator(kind, specimen, epsilon).fit(specimen.points)
    return Run(model.labels_, model.release_.guarantee, getattr(model, "n_iter_", None))


def noisy_graph(kind: Any, specimen: Specimen, epsilon: float | None) -> Run:
    model = estimator(kind, specimen, epsilon).fit(specimen.points)

    def leak() -> Leak:
        return Leak(neighbours_shown(model, specimen.points), "share of neighbour links shown")

    return Run(model.labels_, model.guarantee_, model.n_iter_, leak=leak)


def noisy_messages(kind: Any, specimen: Specimen, epsilon: float | None) -> Run:
    model = estimator(kind, specimen, epsilon).fit(specimen.points)

    def leak() -> Leak:
        share = verbatim_share(model.cluster_centers_, specimen.points)
        return Leak(share, "share of exemplars that are real rows")

    return Run(model.labels_, model.guarantee_, model.n_iter_, leak=leak)


def rppp(specimen: Specimen, strength: float | None) -> Run:
    model, frame = RPPP(strength=int(strength or 1), scale=False), _frame(specimen)
    copy = model.fit(frame, specimen.truth).transform(frame)
    # Filtered rows get their nearest centre, so that every method is scored on the same rows.
    _, centres, iterations = _kmeans(copy[model.kept(frame, specimen.clusters)], specimen)
    return Run(
        pairwise_distances_argmin(copy, centres),
        model.guarantee_,
        iterations,
        lambda: distance_distortion(specimen.points, copy),
        lambda: _recovery(frame[model.selected_].to_numpy(), copy, _few(copy)),
    )


def rbt(specimen: Specimen, _: float | None) -> Run:
    model, points = RBT(scale=False), specimen.points
    copy = model.fit_transform(points)
    labels, _centres, iterations = _kmeans(copy, specimen)
    return Run(
        labels,
        model.guarantee_,
        iterations,
        lambda: distance_distortion(points, copy),
        lambda: _recovery(points, copy, points.shape[1] + 1),
    )


def grouped(kind: Any, specimen: Specimen, size: float | None) -> Run:
    model, frame = kind(int(size or 5)), _frame(specimen)
    copy = model.fit_transform(frame, specimen.truth)
    labels, _centres, iterations = _kmeans(copy, specimen)

    def leak() -> Leak:
        original = frame[model.selected_].to_numpy()
        fitted = _recovery(original, copy, _few(copy))
        # This copy is in the clear, and reading it as it stands can beat any fit.
        return fitted._replace(value=max(fitted.value, float(r2_score(original, copy))))

    return Run(
        labels,
        model.guarantee_,
        iterations,
        lambda: distance_distortion(specimen.points, copy),
        leak,
    )


def outsourced(scheme: str, specimen: Specimen, _: float | None) -> Run:
    points = specimen.points
    with TemporaryDirectory(prefix="privclust-") as scratch:  # which has mode 0700
        ciphertext = Path(scratch, "table.enc")
        key = cloud.encrypt(points, Path(scratch, "table.key"), ciphertext, scheme=scheme)
        found = cloud.cluster(ciphertext, key, n_clusters=specimen.clusters)

    def leak() -> Leak | None:
        if scheme != "ppcm":
            return None
        return _recovery(points, ppcm_server_view(points), points.shape[1] + 1)

    return Run(found.labels, key.side.GUARANTEE, found.iterations, leak=leak)


def _kmeans(rows: Floats, specimen: Specimen) -> tuple[Ints, Floats, int]:
    """The same for the table and for its copies, so that any difference is the protection's."""
    return row_kmeans(rows, specimen.clusters, np.random.default_rng(0))


def _frame(specimen: Specimen) -> pl.DataFrame:
    return pl.DataFrame(specimen.points, orient="row")


def _few(copy: Floats) -> int:
    """Enough rows to fit a noisy map."""
    return max(_FEW_ROWS, 2 * (int(copy.shape[1]) + 1))


def _recovery(original: Floats, copy: Floats, known: int) -> Leak:
    known, generator = min(known, len(original) // 2), np.random.default_rng()
    # The best, as a draw with repeated rows knows fewer than it seems to.
    scores = [known_rows_recovery(original, copy, known, generator) for _ in range(_DRAWS)]
    return Leak(float(np.fmax.reduce(scores)), f"R² from {known:,} known rows")
