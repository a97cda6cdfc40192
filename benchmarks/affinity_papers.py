"""How good and how fast are DP-AP and DP-DisAP, beside scikit-learn and their noiseless forms?"""

import argparse
import resource
import sys
import time
import warnings
from collections import defaultdict
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from plots import labelled_table, show
from sklearn.cluster import AffinityPropagation
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale

from privclust import PrivateAffinityPropagation, PrivateKMeans, PrivateSpectralClustering
from privclust.evaluate.leakage import verbatim_share
from privclust.perturb import DPAP, DPDisAP
from privclust.perturb.messages import similarities
from privclust.perturb.stages import Stages


def blobs(count):
    return make_blobs(count, 6, centers=5, random_state=0)


def medians(model, rows, truth, runs):
    """The ARI, the number of clusters and the seconds."""

    def once():
        start = time.perf_counter()
        labels = model.fit_predict(rows)
        seconds = time.perf_counter() - start
        return adjusted_rand_score(truth, labels), len(set(labels)), seconds

    return np.median([once() for _ in range(runs)], axis=0)


def largest():
    score, clusters, seconds = medians(DPDisAP(), *blobs(200_000), runs=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"200,000 rows: ARI {score:.2f}, k = {clusters:.0f}, {seconds:.1f} s, {megabytes:.0f} MB")


def against_scikit_learn():
    rows, _ = blobs(2000)
    ours = DPAP(epsilon=np.inf, preference=-1.0)
    theirs = AffinityPropagation(damping=0.7, affinity="precomputed", preference=-1.0)
    for model, data in ((ours, rows), (theirs, similarities(minmax_scale(rows)))):
        start = time.perf_counter()
        model.fit(data)
        each = 1000 * (time.perf_counter() - start) / model.n_iter_
        print(f"{type(model).__name__}: {each:.1f} ms for each of {model.n_iter_} iterations")
    print(f"Agreement: ARI {adjusted_rand_score(ours.labels_, theirs.labels_):.3f}")


def placements(folder, runs):
    iris = labelled_table(folder, "iris")
    print("| Noise on | ε = 0.1 | 1 | 10 | 100 | ∞ |")
    for place in ("first", "final", "every"):
        models = (DPAP(epsilon=epsilon, noise_on=place) for epsilon in (0.1, 1, 10, 100, np.inf))
        cells = (medians(model, *iris, runs) for model in models)
        print(f"| {place} |", *(f"{score:.2f} ({k:.0f}) |" for score, k, _ in cells), flush=True)


def against_one_another(folder, runs):
    tables = {name: labelled_table(folder, name) for name in ("iris", "breast-cancer", "s1")}
    print("| Table | dp-ap | dp-disap | DisAP |")
    for name, (rows, truth) in {**tables, "five blobs": blobs(3000)}.items():
        cells = (
            medians(DPAP(), rows, truth, runs if len(rows) < 1000 else 1),
            medians(DPDisAP(), rows, truth, runs),
            medians(DPDisAP(epsilon=np.inf), rows, truth, runs),
        )
        shown = (f"{score:.2f} ({k:.0f}), {seconds:.2f} s |" for score, k, seconds in cells)
        print(f"| {name}, {len(rows):,} rows |", *shown, flush=True)


def paper(folder, runs, plot):
    """The private methods get the table's range as bounds, and k if they need it."""
    scores = {}
    for name in ("iris", "breast-cancer", "s1"):
        rows, truth = labelled_table(folder, name)
        rows, k = rows.to_numpy(float), truth.nunique()
        bounds = rows.min(axis=0), rows.max(axis=0)
        models = {
            "dp-ap": DPAP(),
            "dp-disap": DPDisAP(),
            "affinity": PrivateAffinityPropagation(bounds=bounds),
            "kmeans": PrivateKMeans(k, bounds=bounds),
            "spectral": PrivateSpectralClustering(k, bounds=bounds),
        }
        if len(rows) > 1000:
            del models["dp-ap"]  # too slow to repeat
        noiseless = medians(DPDisAP(epsilon=np.inf), rows, truth, runs)[0]
        for epsilon in (0.1, 1, 10):
            for method, model in models.items():
                model.set_params(epsilon=epsilon)
                scores[name, method, epsilon] = medians(model, rows, truth, runs)[0]
            scores[name, "DisAP, no noise", epsilon] = noiseless
    figures = pd.Series(scores).rename_axis(["Table", "Method", "ε"]).to_frame("ARI")
    show(figures, plot, logarithmic=["ε"])


def handed_to_workers(rows, epsilon):
    """For each Dask worker and step of one fit, the points that the step was called with."""
    import dask.array as da
    from distributed import get_worker

    handed, plain_deal, plain_reduce = defaultdict(list), Stages.deal, Stages.reduce

    def note(step, weighted):
        for name in (step, "Any of these"):
            handed[name, get_worker().name].append(weighted[:, :-1])

    def deal(self, round_, count, block):
        note("Pool" if round_ else "Split", block)
        return plain_deal(self, round_, count, block)

    def reduce(self, round_, crowded, pieces):
        note("Pool" if round_ else "Parts", np.vstack([p["rows"].to_numpy() for p in pieces]))
        return plain_reduce(self, round_, crowded, pieces)

    with mock.patch.multiple(Stages, deal=deal, reduce=reduce):
        DPDisAP(epsilon=epsilon).fit(da.from_array(rows, chunks=(len(rows) // 8, -1)))
    return {key: np.unique(np.vstack(points), axis=0) for key, points in handed.items()}


def one_worker(folder, runs):
    """What a compromised node gets. The workers share this process, so that they can be watched."""
    from distributed import Client

    rows, records = labelled_table(folder, "s1")[0].to_numpy(float), []
    loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=4, threads_per_worker=1, processes=False, **loopback):
        for epsilon in (0.1, 1, np.inf) * runs:
            for (step, _), points in handed_to_workers(rows, epsilon).items():
                records.append(
                    (step, epsilon, len(points), verbatim_share(points, minmax_scale(rows)))
                )
    seen = pd.DataFrame(records, columns=["Step", "ε", "Rows", "Exact"]).groupby(["Step", "ε"])
    print(seen.agg({"Rows": ["median", "min", "max"], "Exact": "min"}).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with iris, breast-cancer and s1.csv")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--paper", action="store_true", help="run the paper's experiment instead")
    parser.add_argument("--worker", action="store_true", help="what one worker sees; needs Dask")
    parser.add_argument("--plot", type=Path, help="a PNG file for that experiment's plot")
    options = parser.parse_args()
    if (options.paper or options.worker) and not options.data:
        parser.error("--paper and --worker need --data")
    warnings.simplefilter("ignore")
    DPAP().fit(blobs(50)[0])  # compiles
    if options.paper:
        paper(options.data, options.runs, options.plot)
    elif options.worker:
        one_worker(options.data, options.runs)
    else:
        largest()  # first, so that the peak of memory is its own
        against_scikit_learn()
        if options.data:
            placements(options.data, options.runs)
            against_one_another(options.data, options.runs)
