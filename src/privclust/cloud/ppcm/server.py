"""PPCM's server side. It holds no secret, and trusts no package."""

from typing import BinaryIO

import numpy as np

from privclust.cloud.package import Package, write_package
from privclust.cloud.ppcm.dbscan import dbscan, usual_radius
from privclust.cloud.ppcm.formats import (
    SCHEME,
    Answer,
    PpcmRequest,
    TableHeader,
    check_job,
    check_sections,
    coded_rows,
    open_table,
    read_index,
    read_rows,
)
from privclust.cloud.ppcm.integers import from_bytes, group_sums, largest, to_bytes, words_for
from privclust.cloud.ppcm.kmeans import best_kmeans, lloyd
from privclust.cloud.ppcm.lattice import PublicKey
from privclust.cloud.ppcm.linkage import single
from privclust.cloud.ppcm.neighbours import answer_search, open_search
from privclust.cloud.schemes import Report
from privclust.clustering.hierarchy import cut, ward
from privclust.support.arrays import Floats, Ints


def check_table(table: Package) -> None:
    read_index(table, open_table(table)[0])


def check_request(table: Package, request: Package) -> None:
    shape, public = open_table(table)
    if "queries" in request.sizes:
        open_search(request, shape)
    else:
        _open_request(request, shape, public)


def answer(table: Package, request: Package, out: BinaryIO, report: Report) -> None:
    run = answer_search if "queries" in request.sizes else _answer_clustering
    run(table, *open_table(table), request, out, report)


def _answer_clustering(
    table: Package,
    shape: TableHeader,
    public: PublicKey,
    request: Package,
    out: BinaryIO,
    report: Report,
) -> None:
    job, start = _open_request(request, shape, public)
    points, reference = differences(table, shape, public)
    report(0.1)
    sections, iterations, radius = {}, None, None
    # The grid moves a distance by up to √d steps, which must not decide between tied ones.
    slack = 2 * shape.columns**0.5
    if job.method == "kmeans":
        labels, iterations, *_ = (
            best_kmeans(points, job.n_clusters, job.random_state, job.max_iter, slack)
            if start is None
            else lloyd(points, start - reference, job.max_iter, slack)
        )
        # Empty clusters have no mean, so they get no number.
        labels = (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
    elif job.method == "hierarchical":
        weights = np.ones(shape.rows)
        tree = single(points) if job.linkage == "single" else ward(points, weights, slack)
        labels = cut(tree, job.n_clusters)
        sections["tree"] = tree.astype("<f8").tobytes()
    else:
        radius = job.radius or usual_radius(points, job.min_samples) + shape.columns**0.5
        labels = dbscan(points, radius, job.min_samples)
    report(0.9)
    clusters = int(labels.max()) + 1
    sums = np.zeros((clusters, shape.columns + 1), object)
    for part, rows in read_rows(table, shape):
        sums += group_sums(rows, labels[part], clusters)
    words = words_for(largest(sums))
    sections |= {"labels": labels.astype("<i4").tobytes(), "sums": to_bytes(sums, words)}
    header = Answer(clusters=clusters, words=words, iterations=iterations, radius=radius)
    write_package(out, "answer", SCHEME, header, sections.items())
    report(1.0)


def differences(table: Package, shape: TableHeader, public: PublicKey) -> tuple[Floats, Floats]:
    """Each coded row less the first, which gives all distances; and the first. Both are exact."""
    points = coded_rows(table, shape, public)
    reference = points[0].copy()
    points -= reference
    return points, reference


def _open_request(
    request: Package, shape: TableHeader, public: PublicKey
) -> tuple[PpcmRequest, Ints | None]:
    job = request.header(PpcmRequest)
    check_job(job, shape.rows, shape.columns)
    if job.method != "kmeans" or not request.sizes:
        check_sections(request, {})
        return job, None
    check_sections(request, {"init": job.n_clusters * (shape.columns + 1) * 8 * job.words})
    return job, public.solve(from_bytes(request.read("init"), job.words, shape.columns + 1))
