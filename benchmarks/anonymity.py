"""What does k-anonymity lose, and how does MDAV scale?

Loss is the certainty penalty, and the share of the variance that falls within groups. Exact MDAV
is the same engine with the table left in one part.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs
from sklearn.preprocessing import minmax_scale

from privclust.protect import AKA, GCCG, MDAV, UPA
from privclust.protect.grouping import group
from privclust.protect.loss import certainty_penalty

SIZES = (2, 5, 10)


def methods(folder):
    print("| Data | Method |", " | ".join(f"k = {size}" for size in SIZES), "|")
    print("|---" * (2 + len(SIZES)) + "|")
    rows = pd.read_csv(folder / "breast-cancer.csv", na_values="?").dropna()
    classes = rows.pop("class")
    rows = rows.drop(columns="id", errors="ignore")
    for method in (MDAV, GCCG, AKA, UPA):
        losses = (f"{method(size).fit(rows, classes).loss_:.3f}" for size in SIZES)
        print(f"| breast-cancer | {method.__name__} |", " | ".join(losses), "|")


def tables(count):
    rng = np.random.default_rng(0)
    yield "blobs", make_blobs(count, 10, centers=8, random_state=0)[0]
    yield "uniform", rng.random((count, 10))
    yield "skewed", rng.lognormal(size=(count, 10))


def within(points, groups):
    return ((points - pd.DataFrame(points).groupby(groups).transform("mean")) ** 2).sum().sum()


def against_exact(count):
    print(f"| {count:,} rows | Penalty, over exact | Variance lost, over exact |\n|---|---|---|")
    for name, rows in tables(count):
        points = minmax_scale(rows)
        ours, exact = group(points, 5), group(points, 5, groups_per_part=count)
        ratios = (loss(points, ours) / loss(points, exact) for loss in (certainty_penalty, within))
        print(f"| {name} |", " | ".join(f"{ratio - 1:+.1%}" for ratio in ratios), "|")


def speed(most):
    print("| Rows | Seconds |\n|---|---|")
    MDAV().fit(next(tables(50_000))[1])  # compiles
    for count in (most // 4, most // 2, most):
        _, rows = next(tables(count))
        start = time.perf_counter()
        MDAV().fit(rows)
        print(f"| {count:,} | {time.perf_counter() - start:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with breast-cancer.csv")
    parser.add_argument("--exact-rows", type=int, default=100_000)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    if options.data:
        methods(options.data)
    against_exact(options.exact_rows)
    speed(options.rows)
