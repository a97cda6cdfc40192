"""Does the preview foretell real runs?

A real run is `publish` on the whole table, with real noise. It is set beside two previews: one from
the schema and the size alone, and one `like` a random quarter of the table. The public tables'
bounds are their columns' ranges. Ratios are of the preview over the real figure.
"""

import argparse
import warnings
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import privclust
from privclust.schema.columns import by_kind

EXAMPLES = Path(__file__).parents[1] / "examples"
PUBLIC = {"breast-cancer": 2, "diabetes": 2, "s1": 15, "pendigits": 10, "letter": 26, "adult": 4}
HELD_OUT = {"iris": 3, "wine": 3, "penguins": 3, "arrhythmia": 2, "banana": 2, "cluto-t4-8k": 6}
"""The made-up rows' shape was settled before these were run."""
STATISTICS = ("mean", "share", "size")
generator = np.random.default_rng()


class Case(NamedTuple):
    frame: pl.DataFrame
    schema: privclust.Schema
    clusters: int
    tables: dict | None = None
    times: float = 1
    """The budgets' factor, which keeps a large table's noise in sight."""

    def publish(self, epsilon, frame=None, more=0):
        model = privclust.PrivateKMeans(self.clusters + more, epsilon=epsilon, schema=self.schema)
        return model.publish(self.frame if frame is None else frame, tables=self.tables)

    def preview(self, epsilon, like):
        found = privclust.preview(
            self.schema,
            len(self.frame),
            n_clusters=self.clusters,
            epsilons=[epsilon],
            like=self.frame.sample(fraction=0.25, seed=0) if like else None,
            tables=self.tables if like else None,
        )
        return {line.statistic: line[-2:] for line in found.lines if line.column is None}

    @property
    def ranges(self):
        numbers = by_kind(self.schema.columns).numbers
        return {name: each.bounds for name, each in numbers.items() if each.bounds}


def public(folder, name, clusters):
    frame = pl.read_csv(folder / f"{name}.csv", null_values=["?", "NA"], infer_schema_length=None)
    frame = frame.drop("id", strict=False).with_columns(pl.col("^class$").cast(pl.String))
    columns = {
        cells.name: {"bounds": (cells.min(), cells.max())}
        if cells.dtype.is_numeric()
        else {"categories": cells.drop_nulls().unique().sort().to_list(), "role": "describe"}
        for cells in frame
    }
    return Case(frame, privclust.Schema(columns=columns), clusters)


def cases(folder):
    schema = privclust.Schema.load(EXAMPLES / "synthetic-patients.toml")
    patients = pl.read_csv(EXAMPLES / "synthetic-patients.csv")
    yield "patients", Case(patients, schema, 4)
    clinic = EXAMPLES / "clinic"
    tables = {
        "visits": pl.read_csv(
            clinic / "encounters.csv", separator=";", skip_lines=2, infer_schema=False
        ),
        "labs": pl.read_csv(clinic / "observations.csv", infer_schema=False),
    }
    frame = pl.read_csv(clinic / "patients.csv", infer_schema=False)
    yield "clinic", Case(frame, privclust.Schema.load(clinic / "clinic.toml"), 4, tables)
    for name, clusters in (PUBLIC | HELD_OUT).items() if folder else ():
        yield name, public(folder, name, clusters)
    # Drawn again with a blur, so that no two rows are equal.
    many = patients.select(*schema.columns).sample(1_000_000, with_replacement=True, seed=0)
    many = many.select(c + generator.normal(0, 0.1 * c.std(), len(c)) for c in many)
    yield "a million", Case(many, schema, 4, times=0.02)


def real_widths(case, epsilon, runs):
    """For each statistic, the half-width of a run's middle interval: typical, and worst tenth."""
    spans = {name: high - low for name, (low, high) in case.ranges.items()}
    span = pl.col("column").replace_strict(spans, default=1.0, return_dtype=pl.Float64).fill_null(1)
    half = ((pl.col("high") - pl.col("low")) / 2 / span).fill_null(np.inf)
    widths = defaultdict(list)
    for _ in range(runs):
        lines = case.publish(epsilon).to_polars().with_columns(half=half)
        for (statistic,), own in lines.group_by("statistic"):
            widths[statistic].append(np.median(own["half"].to_numpy()))
    return {key: np.quantile(own, [0.5, 0.9], method="higher") for key, own in widths.items()}


def finds(case, epsilon, size):
    """Move so many rows to an empty place, and see whether they get a segment of their own."""
    names, (low, high) = list(case.ranges), np.transpose(list(case.ranges.values()))
    frame = case.frame.sample(fraction=1, shuffle=True)
    points = (frame.select(names).to_numpy() - low) / (high - low)
    places = generator.uniform(0.05, 0.95, (20, 1, len(names)))
    room = np.quantile(np.nansum((points[:500] - places) ** 2, axis=2), 0.02, axis=1)
    spread = case.clusters ** (-1 / len(names)) / 10
    spreads = spread * generator.lognormal(0, 0.25, (size, 1))
    points[:size] = generator.normal(places[room.argmax()], spreads).clip(0, 1)
    frame = frame.with_columns(pl.DataFrame(low + points * (high - low), names, orient="row"))
    release = case.publish(epsilon, frame, more=1)
    labels = release.predict(frame)
    both = np.bincount(labels[:size], minlength=labels.max() + 1)
    overlaps = both / (size + np.bincount(labels) - both)
    counted = release.to_polars().filter(statistic="size", segment=int(overlaps.argmax()))
    return overlaps.max() >= 0.5 and counted["low"].item() > 0


def chance(case, epsilon, size, runs):
    return np.mean([finds(case, epsilon, round(size)) for _ in range(runs)])


def real_smallest(case, epsilon, runs):
    """The size that is found in half the runs, by bisection; infinite if none is."""
    low, high = 2, len(case.frame) / 2
    while high > 1.25 * low:
        size = np.sqrt(low * high)
        low, high = (low, size) if chance(case, epsilon, size, runs) >= 0.5 else (size, high)
    return np.sqrt(low * high) if high < len(case.frame) / 2 else np.inf


def ratio(preview, real):
    """NaN if both are blank, and 0 or infinity if one is."""
    return np.nan if preview == real == np.inf else preview / real


def show(*cells):
    print("|", " | ".join(c if isinstance(c, str) else f"{c:.3g}" for c in cells), "|", flush=True)


def compare(name, case, epsilon, options, ratios):
    previews = {"schema": case.preview(epsilon, False), "like": case.preview(epsilon, True)}
    real = real_widths(case, epsilon, options.runs)
    for statistic in filter(real.__contains__, STATISTICS):
        found = {
            (statistic, source, run): ratio(lines[statistic][at], real[statistic][at])
            for source, lines in previews.items()
            for at, run in enumerate(("typical", "worst tenth"))
        }
        show(name, epsilon, statistic, *real[statistic], *found.values())
        for key, value in found.items():
            ratios[key].append(value)
    if case.tables or options.widths_only:  # derived columns have no cells to move
        return
    smallest, cells = real_smallest(case, epsilon, options.runs // 3), []
    for source, lines in previews.items():
        typical, sure = lines["smallest_segment"]
        ratios["smallest", source, "typical"].append(ratio(typical, smallest))
        found = chance(case, epsilon, sure, options.runs // 2) if np.isfinite(sure) else None
        if found is not None:
            ratios["found", source, "worst tenth"].append(found)
        cells += [ratio(typical, smallest), "none" if found is None else f"found in {found:.0%}"]
    show(name, epsilon, "smallest", smallest, "", *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public tables")
    parser.add_argument("--tables", nargs="+", help="only these")
    parser.add_argument("--epsilons", nargs="+", type=float, default=[0.5, 1, 4])
    parser.add_argument("--runs", type=int, default=21, help="real runs for a width")
    parser.add_argument("--widths-only", action="store_true", help="skip the smallest segment")
    options = parser.parse_args()
    warnings.simplefilter("ignore", privclust.PrivclustWarning)
    sources = ("Real", "Schema alone", "Like")
    show("Table", "ε", "Figure", *(cell for each in sources for cell in (each, "worst tenth")))
    ratios = defaultdict(list)
    for name, case in cases(options.data):
        for epsilon in options.epsilons if name in (options.tables or [name]) else ():
            compare(name, case, epsilon * case.times, options, ratios)
    print()
    blanks = "Both blank", "One blank"
    show("Figure", "Preview", "Run", "Within a factor of 2", "Least", "Most", *blanks)
    for key, values in sorted(ratios.items()):
        if key[0] == "found":
            show(*key, f"in {np.mean(values):.0%} of runs", min(values), max(values), "", "")
            continue
        shown, both = [value for value in values if 0 < value < np.inf], np.isnan(values).sum()
        within = f"{sum(0.5 <= value <= 2 for value in shown)} of {len(shown)}"
        ends = min(shown, default=np.nan), max(shown, default=np.nan)
        show(*key, within, *ends, both, len(values) - len(shown) - both)
