"""How long does a private fit take, with real noise and labels, beside plain k-means?"""

import time

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from privclust import PrivateKMeans
from privclust.engines.threads import Threads
from privclust.tables.frames import as_table

RUNS = 7


def timed(*jobs):
    """Each job's median seconds and results, after one run to warm up.

    They take turns, so that a busy moment slows them alike.
    """
    seconds, results = np.zeros((len(jobs), RUNS + 1)), [[] for _ in jobs]
    for run in range(RUNS + 1):
        for at, job in enumerate(jobs):
            time.sleep(0.2)  # KMeans leaves threads spinning, which would slow the next job
            start = time.perf_counter()
            results[at].append(job())
            seconds[at, run] = time.perf_counter() - start
    return np.median(seconds[:, 1:], axis=1), [each[1:] for each in results]


def compare(count, width, clusters):
    rows, truth = make_blobs(count, width, centers=clusters, random_state=0)
    box = rows.min(), rows.max()
    # Started from the planted clusters, since one random start is often far from the best.
    planted = np.array([rows[truth == cluster].mean(axis=0) for cluster in range(clusters)])
    best = KMeans(clusters, init=planted).fit(rows).inertia_

    def private(bounds, engine):
        return lambda: PrivateKMeans(clusters, bounds=bounds).fit(as_table(rows, None, engine))

    (plain, *times), (_, *fits) = timed(
        lambda: KMeans(clusters, n_init=1).fit(rows).inertia_,
        *(private(bounds, engine) for engine in (Threads(), Threads(1)) for bounds in (box, None)),
    )
    for at, name in enumerate(("declared", "estimated")):
        seconds, alone = times[at::2]
        cost = np.median([((rows - m.cluster_centers_[m.labels_]) ** 2).sum() for m in fits[at]])
        print(
            f"| {count:,} × {width}, k = {clusters} | {name} | {seconds:.2f} s | "
            f"{seconds / plain:.2f} | {cost / best:.4f} | {alone / seconds:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    print("| Blobs | Bounds | Time | Over KMeans | Cost ratio | Gain over one thread |")
    for shape in ((1_000_000, 10, 8), (1_000_000, 100, 8), (1_000_000, 10, 100)):
        compare(*shape)
