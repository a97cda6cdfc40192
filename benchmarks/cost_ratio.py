"""The tables and the measure that privclust and its peers share. README.md has the method."""

from pathlib import Path

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances_argmin_min

PEERS = Path(__file__).with_name("peers.csv")


def public_table(folder, name):
    frame = pd.read_csv(folder / f"{name}.csv", na_values="?")
    numbers = frame.drop(columns=["id", "class"], errors="ignore").select_dtypes("number")
    return numbers.fillna(numbers.median()).to_numpy(float)


def measured_tables(peers, folder):
    """Each table's name, rows and k, with the peers' figures for it."""
    for name, cells in peers.groupby("dataset", sort=False):
        count, width, clusters = cells[["n", "d", "k"]].iloc[0].tolist()
        if name.startswith("blobs"):
            rows = make_blobs(count, width, centers=clusters, random_state=0)[0]
        elif not (folder / f"{name}.csv").is_file():
            raise SystemExit(f"{folder} has no {name}.csv. See benchmarks/README.md.")
        else:
            rows = public_table(folder, name)
        if rows.shape != (count, width):
            raise SystemExit(
                f"{name}.csv has {len(rows)} × {rows.shape[1]} numbers, but the peers were "
                f"measured on {count} × {width}. See benchmarks/README.md."
            )
        yield name, rows, clusters, cells


def cost_ratio_on(rows, clusters):
    """The function that gives the cost ratio of any centres."""
    best = KMeans(clusters, n_init=10, random_state=0).fit(rows).inertia_
    return lambda centers: (pairwise_distances_argmin_min(rows, centers)[1] ** 2).sum() / best
