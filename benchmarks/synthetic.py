"""How much of a table does a synthetic copy keep, and how fast is it made?

Numbers are min-max scaled, with missing cells at the median. That box and the levels are declared.
Cost: k-means on the copy's numbers, scored on the real rows, over k-means on those. TVD: the mean
total variation distance of all two-column tables, with numbers in 10 bins. Accuracy: on the real
rows, of gradient boosting trained on a copy that has the class as a category.
"""

import argparse
import json
import resource
import subprocess
import time
import warnings
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from cost_ratio import cost_ratio_on
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.preprocessing import minmax_scale

from privclust import PrivateSynthesizer

PUBLIC = {"pendigits": 10, "letter": 26, "s1": 15, "breast-cancer": 2, "adult": 6}


def prepared(frame):
    numbers = frame.select_dtypes("number").columns.drop("class", errors="ignore")
    frame[numbers] = minmax_scale(frame[numbers].fillna(frame[numbers].median())).clip(0, 1)
    text = frame.columns.drop(numbers)
    frame[text] = frame[text].fillna("not known").astype(str).astype("category")
    return frame


def public_table(name):
    frame = pd.read_csv(options.data / f"{name}.csv", na_values="?")
    return prepared(frame.drop(columns="id", errors="ignore"))


def generated_table(seed):
    """Overlapping, stretched and skewed classes, whose numbers may be coarse, with categories."""
    fresh = np.random.default_rng(seed)
    count, width = (800, 5000, 12_000, 30_000)[seed % 4], (2, 8, 16, 16, 2)[seed % 5]
    classes = int(fresh.integers(2, max(min(count // 300, 30), 4)))
    truth = fresh.integers(classes, size=count)
    bends = np.eye(width) * 0.5 + fresh.normal(size=(classes, width, width)) / width**0.5
    rows = np.einsum("ij,ijk->ik", fresh.normal(size=(count, width)), bends[truth])
    apart = fresh.choice([3, 6]) / width**0.5 * classes ** (1 / width)
    rows += fresh.normal(0, apart, (classes, width))[truth]
    rows[:, 2::3] = np.exp(rows[:, 2::3] / 4)
    frame = pd.DataFrame((minmax_scale(rows) * fresh.choice([9, 15, 1000])).round()).add_prefix("x")
    for at in range(4 * (seed % 3 == 0)):
        cause = frame[f"c{at - 1}"].factorize()[0] if at % 2 else truth
        shares = fresh.dirichlet([0.3] * 8, cause.max() + 1).cumsum(axis=1)[cause]
        frame[f"c{at}"] = (shares < fresh.random((count, 1))).sum(axis=1).astype(str)
    return prepared(frame.assign(**{"class": truth})), classes


def ours(frame):
    columns = {
        name: {"categories": list(cells.cat.categories)}
        if cells.dtype == "category"
        else {"bounds": (0, 1)}
        for name, cells in frame.items()
    }
    return PrivateSynthesizer(schema={"columns": columns}).fit(frame).sample().astype(frame.dtypes)


def peer(frame):
    with TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("real.csv", "sizes.json", "copy.csv")]
        sizes = {
            n: len(c.cat.categories) if c.dtype == "category" else 20 for n, c in frame.items()
        }
        files[1].write_text(json.dumps(sizes))
        binned(frame, 20).to_csv(files[0], index=False)
        command = [Path(__file__).with_name("synthetic_peer.py"), *files]
        if options.aim:
            command = [options.aim, "--dataset", files[0], "--domain", files[1], "--save", files[2]]
            command += ["--epsilon", "1", "--delta", "1e-6"]
        subprocess.run([options.peer, *command], check=True, capture_output=True)
        codes, fresh = pd.read_csv(files[2]), np.random.default_rng()
    return pd.DataFrame(
        {
            name: pd.Categorical.from_codes(codes[name], dtype=cells.dtype)
            if cells.dtype == "category"
            else (codes[name] + fresh.random(len(codes))) / 20
            for name, cells in frame.items()
        }
    )


def binned(frame, bins):
    def codes(cells):
        if cells.dtype == "category":
            return cells.cat.codes.astype(int)
        return (cells * bins + 1e-9).clip(0, bins - 1).astype(int)

    return frame.apply(codes)


def tvd(real, copy):
    real, copy = binned(real, 10), binned(copy, 10)
    size = real.max().max() + 11

    def shares(codes, a, b):
        return np.bincount(codes[a] * size + codes[b], minlength=size**2) / len(codes)

    pairs = combinations(real.columns, 2)
    return np.mean([abs(shares(real, *p) - shares(copy, *p)).sum() / 2 for p in pairs])


def scorer(frame, clusters, with_class):
    numbers = frame.select_dtypes("number").columns
    cost_ratio = cost_ratio_on(frame[numbers].to_numpy(), clusters)
    features = frame.drop(columns="class")

    def score(synthesise):
        labelled = synthesise(frame)
        real, copy = (frame, labelled) if with_class else (features, synthesise(features))
        centres = KMeans(clusters, n_init=10).fit(copy[numbers].to_numpy()).cluster_centers_
        common = labelled.groupby("class", observed=True)["class"].transform("size") > 1
        taught = labelled[common]  # the classifier cannot split a class of one
        model = HistGradientBoostingClassifier().fit(taught[features.columns], taught["class"])
        return cost_ratio(centres), tvd(real, copy), model.score(features, frame["class"])

    return score


def line(name, scores):
    medians, worst = np.median(scores, axis=0), np.quantile(scores, [0.9, 0.1], axis=0)
    pairs = zip(medians, (*worst[0, :2], worst[1, 2]), strict=True)
    print(f"| {name} |", *(f"{median:.3f} ({tenth:.3f}) |" for median, tenth in pairs), flush=True)


def public():
    print("| Table | Cost | TVD | Accuracy |")
    for name in options.tables:
        score = scorer(public_table(name), PUBLIC[name], name == "adult")
        line(name, [score(peer if options.peer else ours) for _ in range(options.runs)])


def generated():
    line("generated", [scorer(*generated_table(s), s % 3 == 0)(ours) for s in range(options.runs)])


def speed():
    def seconds(job, rows):
        start = time.perf_counter()
        job(rows)
        return time.perf_counter() - start

    def copy(rows):
        return PrivateSynthesizer(bounds=(-16, 16)).fit(rows).sample()

    rows = make_blobs(1_000_000, 10, centers=8, random_state=0)[0]
    copy(rows)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")
    jobs = (KMeans(8, n_init=1).fit, rows), (copy, rows), (copy, rows[:100_000])
    plain, large, small = np.median([[seconds(*job) for job in jobs] for _ in range(7)], axis=0)
    print(f"{large:.2f} s: {large / plain:.2f} times KMeans, {large / small:.1f} times a tenth")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, public, generated)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=parts)
    parser.add_argument("--tables", nargs="+", default=list(PUBLIC), choices=PUBLIC)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--peer", help="a Python that has dpmm, to measure its MST instead")
    parser.add_argument("--aim", help="the authors' aim.py, for a --peer that has mbi")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.parts:
        parts[name]()
