"""Do the intervals hold the true values, and are they narrow enough to use?

The truth is computed with NumPy from the rows that `predict` puts in each segment: clipped to
declared bounds, and unclipped where the bounds are estimated. An open side counts as holding. A
figure that is shown for a segment with no value counts as a miss. "Apart" are the counts of
the units in no segment. ε = 1, and the noise is real.
"""

import argparse
import warnings
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import privclust
from privclust.errors import TooFewRowsError

if __name__ == "coverage":  # Numba looks for the tool of that name, and finds this script
    raise ImportError("This is a benchmark, and not coverage.py.")

METHODS = {
    "kmeans": privclust.PrivateKMeans,
    "mixture": privclust.PrivateMixture,
    "spectral": privclust.PrivateSpectralClustering,
    "hierarchical": privclust.PrivateAgglomerativeClustering,
    "dbscan": lambda _, **settings: privclust.PrivateDBSCAN(**settings),
    "affinity": lambda _, **settings: privclust.PrivateAffinityPropagation(**settings),
}
QUARTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}
KINDS = ("size", "apart", "mean", "recorded", "quartile", "share")
EXAMPLES = Path(__file__).parents[1] / "examples"


def generated(kind, count, generator):
    """Three groups in four numbers, with an outcome and a category. The bounds are loose."""
    group = generator.choice(3, count, p=[0.2, 0.3, 0.5])
    rows = generator.normal(size=(count, 5)) + generator.uniform(-2.5, 2.5, (3, 5))[group]
    bounds = (-8, 8)
    if kind == "skewed":
        rows, bounds = np.exp(2 + 0.8 * rows), (0, 1000)
    elif kind == "zero-heavy":
        rows, bounds = np.exp(2 + 0.5 * rows) * (generator.random(rows.shape) < 0.15), (0, 200)
    elif kind == "spiked":
        rows[generator.random(count) < 0.03, 0] = 40
        rows[generator.random(count) < 0.005, 1] = 40
        bounds = (-8, 40)
    elif kind == "90% missing":
        rows[:, [0, 4]] = np.where(generator.random((count, 2)) < 0.9, np.nan, rows[:, [0, 4]])
    elif kind == "long-tailed":
        rows[:, 3] = np.exp(3 + 1.3 * generator.normal(size=count))
    frame = pd.DataFrame(rows, columns=list("abcde"))
    frame["kind"] = np.array(list("wxyz"))[group + (generator.random(count) < 0.3)]
    if kind == "skipped":  # a third answered nothing, and the others left a few gaps
        skipped = generator.random((count, 1)) < 1 / 3
        frame = frame.mask(skipped | (generator.random(frame.shape) < 0.05))
    columns = {name: {"bounds": bounds} for name in "abcde"} | {"kind": {"categories": [*"wxyz"]}}
    if kind == "long-tailed":
        columns["d"] = {"bounds": (0, 5000), "scale": "log"}
    columns["a"]["quartiles"], columns["e"]["role"] = True, "describe"
    return frame, columns, 3


def public(folder, name, clusters):
    frame = pd.read_csv(folder / f"{name}.csv", na_values="?").drop(columns="id", errors="ignore")
    frame["class"] = frame["class"].astype(str)
    numbers = frame.select_dtypes("number").columns
    if name == "diabetes":
        frame[numbers[1:6]] = frame[numbers[1:6]].replace(0, np.nan)
    columns = {n: {"bounds": (frame[n].min(), frame[n].max())} for n in numbers}
    columns[numbers[0]]["quartiles"] = True
    columns["class"] = {"categories": sorted(set(frame["class"])), "role": "describe"}
    return frame, columns, clusters


def example():
    schema = privclust.Schema.load(EXAMPLES / "synthetic-patients.toml")
    columns = {name: {"bounds": column.bounds} for name, column in schema.columns.items()}
    return pd.read_csv(EXAMPLES / "synthetic-patients.csv"), columns, 4


def truth(figures, cells, bounds):
    if figures.statistic == "size":
        return len(cells)
    known = cells[figures.column].dropna()
    if figures.statistic == "recorded":
        return len(known) / len(cells) if len(cells) else np.nan
    if not len(known):
        return np.nan
    if figures.statistic == "share":
        return (known == figures.level).mean()
    known = np.clip(known.to_numpy(float), *bounds.get(figures.column, (None, None)))
    if figures.statistic == "mean":
        return known.mean()
    return np.quantile(known, QUARTILES[figures.statistic], method="inverted_cdf")


def judge(release, frame, columns, declared, tally):
    labels = release.predict(frame)
    ranges = {name: column["bounds"] for name, column in columns.items() if "bounds" in column}
    held = []
    for segment in range(len(release.sizes)):
        cells = frame[labels == segment]
        for figures in release.description.figures:
            estimate, low, high = figures[segment]
            tally["vague"].append(None in (estimate, low, high))
            if estimate is None:
                continue
            value = truth(figures, cells, ranges if declared else {})
            low, high = -np.inf if low is None else low, np.inf if high is None else high
            held.append(low - 1e-9 <= value <= high + 1e-9)
            kind = "quartile" if figures.statistic in QUARTILES else figures.statistic
            tally[kind].append(held[-1])
            if kind == "mean":
                tally["width"].append((high - low) / 2 / np.ptp(ranges[figures.column]))
                tally["column", figures.column].append(held[-1])
    if apart := release.description.apart:
        weighted = {each.name for each in release.categories if each.weight}
        blank = frame[list(release.clustered | weighted)].isna().all(axis=1)
        true = {"no_value": blank.sum(), "far": ((labels < 0) & ~blank).sum()}
        tally["apart"] += [each.low <= true[why] <= each.high for why, each in apart.items()]
    tally["runs"].append(np.mean(held))


def measure(make, method, declared, runs):
    tally = defaultdict(list)
    for _ in range(runs):
        frame, columns, clusters = make()
        given = {
            name: {key: value for key, value in column.items() if declared or key != "bounds"}
            for name, column in columns.items()
        }
        try:
            release = METHODS[method](clusters, bounds=privclust.Schema(columns=given)).publish(
                frame
            )
        except TooFewRowsError:
            continue
        judge(release, frame, columns, declared, tally)
    return tally


def cells(tally):
    if not tally:
        return ["refused"]
    means = [np.mean(held) for key, held in tally.items() if key[0] == "column" and len(held) > 19]
    return [
        *(f"{np.mean(tally[kind]):.0%}" if tally[kind] else "-" for kind in KINDS),
        f"{min(means):.0%}" if means else "-",
        f"{np.quantile(tally['runs'], 0.1):.0%}",
        f"{np.mean(tally['vague']):.0%}",
        f"{np.median(tally['width']):.4f}" if tally["width"] else "-",
    ]


def tables(folder, counts):
    yield "example", 3000, example
    for name, clusters in (("adult", 4), ("diabetes", 2), ("pendigits", 10)) if folder else ():
        table = public(folder, name, clusters)
        yield name, len(table[0]), lambda table=table: table
    generator = np.random.default_rng(1)
    for kind in ("skewed", "zero-heavy", "spiked", "90% missing", "skipped", "long-tailed"):
        for count in counts:
            yield kind, count, lambda kind=kind, count=count: generated(kind, count, generator)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public tables")
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--rows", nargs="*", type=int, default=[500, 5000, 50_000, 1_000_000])
    parser.add_argument("--runs", type=int, default=60, help="a tenth as many for a million rows")
    options = parser.parse_args()
    warnings.simplefilter("ignore", privclust.PrivclustWarning)
    extras = "Worst column", "Worst tenth of runs", "Blank or open", "Half-width"
    print("|", " | ".join(("Table", "Rows", "Method", "Bounds", *KINDS, *extras)), "|")
    pooled = defaultdict(lambda: defaultdict(list))
    for name, count, make in tables(options.data, options.rows):
        for method, bounds in product(options.methods, ("declared", "estimated")):
            runs = options.runs // (10 if count > 100_000 else 1)
            tally = measure(make, method, bounds == "declared", runs)
            print(
                "|",
                " | ".join((name, f"{count:,}", method, bounds, *cells(tally))),
                "|",
                flush=True,
            )
            for key, values in tally.items():
                if (
                    key not in ("vague", "width")
                    or count >= 5000
                    or name in ("example", "diabetes")
                ):
                    pooled[name, bounds][key] += values
    print("\nAll methods and sizes together; the last two columns leave out 500 rows.")
    for key, tally in pooled.items():
        print("|", " | ".join((*key, *cells(tally))), "|")
