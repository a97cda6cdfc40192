"""What does an RPPP copy keep, what does it leak, and how fast is it made?

Accuracy is the ARI over all rows, with the filtered ones given their nearest centre. Leakage is
the R² of the selected columns, regressed on the copy from twenty known rows and no key.
"""

import argparse
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_rand_score

from privclust.protect import RPPP, DensityKMeans
from privclust.protect.ranking import symmetric_uncertainty


def labels(model, rows, clusters, classes=None):
    copy, kept = model.fit_transform(rows, classes), model.kept(rows)
    return DensityKMeans(clusters).fit(copy[kept]).predict(copy)


def recovered(model, rows, seed):
    copy, truth = model.transform(rows), rows[model.selected_].to_numpy()
    known = np.random.default_rng(seed).permutation(len(rows)) < 20
    return LinearRegression().fit(copy[known], truth[known]).score(copy[~known], truth[~known])


def accuracy(folder, runs):
    rows = pd.read_csv(folder / "breast-cancer.csv", na_values="?").drop(columns="id").dropna()
    classes = rows.pop("class")
    print(pd.Series(symmetric_uncertainty(rows, classes), rows.columns).round(3).to_string())
    print("| Label | Filter | Strength | Rows kept | Median ARI | Median R² |")
    print("|---" * 6 + "|")
    for label in (None, classes):
        for name, strength in (("moderate", 1), ("moderate", 5), ("strict", 1), ("none", 1)):
            scores = []
            for seed in range(runs):
                model = RPPP(strength=strength, filter=name, random_state=seed)
                ari = adjusted_rand_score(classes, labels(model, rows, 2, label))
                scores.append((ari, recovered(model, rows, seed)))
            ari, leak = np.median(scores, axis=0)
            setting = f"{'no' if label is None else 'yes'} | {name} | {strength}"
            print(f"| {setting} | {model.kept(rows).sum()} | {ari:.2f} | {leak:.2f} |")


def speed():
    print("| Table | RPPP to labels | KMeans | ARI of each |\n|---|---|---|---|")
    for count, width in ((1_000_000, 50), (5_000, 2_000)):
        rows, classes = make_blobs(count, width, centers=8, cluster_std=3, random_state=0)
        runs = partial(labels, RPPP(), rows, 8), partial(KMeans(8).fit_predict, rows)
        scores = [adjusted_rand_score(classes, run()) for run in runs]  # this compiles, too
        ours, theirs = (np.median(timeit.repeat(run, number=1, repeat=3)) for run in runs)
        both = ", ".join(f"{score:.2f}" for score in scores)
        print(f"| {count:,} × {width:,} | {ours:.1f} s | {theirs:.1f} s | {both} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with breast-cancer.csv")
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    if options.data:
        accuracy(options.data, options.runs)
    if options.speed or not options.data:
        speed()
