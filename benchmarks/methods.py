"""How fast are the other private methods, beside plain k-means? Also the tables of shapes."""

import time
from functools import partial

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
    "five blobs, 20,000 × 6": partial(make_blobs, 20_000, 6, centers=5),
    "noisy moons, 4,000": partial(make_moons, 4000, noise=0.1),
}
MOONS, CIRCLES, BLOBS, NOISY = GENERATED
METHODS = (
    PrivateSpectralClustering,
    PrivateAffinityPropagation,
    PrivateAgglomerativeClustering,
    PrivateDBSCAN,
)


def table(name, folder, run):
    if name in GENERATED:
        return GENERATED[name](random_state=run)
    frame = pd.read_csv(folder / f"{name}.csv", na_values="?")
    rows = frame.drop(columns=["id", "class"], errors="ignore").to_numpy(float)
    return rows, frame["class"].astype(str).to_numpy()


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
    for kind in METHODS:
        model = kind(bounds=(rows.min(), rows.max()))
        ratio = seconds(model) / plain
        print(f"| {model.method} | {ratio:.2f} | {adjusted_rand_score(truth, model.labels_):.3f} |")


if __name__ == "__main__":
    speed()
