"""The owner's half of one exchange: encrypt the planes, and decrypt what comes back."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from tenseal import sealapi

from privclust.cloud.ckks import circuit, seal
from privclust.cloud.ckks.circuit import SCALE, SCHEME, SLOTS, CkksRequest, Shape, section
from privclust.cloud.ckks.scaling import Scaling
from privclust.cloud.package import Package, pack
from privclust.errors import ServerError
from privclust.support.arrays import Floats, Ints

GRID = 2.0**-11
"""Decrypted values are rounded to this, well above their error, as exact ones can leak the key."""


@dataclass(frozen=True)
class Sums:
    """What a round found, for each restart and cluster."""

    totals: Floats
    counts: Floats
    sharpness: Floats
    """For each restart, Σ mask² / Σ mask: 1 if every row fell wholly in one cluster."""


@dataclass(frozen=True)
class Known:
    """What the key holds of the table, scaled."""

    sample: Floats
    sampled: Ints
    """The row that each of the sample is. An older key does not say."""
    cut: Ints
    """The rows, and the columns, of the cells that were clipped."""
    excess: Floats
    """What the clipping took from each."""


class Cipher:
    def __init__(self, context: seal.Context, secret_key: Any) -> None:
        self.context = context
        self._encryptor = sealapi.Encryptor(context.native, secret_key)
        self._decryptor = sealapi.Decryptor(context.native, secret_key)

    def encrypt(self, slots: Any, primes_left: int, scale: float) -> bytes:
        plain = self.context.encode(slots.astype(complex).tolist(), primes_left, scale)
        return seal.dump(self._encryptor.encrypt_symmetric(plain))

    def decrypt(self, data: bytes) -> Any:
        self._decryptor.decrypt(self.context.load(data), plain := sealapi.Plaintext())
        return np.array(self.context.encoder.decode_complex(plain))


@dataclass(frozen=True)
class Exchange:
    cipher: Cipher
    scaling: Scaling
    shape: Shape
    rows: int
    known: Known

    def round_request(self, centres: Floats) -> bytes:
        """`centres` is (restarts, clusters, columns)."""
        clusters = centres.shape[1]
        pairs = circuit.pairs(clusters)
        planes = np.array([self.scaling.bisector(centres[:, i], centres[:, j]) for i, j in pairs])
        # Stretched to ±1, and halved, since the server takes a real part by adding the conjugate.
        halves = planes / self.scaling.reach(planes)[..., None] / 2
        request = CkksRequest(task="round", clusters=clusters)
        primes = self.cipher.context.primes[: circuit.primes_needed(clusters)]
        return self._pack(request, halves, len(primes), _plane_scale(clusters, primes))

    def read_sums(self, answer: Package, clusters: int) -> Sums:
        lanes, width = range(self.shape.lanes + 1), len(self.scaling.mean)
        slots = [[self._read(answer, c, j) for j in lanes] for c in range(clusters)]
        found = np.array(slots)[..., :: self.shape.tile].transpose(2, 0, 1)
        sums = from_lanes(found[..., :-1])
        totals, counts = sums[..., :width], sums[..., width]
        # An overflow or a wrong key decrypts to values that no sound round comes near.
        most, radius = 1.1 * self.rows + 1, self.scaling.radius
        if not (abs(counts).max() <= most and abs(totals).max() <= most * (radius + 0.1)):
            raise nonsense("its counts do not add up to the rows")
        # A row of padding lies on every plane, so each of its factors is ½.
        padding = (self.shape.chunks * self.shape.tile - self.rows) * 0.25 ** (clusters - 1)
        squares = (found[..., -1].real - padding).sum(axis=1)
        return Sums(totals, counts, squares / np.maximum(counts.sum(axis=1), 1e-9))

    def labels_request(self, centres: Floats) -> bytes:
        planes = self._label_planes(centres)[:, None].repeat(SLOTS // self.shape.tile, axis=1)
        request = CkksRequest(task="labels", clusters=len(centres))
        return self._pack(request, planes, circuit.SUM_PRIMES, circuit.LABEL_SCALE)

    def read_labels(self, answer: Package, centres: Floats) -> Ints:
        planes, cut = self._label_planes(centres), self.known.cut
        scores = np.zeros((len(centres), self.rows))  # how much nearer than the first centre
        for at, plane in enumerate(planes):
            parts = [self._read(answer, chunk, at) for chunk in range(self.shape.chunks)]
            scores[at + 1] = score = np.concatenate(parts).real[: self.rows]
            self._check_scores(score, plane)
            # A score is linear in the row, so what the clipping took can be put back here.
            np.add.at(scores[at + 1], cut[0], self.known.excess * plane[cut[1]])
        return np.asarray(scores.argmax(axis=0), np.int32)

    def _label_planes(self, centres: Floats) -> Floats:
        return self.scaling.bisector(centres[1:], centres[:1])

    def _check_scores(self, scores: Floats, plane: Floats) -> None:
        """Against all that the owner can tell without the table."""
        weights, offset, scaling, known = plane[:-1], plane[-1], self.scaling, self.known
        # The scaled rows average zero, but for the rounding of their mean.
        rounding = abs(weights) @ abs(np.spacing(scaling.mean) / scaling.unit)
        slack = GRID * np.linalg.norm(plane) + rounding + 1e-6
        expected = known.sample[: len(known.sampled)] @ weights + offset
        if not (
            abs(scores).max() <= scaling.reach(plane) + slack
            and abs(scores.mean() - offset) <= slack
            and (abs(scores[known.sampled] - expected) <= slack).all()
        ):
            raise nonsense("its labels do not fit the centres")

    def _read(self, answer: Package, *place: int) -> Any:
        try:
            return self.cipher.decrypt(answer.read(section(*place)))
        except (RuntimeError, ValueError):  # SEAL's own, and our FormatError
            raise nonsense("a part is missing or malformed") from None

    def _pack(self, request: CkksRequest, planes: Floats, primes_left: int, scale: float) -> bytes:
        """`planes` is (planes, restarts, columns + 1)."""
        # Conjugates, so that the real part of a lane's product adds up both its columns.
        weights = to_lanes(planes).conj().transpose(0, 2, 1)
        sections = (
            (
                section(*at),
                self.cipher.encrypt(weights[at].repeat(self.shape.tile), primes_left, scale),
            )
            for at in np.ndindex(weights.shape[:2])
        )
        return pack("request", SCHEME, request, sections)


def nonsense(sign: str) -> ServerError:
    return ServerError(
        f"The server's answer decrypts to nonsense: {sign}. Check that the key is this table's, "
        "and run the command again. If this recurs, the server does not follow the protocol."
    )


def to_lanes(values: Floats) -> Any:
    """Each two columns as one of complex numbers, which halves what is sent and multiplied."""
    padding = [(0, 0)] * (values.ndim - 1) + [(0, values.shape[-1] % 2)]
    return np.ascontiguousarray(np.pad(values, padding), np.float64).view(complex)


def from_lanes(lanes: Any) -> Floats:
    return np.ascontiguousarray(lanes).view(np.float64)


def _plane_scale(clusters: int, chain: list[int]) -> float:
    """The scale from which the server's stages end at SCALE, worked back through their primes."""
    *primes, top = chain
    stages = circuit.stages(clusters)
    upcoming = iter(primes[len(primes) - sum(map(circuit.depth_of, stages)) :])
    scale = SCALE
    for stage in reversed(stages):
        powers = (1, 2, 3) if len(stage) == 4 else (1, 1)
        used = math.prod(next(upcoming) ** power for power in powers)
        scale = (scale * abs(stage[-1]) * used) ** (1 / (2 * len(stage) - 1))
    return scale * top / SCALE
