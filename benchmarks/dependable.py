"""Is one run enough? The worst tenth as ε grows, the chosen k, the verdict, and awkward tables.

Generated tables are drawn afresh for each run, and each table's range is declared as its bounds.
"""

import argparse
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from methods import BLOBS, CIRCLES, MOONS, NOISY, table
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import privclust

METHODS = {
    "kmeans": privclust.PrivateKMeans,
    "spectral": privclust.PrivateSpectralClustering,
    "hierarchical": privclust.PrivateAgglomerativeClustering,
    "affinity": privclust.PrivateAffinityPropagation,
    "dbscan": privclust.PrivateDBSCAN,
}
SUITED = {
    "kmeans": {"s1": 15, "breast-cancer": 2, "pendigits": 10, BLOBS: 5},
    "spectral": {"breast-cancer": 2, "banana": 2, "cluto-t4-8k": 6, MOONS: 2, CIRCLES: 2, BLOBS: 5},
    "hierarchical": {"s1": 15, "breast-cancer": 2, "pendigits": 10, BLOBS: 5},
    "affinity": {"s1": None, "breast-cancer": None, BLOBS: None},
    "dbscan": {
        "banana": None,
        "cluto-t4-8k": None,
        MOONS: None,
        CIRCLES: None,
        BLOBS: None,
        NOISY: None,
    },
}
FRESH = np.random.default_rng()


def publish(method, rows, clusters=None, **settings):
    settings.setdefault("bounds", (np.nanmin(rows, 0), np.nanmax(rows, 0)))
    settings |= {"n_clusters": clusters} if clusters else {}
    seed = int(FRESH.integers(2**31)) if options.seeded else None
    return METHODS[method](random_state=seed, **settings).publish(rows)


def line(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def spread(scores):
    return f"{np.median(scores):.2f} ({np.quantile(scores, 0.1):.2f})"


def agreement(release, rows, truth):
    scored = truth.astype(str) != "noise"
    return adjusted_rand_score(truth[scored], release.predict(rows)[scored])


def groups(count, width, each=1000):
    """Round groups of unit spread, whose centres lie at least 8 apart."""
    side, centres = 12 * count ** (1 / width), []
    while len(centres) < count:
        centre = FRESH.uniform(0, side, (1, width))
        if not centres or cdist(centre, centres).min() > 8:
            centres.append(centre[0])
        side *= 1.0001
    return make_blobs(count * each, centers=np.array(centres))


def steadiness():
    line("Method", "Table", *(f"ε = {epsilon}" for epsilon in (1, 2, 8, 32)))
    for method in options.methods:
        for name, clusters in SUITED[method].items():
            tables = [table(name, options.data, FRESH.integers(2**31)) for _ in range(options.runs)]
            scores = (
                [agreement(publish(method, x, clusters, epsilon=e), x, y) for x, y in tables]
                for e in (1, 2, 8, 32)
            )
            line(method, name, *map(spread, scores))


def counting():
    counts = (2, 5, 20, 60, 100)
    line("Method", "Columns", *(f"{count} groups" for count in counts))
    for method in options.methods:
        for width in (2, 5, 10):
            cells = []
            for count in counts:
                runs = range(options.runs // 3)
                found = [len(publish(method, groups(count, width)[0]).sizes) for _ in runs]
                cells.append(f"{np.median(found):g} ({min(found)} to {max(found)})")
            line(method, width, *cells)


def verdicts():
    shapes = {
        "Gaussian cloud": lambda n, d: FRESH.normal(size=(n, d)) @ FRESH.normal(size=(d, d)),
        "uniform box": lambda n, d: FRESH.random((n, d)),
        "skewed cloud": lambda n, d: FRESH.lognormal(0, FRESH.uniform(0.4, 1), (n, d)),
        "clear blobs": lambda n, d: groups(4, d, n // 4)[0],
    }
    line("Method", *(f"{name}: separate, continuous" for name in shapes))
    for method in options.methods:
        cells = []
        for make in shapes.values():
            found = Counter()
            for run in range(3 * options.runs):
                rows = make(FRESH.choice([3000, 10_000, 30_000]), FRESH.choice([2, 3, 5, 10, 20]))
                given = 4 if run % 2 and method not in ("affinity", "dbscan") else None
                found[publish(method, rows, given).structure] += 1 / (3 * options.runs)
            cells.append(f"{found['separate']:.0%}, {found['continuous']:.0%}")
        line(method, *cells)


def loose():
    line("Bounds", "ARI")
    for name, most in (("tight", 1), ("up to 10 times too wide", 10), ("up to 100 times", 100)):
        scores = []
        for _ in range(options.runs):
            rows, truth = groups(5, 5)
            lower, span = rows.min(0), np.ptp(rows, axis=0) * most ** FRESH.random(5)
            scores.append(
                agreement(publish("kmeans", rows, 5, bounds=(lower, lower + span)), rows, truth)
            )
        line(name, spread(scores))


def survey():
    private, plain = [], []
    for _ in range(options.runs):
        truth = FRESH.integers(4, size=5000)
        answers = FRESH.random((5000, 10)) < FRESH.choice([0.15, 0.85], (4, 10))[truth]
        frame = pl.from_numpy(np.where(answers, "yes", "no"))
        schema = {"columns": {name: {"categories": ["no", "yes"]} for name in frame.columns}}
        release = privclust.PrivateKMeans(4, schema=schema).publish(frame)
        private.append(agreement(release, frame, truth))
        plain.append(adjusted_rand_score(truth, KMeans(4, n_init=10).fit_predict(answers)))
    line("Ten yes/no answers", spread(private), "not private", spread(plain))
    line("Their difference", spread(np.subtract(private, plain)))


def embeddings():
    stored = np.load(options.data / "banking77.npz")
    rows, runs = stored["X"] / 100, range(max(options.runs // 6, 1))
    for share in (None, 0):
        releases = (
            publish("kmeans", rows, 77, bounds=(-0.25, 0.25), describe_share=share) for _ in runs
        )
        scores = [normalized_mutual_info_score(stored["y"], r.predict(rows)) for r in releases]
        line("Banking77, NMI", f"describe_share={share}", f"{np.median(scores):.3f}")


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (steadiness, counting, verdicts, loose, survey, embeddings)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=parts)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--seeded", action="store_true", help="quicker noise of the same scale")
    options = parser.parse_args()
    warnings.simplefilter("ignore", privclust.PrivclustWarning)
    for name in options.parts:
        parts[name]()
