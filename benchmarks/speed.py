"""How long does a private fit take, with real noise and labels, beside plain k-means?"""

import time

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from privclust import PrivateKMeans
from privclust.engines.threads import Threads
from privclust.tables.frames import as_table

RUNS = 7


def timed(job):
    """The median seconds of a job, after one run to warm up, and its results."""
    job()
    seconds, results = [], []
    for _ in range(RUNS):
        start = time.perf_counter()
        results.append(job())
        seconds.append(time.perf_counter() - start)
    return np.median(seconds), results


def compare(count, width, clusters):
    rows, truth = make_blobs(count, width, centers=clusters, random_state=0)
    box = rows.min(), rows.max()
    plain, _ = timed(lambda: KMeans(clusters, n_init=1).fit(rows).inertia_)
    # Started from the planted clusters, since one random start is often far from the best.
    planted = np.array([rows[truth == cluster].mean(axis=0) for cluster in range(clusters)])
    best = KMeans(clusters, init=planted).fit(rows).inertia_

    def private(bounds, engine):
        return timed(
            lambda: PrivateKMeans(clusters, bounds=bounds).fit(as_table(rows, None, engine))
        )

    for name, bounds in (("declared", box), ("estimated", None)):
        seconds, models = private(bounds, Threads())
        cost = np.median([((rows - m.cluster_centers_[m.labels_]) ** 2).sum() for m in models])
        alone, _ = private(bounds, Threads(1))
        print(
            f"| {count:,} × {width}, k = {clusters} | {name} | {seconds:.2f} s | "
            f"{seconds / plain:.2f} | {cost / best:.4f} | {alone / seconds:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    print("| Blobs | Bounds | Time | Over KMeans | Cost ratio | Gain over one thread |")
    for shape in ((1_000_000, 10, 8), (1_000_000, 100, 8), (1_000_000, 10, 100)):
        compare(*shape)
