"""Do two runs keep their segments' numbers with `follow`, and are the changes' intervals right?

Each pair of runs is on the same rows, at ε = 1 with real noise. "Best" is the most that any
renumbering could agree, found from the rows' labels. A change's truth is the difference between
NumPy's figures on the rows that each release puts in the segment.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.datasets import make_blobs, make_moons

import privclust
from privclust.report.changes import changes_since
from privclust.report.measures import measures_of

EXAMPLES = Path(__file__).parents[1] / "examples"
KMEANS = privclust.PrivateKMeans


def blobs(count, groups):
    rows, _ = make_blobs(count, 6, centers=groups, random_state=1)
    return pd.DataFrame(rows, columns=[*"abcdef"])


def tables(folder):
    """Each with its estimator, its k, and its bounds or None."""
    patients = pd.read_csv(EXAMPLES / "synthetic-patients.csv")
    declared = privclust.Schema.load(EXAMPLES / "synthetic-patients.toml").columns
    bounds = {name: column.bounds for name, column in declared.items()}
    yield "Example patients", patients[[*bounds]], KMEANS, 4, bounds
    yield "The same, no bounds or k", patients[[*bounds]], KMEANS, None, None
    yield "6 equal groups", blobs(6000, 6), KMEANS, 6, dict.fromkeys("abcdef", (-15, 15))
    yield "20 equal groups", blobs(40_000, 20), KMEANS, 20, dict.fromkeys("abcdef", (-15, 15))
    yield "5 skewed groups, no bounds", np.exp(blobs(20_000, 5) / 2), KMEANS, 5, None
    gaps = blobs(20_000, 5).mask(np.random.default_rng(0).random((20_000, 6)) < 0.2)
    yield "5 groups, a fifth missing, no bounds", gaps, KMEANS, 5, None
    moons = pd.DataFrame(make_moons(20_000, noise=0.06, random_state=0)[0], columns=[*"xy"])
    square = dict.fromkeys("xy", (-1.5, 2.5))
    yield "Two moons, spectral", moons, privclust.PrivateSpectralClustering, 2, square
    for name, clusters in (("pendigits", 10), ("adult", 5)) if folder else ():
        frame = pd.read_csv(folder / f"{name}.csv", na_values="?").select_dtypes("number")
        frame = frame.drop(columns=["id", "class"], errors="ignore")
        yield name, frame, KMEANS, clusters, {n: (frame[n].min(), frame[n].max()) for n in frame}


def best_agreement(before, after):
    shared = pd.crosstab(before, after).to_numpy()
    return shared[linear_sum_assignment(shared, maximize=True)].sum() / len(before)


def held(release, frame, before, after):
    """For each change in a size or a mean that has an interval, whether it holds the truth."""
    for line in release.changes().drop_nulls(["low", "high"]).iter_rows(named=True):
        old, new = (frame[labels == line["segment"]] for labels in (before, after))
        if line["statistic"] == "size":
            yield line["low"] <= len(new) - len(old) <= line["high"]
        elif line["statistic"] == "mean":
            change = new[line["column"]].mean() - old[line["column"]].mean()
            yield line["low"] <= change <= line["high"]


def pair(frame, kind, clusters, bounds):
    earlier, later = (kind(clusters, epsilon=1, bounds=bounds).publish(frame) for _ in range(2))
    followed = later.follow(earlier)
    before, alone, after = (release.predict(frame) for release in (earlier, later, followed))
    courses = changes_since(followed, measures_of(followed)).courses
    clipped = frame.apply(lambda cells: cells.clip(*bounds[cells.name])) if bounds else frame
    return {
        "alone": np.mean(before == alone),
        "followed": np.mean(before == after),
        "best": best_agreement(before, after),
        "held": np.mean([*held(followed, clipped, before, after)]),
        "claims": any(course.moves for course in courses),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="A folder with pendigits.csv and adult.csv.")
    parser.add_argument("--runs", type=int, default=30)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", privclust.PrivclustWarning)
    print("| Table | Without | With follow | Best | Intervals that held | Any clear change |")
    for name, *setting in tables(arguments.data):
        runs = pd.DataFrame(pair(*setting) for _ in range(arguments.runs))
        agreed = [
            f"{runs[key].median():.1%} ({runs[key].quantile(0.1):.1%})"
            for key in ("alone", "followed", "best")
        ]
        cells = name, *agreed, f"{runs.held.mean():.0%}", f"{runs.claims.mean():.0%}"
        print("|", " | ".join(cells), "|", flush=True)
