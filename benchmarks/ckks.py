"""What does a round of k-means on CKKS ciphertext cost, and does it agree with plaintext?

The floor is the count of the server's multiplications, key switches, rescalings and rotations at
each level, times what each takes alone, in the same run.
"""

import argparse
import io
import os
import time
import timeit
from collections import Counter

import numpy as np
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.datasets import make_blobs

from privclust.cloud.ckks import owner, server
from privclust.cloud.package import Package, pack
from privclust.cloud.schemes import Session

SHAPES = [(150, 4, 3), (8000, 3, 3), (40_000, 3, 3), (8000, 10, 3), (10_000, 10, 5), (8000, 3, 8)]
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
            k: np.median(timeit.repeat(f, number=1, repeat=5)) for k, f in self.examples.items()
        }
        return sum(count * alone[kind] for kind, count in self.counts.items())


def encrypted_blobs(count, width, clusters):
    rows, _ = make_blobs(count, width, centers=clusters, random_state=0)
    encrypted = owner.encrypt(rows, True, {})
    table = Package.open(
        pack("ciphertext", "ckks", encrypted.header, encrypted.sections), "ciphertext"
    )
    return rows, encrypted.secret, table, kmeans_plusplus(rows, clusters, random_state=0)[0]


def answer(table, request):
    server.answer(table, Package.open(request, "request"), out := io.BytesIO(), lambda _: None)
    return Package.open(out.getvalue(), "answer")


def timed(job, *arguments):
    start = time.perf_counter()
    return job(*arguments), time.perf_counter() - start


def trial(table, request):
    """One round's seconds on one core, that over its floor, and that over its seconds on all."""
    arithmetic, cores = server._arithmetic(table), os.sched_getaffinity(0)
    both = timed(answer, table, request)[1]
    os.sched_setaffinity(0, {min(cores)})
    arithmetic.evaluator = counting = Counting(arithmetic.evaluator)
    alone = timed(answer, table, request)[1]
    floor = counting.floor()
    arithmetic.evaluator = counting.evaluator
    os.sched_setaffinity(0, cores)
    return alone, alone / floor, alone / both


def costs(count, width, clusters, runs):
    _, secret, table, start = encrypted_blobs(count, width, clusters)
    exchange = owner.Secret.model_validate(secret).exchange()
    centres = np.resize(exchange.scaling.scale(start), (8192 // exchange.shape.tile, *start.shape))
    request, asking = timed(exchange.round_request, centres)
    reply = answer(table, request)  # loads the keys, which later rounds do not
    _, reading = timed(exchange.read_sums, reply, clusters)
    alone, over_floor, gain = np.median([trial(table, request) for _ in range(runs)], axis=0)
    print(
        f"| {count:,} × {width}, {clusters} | {alone:.1f} | {over_floor:.2f} | "
        f"{gain:.2f} | {asking + reading:.1f} | "
        f"{len(request) / 1e6:.0f} / {len(reply.source) / 1e6:.1f} |",
        flush=True,
    )


def agreement(count, width, clusters):
    rows, secret, table, start = encrypted_blobs(count, width, clusters)
    session = Session(lambda request: answer(table, request), lambda _: None)
    found = owner.cluster(secret, "kmeans", {"n_clusters": clusters, "init": start}, session)
    scale = owner.Secret.model_validate(secret).scaling.scale
    plain = KMeans(clusters, init=scale(start), tol=0).fit(scale(rows)).labels_
    same = np.mean(plain == found.labels)
    print(f"{count:,} × {width}, k = {clusters}: {same:.3%} agree, in {found.iterations} rounds")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agreement", action="store_true", help="run to convergence instead")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    if options.agreement:
        agreement(40_000, 3, 3)
        agreement(10_000, 10, 5)
    else:
        print("| Table, k | One core, s | Over floor | Gain on two | Owner, s | Up / down, MB |")
        for shape in SHAPES:
            costs(*shape, options.runs)
