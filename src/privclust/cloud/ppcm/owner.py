"""PPCM's owner side: encrypt a table, ask for clusters, and decrypt."""

import secrets
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import is_valid_linkage

from privclust.cloud.package import Package
from privclust.cloud.ppcm.coding import new_coding
from privclust.cloud.ppcm.formats import (
    Answer,
    PpcmRequest,
    TableHeader,
    check_sections,
    check_shape,
    open_table,
    read_rows,
)
from privclust.cloud.ppcm.integers import from_bytes, product_bound, to_bytes, words_for
from privclust.cloud.ppcm.keys import new_key
from privclust.cloud.ppcm.requests import SETTINGS, given, make_request
from privclust.cloud.ppcm.secret import Secret
from privclust.cloud.ppcm.tree import build_order
from privclust.cloud.schemes import Clustering, Encrypted, Session
from privclust.errors import FormatError, ParameterError, ServerError, WrongKeyError
from privclust.privacy.guarantee import Guarantee
from privclust.support.arrays import Floats
from privclust.support.checks import check_number, check_whole

METHODS = tuple(SETTINGS)
GUARANTEE = Guarantee(
    kind="obfuscation",
    protects=(
        "The ciphertext has no column names, and its numbers are rotated, scaled and shifted in "
        "secret.",
    ),
    discloses=(
        "The server, or anyone with the ciphertext, can remove the lattice layer without the key. "
        "That shows the numbers of rows and columns, the rows' order, which rows are equal, and "
        "every distance up to one scale: so also the clusters and the outliers.",
        "Someone who knows one more row than there are columns, and finds them in the ciphertext, "
        "can recover every row. Fewer rows can be enough, and so can knowing the columns' usual "
        "ranges or that they hold whole numbers. No key size changes this.",
        "The server sees each job's settings and result. A radius or starting centres that it can "
        "guess help it to undo the secret map.",
        "The index shows which rows lie near each other, as the distances already do. A query is "
        "exposed as a row is: the server sees where it lies among the rows, its neighbours, and "
        "whether it equals a row or another query. A query that it can guess is a known row.",
        "This is neither secure encryption nor anonymity: treat the ciphertext as personal data.",
    ),
)
DIGITS = 7
MAX_KEY_SIZE = 2**32


def encrypt(points: Floats, scale: bool, settings: Mapping[str, Any]) -> Encrypted:
    values = given(settings, ("key_size", "hadamard_threshold"), "PPCM's encryption")
    size, threshold = values.get("key_size", 100), values.get("hadamard_threshold", 0.9)
    check_whole("key_size", size, 10)
    if size > MAX_KEY_SIZE:
        raise ParameterError(f"key_size must be {MAX_KEY_SIZE:,} at most, not {size:,}.")
    check_number("hadamard_threshold", threshold, 0, 0.999999)
    count, width = points.shape
    check_shape(count, width)
    points = np.asarray(points, np.float64)
    coding, key = new_coding(points, bool(scale)), new_key(width, size, threshold)
    reach = int(coding.gain * width**0.5 + np.abs(coding.shift).max()) + 2
    words = words_for(product_bound(max(reach, key.most_noise), key.public.matrix))
    table = TableHeader(rows=count, columns=width, words=words)

    def sections() -> Iterator[tuple[str, bytes]]:
        yield "public", to_bytes(key.public.values, words)
        rough = np.empty(points.shape, np.float32)
        for name, part in table.blocks():
            rough[part] = coded = coding.encode(points[part]).astype(np.int64)
            noise = key.noise(secrets.token_bytes(8 * len(coded)))
            yield name, to_bytes(key.public.encrypt(coded, noise), words)
        # From the coded rows alone, which the server can work out for itself.
        yield "index", build_order(rough).astype("<u4").tobytes()

    return Encrypted(table, sections(), Secret(count, coding, key, secrets.token_bytes()).dump())


def decrypt(secret: Mapping[str, Any], table: Package) -> Floats:
    own = Secret.load(secret)
    shape, public = open_table(table)
    if shape.rows != own.rows or not np.array_equal(public.values, own.key.public.values):
        raise WrongKeyError(f"The key was not made for {table.name}. Give that table's own key.")
    points = np.empty((shape.rows, shape.columns))
    for part, rows in read_rows(table, shape):
        coded = own.key.decrypt(rows)
        # Rounding gives some answer for any row. The hash shows whether it is the right one.
        if not np.array_equal(coded, public.solve(rows)):
            raise FormatError(f"{table.name} was altered. Copy or make it again.")
        points[part] = own.coding.restore(coded.astype(np.float64))
    return points


def plan(secret: Mapping[str, Any], method: str, settings: Mapping[str, Any]) -> list[str]:
    job, _ = make_request(Secret.load(secret), method, settings)
    if method == "dbscan" or any(settings.get(name) is not None for name in ("n_clusters", "init")):
        return []
    return [f"No number of clusters was given, so {method} will make {job.n_clusters}."]


def cluster(
    secret: Mapping[str, Any], method: str, settings: Mapping[str, Any], session: Session
) -> Clustering:
    own = Secret.load(secret)
    job, request = make_request(own, method, settings)
    answer = session.ask(request)
    try:
        return _read_answer(own, job, answer)
    except FormatError:
        raise ServerError(
            "The server's answer does not fit this key and request. Check that the key belongs to "
            "the table; if so, delete the table from the server and upload it again."
        ) from None


def _read_answer(own: Secret, job: PpcmRequest, answer: Package) -> Clustering:
    header = answer.header(Answer)
    sizes = {"labels": 4 * own.rows, "sums": header.clusters * (own.columns + 1) * 8 * header.words}
    if job.method == "hierarchical":
        sizes["tree"] = 32 * (own.rows - 1)
    check_sections(answer, sizes)
    labels = np.frombuffer(answer.read("labels"), "<i4").astype(np.int64)
    if labels.min() < (-1 if job.method == "dbscan" else 0) or labels.max() != header.clusters - 1:
        raise FormatError("A label is out of range.")
    counts = np.bincount(labels + 1)[1:]
    if not counts.all():
        raise FormatError("A cluster is empty.")
    # A mean is no lattice point, so Babai's rounding would spoil it. Solve for the sum, and divide.
    sums = from_bytes(answer.read("sums"), header.words, own.columns + 1)
    centres = own.coding.decode(own.key.public.solve(sums, 2**63) / counts[:, None])
    tree = None
    if job.method == "hierarchical":
        tree = np.frombuffer(answer.read("tree"), "<f8").reshape(-1, 4).copy()
        if not np.isfinite(tree).all() or (len(tree) and not is_valid_linkage(tree)):
            raise FormatError("The merges make no tree.")
        tree[:, 2] *= own.coding.step
    converged = (header.iterations or 0) < job.max_iter
    return Clustering(labels, centres, header.iterations, converged, _notes(own, job, header), tree)


def _notes(own: Secret, job: PpcmRequest, header: Answer) -> tuple[str, ...]:
    if job.method == "kmeans" and header.clusters < job.n_clusters:
        return (f"Only {header.clusters:,} of the {job.n_clusters:,} clusters have any rows.",)
    if job.radius is None and header.radius is not None:
        eps = header.radius * own.coding.step
        return (f"No eps was given, so it is {eps:.4g}, which makes nine rows in ten core rows.",)
    return ()
