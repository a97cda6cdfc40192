"""Do an analyst's segments on a protected copy of breast-cancer.csv match the diagnoses?"""

import argparse
import io
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from privclust.cli import run

METHODS = ("rppp", "rbt", "mdav", "gccg", "aka", "upa")


def privclust(*arguments):
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        try:
            run(list(map(str, arguments)))
        except SystemExit as stop:
            assert not stop.code, errors.getvalue()


def round_trip(table, method, *options):
    """The ARI over all rows, with scikit-learn's k-means and then with `analyze`."""
    truth, scores = pl.read_csv(table, infer_schema=False)["class"], []
    with tempfile.TemporaryDirectory() as folder:
        copy, theirs, ours = (Path(folder, f"{name}.csv") for name in ("protected", "a", "b"))
        privclust("protect", table, "--method", method, *options, "--out", folder)
        frame = pl.read_csv(copy, infer_schema_length=None)
        labels = KMeans(2, n_init=10).fit_predict(frame.drop("token").to_numpy())
        frame.select("token", cluster=labels).write_csv(theirs)
        privclust("analyze", copy, "-k", 2, "--out", ours)
        for labels in (theirs, ours):
            privclust("rejoin", folder, labels, "--force")
            found = pl.read_csv(Path(folder, "confidential", "labels.csv"))["cluster"]
            scores.append(adjusted_rand_score(truth, found))
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the table")
    parser.add_argument("--runs", type=int, default=21)
    given = parser.parse_args()
    table = given.data / "breast-cancer.csv"
    for method, flag in (("rppp", "--exclude"), *((method, "--label") for method in METHODS)):
        runs = given.runs if method in ("rppp", "rbt") else 1  # grouping is not random
        scores = [round_trip(table, method, flag, "class") for _ in range(runs)]
        kmeans, analyze = np.median(scores, axis=0)
        print(
            f"{method} {flag} class: median ARI {kmeans:.3f} by k-means, {analyze:.3f} by "
            f"analyze; least {np.min(scores):.3f}"
        )
