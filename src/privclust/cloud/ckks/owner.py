"""The owner's side: keys, encryption, and Lloyd's rounds with the server doing the work."""

import base64
import math
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field
from tenseal import sealapi

from privclust.cloud.ckks import circuit, seal
from privclust.cloud.ckks.circuit import DEGREE, NEWEST, SCALE, SLOTS, Shape, section
from privclust.cloud.ckks.lloyd import Options, run_lloyd
from privclust.cloud.ckks.rounds import Cipher, Exchange, Known, from_lanes, to_lanes
from privclust.cloud.ckks.scaling import Scaling
from privclust.cloud.package import Header, Package
from privclust.cloud.schemes import Clustering, Encrypted, Session
from privclust.errors import ParameterError, PrivclustWarning, TableError
from privclust.privacy.guarantee import Guarantee
from privclust.support.arrays import Floats, Ints

METHODS = ("kmeans",)
DIGITS = 3
GUARANTEE = Guarantee(
    kind="encryption",
    protects=(
        "The server holds only CKKS ciphertext, at 128-bit security unless a note says that the "
        "key is older. It cannot read the rows, the column names, the centres or the labels.",
    ),
    discloses=(
        "The server learns the padded number of rows, the number of columns to within one, k and "
        "the number of rounds. Set rounds to fix the last.",
        "The server is trusted to follow the protocol: its answers are checked for sense, but are "
        "not authenticated, and it sees whether you went on after each.",
        "Never show decrypted values to the server: under CKKS, exact ones can leak the key. What "
        "you decrypt is as confidential as the table.",
    ),
)
_OLDER_KEY = (
    "This key is older: its modulus has 438 bits, and current guidelines allow 430 for 128-bit "
    "security. It still works, with slightly less security. To meet them, encrypt the table again, "
    "and delete the old ciphertext here and on the server."
)
_SAMPLE_ROWS = 1000
_TABLE_GRID = 1e-4
_SQUEEZED = 0.2


class Secret(Header):
    secret_key: str
    rows: int
    shape: Shape
    scaling: Scaling
    sample: str
    """Real rows, scaled, from which starting centres are drawn."""
    sampled: list[int] = Field(default_factory=list)
    """Which rows they are, by which the labels are checked."""
    clipped: str
    """The place and true value of each cell that the scaling cut."""

    @property
    def notices(self) -> tuple[str, ...]:
        return (_OLDER_KEY,) if self.shape.parameters == 1 else ()

    def exchange(self) -> Exchange:
        context = seal.context(self.shape.parameters)
        key = context.load(base64.b64decode(self.secret_key), sealapi.SecretKey)
        return Exchange(Cipher(context, key), self.scaling, self.shape, self.rows, self._known())

    def _known(self) -> Known:
        scaling, width = self.scaling, len(self.scaling.mean)
        places, values = _numbers(self.clipped).reshape(2, -1)
        cut = np.array(np.divmod(places.astype(int), width))
        lower, upper, unit = np.array([scaling.lower, scaling.upper, scaling.unit])[:, cut[1]]
        excess = (values - values.clip(lower, upper)) / unit
        sample = _numbers(self.sample).reshape(-1, width)
        return Known(sample, np.array(self.sampled, int), cut, excess)


def encrypt(points: Floats, scale: bool, settings: Mapping[str, Any]) -> Encrypted:
    if settings:
        raise ParameterError(f"CKKS has no setting {next(iter(settings))!r}. Drop it.")
    rows, width = points.shape
    if rows > circuit.MAX_ROWS or width > circuit.MAX_COLUMNS:
        raise TableError(
            f"CKKS takes up to {circuit.MAX_ROWS:,} rows and {circuit.MAX_COLUMNS} columns, and "
            f"the table has {rows:,} and {width}. Use fewer, cluster it here with `privclust "
            "cluster`, or use --scheme ppcm, which only obfuscates."
        )
    scaling = Scaling.of(points, scale)
    scaled = scaling.scale(points)
    tile = min(SLOTS, max(8, 1 << (rows - 1).bit_length()))
    shape = Shape(chunks=-(-rows // SLOTS), lanes=width // 2 + 1, tile=tile, parameters=NEWEST)
    keys = sealapi.KeyGenerator(seal.context(shape.parameters).native)
    cut = np.flatnonzero((points < scaling.lower) | (points > scaling.upper))
    sample = np.random.default_rng().choice(rows, min(rows, _SAMPLE_ROWS), replace=False)
    secret = Secret(
        secret_key=_text(seal.dump(keys.secret_key())),
        rows=rows,
        shape=shape,
        scaling=scaling,
        sample=_text(scaled[sample].astype("<f8").tobytes()),
        sampled=sample.tolist(),
        clipped=_text(np.array([cut, points.flat[cut]], "<f8").tobytes()),
    )
    note = (
        f"The key file holds {len(sample):,} real rows to start from, and the {len(cut):,} most "
        "extreme values, which are clipped for clustering. Guard it as you would the table. Keep "
        "the table too, since CKKS gives back only three or four digits of each column's range, "
        "in the centres as in the rows."
    )
    sections, kept = _sections(keys, shape, scaled), secret.model_dump(mode="json")
    return Encrypted(shape, sections, kept, (note,), _column_notes(scaling, cut))


def decrypt(secret: Mapping[str, Any], table: Package) -> Floats:
    """The table, rounded to a power of ten that is at most a thousandth of a column's range."""
    known = Secret.model_validate(secret)
    for notice in known.notices:
        warnings.warn(notice, PrivclustWarning, stacklevel=3)
    cipher, shape, scaling = known.exchange().cipher, known.shape, known.scaling
    slots = [
        [
            cipher.decrypt(table.read(section(chunk, lane)))[: shape.tile]
            for lane in range(shape.lanes)
        ]
        for chunk in range(shape.chunks)
    ]
    scaled = from_lanes(np.concatenate(slots, axis=1).T)[: known.rows, : len(scaling.mean)]
    points = scaling.unscale(scaled)
    for column, unit in enumerate(scaling.unit):
        decimals = -math.ceil(math.log10(_TABLE_GRID * unit))
        if scaling.lower[column] < scaling.upper[column]:
            points[:, column] = points[:, column].round(decimals)
    places, values = _numbers(known.clipped).reshape(2, -1)
    points.flat[places.astype(int)] = values
    return points


def plan(secret: Mapping[str, Any], method: str, settings: Mapping[str, Any]) -> list[str]:
    known = Secret.model_validate(secret)
    shape, clusters = known.shape, _options(known, method, settings).n_clusters
    planes, primes = len(circuit.pairs(clusters)), circuit.primes_needed(clusters)
    megabytes = planes * shape.lanes * primes * 0.072
    seconds = shape.chunks * planes * (0.05 + 0.002 * shape.lanes) * primes
    seconds += 0.07 * clusters * (shape.lanes + 1)
    return [
        *known.notices,
        f"Each round sends about {megabytes:,.0f} MB, and takes about {seconds:,.0f} s on one of "
        "the server's cores. Most tables need 3 to 15 rounds.",
    ]


def cluster(
    secret: Mapping[str, Any], method: str, settings: Mapping[str, Any], session: Session
) -> Clustering:
    known = Secret.model_validate(secret)
    found = run_lloyd(known.exchange(), _options(known, method, settings), session)
    return replace(found, notes=(*known.notices, *found.notes))


def _options(known: Secret, method: str, settings: Mapping[str, Any]) -> Options:
    if method not in METHODS:
        raise ParameterError(
            f"CKKS offers only kmeans: {method} would need every pair's distance. Cluster the "
            "table here with `privclust cluster`, or use --scheme ppcm, which only obfuscates."
        )
    return Options.of(settings, known.rows, len(known.scaling.mean))


def _column_notes(scaling: Scaling, cut: Ints) -> dict[str, list[int]]:
    clipped = (
        "The centres are means of clipped values in {}: the extreme thousandth at each end counts "
        "as the next value inwards, so a long tail pulls a centre less than it does the true mean."
    )
    squeezed = (
        "A few far values stretch the range of {}, so the other values there count for little in "
        'the clustering. Correct the far values, or declare scale = "log", and encrypt again.'
    )
    return {
        clipped: np.unique(cut % len(scaling.mean)).tolist(),
        squeezed: np.flatnonzero(scaling.weights < _SQUEEZED).tolist(),
    }


def _sections(keys: Any, shape: Shape, scaled: Floats) -> Iterator[tuple[str, bytes]]:
    context, small = seal.context(shape.parameters), seal.sum_context(shape.parameters)
    yield "relinearisation", seal.dump(keys.create_relin_keys())
    yield "galois", seal.dump(keys.create_galois_keys([2 * DEGREE - 1]))  # which conjugates
    rotating = sealapi.KeyGenerator(small.native, seal.narrowed(keys.secret_key(), context, small))
    elements = [pow(3, step, 2 * DEGREE) for step in shape.rotations]
    yield "rotation", seal.dump(rotating.create_galois_keys(elements))
    cipher = Cipher(context, keys.secret_key())
    for chunk in range(shape.chunks):
        rows = scaled[chunk * SLOTS : (chunk + 1) * SLOTS]
        # The column of ones carries each plane's offset, and counts the rows that are not padding.
        lanes = to_lanes(np.column_stack([rows, np.ones(len(rows))]))
        padded = np.pad(lanes, ((0, shape.tile - len(rows)), (0, 0)))
        for lane, slots in enumerate(np.tile(padded.T, SLOTS // shape.tile)):
            yield section(chunk, lane), cipher.encrypt(slots, len(context.primes), SCALE)


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _numbers(text: str) -> Floats:
    return np.frombuffer(base64.b64decode(text), "<f8")
