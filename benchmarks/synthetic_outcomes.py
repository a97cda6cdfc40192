"""Does an analyst of a synthetic copy get the table's answers? All runs are at ε = 1.

Each figure is given with the outcome declared as one, and as an ordinary column.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.formula.api as formulas
from lifelines import CoxPHFitter
from scipy.special import expit

from privclust import PrivateSynthesizer


def copy_of(table, columns, seed):
    schema = {"person": False, "columns": columns}
    return PrivateSynthesizer(schema=schema, random_state=seed).fit(table).sample()


def declared(table):
    return {
        name: {} if pd.api.types.is_numeric_dtype(cells) else {"categories": sorted(set(cells))}
        for name, cells in table.items()
    }


def cohort(seed, people=10_000):
    """Of the eleven other columns, x0, x1 and the group bear on illness."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({f"x{at}": random.normal(size=people) for at in range(6)})
    table = table.assign(**{f"c{at}": random.choice([*"abc"], people) for at in range(4)})
    table["group"] = random.choice([*"ABCDE"], people, p=[0.43, 0.22, 0.14, 0.11, 0.1])
    odds = table.x0 + 0.5 * table.x1 + 0.7 * (table.group != "A") - 2.6
    return table.assign(ill=1 * (random.random(people) < expit(odds)))


def odds_ratios(name, table, terms, runs):
    """For numbers by the standard deviation, and for levels that a tenth of people have."""

    def fit(lines):
        return formulas.logit(f"ill ~ {terms}", lines.dropna()).fit(disp=0)

    real = fit(table)
    design = pd.DataFrame(real.model.exog, columns=real.params.index).drop(columns="Intercept")
    steps = pd.Series(
        {
            t: 1 if "[" in t else c.std()
            for t, c in design.items()
            if "[" not in t or c.mean() >= 0.095
        }
    )
    for role in ("describe", "cluster"):
        columns = declared(table) | {"ill": {"bounds": (0, 1), "role": role}}
        fits = [fit(copy_of(table, columns, seed)) for seed in range(runs)]
        gaps = pd.DataFrame([each.params - real.params for each in fits])[steps.index] * steps
        held = gaps.abs() < 1.96 * pd.DataFrame([each.bse for each in fits])[steps.index] * steps
        medians, single = np.exp(gaps.median().abs()), np.exp(gaps.abs().max(axis=1).median())
        print(f"{name}, {role}: {medians.idxmax()} is off by {medians.max():.2f} in the median;")
        print(f"  a run's worst term by {single:.2f}; intervals hold {held.mean(axis=None):.0%}")


def adult(data):
    table = pd.read_csv(data / "adult.csv", skipinitialspace=True)
    table.columns = table.columns.str.replace("-", "_")
    return table.assign(ill=1 * table["class"].str.contains(">")).drop(columns="class")


def rotterdam(data, runs):
    names = ["age", "meno", "grade", "nodes", "hormon", "chemo"]
    table = pd.read_csv(data / "rotterdam.csv.gz")[[*names, "dtime", "death"]]
    time = {"dtime": {"bounds": (0, 7100), "event": "death", "role": "describe"}}
    real = CoxPHFitter().fit(table, "dtime", "death").params_
    print("rotterdam", np.exp(real).round(2).to_dict())
    for way, columns in (
        ("a time", declared(table[names]) | time),
        ("two columns", declared(table)),
    ):
        copies = (copy_of(table, columns, seed).dropna() for seed in range(runs))
        fits = [CoxPHFitter(penalizer=1e-4).fit(each, "dtime", "death") for each in copies]
        found = pd.DataFrame([each.params_ for each in fits])
        held = (found - real).abs() < 1.96 * pd.DataFrame(
            [e.standard_errors_ for e in fits]
        ).to_numpy()
        print(
            f"  as {way}",
            np.exp(found.median()).round(2).to_dict(),
            f"hold {held.mean(axis=None):.0%}",
        )


def amounts(runs, people=5000):
    random = np.random.default_rng(0)
    paid = np.where(random.random(people) < 0.88, 0, random.lognormal(6, 1, people).clip(max=9500))
    table = pd.DataFrame(
        {
            "age": random.uniform(20, 80, people),
            "bmi": random.normal(27, 4, people),
            "paid": paid.round(2),
        }
    )
    for bounds in ((0, 9500), (0, 50_000), (0, 1e6), None):
        columns = {
            "age": {"bounds": (18, 100)},
            "bmi": {"bounds": (14, 50)},
            "paid": {"bounds": bounds},
        }
        copies = [copy_of(table, columns, seed).paid for seed in range(runs)]
        ratios = np.quantile([each.mean() / paid.mean() for each in copies], [0.5, 0, 1]).round(2)
        zeros = np.median([(each == 0).mean() for each in copies])
        print(f"within {bounds}: the mean's median, least and most {ratios}, {zeros:.0%} zeros")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["cohort", "adult", "rotterdam", "amounts"])
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if "amounts" in options.parts:
        amounts(options.runs)
    for seed in range(2 * ("cohort" in options.parts)):
        table = cohort(seed)
        odds_ratios(f"cohort {seed}", table, " + ".join(table.columns[:-1]), options.runs)
    if "rotterdam" in options.parts:
        rotterdam(options.data, options.runs)
    if "adult" in options.parts:
        married = "C(marital_status, Treatment('Married-civ-spouse'))"
        terms = f"age + education_num + hours_per_week + sex + {married}"
        terms += " + C(occupation, Treatment('Prof-specialty')) + C(race, Treatment('White'))"
        odds_ratios("adult", adult(options.data), terms, options.runs)
