"""The PPCM paper's experiment, the gains from batching, the tree and the shortcut, and the memory.

Above 20,000 rows scikit-learn's Ward needs too much memory, and the peer is fastcluster.
Server jobs run in this process, from the ciphertext to the written answer.
"""

import argparse
import io
import resource
import secrets
import sys
import time
from itertools import product
from pathlib import Path

import fastcluster
import numpy as np
import pandas as pd
from plots import show
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans, kmeans_plusplus
from sklearn.datasets import make_blobs
from threadpoolctl import threadpool_limits

from privclust.cloud.package import Package, pack
from privclust.cloud.ppcm import owner, server
from privclust.cloud.ppcm.formats import open_table, read_rows
from privclust.cloud.ppcm.integers import inverse
from privclust.cloud.ppcm.keys import new_key
from privclust.cloud.ppcm.kmeans import lloyd
from privclust.cloud.ppcm.neighbours import tree_of
from privclust.cloud.ppcm.secret import Secret
from privclust.cloud.schemes import Session
from privclust.clustering.hierarchy import cut
from privclust.evaluate.leakage import known_rows_recovery
from privclust.evaluate.utility import matched_accuracy
from privclust.protect import MDAV, RBT

CLUSTERS, EPS, MIN_SAMPLES = 5, 3.0, 10


def enlarged(folder, count):
    frame = pd.read_csv(folder / "arrhythmia.csv", na_values="?")
    real = frame[["age", "weight", "heart_rate"]].dropna().to_numpy(float)
    extra = np.random.default_rng(0).normal(real.mean(0), real.std(0), (count - len(real), 3))
    return np.vstack([real, extra])


def timed(function, *arguments, clock=time.perf_counter):
    start = clock()
    return function(*arguments), clock() - start


def encrypt(rows):
    made = owner.encrypt(rows, False, {})
    data = pack("ciphertext", "ppcm", made.header, made.sections)
    return made.secret, Package.open(data, "ciphertext", verify=False)


def outsourced(secret, table, name, start):
    """The result, and the server's seconds."""
    seconds = []

    def ask(request):
        request, out = Package.open(request, "request"), io.BytesIO()
        seconds.append(timed(server.answer, table, request, out, lambda share: None)[1])
        return Package.open(out.getvalue(), "answer")

    method, settings = {
        "kmeans": ("kmeans", {"init": start}),
        "dbscan": ("dbscan", {"eps": EPS, "min_samples": MIN_SAMPLES}),
    }.get(name, ("hierarchical", {"n_clusters": CLUSTERS, "linkage": name}))
    return owner.cluster(secret, method, settings, Session(ask, print)), seconds[0]


def plain(rows, name):
    """Labels, and any merge heights. k-means starts from the first rows."""
    if name == "kmeans":
        return KMeans(CLUSTERS, init=rows[:CLUSTERS], n_init=1).fit_predict(rows), None
    if name == "dbscan":
        return DBSCAN(EPS, min_samples=MIN_SAMPLES).fit_predict(rows), None
    if name == "ward" and len(rows) > 20_000:
        tree = fastcluster.linkage_vector(rows, "ward")
        return cut(tree, CLUSTERS), tree[:, 2]
    model = AgglomerativeClustering(CLUSTERS, linkage=name, compute_distances=True).fit(rows)
    return model.labels_, model.distances_


def accuracy(truth, labels):
    """The paper's formula 9: the share of rows placed alike, after matching clusters."""
    return matched_accuracy(truth, labels + 1)  # DBSCAN's noise counts as a cluster


def distances(table):
    """From the ciphertext to each row's distance from the first."""
    return np.linalg.norm(server.differences(table, *open_table(table))[0], axis=1)


def sums(table, labels):
    """The server's part of the clusters' means."""
    blocks = read_rows(table, open_table(table)[0])
    return sum(server.group_sums(rows, labels[part], CLUSTERS) for part, rows in blocks)


def costs(folder, counts, runs, plot):
    times = {}
    for count in counts:
        secret, table = encrypt(rows := enlarged(folder, count))
        steps = {
            ("Owner", "Key"): (new_key, 3, 100, 0.9),
            ("Owner", "Encryption, with key"): (encrypt, rows),
            ("Owner", "Decryption"): (owner.decrypt, secret, table),
            ("Owner", "RBT"): (RBT(scale=False).fit_transform, rows),
            ("Owner", "MDAV"): (MDAV(5).fit_transform, rows),
            ("Server", "Distances"): (distances, table),
            ("Server", "Means"): (sums, table, np.arange(count) % CLUSTERS),
        }
        for step, call in steps.items():
            seconds = [timed(*call, clock=time.process_time)[1] for _ in range(runs)]
            times[*step, count] = 1000 * np.median(seconds)
    figures = pd.Series(times).rename_axis(["Side", "Step", "Rows"]).to_frame("CPU ms")
    show(figures, plot, logarithmic=["CPU ms"])


def known_rows(folder):
    _, table = encrypt(rows := enlarged(folder, 10_000))
    seen = server.differences(table, *open_table(table))[0]
    for name, copy in ("PPCM", seen), ("RBT", RBT(scale=False).fit_transform(rows)):
        score = known_rows_recovery(rows, copy, rows.shape[1] + 1, np.random.default_rng(0))
        print(f"{name}, four known rows and no key: R² {score:.6f}")


def experiment(folder, counts):
    secret, table = encrypt(rows := enlarged(folder, 500))
    for name in ("kmeans", "single", "ward", "dbscan"):  # load the compiled code
        outsourced(secret, table, name, rows[:CLUSTERS])
    print("| Rows | Method | PPCM | RBT | MDAV | Height error | Server, s | Plain, s |")
    for count in counts:
        secret, table = encrypt(rows := enlarged(folder, count))
        copies = [np.asarray(m.fit_transform(rows)) for m in (RBT(scale=False), MDAV(5))]
        for name in ("kmeans", "single", "ward", "dbscan"):
            (truth, heights), theirs = timed(plain, rows, name)
            result, ours = outsourced(secret, table, name, rows[:CLUSTERS])
            found = [result.labels, *(plain(copy, name)[0] for copy in copies)]
            scores = " | ".join(f"{accuracy(truth, labels):.4f}" for labels in found)
            error = "" if heights is None else f"{np.abs(result.tree[:, 2] - heights).max():.0e}"
            print(f"| {count:,} | {name} | {scores} | {error} | {ours:.3f} | {theirs:.3f} |")


def ties(folder):
    """The real rows are whole numbers, so distances tie. Does the key then change the result?"""
    for count, name in product((451, 10_000), ("kmeans", "single", "ward", "dbscan")):
        truth = plain(rows := enlarged(folder, count), name)[0]
        results = (outsourced(*encrypt(rows), name, rows[:CLUSTERS])[0] for _ in range(12))
        least = min(accuracy(truth, result.labels) for result in results)
        print(f"{name} on {count:,} rows, the worst of twelve keys: {least:.4f}")


def encrypt_by_row(own, rows):
    public, most = own.key.public.values, own.key.most_noise
    basis, direction, hashing = public[:-2], public[-2], public[-1]
    out = []
    for row in rows:
        point = basis @ own.coding.encode(row).astype(np.int64)
        noise = secrets.randbelow(2 * most) - most or most
        out.append((point + noise * direction, hashing @ point))
    return out


def differences_by_row(table):
    shape, public = open_table(table)
    basis, direction, hashing = public.values[:-2], public.values[-2], public.values[-1]
    (numerators, denominator), divisor = inverse(basis), hashing @ direction
    rows = np.vstack([block for _, block in read_rows(table, shape)]).astype(object)
    out = []
    for row in rows:
        difference = row - rows[0]
        noise = (hashing @ difference[:-1] - difference[-1]) // divisor
        out.append(numerators @ (difference[:-1] - noise * direction) // denominator)
    return np.array(out, float)


def batching(folder):
    (secret, table), fast = timed(encrypt, rows := enlarged(folder, 40_000))
    slow = timed(encrypt_by_row, Secret.load(secret), rows)[1]
    print(f"Encryption: {fast:.4f} s, row by row {slow:.3f} s, {slow / fast:.0f} times")
    (ours, _), fast = timed(lambda: server.differences(table, *open_table(table)))
    theirs, slow = timed(differences_by_row, table)
    assert np.array_equal(ours, theirs)
    print(f"Distance set-up: {fast:.4f} s, row by row {slow:.3f} s, {slow / fast:.0f} times")


def million(folder):
    (secret, table), seconds = timed(encrypt, rows := enlarged(folder, 10**6))
    job = outsourced(secret, table, "kmeans", rows[:CLUSTERS])[1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"1M × 3: encryption {seconds:.2f} s, k-means {job:.2f} s, {megabytes:.0f} MB in all")


def least(function, *arguments):
    return min(timed(function, *arguments, clock=time.thread_time)[1] for _ in range(5))


def searching(folder):
    """A loaded tree against a scan of the same loaded rows, for 1,000 queries."""

    def scan(points, queries, k, radius):
        for query in queries:
            squares = cdist(query[None], points, "sqeuclidean")[0]
            _ = squares.argpartition(k)[:k] if k < len(points) else np.nonzero(squares <= radius**2)

    print("| Rows | Load, ms | Query | Found | Tree, µs | Scan, µs | Ratio |")
    for count in (40_000, 400_000):
        rows = enlarged(folder, count + 1000)
        secret, table = encrypt(rows[:count])
        tree, load = timed(tree_of, table, *open_table(table), clock=time.thread_time)
        coding = Secret.load(secret).coding
        queries = coding.encode(rows[count:])
        radii = dict.fromkeys((2.0, 2 * (40_000 / count) ** (1 / 3)))  # to find as many
        ranges = [(f"radius {radius:.2g}", count, radius / coding.step) for radius in radii]
        for name, k, radius in (("k = 10", 10, 1e15), *ranges):
            found = tree.search(queries, k, radius, 10**9)[0].mean()
            ours = least(tree.search, queries, k, radius, 10**9) * 1e3
            theirs = least(scan, tree.points, queries[:100], k, radius) * 1e4
            figures = f"{found:.1f} | {ours:.1f} | {theirs:.0f} | {ours / theirs:.4f}"
            print(f"| {count:,} | {load * 1e3:.0f} | {name} | {figures} |")


def shortcut(folder):
    """From one k-means++ start, on one thread."""
    tables = [("arrhythmia, 40,000 × 3", enlarged(folder, 40_000), 5)]
    for width, groups in ((10, 50), (100, 20)):
        rows = make_blobs(40_000, width, centers=groups, random_state=0)[0]
        tables.append((f"blobs, 40,000 × {width}", rows, groups))
    print("| Table | k | Distances saved | Time over no shortcut | Over scikit-learn |")
    for name, rows, k in tables:
        start = kmeans_plusplus(rows, k, random_state=0, n_local_trials=1)[0]
        short, full = (lloyd(rows, start, 300, 0, on).distances for on in (True, False))
        with threadpool_limits(1):
            ours, without = (least(lloyd, rows, start, 300, 0, on) for on in (True, False))
            peer = least(KMeans(k, init=start, n_init=1).fit, rows)
        print(
            f"| {name} | {k} | {1 - short / full:.0%} | {ours / without:.2f} | {ours / peer:.2f} |"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of arrhythmia.csv")
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 20_000, 30_000, 40_000])
    parser.add_argument("--runs", type=int, default=5, help="for the times of single steps")
    parser.add_argument("--paper", action="store_true", help="run the paper's experiment instead")
    parser.add_argument("--plot", type=Path, help="a PNG file for that experiment's plot")
    options = parser.parse_args()
    if options.paper:
        costs(options.data, options.rows, options.runs, options.plot)
        known_rows(options.data)
        experiment(options.data, options.rows)
    else:
        million(options.data)  # first, as the peak of memory never falls
        batching(options.data)
        ties(options.data)
        searching(options.data)
        shortcut(options.data)
