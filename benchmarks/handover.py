"""How well rules follow the segments, beside a tree on the raw rows; and how fast the SQL is."""

import argparse
import time
import warnings
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
from sklearn.datasets import make_blobs
from sklearn.tree import DecisionTreeClassifier

from privclust import PrivateKMeans

EXAMPLE = Path(__file__).parent.parent / "examples/synthetic-patients.csv"
TABLES = {"adult": 5, "breast-cancer": 2, "pendigits": 10, "s1": 15}


def agreement(name, path, k, runs):
    """With k-means' own labels, for 2k rules at ε = 1. No bounds are declared above 1,000 rows."""
    rows = pl.read_csv(path, null_values="?", infer_schema_length=None)
    rows = rows.drop("id", "class", "patient_id", strict=False).select(pl.selectors.numeric())
    bounds, found = (1, 10) if len(rows) < 1000 else None, []
    for seed in range(runs):
        model = PrivateKMeans(k, bounds=bounds, person=False, random_state=seed).fit(rows)
        ruled = model.set_params(rules=2 * k).publish(rows)
        # Both runs find the same centres, which may be numbered in another order.
        same = [model.release_.centers.index(centre) for centre in ruled.centers]
        tree = DecisionTreeClassifier(max_leaf_nodes=2 * k).fit(rows.to_numpy(), model.labels_)
        own = np.mean(np.take(same, ruled.predict(rows)) == model.labels_)
        found.append((own, tree.score(rows.to_numpy(), model.labels_)))
    own, raw = np.transpose(found)
    print(f"{name}: {np.median(own):.2f} (worst {own.min():.2f}), on raw rows {np.median(raw):.2f}")


def speed(rules):
    rows = pl.DataFrame(make_blobs(1_000_000, 10, centers=8, random_state=0)[0]).with_row_index(
        "id"
    )
    release = PrivateKMeans(8, bounds=(-15, 15), rules=rules).publish(rows.drop("id"))
    database = duckdb.connect()
    database.from_arrow(rows.to_arrow()).create("people")
    query = release.to_sql("duckdb", "people", key="id")
    ways = (
        lambda: database.sql(query).to_arrow_table(),
        lambda: release.predict(rows),
        lambda: release.predict(database.table("people").pl()),
    )
    sql, in_memory, fetched = (min(seconds(way) for _ in range(3)) for way in ways)
    print(f"{rules} rules: {sql / in_memory:.1f} times predict, {sql / fetched:.1f} with its fetch")


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public tables")
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    agreement("example", EXAMPLE, 4, options.runs)
    for name, k in TABLES.items() if options.data else ():
        agreement(name, options.data / f"{name}.csv", k, options.runs)
    speed(None)
    speed(16)
