"""How well, and how fast, do the other private methods find known classes?

Real noise, and each table's own range declared as its bounds. Generated tables are drawn afresh for
each run.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from privclust import (
    PrivateAffinityPropagation,
    PrivateAgglomerativeClustering,
    PrivateDBSCAN,
    PrivateSpectralClustering,
)

GENERATED = {
    "moons, 2,000": partial(make_moons, 2000, noise=0.06),
    "circles, 2,000": partial(make_circles, 2000, noise=0.04, factor=0.5),
    "moons, 5,000": partial(make_moons, 5000, noise=0.06),
    "circles, 5,000": partial(make_circles, 5000, noise=0.04, factor=0.5),
    "moons, 5,000, noise 0.1": partial(make_moons, 5000, noise=0.1),
    "five blobs, 20,000 × 6": partial(make_blobs, 20_000, 6, centers=5),
}
MOONS, CIRCLES, *DENSE, BLOBS = GENERATED
CASES = [
    (PrivateSpectralClustering(2), [MOONS, CIRCLES, "banana", "breast-cancer"]),
    (PrivateSpectralClustering(6), ["cluto-t4-8k"]),
    (PrivateSpectralClustering(), [MOONS, CIRCLES, BLOBS]),
    (PrivateAffinityPropagation(), ["s1", BLOBS, "breast-cancer"]),
    (PrivateAgglomerativeClustering(15), ["s1"]),
    *((PrivateDBSCAN(epsilon=epsilon), [*DENSE, "cluto-t4-8k"]) for epsilon in (1, 4, 10)),
    (PrivateDBSCAN(), [BLOBS]),
]


def table(name, folder, run):
    if name in GENERATED:
        return GENERATED[name](random_state=run)
    frame = pd.read_csv(folder / f"{name}.csv", na_values="?")
    rows = frame.drop(columns=["id", "class"], errors="ignore").to_numpy(float)
    return rows, frame["class"].astype(str).to_numpy()


def score(model, rows, truth):
    release = model.set_params(bounds=(np.nanmin(rows, 0), np.nanmax(rows, 0))).publish(rows)
    scored = truth.astype(str) != "noise"
    return adjusted_rand_score(truth[scored], release.predict(rows)[scored])


def accuracy(folder, runs):
    print("| Method | k | ε | Table | Median ARI | Least |")
    for model, names in CASES:
        clusters = getattr(model, "n_clusters", None) or "chosen"
        for name in names:
            if folder or name in GENERATED:
                scores = [score(model, *table(name, folder, run)) for run in range(runs)]
                print(
                    f"| {model.method} | {clusters} | {model.epsilon:g} | {name} | "
                    f"{np.median(scores):.3f} | {min(scores):.2f} |",
                    flush=True,
                )


def speed():
    rows, truth = make_blobs(1_000_000, 10, centers=8, random_state=0)

    def seconds(model):
        times = []
        for _ in range(5):
            start = time.perf_counter()
            model.fit(rows)
            times.append(time.perf_counter() - start)
        return np.median(times)

    plain = seconds(KMeans(8, n_init=1))
    print("| Method | Over KMeans | ARI |")
    for kind in dict.fromkeys(type(model) for model, _ in CASES):
        model = kind(bounds=(rows.min(), rows.max()))
        ratio = seconds(model) / plain
        print(f"| {model.method} | {ratio:.2f} | {adjusted_rand_score(truth, model.labels_):.3f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public tables")
    parser.add_argument("--runs", type=int, default=201)
    parser.add_argument("--speed", action="store_true", help="time the methods instead")
    options = parser.parse_args()
    speed() if options.speed else accuracy(options.data, options.runs)
