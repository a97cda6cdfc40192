"""Lloyd's rounds, as the owner steers them. Nothing here grows with the table but the labels."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.cluster import KMeans, kmeans_plusplus

from privclust.cloud.ckks.circuit import MAX_CLUSTERS, SCHEME, SLOTS
from privclust.cloud.ckks.rounds import GRID, Exchange
from privclust.cloud.package import Header, Package, write_package
from privclust.cloud.schemes import Clustering, Session
from privclust.errors import ParameterError, ServerError
from privclust.support.arrays import Floats
from privclust.support.checks import check_whole
from privclust.support.files import write_file

_SHARP_ENOUGH = 0.9
_MOST_RESTARTS = 64


class Options(Header):
    n_clusters: int
    max_iter: int = 30
    rounds: int | None = None
    """Exactly this many, so that the server does not learn when the run converged."""
    init: list[list[float]] | None = None
    random_state: int | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any], rows: int, width: int) -> Self:
        given = {name: value for name, value in settings.items() if value is not None}
        if unknown := sorted(given.keys() - cls.model_fields.keys()):
            raise ParameterError(
                f"k-means on CKKS has no setting {unknown[0]!r}. "
                f"Choose from: {', '.join(cls.model_fields)}."
            )
        if given.get("n_clusters") not in range(2, min(MAX_CLUSTERS, rows) + 1):
            raise ParameterError(
                f"CKKS needs -k from 2 to {MAX_CLUSTERS}, and no more than the rows. For more, "
                "use `privclust cluster` here, or --scheme ppcm, which only obfuscates."
            )
        for name, least in (("max_iter", 1), ("rounds", 1), ("random_state", 0)):
            check_whole(name, given.get(name, least), least)
        if "init" in given:
            try:
                start = np.asarray_chkfinite(given["init"], float)
                given["init"] = start.reshape(given["n_clusters"], width).tolist()
            except (TypeError, ValueError):
                raise ParameterError(f"init needs k rows of {width} finite numbers.") from None
        return cls(**given)


class _Place(Header):
    """Where a run stands after a round."""

    options: Options
    done: int = 0
    centres: list[list[list[float]]]
    best: int = 0
    converged: bool = False
    notes: tuple[str, ...] = ()

    @property
    def finished(self) -> bool:
        if self.options.rounds:
            return self.done >= self.options.rounds
        return self.converged or self.done >= self.options.max_iter


def run_lloyd(exchange: Exchange, options: Options, session: Session) -> Clustering:
    place, request = _resumed(options, session)
    place = place or _Place(options=options, centres=_starts(exchange, options).tolist())
    while not place.finished:
        request = request or exchange.round_request(np.array(place.centres))
        with _asking(place, request, session) as answer:
            place, request = _after(exchange, place, answer, session), b""

    # The labels go by the centres as they are reported, which is within the columns' ranges.
    reported = exchange.scaling.unscale(np.array(place.centres[place.best]))
    centres = exchange.scaling.scale(reported)
    with _asking(place, request or exchange.labels_request(centres), session) as answer:
        labels = exchange.read_labels(answer, centres)
    return Clustering(labels, reported, place.done, place.converged, place.notes)


@contextmanager
def _asking(place: _Place, request: bytes, session: Session) -> Iterator[Package]:
    """The request is kept too: encryption is random, and only the same bytes find the same job."""
    _keep(place, request, session)
    try:
        answer = session.ask(request)
    except KeyboardInterrupt:
        if session.checkpoint:
            session.tell(f"Stopped with {place.done} round(s) done. The same command resumes.")
        raise
    try:
        yield answer
    except ServerError:
        _keep(place, b"", session)  # or every later run would fetch the same wrong answer
        raise


def _keep(place: _Place, request: bytes, session: Session) -> None:
    if session.checkpoint:
        with write_file(session.checkpoint, private=True) as file:
            write_package(file, "checkpoint", SCHEME, place, [("request", request)])


def _resumed(options: Options, session: Session) -> tuple[_Place | None, bytes]:
    if session.checkpoint and session.checkpoint.exists():
        saved = Package.open(session.checkpoint, "checkpoint")
        if (place := saved.header(_Place)).options == options:
            session.tell(f"Resuming after round {place.done}.")
            return place, saved.read("request")
    return None, b""


def _starts(exchange: Exchange, options: Options) -> Floats:
    """Centres for each copy of the table in the slots."""
    copies, clusters = SLOTS // exchange.shape.tile, options.n_clusters
    seeds = np.random.default_rng(options.random_state).integers(2**31, size=_MOST_RESTARTS)
    weights = exchange.scaling.weights
    sample = exchange.known.sample * weights
    if options.init is not None:
        starts = [exchange.scaling.scale(np.array(options.init)) * weights]
    elif copies == 1 and len(np.unique(sample, axis=0)) >= clusters:
        # With no slots to spare, the restarts are made on the sample instead.
        starts = [KMeans(clusters, n_init=10, random_state=seeds[0]).fit(sample).cluster_centers_]
    else:
        starts = [kmeans_plusplus(sample, clusters, random_state=s)[0] for s in seeds[:copies]]
    return np.resize(starts, (copies, *starts[0].shape)) / weights


def _after(exchange: Exchange, place: _Place, answer: Package, session: Session) -> _Place:
    before = np.array(place.centres)
    sums = exchange.read_sums(answer, before.shape[1])
    counts = sums.counts[..., None]
    radius = exchange.scaling.radius
    means = sums.totals / np.maximum(counts, 0.5)
    # The masks' ripple can give an empty cluster a small count, and a mean that no row is near.
    found = (counts >= 0.5) & (np.linalg.norm(means, axis=2, keepdims=True) <= 1.01 * radius + GRID)
    means = np.where(found, means, before)
    centres = np.round(means / GRID) * GRID

    counted = sums.counts.sum(axis=1) / exchange.rows
    # The more, the lower the k-means cost.
    gains = (counts * (means * exchange.scaling.weights) ** 2).sum(axis=(1, 2))
    best = int(gains.argmax())
    moves = abs(centres - before).max(axis=(1, 2))
    notes = []
    if abs(counted[best] - 1) > 0.02:
        notes.append(
            f"The clusters' counts add up to {counted[best]:.0%} of the rows, so the centres may "
            "be wrong. Try fewer clusters."
        )
    if sums.sharpness[best] < _SHARP_ENOUGH:
        notes.append(
            f"The assignment was not sharp ({sums.sharpness[best]:.2f}, where 1 is exact), so the "
            "centres may be wrong. Many rows lie between centres, or far rows squeeze the others "
            "together: try fewer clusters, or transform skewed columns."
        )
    session.tell(f"Round {place.done + 1}: the centres moved {moves[best]:.1%} of a range.")
    # A restart that is still moving may yet overtake the best one.
    settled = moves <= 2 * GRID
    converged = bool(settled[best] and settled.mean() >= 0.5)
    return _Place(
        options=place.options,
        done=place.done + 1,
        centres=centres.tolist(),
        best=best,
        converged=converged,
        notes=tuple(notes),
    )
