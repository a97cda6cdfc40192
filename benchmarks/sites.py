"""How near does a study come to a pooled run, and what does it cost?

Each site is a process of its own, and the coordinator is on 127.0.0.1. The noise is real.
"""

import argparse
import io
import multiprocessing
import socket
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import httpx
import numpy as np
import polars as pl
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

import privclust
from privclust.cli import run
from privclust.sites import SiteKey
from privclust.sites.journal import Journal
from privclust.sites.masks import mask
from privclust.sites.messages import Hello, RoundRequest

FRESH = np.random.default_rng()
CLUSTERS = {"pendigits": 10, "letter": 26}


def command(line):
    """Run it in this warm process. Gives its processor time, and the bytes that it sent."""
    sent, send = [], httpx.Client.send

    def counting(client, request, **options):
        sent.append(len(request.content) + sum(len(a + b) + 4 for a, b in request.headers.raw))
        return send(client, request, **options)

    start, said = time.process_time(), io.StringIO()
    with redirect_stdout(said), redirect_stderr(said), patch("httpx.Client.send", counting):
        try:
            run(line.split())
        except SystemExit as end:
            assert not end.code, said.getvalue()
    return time.process_time() - start, sum(sent)


def processes(count):
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))


def prepare(folder, parts, clusters):
    names = [f"c{at}" for at in range(parts[0].shape[1])]
    (folder / "schema.toml").write_text("".join(f"[columns.{n}]\nbounds=[0,1]\n" for n in names))
    lines = ['name="Trial"', 'schema="schema.toml"', f"k={clusters}", "epsilon=1", "[sites]"]
    for at, part in enumerate(parts):
        pl.from_numpy(part, names, orient="row").write_parquet(folder / f"{at}.parquet")
        lines.append(f's{at} = "{SiteKey.create(folder / f"{at}.key").public}"')
    (folder / "study.toml").write_text("\n".join(lines))
    pl.from_numpy(np.vstack(parts), names, orient="row").write_parquet(folder / "all.parquet")


def study(pool, parts, clusters):
    """Its release and seconds, the sites' mean costs, and the size of each round."""
    with TemporaryDirectory() as name:
        prepare(folder := Path(name), parts, clusters)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        start = time.perf_counter()
        joins = [
            f"site join {folder}/study.toml {folder}/{at}.parquet --name s{at} "
            f"--key {folder}/{at}.key --server http://127.0.0.1:{port} --out {folder}/{at}"
            for at in range(len(parts))
        ]
        costs = pool.map(command, joins)
        command(f"study run {folder}/study.toml --port {port} --out {folder}/out")
        costs, seconds = np.mean(list(costs), axis=0), time.perf_counter() - start
        record = Journal(folder / "out/confidential/study")
        sizes = [len(record.get(f.stem, list[int])) for f in record.folder.glob("*-sum.json")]
        return privclust.Release.load(folder / "out/release.json"), seconds, costs, sizes


def split(rows, classes, count):
    """Each class is spread over the sites by Dirichlet(0.5) shares."""
    homes = np.empty(len(rows), int)
    for each in np.unique(classes):
        shares = FRESH.dirichlet([0.5] * count)
        homes[classes == each] = FRESH.choice(count, np.sum(classes == each), p=shares)
    return [rows[homes == at] for at in range(count)]


def held(release, rows):
    """Whether each size's and mean's interval holds its true value."""
    labels = release.predict(rows)
    for figure in (*release.description.of("size"), *release.description.of("mean")):
        for at, (low, high) in enumerate(zip(figure.lows, figure.highs, strict=True)):
            own = rows[labels == at]
            if figure.estimates[at] is not None and len(own):
                true = own[:, int(figure.column[1:])].mean() if figure.column else len(own)
                yield (low is None or low <= true) and (high is None or true <= high)


def accuracy():
    from cost_ratio import cost_ratio_on
    from methods import table
    from sklearn.preprocessing import minmax_scale

    print("| Table | Sites | Study | Pooled, ε = 0.8 | Merged | Best site | Intervals hold |")
    for count in options.sites:
        with processes(count) as pool:
            for name in options.tables:
                (rows, classes), clusters = table(name, options.data, 0), CLUSTERS[name]
                cost_ratio = cost_ratio_on(rows := minmax_scale(rows), clusters)
                model = privclust.PrivateKMeans(clusters, bounds=(0, 1))
                pooled = privclust.PrivateKMeans(clusters, epsilon=0.8, bounds=(0, 1))
                ratios, hits = [], []
                for _ in range(options.runs):
                    parts = split(rows, classes, count)
                    release, apart = (
                        study(pool, parts, clusters)[0],
                        list(map(model.publish, parts)),
                    )
                    results = release, pooled.publish(rows), model.merge(apart, disjoint=True)
                    best = min(cost_ratio(each.centers) for each in apart)
                    ratios.append([*(cost_ratio(each.centers) for each in results), best])
                    hits += held(release, rows)
                spread = np.quantile(ratios, [0.5, 0.9], axis=0).T
                shown = " | ".join(f"{median:.3f} ({worst:.3f})" for median, worst in spread)
                print(f"| {name} | {count} | {shown} | {np.mean(hits):.0%} |", flush=True)


def blobs(sites, each):
    centres = FRESH.uniform(0.2, 0.8, (8, 10))
    return [FRESH.normal(centres[FRESH.integers(8, size=each)], 0.03) for _ in range(sites)]


def speed():
    parts, times = blobs(5, 200_000), []
    with processes(5) as pool, TemporaryDirectory() as name:
        prepare(Path(name), parts, 8)
        line = f"cluster {name}/all.parquet --schema {name}/schema.toml -k 8 --epsilon 1"
        for _ in range(6):
            _, seconds, (_, sent), _ = study(pool, parts, 8)
            start = time.perf_counter()
            command(f"{line} --out {name}/out --force")
            times.append((seconds, time.perf_counter() - start))
    together, pooled = np.median(times[1:], axis=0)
    print(f"5 sites: {together:.2f} s, {together / pooled:.2f} times the pooled command's time.")
    print(f"Each sent {sent / 1e6:.2f} MB.")


def for_each_other_site(sizes):
    """The processor time of one pair's masks, over a whole study."""
    secrets = [X25519PrivateKey.generate() for _ in range(101)]
    nonces = (secret.public_key().public_bytes_raw().hex() for secret in secrets)
    roster = {str(at): Hello(nonce=nonce, signature="0" * 128) for at, nonce in enumerate(nonces)}
    start = time.process_time()
    for size in sizes:
        mask(secrets[0], "0", "", RoundRequest(roster=roster, number=0, questions=""), size)
    return (time.process_time() - start) / 100


def growth():
    """The model: a site's cost among two, and one pair's masks for each further site."""
    measured = {}
    for count in (2, 5, 20):
        with processes(count) as pool:
            runs = [study(pool, blobs(count, 50_000), 8) for _ in range(4)][1:]
        measured[count] = np.median([costs for _, _, costs, _ in runs], axis=0)
    pair, (base, sent) = for_each_other_site(runs[-1][3]), measured[2]
    print("| Sites | A site's processor time, by the model | Measured | Sent, model | Measured |")
    for count in (5, 20, 100):
        took, bytes_ = f"{base + (count - 2) * pair:.2f} s", f"{sent / 1e6:.2f} MB"
        real = ["", ""]
        with suppress(KeyError):
            real = [f"{measured[count][0]:.2f} s", f"{measured[count][1] / 1e6:.2f} MB"]
        print(f"| {count} | {took} | {real[0]} | {bytes_} | {real[1]} |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, speed, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=parts)
    parser.add_argument("--tables", nargs="+", default=list(CLUSTERS), choices=CLUSTERS)
    parser.add_argument("--sites", nargs="+", type=int, default=[5, 20])
    parser.add_argument("--runs", type=int, default=11)
    options = parser.parse_args()
    warnings.simplefilter("ignore", privclust.PrivclustWarning)
    for name in options.parts:
        parts[name]()
