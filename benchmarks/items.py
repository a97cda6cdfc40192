"""Segments by sets of items, beside non-private tf-idf, TruncatedSVD and KMeans.

All runs are at ε = 1 with the description included, and the vocabulary is discovered. Each draws a
table of its own. The figures are the median, and the worst tenth.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.preprocessing import normalize

from privclust import PrivateKMeans

SCHEMA = {"person": False, "columns": {"basket": {"items": "discover"}}}
MODEL = "Xenova/all-MiniLM-L6-v2"
TABLES = {
    "5,000 people, 2,000 items, k = 4": (5000, 2000, 4),
    "20,000 people, 3,000 items, k = 6": (20_000, 3000, 6),
    "100,000 people, 10,000 items, k = 10": (100_000, 10_000, 10),
    "20,000 people with 50 each, 20,000 items, k = 8": (20_000, 20_000, 8, 60, 50, 0.4),
}


def baskets(seed, people, items, k, own=25, mean=8, signal=0.55):
    """A `signal` share of the draws are from a class's own items, and the rest follow Zipf."""
    generator = np.random.default_rng(seed)
    classes = generator.choice(k, people, p=generator.dirichlet([5] * k))
    draws = 1 + generator.negative_binomial(2, 2 / (mean + 1), people)
    owners = np.repeat(np.arange(people), draws)
    common, favoured = 1 / np.arange(1, items + 1), np.arange(1, own + 1) ** -0.7
    drawn = generator.choice(items, len(owners), p=common / common.sum())
    favourites = np.array([generator.choice(400, own, replace=False) for _ in range(k)])
    ranks = generator.choice(own, len(owners), p=favoured / favoured.sum())
    drawn = np.where(
        generator.random(len(owners)) < signal, favourites[classes[owners], ranks], drawn
    )
    lines = pl.DataFrame({"person": owners, "basket": drawn}).with_columns(
        basket=pl.format("i{}", "basket")
    )
    return lines.group_by("person", maintain_order=True).agg("basket").drop("person"), classes


def plain(frame, k, starts):
    items = frame["basket"].explode().cast(pl.Categorical).to_physical().to_numpy()
    ends = np.append(0, frame["basket"].list.len().cum_sum()).astype(np.int64)
    sets = sparse.csr_array((np.ones(len(items)), items.astype(np.int64), ends))
    sets.sum_duplicates()
    latent = TruncatedSVD(max(k, 10)).fit_transform(TfidfTransformer().fit_transform(sets > 0))
    return KMeans(k, n_init=starts).fit_predict(normalize(latent))


def spread(values, worst=0.1):
    return f"{np.median(values):.2f} ({np.quantile(values, worst):.2f})"


def distinctive(release):
    marks = [each.marks for each in release.description.figures if each.marks]
    return (np.array(marks) == "distinctive").sum(axis=0)


def held(model, frame):
    sets = frame.with_columns(segment=model.labels_)
    truths = (
        (line, sets.filter(segment=line["segment"])["basket"].list.contains(line["level"]).mean())
        for line in model.release_.to_polars().filter(statistic="share").drop_nulls().to_dicts()
    )
    return [line["low"] <= truth <= line["high"] for line, truth in truths if truth is not None]


def accuracy(options):
    print("| Table | Non-private | Private | Behind | k right | Intervals hold |")
    for name, shape in TABLES.items():
        scores, right, holding = [], 0, []
        for seed in range(options.seed, options.seed + options.runs):
            (frame, classes), k = baskets(seed, *shape), shape[2]
            model = PrivateKMeans(k, schema=SCHEMA).fit(frame)
            labels = plain(frame, k, starts=3), model.labels_
            scores.append([adjusted_rand_score(classes, each) for each in labels])
            holding += held(model, frame)
            right += len(PrivateKMeans(schema=SCHEMA).publish(frame).sizes) == k
        theirs, ours = np.transpose(scores)
        cells = (
            spread(theirs),
            spread(ours),
            spread(theirs - ours, 0.9),
            f"{right} of {options.runs}",
        )
        print("|", " | ".join((name, *cells, f"{np.mean(holding):.1%}")), "|", flush=True)


def false_alarms(options):
    columns = {"age": {"bounds": (0, 100)}, "basket": {"items": "discover", "role": "describe"}}
    for epsilon in (1, 100):
        alarms = []
        for seed in range(4 * options.runs):
            ages = np.random.default_rng(seed).uniform(0, 100, 8000)
            frame = baskets(seed, 8000, 500, 1)[0].with_columns(age=ages)
            model = PrivateKMeans(4, epsilon=epsilon, schema=SCHEMA | {"columns": columns})
            alarms.append(distinctive(model.publish(frame)).any())
        print(f"ε = {epsilon}: {sum(alarms)} of {len(alarms)} reports have a false alarm")


def banking(options):
    file = options.data / "banking77.csv.gz"
    intents = pl.read_csv(file)["class"]
    for name, more in (("words", {}), ("embeddings", {"embed": MODEL})):
        schema = {"person": False, "columns": {"text": {"items": "words", **more}}}
        models = [PrivateKMeans(20, schema=schema).fit(file) for _ in range(options.runs)]
        scores = [normalized_mutual_info_score(intents, each.labels_) for each in models]
        named = [np.mean(distinctive(each.release_) > 1) for each in models]
        print(f"Banking77 by {name}: NMI {spread(scores)}; two words or more: {spread(named)}")
        print(*models[0].release_.names, sep="; ", flush=True)


def timed(which, file):
    start = time.perf_counter()
    if which == "private":
        PrivateKMeans(10, schema=SCHEMA).fit(file)
    else:
        plain(pl.read_parquet(file), 10, starts=1)
    print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)


def speed(options):
    with tempfile.TemporaryDirectory() as folder:
        for people, items in ((100_000, 100_000), (1_000_000, 10_000), (1_000_000, 100_000)):
            file = Path(folder, "baskets.parquet")
            baskets(0, people, items, 10, mean=20)[0].write_parquet(file)
            for which in ("private", "plain")[: 1 + (people * items == 10**11)]:
                command = [sys.executable, __file__, "--time", which, file]
                seconds, peak = map(float, subprocess.check_output(command).split())
                print(
                    f"{people:,} people, {items:,} items, {which}: {seconds:.1f} s, {peak:.2f} GB"
                )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (accuracy, false_alarms, banking, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public tables")
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=parts)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--seed", type=int, default=100, help="of the first table")
    parser.add_argument("--time", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.time:
        sys.exit(timed(*options.time))
    for part in options.parts:
        if part != "banking" or options.data:
            parts[part](options)
