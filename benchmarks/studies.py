"""A cohort study's figures and contrasts, against statsmodels and lifelines.

Each run draws a fresh sample of one population, with unequal weights, and clusters it at ε = 1.
"""

import argparse
import time
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter, KaplanMeierFitter
from statsmodels.stats.contingency_tables import Table2x2
from statsmodels.stats.weightstats import DescrStatsW

from privclust import PrivateKMeans

CENTRES = np.array([[20, 20], [80, 30], [45, 80]])
FLAG = {"bounds": (0, 1), "role": "describe"}
COLUMNS = {
    "x": {"bounds": (0, 100), "quartiles": True},
    "y": {"bounds": (0, 100), "sd": True},
    "age": {"bounds": (0, 100), "role": "describe"},
    "sex": {"categories": ["F", "M"], "role": "describe"},
    "score": {"bounds": (0, 50), "role": "describe", "sd": True},
    "ill": FLAG,
    "unrelated": FLAG,
    "confounded": FLAG,
    "years": {"bounds": (0, 10), "role": "describe", "event": "died"},
}
STUDY = {"survey": {"weight": "weight", "most": 3}, "contrasts": {"adjust": ["age", "sex"]}}
QUANTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}


def population(people):
    """Three groups that lie far apart. Of the outcomes, `confounded` depends on age alone."""
    generator = np.random.default_rng(0)
    group = generator.choice(3, people, p=[0.45, 0.33, 0.22])
    age = 20 + 60 * generator.beta(1 + 0.4 * group, 1.8 - 0.4 * group)
    weight = generator.choice([1.0, 2.0, 3.0], people)
    death, end = generator.exponential(9 / 1.5**group), generator.uniform(2, 20, people)
    x, y = generator.normal(CENTRES[group], 4).T
    return pd.DataFrame(
        {
            "group": group,
            "x": x,
            "y": y,
            "age": age,
            "sex": generator.choice(["F", "M"], people),
            "score": generator.gamma(4, 2 + group / 2 + weight / 4).clip(0, 50),
            "ill": 1.0 * (generator.random(people) < 0.05 + 0.08 * group + 0.05 * weight),
            "unrelated": 1.0 * (generator.random(people) < 0.3),
            "confounded": 1.0 * (generator.random(people) < (age - 15) / 80),
            "years": np.minimum(death, end),
            "died": 1 * (death <= end),
            "weight": weight,
        }
    )


def figures_of(people, weights):
    """By the column, level and statistic."""
    found = {}
    for name in ("x", "y", "age", "score", "ill", "unrelated", "confounded"):
        values = DescrStatsW(people[name], weights)
        found |= {(name, None, "mean"): values.mean, (name, None, "sd"): values.std}
    quantiles = DescrStatsW(people.x, weights).quantile([*QUANTILES.values()])
    found |= {("x", None, name): value for name, value in zip(QUANTILES, quantiles, strict=True)}
    found |= {("sex", sex, "share"): np.average(people.sex == sex, weights=weights) for sex in "FM"}
    curve = KaplanMeierFitter().fit(people.years, people.died, weights=weights)
    found |= {("years", f"{t:g}", "survival"): curve.predict(t) for t in np.arange(1, 21) / 2}
    return found | {("years", None, "median_survival"): curve.median_survival_time_}


def truths_of(people, weights):
    """By the group, or None for everyone."""
    truths = {None: figures_of(people, weights)}
    for group in range(3):
        own = (people.group == group).to_numpy()
        truths[group] = figures_of(people[own], weights[own])
        truths[group][None, None, "population_share"] = np.average(own, weights=weights)
    return truths


def contrasts_of(people, truths):
    """By the group, column, measure and whether it is adjusted; against the first group."""
    groups = pd.get_dummies(people.group, drop_first=True, dtype=float)
    cox = CoxPHFitter().fit(groups.join(people[["years", "died"]].round(2)), "years", "died")
    found = {}
    for group in (1, 2):
        crude = {("years", "hazard_ratio"): cox.hazard_ratios_[group]}
        for name in ("score", "ill", "unrelated", "confounded"):
            own, theirs = (truths[each][name, None, "mean"] for each in (group, 0))
            crude[name, "difference"] = own - theirs
            if name != "score":
                table = Table2x2([[own, 1 - own], [theirs, 1 - theirs]])
                crude |= {
                    (name, "risk_ratio"): table.riskratio,
                    (name, "odds_ratio"): table.oddsratio,
                }
        for (name, measure), value in crude.items():
            found[group, name, measure, False] = value
            none = float(measure != "difference")
            found[group, name, measure, True] = none if name == "confounded" else value
    return found


def holds(truth, low, high):
    return (low is None or low <= truth) and (high is None or truth <= high)


def coverage(sizes):
    everyone = population(1_000_000)
    wide = truths_of(everyone, np.ones(len(everyone)))
    contrasts, generator = contrasts_of(everyone, wide), np.random.default_rng(1)
    chances = (1 / everyone.weight / (1 / everyone.weight).sum()).to_numpy()
    results = defaultdict(lambda: defaultdict(list))
    for size, runs in sizes.items():
        for seed in range(runs):
            sample = everyone.iloc[generator.choice(len(everyone), size, p=chances)]
            model = PrivateKMeans(3, schema={"columns": COLUMNS, **STUDY}, random_state=seed)
            release = model.publish(sample.drop(columns="group").reset_index(drop=True))
            groups = release.predict(pd.DataFrame(CENTRES, columns=["x", "y"])).tolist()
            if len(set(groups)) < 3:
                continue
            own = truths_of(sample, sample.weight.to_numpy())
            for name, held in _checks(release, groups, own, wide, contrasts):
                results[name][size].append(held)
    shares = {name: {n: np.mean(held) for n, held in own.items()} for name, own in results.items()}
    print(pd.DataFrame(shares).T.sort_index().map("{:.1%}".format).to_string())


def _checks(release, groups, own, wide, contrasts):
    for segment, _, *key, estimate, low, high, wide_low, wide_high in [
        *release.to_polars().rows(),
        *release.overall().rows(),
    ]:
        group = groups.index(segment) if segment in groups else None
        if tuple(key) in own[group]:
            yield "figures that are blank", estimate is None
            if estimate is not None:
                name = (
                    "overall, any"
                    if group is None
                    else key[2].replace("q1", "median").replace("q3", "median")
                )
                yield f"table: {name}", holds(own[group][*key], low, high)
                yield f"population: {name}", holds(wide[group][*key], wide_low, wide_high)
    for segment, _, _, name, _, measure, adjusted, estimate, *sides in release.contrasts(
        groups[0]
    ).rows():
        kind, none = "adjusted" if adjusted else "crude", float(measure != "difference")
        yield f"contrasts that are blank, {kind}", estimate is None
        if estimate is not None:
            truth = contrasts[groups.index(segment), name, measure, adjusted]
            yield f"contrast: {measure}, {kind}", holds(truth, *sides)
            if name in ("unrelated", "confounded"):
                yield f"shows an effect: {name}, {kind}", not holds(none, *sides)


def band(runs):
    """Half the width at mid-term, for three segments of 2,000 and no other outcome."""
    everyone, widths = population(30_000), []
    sample = everyone.groupby("group").head(2000).reset_index(drop=True)
    schema = {
        "columns": {"x": {"bounds": (0, 100)}, "y": {"bounds": (0, 100)}, "years": COLUMNS["years"]}
    }
    for seed in range(runs):
        lines = PrivateKMeans(3, schema=schema, random_state=seed).publish(sample).to_pandas()
        middle = lines[
            (lines.statistic == "survival") & (lines.level.astype(float) - 5).abs().le(1)
        ]
        widths.append(
            [
                (middle.high - middle.low).mean() / 2,
                (middle.population_high - middle.population_low).mean() / 2,
            ]
        )
    print(
        "band at mid-term, table and population: median", np.median(widths, axis=0).round(3), end=""
    )
    print(", worst tenth", np.quantile(widths, 0.9, axis=0).round(3))


def rotterdam(data, runs):
    table, held = pd.read_csv(data / "rotterdam.csv.gz"), []
    columns = {name: {} for name in ("age", "nodes", "pgr", "er")}
    columns["dtime"] = {"event": "death", "bounds": (0, 5000), "role": "describe"}
    for seed in range(runs):
        model = PrivateKMeans(3, schema={"person": False, "columns": columns}, random_state=seed)
        lines = model.fit(table).release_.to_pandas().dropna(subset="estimate")
        for line in lines[lines.statistic == "survival"].itertuples():
            own = table[model.labels_ == line.segment]
            truth = KaplanMeierFitter().fit(own.dtime, own.death).predict(float(line.level))
            held.append(line.low <= truth <= line.high)
    print(f"rotterdam: Kaplan-Meier is in the band at {np.mean(held):.1%} of {len(held)} steps")


def speed():
    """The plain run has the same columns, with the time as a number."""
    people, seconds = population(1_000_000), defaultdict(list)
    plain = {name: {k: v for k, v in own.items() if k != "event"} for name, own in COLUMNS.items()}
    for _ in range(4):
        for name, schema in ("plain", {"columns": plain}), ("study", {"columns": COLUMNS, **STUDY}):
            start = time.perf_counter()
            PrivateKMeans(3, schema={"person": False, **schema}).fit(people)
            seconds[name].append(time.perf_counter() - start)
    plain, study = map(min, seconds.values())
    print(f"a million people: {study:.2f} s against {plain:.2f} s, {study / plain:.2f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["coverage", "band", "rotterdam", "speed"])
    parser.add_argument("--data", type=Path, help="the folder of public tables")
    parser.add_argument("--runs", type=int, default=40)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if "coverage" in options.parts:
        coverage({2000: options.runs, 20_000: options.runs, 200_000: options.runs // 2})
    if "band" in options.parts:
        band(options.runs)
    if "rotterdam" in options.parts and options.data:
        rotterdam(options.data, options.runs)
    if "speed" in options.parts:
        speed()
