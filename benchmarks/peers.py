"""Measure diffprivlib's k-means again, beside its figures in peers.csv.

It needs an older scikit-learn, and so an environment of its own: see README.md. The noise is real.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from cost_ratio import PEERS, cost_ratio_on, measured_tables
from diffprivlib.models import KMeans
from sklearn.preprocessing import minmax_scale


def measure(name, rows, clusters, cells, runs):
    rows = minmax_scale(rows)
    ratio = cost_ratio_on(rows, clusters)
    for cell in cells.itertuples():
        models = (KMeans(clusters, epsilon=cell.epsilon, bounds=(0, 1)) for _ in range(runs))
        ratios = [ratio(model.fit(rows).cluster_centers_) for model in models]
        # The stored figure is a median of few runs, so this is the range that it should fall in.
        medians = np.median(np.random.default_rng(0).choice(ratios, (10_000, cell.runs)), axis=1)
        low, high = np.quantile(medians, [0.025, 0.975])
        print(
            f"| {name} | {cell.epsilon:g} | {np.median(ratios):.3f} | {low:.3f} to {high:.3f} |",
            f"{cell.median_cost_ratio:.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    peers = pd.read_csv(PEERS).query("peer == 'diffprivlib'")
    names = peers.dataset.unique().tolist()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument("--tables", nargs="+", choices=names, default=names)
    parser.add_argument("--runs", type=int, default=101)
    options = parser.parse_args()
    print("| Table | ε | Median now | 95% range of a median of as few runs as stored | Stored |")
    for table in measured_tables(peers[peers.dataset.isin(options.tables)], options.data):
        measure(*table, options.runs)
