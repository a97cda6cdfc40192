"""Fit the constants of `privclust.publish.tuning`, on generated tables only.

An evolution strategy moves all of them together, in proportion. Each generation has fresh tables,
and compares opposite moves under the same seeds. The loss is the mean log cost ratio of k-means.
It ends by judging the shipped and the fitted values on tables that neither has seen.
"""

import argparse

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.preprocessing import minmax_scale
from threadpoolctl import threadpool_limits

from privclust import PrivateKMeans
from privclust.publish import tuning

SHIPPED = {name: value for name, value in vars(tuning).items() if name.isupper()}
SPREAD = 0.12


def generated(generator):
    """A table of random size, shape, overlap and skew, with its k, its ε and its least cost."""
    count, width, clusters = np.exp(generator.uniform(*np.log([[150, 2, 2], [2e4, 30, 25]])))
    count, width, clusters = round(count), round(width), round(clusters)
    labels = generator.choice(clusters, count, p=generator.dirichlet(np.full(clusters, 3.0)))
    mixing = np.eye(width) + generator.uniform(0, 1) * generator.normal(size=(width, width))
    centres = generator.normal(size=(clusters, width)) @ mixing * generator.uniform(0.7, 6)
    rows = centres[labels] + generator.normal(size=(count, width)) @ mixing
    if generator.random() < 0.3:
        rows = np.exp(rows / rows.std(axis=0) * generator.uniform(0.3, 1))
    rows = minmax_scale(rows)
    least = KMeans(clusters, n_init=3, random_state=0).fit(rows).inertia_
    return rows, clusters, generator.choice([0.1, 0.5, 1.0, 4.0]), least


def losses(moves, tables):
    for (name, value), move in zip(SHIPPED.items(), moves, strict=True):
        setattr(tuning, name, value * np.exp(move))
    found = []
    for seed, (rows, clusters, epsilon, least) in enumerate(tables):
        model = PrivateKMeans(clusters, epsilon=epsilon, bounds=(0, 1), random_state=seed)
        gaps = pairwise_distances_argmin_min(rows, model.publish(rows).centers)[1]
        found.append(np.log((gaps**2).sum() / least))
    return np.array(found)


def fit(generations, pairs, count, generator):
    moves = np.zeros(len(SHIPPED))
    for _ in range(generations):
        tables = [generated(generator) for _ in range(count)]
        steps = SPREAD * generator.normal(size=(pairs, len(moves)))
        gains = np.array(
            [np.mean(losses(moves - s, tables) - losses(moves + s, tables)) for s in steps]
        )
        moves += 0.5 * gains @ steps / (pairs * gains.std())
    return moves


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=30)
    parser.add_argument("--pairs", type=int, default=8)
    parser.add_argument("--tables", type=int, default=40)
    options = parser.parse_args()
    generator = np.random.default_rng(0)
    with threadpool_limits(1):
        fitted = fit(options.generations, options.pairs, options.tables, generator)
        unseen = [generated(generator) for _ in range(10 * options.tables)]
        before, after = losses(0 * fitted, unseen), losses(fitted, unseen)
    for name in SHIPPED:
        print(f"{name} = {getattr(tuning, name):.3g}")
    error = np.std(after - before) / np.sqrt(len(unseen))
    print(f"Loss: shipped {before.mean():.4f}, fitted {after.mean():.4f}, error {error:.4f}")
