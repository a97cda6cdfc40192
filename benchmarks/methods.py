"""How fast are the other private methods, beside plain k-means? Also the tables of shapes."""

from functools import partial

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from speed import timed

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
    models = [kind(bounds=(rows.min(), rows.max())) for kind in METHODS]
    (plain, *times), _ = timed(*(partial(m.fit, rows) for m in (KMeans(8, n_init=1), *models)))
    print("| Method | Over KMeans | ARI |")
    for model, seconds in zip(models, times, strict=True):
        score = adjusted_rand_score(truth, model.labels_)
        print(f"| {model.release_.method} | {seconds / plain:.2f} | {score:.3f} |")


if __name__ == "__main__":
    speed()
