"""Private mixtures, beside non-private EM (StepMix, GaussianMixture) and private k-means.

All runs are at ε = 1 with the description included, and each draws a table of its own. The figures
are the adjusted Rand index against the planted classes: the median, and the worst tenth.
"""

import argparse
import resource
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from privclust import PrivateKMeans, PrivateMixture

MIXED = (2, 2, 2, 2, 3, 3, 4, 4, 5, 5, 7, 7)


class Table(NamedTuple):
    numbers: np.ndarray
    answers: np.ndarray
    levels: tuple
    classes: np.ndarray | None
    k: int

    @property
    def cells(self):
        return np.hstack([self.numbers, self.answers]) if self.levels else self.numbers

    def schema(self):
        numbers = [{"bounds": (0, 1)}] * self.numbers.shape[1]
        weight = {"weight": 0.3} if numbers else {}
        questions = [{"categories": list(map(str, range(n))), **weight} for n in self.levels]
        return {"columns": {f"c{at}": each for at, each in enumerate(numbers + questions)}}


def draw(people, k, seed, width=0, levels=(), one_shape=False, missing=0):
    """Long, thin groups of numbers, and answers that are independent within a class."""
    generator = np.random.default_rng(seed)
    classes = generator.choice(k, people, p=generator.dirichlet([10 if width else 6] * k))
    turns = np.linalg.qr(generator.normal(size=(1 if one_shape else k, width, width)))[0]
    shapes, centres = (
        np.geomspace(3, 0.25, width)[:, None] * turns,
        generator.normal(size=(k, width)),
    )
    numbers = generator.normal(size=(people, width))
    for at in range(k):
        own = classes == at
        numbers[own] = 1.2 * centres[at] + numbers[own] @ shapes[at % len(shapes)]
    numbers, answers = (0.5 + numbers / 20).clip(0, 1), np.empty((people, len(levels)))
    for at, count in enumerate(levels):
        odds = np.exp(generator.normal(0, 0.7, count) + generator.normal(size=(k, count)))
        limits = (odds.cumsum(axis=1) / odds.sum(axis=1, keepdims=True))[classes, :-1]
        answers[:, at] = (generator.random((people, 1)) > limits).sum(axis=1)
    for cells in (numbers, answers) if missing else ():
        cells[generator.random(cells.shape) < missing] = np.nan
    return Table(numbers, answers, tuple(levels), classes, k)


TABLES = {
    "5,000 × 4 numbers, k = 3": lambda seed: draw(5000, 3, seed, 4),
    "20,000 × 8 numbers, k = 4": lambda seed: draw(20_000, 4, seed, 8),
    "the same, of one shape": lambda seed: draw(20_000, 4, seed, 8, one_shape=True),
    "5,000 × 16 flags, k = 3": lambda seed: draw(5000, 3, seed, levels=[2] * 16),
    "30,000 × 24 flags, k = 5": lambda seed: draw(30_000, 5, seed, levels=[2] * 24),
    "20,000 × 15 scales, k = 4": lambda seed: draw(20_000, 4, seed, levels=[5] * 15),
    "5,000 × 12 answers, k = 4": lambda seed: draw(5000, 4, seed, levels=MIXED),
    "50,000 × 12 answers, k = 5": lambda seed: draw(50_000, 5, seed, levels=MIXED),
    "20,000 × 4 numbers and 6 answers, k = 4": lambda seed: draw(20_000, 4, seed, 4, MIXED[::2]),
    "20,000 × 15 scales, 20% missing": lambda s: draw(20_000, 4, s, levels=[5] * 15, missing=0.2),
    "20,000 × 8 numbers, 20% missing": lambda seed: draw(20_000, 4, seed, 8, missing=0.2),
}


def plain_em(table, starts, most=None):
    """Fitted on up to `most` rows. StepMix allows gaps only with diagonal covariances."""
    cells, width = table.cells, table.numbers.shape[1]
    has_gaps = np.isnan(cells).any()
    if not table.levels and not has_gaps:
        return (
            GaussianMixture(table.k, n_init=starts, random_state=0).fit(cells[:most]).predict(cells)
        )
    from stepmix import StepMix

    kind = "binary" if set(table.levels) == {2} else "categorical"
    parts = {
        "numbers": {
            "model": "gaussian_diag_nan" if has_gaps else "gaussian_full",
            "n_columns": width,
        },
        "answers": {"model": kind + "_nan" * int(has_gaps), "n_columns": len(table.levels)},
    }
    parts = {name: part for name, part in parts.items() if part["n_columns"]}
    measurement = parts if len(parts) > 1 else next(iter(parts.values()))["model"]
    quiet = {"verbose": 0, "progress_bar": 0, "random_state": 0}
    model = StepMix(table.k, measurement=measurement, n_init=starts, abs_tol=1e-4, **quiet)
    return model.fit(cells[:most]).predict(cells)


def private(kind, table, k):
    return kind(k, schema=table.schema(), person=False).fit(table.cells)


def spread(values, worst=0.1):
    return f"{np.median(values):.2f} ({np.quantile(values, worst):.2f})"


def accuracy(options):
    print("| Table | Non-private EM | Mixture | Behind EM | k-means |")
    for name, make in TABLES.items():
        scores = []
        for seed in range(options.seed, options.seed + options.runs):
            table = make(seed)
            labels = [
                private(kind, table, table.k).labels_ for kind in (PrivateMixture, PrivateKMeans)
            ]
            labels.append(plain_em(table, starts=2, most=10_000))
            scores.append([adjusted_rand_score(table.classes, each) for each in labels])
        ours, kmeans, theirs = np.transpose(scores)
        cells = spread(theirs), spread(ours), spread(theirs - ours, 0.9), spread(kmeans)
        print("|", " | ".join((name, *cells)), "|", flush=True)


def counting(options):
    seeds = range(options.seed, options.seed + options.runs)
    for name, make in TABLES.items():
        if len((first := make(0)).classes) >= 20_000:
            found = [private(PrivateMixture, make(seed), None).n_clusters_ for seed in seeds]
            print(f"{name}: {found.count(first.k)} of {len(found)} right: {found}", flush=True)
    for name, (width, levels) in {
        "flags": (0, [2] * 8),
        "answers": (0, MIXED),
        "numbers": (6, ()),
    }.items():
        found = []
        for seed in seeds:
            table = draw([3000, 20_000][seed % 2], 1, seed, levels=levels)
            skewed = np.random.default_rng(seed).beta(2, 5, (len(table.answers), width))
            found.append(private(PrivateMixture, table._replace(numbers=skewed), None).n_clusters_)
        print(f"Independent {name}: one class in {found.count(1)} of {len(found)}", flush=True)


def public_table(folder, file, k, only=None):
    frame = pd.read_csv(folder / file, na_values="?").drop(columns="id", errors="ignore")
    classes = frame.pop("class") if "class" in frame else None
    if only is None:
        scaled = (frame - frame.min()) / (frame.max() - frame.min())
        return Table(scaled.fillna(scaled.median()).to_numpy(), np.empty(0), (), classes, k)
    codes = [pd.factorize(frame[name])[0] for name in only(frame) if frame[name].nunique() > 1]
    answers = np.where(np.transpose(codes) < 0, np.nan, np.transpose(codes))
    return Table(np.empty((len(frame), 0)), answers, tuple(c.max() + 1 for c in codes), classes, k)


def public(options):
    print("| Table | Against EM: mixture | k-means | Against the classes: EM | mixture | k-means |")
    for file, k, only in (
        ("mushrooms.csv.gz", 2, list),
        ("bfi.csv.gz", 3, lambda frame: frame.filter(regex=r"^[ACENO]\d$")),
        ("adult.csv", 4, lambda frame: frame.select_dtypes(exclude="number")),
        ("pendigits.csv", 10, None),
        ("breast-cancer.csv", 2, None),
    ):
        table = public_table(options.data, file, k, only)
        theirs = plain_em(table, starts=4)
        kinds = PrivateMixture, PrivateKMeans
        ours = [[private(kind, table, k).labels_ for _ in range(options.runs)] for kind in kinds]
        against = [(theirs, runs) for runs in ours]
        if table.classes is not None:
            against += [(table.classes, runs) for runs in ([theirs], *ours)]
        cells = [spread([adjusted_rand_score(truth, r) for r in runs]) for truth, runs in against]
        print("|", " | ".join((f"{file.split('.')[0]}, k = {k}", *cells)), "|", flush=True)


def speed(options):
    shapes = {"20 answers": {"levels": [5] * 20}, "10 numbers": {"width": 10}}
    ours = {}
    for name, shape in shapes.items():
        private(PrivateMixture, draw(20_000, 4, 0, **shape), 4)  # which compiles
        table, start = draw(1_000_000, 4, 0, **shape), time.perf_counter()
        labels = private(PrivateMixture, table, 4).labels_
        ours[name] = time.perf_counter() - start, adjusted_rand_score(table.classes, labels)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")
    for name, shape in shapes.items():
        table, start = draw(1_000_000, 4, 0, **shape), time.perf_counter()
        score = adjusted_rand_score(table.classes, plain_em(table, starts=1))
        (seconds, own), theirs = ours[name], time.perf_counter() - start
        print(
            f"{name}: {seconds:.1f} s, {seconds / theirs:.2f} of EM; ARI {own:.2f} and {score:.2f}"
        )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (speed, accuracy, counting, public)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public tables")
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=parts)
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--seed", type=int, default=100, help="of the first table")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in options.parts:
        if part != "public" or options.data:
            parts[part](options)
