"""How well, and how fast, do DP-SC and IDP-SC cluster?

Accuracy is the median ARI against the known classes, beside the paper's other measure, the mean
number of k-means iterations. Time is set against scikit-learn on the same ten neighbours.
"""

import argparse
import timeit
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale

from privclust.perturb import DPSC, IDPSC

EPSILONS = (0.1, 1.0, 2.0, np.inf)


def accuracy(folder, runs):
    print("| Data | Method |", " | ".join(f"ε = {epsilon:g}" for epsilon in EPSILONS), "|")
    print("|---" * (2 + len(EPSILONS)) + "|")
    for name in ("iris", "wine", "breast-cancer"):
        rows = pd.read_csv(folder / f"{name}.csv", na_values="?")
        classes = rows.pop("class")
        rows = rows.drop(columns="id", errors="ignore")
        models = {
            "DP-SC": DPSC(classes.nunique()),
            "DP-SC, all pairs": DPSC(classes.nunique(), noise="pairs"),
            "IDP-SC": IDPSC(),
            "IDP-SC, k given": IDPSC(classes.nunique()),
            "IDP-SC, joined by a tree": IDPSC(join="tree"),
            "IDP-SC, not joined": IDPSC(join="none"),
        }
        for method, model in models.items():
            cells = [scores(model.set_params(epsilon=e), rows, classes, runs) for e in EPSILONS]
            print(f"| {name} | {method} |", " | ".join(cells), "|")


def scores(model, rows, classes, runs):
    fits = [
        (adjusted_rand_score(classes, model.fit_predict(rows)), model.n_iter_) for _ in range(runs)
    ]
    agreements, iterations = zip(*fits, strict=True)
    return f"{np.median(agreements):.2f} ({np.mean(iterations):.1f})"


def speed(count):
    tables = {
        "moons": (*make_moons(count, noise=0.06, random_state=0), 2),
        "five blobs, 6 columns": (*make_blobs(count, 6, centers=5, random_state=0), 5),
    }
    for name, (rows, classes, clusters) in tables.items():
        rows = minmax_scale(rows)
        peer = SpectralClustering(clusters, affinity="nearest_neighbors")
        for model in (IDPSC(), DPSC(clusters), peer):
            seconds = np.median(timeit.repeat(partial(model.fit, rows), number=1, repeat=3))
            labels = model.labels_
            print(
                f"{name}, {count:,} rows, {type(model).__name__}: "
                f"{seconds:.2f} s, k = {labels.max() + 1}, "
                f"ARI {adjusted_rand_score(classes, labels):.2f}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="holds iris.csv, wine.csv and breast-cancer.csv")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--rows", type=int, default=20_000, help="for the timing; 0 skips it")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.data:
        accuracy(arguments.data, arguments.runs)
    if arguments.rows:
        speed(arguments.rows)
