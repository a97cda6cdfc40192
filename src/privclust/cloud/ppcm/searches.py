"""The owner's side of nearest-neighbour and range queries."""

import math

import numpy as np

from privclust.cloud.package import Package, pack
from privclust.cloud.ppcm.formats import (
    MAX_QUERIES,
    SCHEME,
    Found,
    Search,
    check_search,
    check_sections,
)
from privclust.cloud.ppcm.integers import largest, to_bytes, words_for
from privclust.cloud.ppcm.requests import encrypt_points, in_steps
from privclust.cloud.ppcm.secret import Secret
from privclust.errors import FormatError, ParameterError, ServerError, TableError
from privclust.support.arrays import Floats, Ints
from privclust.support.checks import check_number, check_whole


def make_search(secret: Secret, queries: Floats, k: int | None, radius: float | None) -> bytes:
    if (k is None) == (radius is None):
        raise ParameterError("Give either k, for the nearest rows, or a radius, and not both.")
    if radius is None:
        check_whole("k", k, 1)
    elif radius != 0:
        check_number("The radius", radius, 0)
    if not 1 <= len(queries) <= MAX_QUERIES:
        raise TableError(
            f"There are {len(queries):,} queries. Give 1 to {MAX_QUERIES:,} at a time."
        )
    if (encrypted := encrypt_points(secret, queries)) is None:
        raise TableError(
            "A query lies hundreds of times the table's range away from it. Give the queries in "
            "the table's own units."
        )
    steps = None if radius is None else in_steps(secret, radius)
    job = Search(queries=len(queries), k=k, radius=steps, words=words_for(largest(encrypted)))
    check_search(job, secret.rows)
    return pack("request", SCHEME, job, [("queries", to_bytes(encrypted, job.words))])


def read_found(secret: Secret, request: bytes, answer: Package) -> tuple[Ints, Ints, Floats]:
    """For each pair, the query's place, the row's place, and their distance."""
    asked = Package.open(request, "request")
    job, pairs = asked.header(Search), answer.sizes.get("rows", 0) // 4
    try:
        check_sections(
            answer, {"counts": 4 * job.queries, "rows": 4 * pairs, "distances": 8 * pairs}
        )
        counts, rows = (
            np.frombuffer(answer.read(n), "<u4").astype(int) for n in ("counts", "rows")
        )
        steps = np.frombuffer(answer.read("distances"), "<f8")
        if not (
            answer.header(Found).request == asked.digest
            and counts.sum() == pairs
            and (job.k is None or (counts == job.k).all())
            and (rows < secret.rows).all()
            and (np.isfinite(steps) & (steps >= 0)).all()
        ):
            raise FormatError("The neighbours are not those of the request.")
    except FormatError:
        raise ServerError(
            "The server's answer does not fit these queries. Ask again, or tell its operator."
        ) from None
    # Further digits are the grid's rounding.
    step = secret.coding.step
    digits = -math.ceil(math.log10(max(2 * step * math.sqrt(secret.columns), 1e-290)))
    return np.repeat(np.arange(job.queries), counts), rows, (steps * step).round(digits)
