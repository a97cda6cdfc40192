"""One run of each kind of method, with real noise, and the self-check that suits its output."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import pairwise_distances_argmin, r2_score

from privclust import cloud
from privclust.curator.curator import Curator
from privclust.estimators.synthesizer import PrivateSynthesizer
from privclust.evaluate.compare.dataset import Dataset
from privclust.evaluate.compare.plain import nearest, plain_kmeans
from privclust.evaluate.leakage import (
    known_rows_recovery,
    neighbours_shown,
    ppcm_server_view,
    verbatim_share,
)
from privclust.evaluate.preview.crowd import recoded
from privclust.model.record import Record
from privclust.privacy.guarantee import Guarantee
from privclust.protect import RBT, RPPP
from privclust.protect.loss import distance_distortion
from privclust.runs.methods import make_publisher
from privclust.support.arrays import Floats, Ints

_FEW_ROWS = 20
_DRAWS = 5
_MOST_LINES = 10_000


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
    shown: float | None = None
    """The share of a release's figures that are not blank."""


def plain(dataset: Dataset, _: float | None) -> Trial:
    labels, _centres, iterations = plain_kmeans(dataset.points, dataset.clusters)
    return Trial(labels, Guarantee(kind="none"), iterations)


def release_of(method: str, dataset: Dataset, curator: Curator) -> Record:
    """At the method's defaults, but told the number of clusters if it takes one."""
    publisher = make_publisher(method, {"n_clusters": dataset.clusters})
    return replace(publisher, verdict=False).publish(curator)


def private(method: str, dataset: Dataset, epsilon: float | None) -> Trial:
    job = dataset.job
    release = release_of(method, dataset, job.curator(epsilon or 1))
    labels = release.labeller()(recoded(dataset.values, job.known, release.schema_.columns))
    assert release.description
    shown = [each is not None for of in release.description.figures for each in of.estimates]
    return Trial(labels, release.guarantee, release.iterations, shown=float(np.mean(shown)))


def copy_of(_: Dataset, curator: Curator) -> Floats:
    return _lines(PrivateSynthesizer().fit_from(curator))


def synthetic(dataset: Dataset, epsilon: float | None) -> Trial:
    model = PrivateSynthesizer().fit_from(dataset.job.curator(epsilon or 1))
    lines = _lines(model, least=dataset.clusters)
    _, centres, iterations = _kmeans(dataset.job.place(lines, model.columns_), dataset)
    return Trial(nearest(dataset.points, centres), model.guarantee_, iterations)


def _lines(model: PrivateSynthesizer, least: int = 1) -> Floats:
    return np.concatenate(list(model.blocks(max(min(model.n_lines_, _MOST_LINES), least))))


def _perturbed(kind: Any, dataset: Dataset, epsilon: float | None) -> Any:
    model = kind(epsilon=epsilon, scale=False)
    if "n_clusters" in model.get_params():
        model.set_params(n_clusters=dataset.clusters)
    return model.fit(dataset.numbers)


def noisy_graph(kind: Any, dataset: Dataset, epsilon: float | None) -> Trial:
    model = _perturbed(kind, dataset, epsilon)

    def leak() -> Leak:
        return Leak(neighbours_shown(model, dataset.numbers), "share of neighbour links shown")

    return Trial(model.labels_, model.guarantee_, model.n_iter_, leak=leak)


def noisy_messages(kind: Any, dataset: Dataset, epsilon: float | None) -> Trial:
    model = _perturbed(kind, dataset, epsilon)

    def leak() -> Leak:
        share = verbatim_share(model.cluster_centers_, dataset.numbers)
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
        lambda: distance_distortion(dataset.linear_numbers, copy),
        lambda: _recovery(frame[model.selected_].to_numpy(), copy, _few(copy)),
    )


def rbt(dataset: Dataset, _: float | None) -> Trial:
    model, points = RBT(scale=False), dataset.linear_numbers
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
    points = dataset.numbers
    with TemporaryDirectory(prefix="privclust-") as scratch:  # which has mode 0700
        ciphertext = Path(scratch, "table.enc")
        key = cloud.encrypt(
            points, Path(scratch, "table.key"), ciphertext, scheme=scheme, scale=False
        )
        found = cloud.cluster(ciphertext, key, n_clusters=dataset.clusters)

    def leak() -> Leak | None:
        if scheme != "ppcm":
            return None
        return _recovery(points, ppcm_server_view(points), points.shape[1] + 1)

    return Trial(found.labels, key.side.GUARANTEE, found.iterations, leak=leak)


def _on_copy(copy: Floats, dataset: Dataset, promise: Guarantee, leak: Callable[[], Leak]) -> Trial:
    labels, _, iterations = _kmeans(copy, dataset)
    loss = partial(distance_distortion, dataset.linear_numbers, copy)
    return Trial(labels, promise, iterations, loss, leak)


def _kmeans(rows: Floats, dataset: Dataset) -> tuple[Ints, Floats, int]:
    return plain_kmeans(rows, dataset.clusters)


def _frame(dataset: Dataset) -> pl.DataFrame:
    return pl.DataFrame(dataset.linear_numbers, orient="row")


def _few(copy: Floats) -> int:
    """Enough rows to fit a noisy map."""
    return max(_FEW_ROWS, 2 * (int(copy.shape[1]) + 1))


def _recovery(original: Floats, copy: Floats, known: int) -> Leak:
    known, generator = min(known, len(original) // 2), np.random.default_rng()
    # The best, as a draw with repeated rows knows fewer than it seems to.
    scores = [known_rows_recovery(original, copy, known, generator) for _ in range(_DRAWS)]
    return Leak(float(np.fmax.reduce(scores)), f"R² from {known:,} known rows")
