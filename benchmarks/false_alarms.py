"""How many reports claim a difference in a column that has nothing to do with the segments?

The outcomes are drawn apart from the groups, so every claim about one is false. At most 5% of
reports may make any. All claims count, even those that a page has no room for. The noise is real.
"""

import argparse
import warnings

import numpy as np
import pandas as pd

import privclust
from privclust.report.differences import differences
from privclust.report.measures import measures_of

CENTRES = np.array([[-5, -5], [5, -5], [-5, 5], [5, 5]])
BOUNDS = {"flag": (0, 1), "rare": (0, 1), "even": (0, 1), "cost": (0, 1000), "sparse": (0, 1)}
LEVELS = {"sex": "FM", "ward": "abcde", "asked": "ny"}
SETTINGS = [  # rows, ε, δ, and whether the outcomes' bounds are declared
    (3000, 1, 1e-6, True),
    (3000, 1, 0, True),
    (10_000, 1, 1e-6, False),
    (3000, 100, 1e-6, True),
    (3000, 100, 0, False),
]


def table(count, generator):
    group = generator.choice(4, count, p=[0.05, 0.15, 0.3, 0.5])
    frame = pd.DataFrame(CENTRES[group] + generator.normal(size=(count, 2)), columns=["x", "y"])

    def coin(chance):
        return generator.random(count) < chance

    return frame.assign(
        flag=1.0 * coin(0.5),
        rare=1.0 * coin(0.02),
        even=generator.random(count),
        cost=generator.lognormal(3, 1.5, count),
        sparse=np.where(coin(0.1), coin(0.5), np.nan),
        sex=generator.choice([*"FM"], count),
        ward=generator.choice([*"abcde"], count, p=[0.6, 0.25, 0.1, 0.04, 0.01]),
        asked=np.where(coin(0.1), generator.choice([*"ny"], count), None),
    )


def claims(count, epsilon, delta, declared, generator):
    """Whether a report makes a false claim, and whether it makes a true one."""
    outcomes = {name: {"bounds": bounds} if declared else {} for name, bounds in BOUNDS.items()}
    outcomes |= {name: {"categories": [*levels]} for name, levels in LEVELS.items()}
    columns = {name: {"bounds": (-10, 10)} for name in "xy"}
    columns |= {name: column | {"role": "describe"} for name, column in outcomes.items()}
    schema = privclust.Schema(columns=columns)
    model = privclust.PrivateKMeans(4, epsilon=epsilon, delta=delta, bounds=schema)
    release = model.publish(table(count, generator))
    found = differences(release, measures_of(release))
    about_outcomes = {trait.measure.outcome for traits in found for trait in traits}
    return True in about_outcomes, False in about_outcomes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs, generator = parser.parse_args().runs, np.random.default_rng(1)
    warnings.simplefilter("ignore", privclust.PrivclustWarning)
    print("| Rows | ε | δ | Bounds | Any false claim | Any true claim |")
    for count, epsilon, delta, declared in SETTINGS:
        found = [claims(count, epsilon, delta, declared, generator) for _ in range(runs)]
        rates = " | ".join(f"{rate:.1%}" for rate in np.mean(found, axis=0))
        bounds = "declared" if declared else "estimated"
        print(f"| {count:,} | {epsilon} | {delta} | {bounds} | {rates} |", flush=True)
