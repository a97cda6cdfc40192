"""What do log scales gain, and what does a category of many levels cost?

The first table gives the median ARI of k-means at ε = 1 with no bounds, with the scales chosen
privately and with all of them linear, and the share of the columns that were put on a log scale.
The second runs the command on 500,000 rows.
"""

import argparse
import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from scale import measure
from sklearn.metrics import adjusted_rand_score

from privclust import PrivateKMeans, PrivclustWarning
from privclust.errors import TooFewRowsError

PUBLIC = ("adult", "banana", "breast-cancer", "diabetes", "letter", "pendigits", "s1")


def tables(folder):
    generator = np.random.default_rng(0)
    group = generator.choice(3, 20_000, p=[0.2, 0.3, 0.5])
    logs = generator.normal(np.array([[1, 3, 7], [3, 2, 5], [5, 0.5, 4]])[group], 0.55)
    yield "log-normal spending", pl.from_numpy(np.exp(logs)), group
    for name in PUBLIC if folder else ():
        frame = pl.read_csv(folder / f"{name}.csv", null_values="?", infer_schema_length=None)
        numbers = frame.drop("id", "class", strict=False).select(pl.selectors.numeric())
        yield name, numbers, frame["class"].cast(pl.String).to_numpy()


def score(frame, truth, column):
    """The ARI, and the share of the columns that are on a log scale."""
    model = PrivateKMeans(len(set(truth)), schema={"columns": dict.fromkeys(frame.columns, column)})
    try:
        labels = model.fit_predict(frame)
    except TooFewRowsError:
        return 0, 0
    logged = [bounds.knee is not None for bounds in model.release_.bounds]
    return adjusted_rand_score(truth, labels), np.mean(logged)


def scales(folder, runs):
    print("| Table | Chosen scales | Worst tenth | Linear | On a log scale |")
    for name, frame, truth in tables(folder):
        (chosen, logged), (linear, _) = (
            np.transpose([score(frame, truth, column) for _ in range(runs)])
            for column in ({}, {"scale": "linear"})
        )
        figures = np.median(chosen), np.quantile(chosen, 0.1), np.median(linear)
        cells = *(f"{figure:.2f}" for figure in figures), f"{logged.mean():.1%}"
        print("|", " | ".join((name, *cells)), "|", flush=True)


def many_levels(folder):
    generator, table, schema = np.random.default_rng(0), folder / "t.parquet", folder / "s.toml"
    frame = pl.from_numpy(generator.random((500_000, 5)), list("abcde"))
    frame.with_columns(code=generator.zipf(1.2, len(frame)) % 1000).write_parquet(table)
    numbers = "".join(f"[columns.{name}]\nbounds = [0, 1]\n" for name in "abcde")
    levels = json.dumps(list(map(str, range(1000))))
    print("| Weight | Seconds | Peak memory, GB |")
    for weight in (0, 1):
        schema.write_text(f"{numbers}[columns.code]\ncategories = {levels}\nweight = {weight}\n")
        command = f"cluster {table} --schema {schema} -k 8 --epsilon 1 --out {folder}/out --force"
        usage = measure(command.split(), 3)
        print(f"| {weight} | {usage.seconds:.1f} | {usage.peak_gb:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public tables")
    parser.add_argument("--runs", type=int, default=21)
    options = parser.parse_args()
    warnings.simplefilter("ignore", PrivclustWarning)
    scales(options.data, options.runs)
    with tempfile.TemporaryDirectory() as scratch:
        many_levels(Path(scratch))
