"""What does a round of k-means on CKKS ciphertext cost, and does it agree with plaintext?

The floor is the count of the server's multiplications, key switches, rescalings and rotations at
each level, times what each takes alone, in the same run. Times are the processor's.
"""

import argparse
import io
import os
import time
import timeit
from collections import Counter

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.datasets import make_blobs
from sklearn.preprocessing import MinMaxScaler

from privclust.cloud.ckks import owner, server
from privclust.cloud.package import Package, pack
from privclust.cloud.schemes import Session

SHAPES = [(150, 4, 3), (4000, 3, 3), (40_000, 3, 3), (8000, 10, 3), (10_000, 10, 5), (8000, 3, 8)]
COSTLY = {
    "multiply",
    "square",
    "relinearize",
    "rescale_to_next",
    "rotate_vector",
    "complex_conjugate",
}


class Counting:
    """An evaluator that counts its costly calls, and keeps one of each kind to time again."""

    def __init__(self, evaluator):
        self.evaluator, self.counts, self.examples = evaluator, Counter(), {}

    def __getattr__(self, name):
        def call(*operands):
            if name in COSTLY:
                kind = name, operands[0].coeff_modulus_size()
                self.counts[kind] += 1
                self.examples[kind] = lambda: getattr(self.evaluator, name)(*operands)
            getattr(self.evaluator, name)(*operands)

        return call

    def floor(self):
        alone = {
            kind: np.median(timeit.repeat(call, timer=time.process_time, number=1, repeat=5))
            for kind, call in self.examples.items()
        }
        return sum(count * alone[kind] for kind, count in self.counts.items())


def encrypted(rows):
    made = owner.encrypt(rows, True, {})
    table = pack("ciphertext", "ckks", made.header, made.sections)
    return made.secret, Package.open(table, "ciphertext")


def blobs(count, width, clusters):
    rows, _ = make_blobs(count, width, centers=clusters, random_state=0)
    return rows, kmeans_plusplus(rows, clusters, random_state=0)[0]


def overlapping(seed):
    middles = np.array([[0, 0], [3, 1], [1, 3.5]])
    return make_blobs(600, centers=middles, random_state=seed)[0], middles


def answer(table, request):
    server.answer(table, Package.open(request, "request"), out := io.BytesIO(), lambda _: None)
    return Package.open(out.getvalue(), "answer")


def timed(job, *arguments):
    start = time.process_time()
    return job(*arguments), time.process_time() - start


def trial(table, request):
    """One round's seconds on one core, and that over its floor."""
    on = server._arithmetic(table)
    plain = on.evaluator, on.rotator
    on.evaluator, on.rotator = counting = [Counting(each) for each in plain]
    seconds = timed(answer, table, request)[1]
    on.evaluator, on.rotator = plain
    return seconds, seconds / sum(each.floor() for each in counting)


def costs(count, width, clusters, runs):
    rows, start = blobs(count, width, clusters)
    secret, table = encrypted(rows)
    exchange = owner.Secret.model_validate(secret).exchange()
    centres = np.resize(exchange.scaling.scale(start), (8192 // exchange.shape.tile, *start.shape))
    request, asking = timed(exchange.round_request, centres)
    reply = answer(table, request)  # loads the keys, which later rounds do not
    _, reading = timed(exchange.read_sums, reply, clusters)
    alone, over_floor = np.median([trial(table, request) for _ in range(runs)], axis=0)
    print(
        f"| {count:,} × {width}, {clusters} | {alone:.1f} | {over_floor:.2f} | "
        f"{asking + reading:.1f} | {len(table.source) / 1e6:.0f} | "
        f"{len(request) / 1e6:.0f} / {len(reply.source) / 1e6:.1f} |",
        flush=True,
    )


def agreement(name, rows, start):
    """With plaintext Lloyd from the same start, and with the nearest of the result's centres."""
    secret, table = encrypted(rows)
    session = Session(lambda request: answer(table, request), lambda _: None)
    found = owner.cluster(secret, "kmeans", {"n_clusters": len(start), "init": start}, session)
    scale = MinMaxScaler().fit(rows).transform
    plain = KMeans(len(start), init=scale(start), tol=0).fit(scale(rows))
    distances = cdist(scale(rows), scale(found.centres))
    own = distances[np.arange(len(rows)), found.labels]
    print(
        f"| {name} | {found.iterations} | {np.sum(own > distances.min(axis=1))} | "
        f"{np.sum(plain.labels_ != found.labels)} | "
        f"{abs(plain.cluster_centers_ - scale(found.centres)).max():.4f} | "
        f"{np.sum(own**2) / plain.inertia_:.5f} |",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agreement", action="store_true", help="run to convergence instead")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    if options.agreement:
        print("| Table, k | Rounds | Not nearest | Unlike Lloyd | Centres apart | Cost ratio |")
        for seed in range(5):
            agreement("600 × 2 overlapping, 3", *overlapping(seed))
        agreement("40,000 × 3, 3", *blobs(40_000, 3, 3))
        agreement("10,000 × 10, 5", *blobs(10_000, 10, 5))
    else:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        print("| Table, k | One core, s | Over floor | Owner, s | Table, MB | Up / down, MB |")
        for shape in SHAPES:
            costs(*shape, options.runs)
