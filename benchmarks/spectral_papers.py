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
from plots import show
from sklearn.cluster import SpectralClustering
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale

from privclust.perturb import DPSC, IDPSC

EPSILONS = (0.1, 1.0, 2.0, np.inf)


def tables(folder):
    for name in ("iris", "wine", "breast-cancer"):
        rows = pd.read_csv(folder / f"{name}.csv", na_values="?")
        yield name, rows.drop(columns=["id", "class"], errors="ignore"), rows["class"]


def wide_tables(folder):
    """None has more than eight classes, the most that IDP-SC can choose."""
    yield "digits", *load_digits(n_class=6, return_X_y=True)
    questions = np.load(folder / "banking77.npz")
    chosen = questions["y"] < 6
    yield "banking77", questions["X"][chosen].astype(float), questions["y"][chosen]
    yield "blobs", *make_blobs(600, 500, centers=6, cluster_std=20, random_state=0)


def fits(model, rows, classes, runs):
    """Each run's ARI and iterations."""
    return [
        (adjusted_rand_score(classes, model.fit_predict(rows)), model.n_iter_) for _ in range(runs)
    ]


def paper(chosen, runs, plot):
    means = {}
    for name, rows, classes in chosen:
        k = len(set(classes))
        for method, model in ("DP-SC", DPSC(k)), ("IDP-SC", IDPSC()), ("IDP-SC, k given", IDPSC(k)):
            for epsilon in (0.1, 0.5, 1.0, 1.5, 2.0):
                found = fits(model.set_params(epsilon=epsilon), rows, classes, runs)
                means[name, method, epsilon] = np.mean(found, axis=0)
            exact = np.mean(fits(model.set_params(epsilon=np.inf), rows, classes, runs), axis=0)[0]
            weight = np.median(model.affinity_matrix_.data)
            print(f"{name} {rows.shape}, {method}, no noise: ARI {exact:.2f}, weight {weight:.2g}")
    figures = pd.DataFrame(means, ["ARI", "Iterations"]).T
    show(figures.rename_axis(["Table", "Method", "ε"]), plot)


def accuracy(folder, runs):
    print("| Data | Method |", " | ".join(f"ε = {epsilon:g}" for epsilon in EPSILONS), "|")
    print("|---" * (2 + len(EPSILONS)) + "|")
    for name, rows, classes in tables(folder):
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
    agreements, iterations = zip(*fits(model, rows, classes, runs), strict=True)
    return f"{np.median(agreements):.2f} ({np.mean(iterations):.1f})"


def speed(count):
    generated = {
        "moons": (*make_moons(count, noise=0.06, random_state=0), 2),
        "five blobs, 6 columns": (*make_blobs(count, 6, centers=5, random_state=0), 5),
    }
    for name, (rows, classes, clusters) in generated.items():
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
    parser.add_argument("--paper", action="store_true", help="run the paper's experiment instead")
    parser.add_argument("--wide", action="store_true", help="on wide tables; needs banking77.npz")
    parser.add_argument("--plot", type=Path, help="a PNG file for that experiment's plot")
    arguments = parser.parse_args()
    if arguments.paper and not arguments.data:
        parser.error("--paper needs --data")
    if arguments.wide and not arguments.paper:
        parser.error("--wide needs --paper")
    warnings.simplefilter("ignore")
    if arguments.paper:
        chosen = wide_tables if arguments.wide else tables
        paper(chosen(arguments.data), arguments.runs, arguments.plot)
    elif arguments.data:
        accuracy(arguments.data, arguments.runs)
    if arguments.rows and not arguments.paper:
        speed(arguments.rows)
