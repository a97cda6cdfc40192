"""The server's answer to nearest-neighbour and range queries."""

from collections.abc import Iterator
from typing import BinaryIO

from privclust.cloud.package import Package, write_package
from privclust.cloud.ppcm.formats import (
    MAX_PAIRS,
    MAX_RADIUS,
    SCHEME,
    Found,
    Search,
    TableHeader,
    check_search,
    check_sections,
    coded_rows,
    read_index,
)
from privclust.cloud.ppcm.integers import from_bytes
from privclust.cloud.ppcm.lattice import PublicKey
from privclust.cloud.ppcm.tree import Tree, build_order
from privclust.cloud.schemes import Report
from privclust.errors import ParameterError
from privclust.support.arrays import Floats

_BLOCK_QUERIES = 1000
_loaded: dict[str, Tree] = {}
"""The last table's tree, by its digest, so that a later search does not read every row."""


def open_search(request: Package, shape: TableHeader) -> Search:
    job = request.header(Search)
    check_search(job, shape.rows)
    check_sections(request, {"queries": job.queries * (shape.columns + 1) * 8 * job.words})
    return job


def answer_search(
    table: Package,
    shape: TableHeader,
    public: PublicKey,
    request: Package,
    out: BinaryIO,
    report: Report,
) -> None:
    job, tree = open_search(request, shape), tree_of(table, shape, public)
    queries = public.solve(from_bytes(request.read("queries"), job.words, shape.columns + 1))
    counts, rows, distances = map(
        b"".join, zip(*_found(tree, queries * 1.0, job, report), strict=True)
    )
    sections = {"counts": counts, "rows": rows, "distances": distances}
    write_package(out, "answer", SCHEME, Found(request=request.digest), sections.items())


def tree_of(table: Package, shape: TableHeader, public: PublicKey) -> Tree:
    """A ciphertext of format 1 has no index, so one is built here."""
    if (tree := _loaded.get(table.digest)) is None:
        _loaded.clear()
        points, order = coded_rows(table, shape, public), read_index(table, shape)
        tree = _loaded[table.digest] = Tree.of(
            points, build_order(points) if order is None else order
        )
    return tree


def _found(
    tree: Tree, queries: Floats, job: Search, report: Report
) -> Iterator[tuple[bytes, bytes, bytes]]:
    room = MAX_PAIRS
    for start in range(0, len(queries), _BLOCK_QUERIES):
        block = queries[start : start + _BLOCK_QUERIES]
        counts, rows, distances = tree.search(
            block, job.k or room + 1, job.radius or MAX_RADIUS, room
        )
        if (room := room - len(rows)) < 0:
            raise ParameterError(
                f"The queries have over {MAX_PAIRS:,} neighbours in all, which is the most that "
                "an answer holds. Use a smaller radius, or fewer queries at a time."
            )
        report((start + len(block)) / len(queries))
        yield (
            counts.astype("<u4").tobytes(),
            rows.astype("<u4").tobytes(),
            distances.astype("<f8").tobytes(),
        )
