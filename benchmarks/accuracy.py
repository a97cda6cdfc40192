"""How close does private k-means come to plain k-means, beside the best of the measured peers?

The cost ratio is the sum of squared distances to the nearest private centre, over that of
`KMeans(k, n_init=10)`. Tables are min-max scaled, and that box is declared. The noise is real.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from cost_ratio import PEERS, cost_ratio_on, measured_tables
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale

from privclust import PrivateKMeans

EPSILONS = (0.1, 0.5, 1.0, 4.0)


def generated_tables():
    generator = np.random.default_rng(0)
    sizes = [70_000, 20_000, 6_000, 2_500, 1_000, 500]
    yield "uneven sizes, 100,000 × 8", make_blobs(sizes, 8, random_state=0)[0], 6
    skewed = np.exp(make_blobs(50_000, 6, centers=5, random_state=0)[0] / 2)
    yield "skewed columns, 50,000 × 6", skewed, 5
    patterns, shares = generator.integers(0, 5, (30, 6)), generator.dirichlet(np.ones(30))
    yield "30 distinct rows, 1M × 6", patterns[generator.choice(30, 10**6, p=shares)], 8
    yield "no clusters, 20,000 × 5", generator.random((20_000, 5)), 10


def median_ratios(rows, clusters, runs, epsilons=EPSILONS, **settings):
    rows = minmax_scale(rows)
    cost_ratio = cost_ratio_on(rows, clusters)

    def ratio(epsilon):
        model = PrivateKMeans(clusters, epsilon=epsilon, bounds=(0, 1), **settings)
        return cost_ratio(model.publish(rows).centers)

    runs = runs if rows.size < 10**6 else max(5, runs // 4)
    return [np.median([ratio(epsilon) for _ in range(runs)]) for epsilon in epsilons]


def against_peers(peers, folder, runs):
    wins = leads = 0
    for name, rows, clusters, cells in measured_tables(peers, folder):
        theirs = cells.groupby("epsilon").median_cost_ratio.min()[list(EPSILONS)]
        pairs = list(zip(median_ratios(rows, clusters, runs), theirs, strict=True))
        wins += sum(ours <= best + 0.01 for ours, best in pairs)
        (bare,) = median_ratios(rows, clusters, runs, [1], describe_share=0)
        leads += bare <= theirs[4] + 0.01
        shown = (f"{ours:.3f} ({best:.3f}) |" for ours, best in pairs)
        print(f"| {name} |", *shown, f"{bare:.3f} |", flush=True)
    print(f"Within 0.01 of the best peer, or better, in {wins} cells.")
    print(f"At ε = 1 with no description, so beside the best at ε = 4, on {leads} tables.")


def without_bounds(folder, runs):
    frame = pd.read_csv(folder / "breast-cancer.csv", na_values="?").drop(columns="id")
    rows, truth = frame.drop(columns="class"), frame["class"]
    releases = (PrivateKMeans(2).publish(rows) for _ in range(runs))
    scores = [adjusted_rand_score(truth, release.predict(rows)) for release in releases]
    print(f"breast-cancer at ε = 1 with estimated bounds: median ARI {np.median(scores):.3f}")


def misses(name, rows, clusters, epsilon, runs):
    """A median hides the runs that settle on a worse partition."""
    cost_ratio = cost_ratio_on(rows := minmax_scale(rows), clusters)
    model = PrivateKMeans(clusters, epsilon=epsilon, bounds=(0, 1))
    ratios = np.sort([cost_ratio(model.publish(rows).centers) for _ in range(runs)])
    missed = ratios[ratios > 1.02].round(3)
    print(f"{name}, ε = {epsilon:g}: {len(missed)} of {runs} runs are over 1.02:", *missed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public tables")
    parser.add_argument("--peers", type=Path, default=PEERS, help="the peers' median cost ratios")
    parser.add_argument("--runs", type=int, default=21)
    options = parser.parse_args()
    print("| Table |", *(f"ε = {epsilon:g} |" for epsilon in EPSILONS), "ε = 1, no description |")
    if options.data:
        against_peers(pd.read_csv(options.peers), options.data, options.runs)
        without_bounds(options.data, options.runs)
    for name, rows, clusters in generated_tables():
        ratios = median_ratios(rows, clusters, options.runs)
        print(f"| {name} |", *(f"{ratio:.3f} |" for ratio in ratios), flush=True)
    for table, epsilon in zip(generated_tables(), (1, 0.1), strict=False):
        misses(*table, epsilon, 4 * options.runs)
