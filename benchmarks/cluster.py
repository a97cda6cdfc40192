"""What does a fit cost on a Dask cluster of local worker processes, beside the thread engine?

Each worker has one thread and 2 GB, and is pinned to a core of its own.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from distributed import Client, LocalCluster
from sklearn.datasets import make_blobs

from privclust.clustering.scaling import Scaler
from privclust.curator.kernels.offsets import cut_offsets
from privclust.engines.dask import Dask
from privclust.tables.cells.checking import load
from privclust.tables.read import open_table
from privclust.tables.sources.source import ReadAs

PRIVCLUST = Path(sys.executable).with_name("privclust")
FILE_ROWS = 500_000
CENTRES = np.random.default_rng(0).random((64, 10))
TALLY = partial(cut_offsets, centres=CENTRES, reaches=np.ones(64), pure=False)
ONE_ROW = Scaler(np.zeros(10), np.ones(10)).tiles(np.zeros((1, 10)))


def write_files(folder, count):
    centres = make_blobs(8, 10, centers=8, random_state=0)[0]
    for at in range(count):
        rows, _ = make_blobs(FILE_ROWS, 10, centers=centres, random_state=at)
        pl.DataFrame(rows).write_parquet(folder / f"{at:03}.parquet", row_group_size=100_000)


def timed_command(pattern, out, *more, workers=()):
    """Seconds, and the peak GB of the client and of the largest worker."""
    options = ["-k", "8", "--epsilon", "1", "--bounds", "-20:20", "--out", out, "--force", *more]
    start = time.perf_counter()
    client = psutil.Popen([PRIVCLUST, "cluster", pattern, *options], stdout=subprocess.DEVNULL)
    peaks = dict.fromkeys((client, *map(psutil.Process, workers)), 0)
    while client.poll() is None:
        for process in peaks:
            peaks[process] = max(peaks[process], process.memory_info().rss / 1e9)
        time.sleep(0.1)
    assert client.returncode == 0
    return time.perf_counter() - start, peaks.pop(client), max(peaks.values(), default=0)


def pinned(client):
    for core, worker in zip(os.sched_getaffinity(0), client.nthreads(), strict=False):
        client.run(pin, core, workers=[worker])
    return list(client.run(os.getpid).values())


def pin(core):
    for thread in psutil.Process().threads():
        os.sched_setaffinity(thread.id, {core})


def pass_seconds(client, pattern):
    """The median time of a round of 64 cells, on rows read from the files and on rows held."""
    table = open_table(pattern, engine=Dask(client))
    # Straight from the parts, since the reader would hold more rows on two workers than on one.
    points = table.parts.map(partial(load, table.names, ReadAs.STORED)).map(pl.DataFrame.to_numpy)
    points = points.map(Scaler(np.full(10, -20.0), np.full(10, 20.0)).tiles)
    for blocks in (points, points.keep(2**30)):
        runs = timeit.repeat(lambda b=blocks: sum(b.run(TALLY, "")), number=1, repeat=6)
        yield np.median(runs[1:])


def task_seconds(client, count=2000):
    """What a round costs for each partition when the partitions hold next to nothing."""
    blocks = Dask(client).blocks([ONE_ROW] * count).keep(2**30)
    runs = timeit.repeat(lambda: sum(blocks.run(TALLY, "")), number=1, repeat=4)
    return np.median(runs[1:]) / count


def local_cluster(workers):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit="2GB", **loopback)


def whole_fits(folder):
    print("| Rows | Engine | Seconds | Client, GB | Worker, GB |")
    for rows, pattern in (("5M", f"{folder}/00?.parquet"), ("50M", f"{folder}/*.parquet")):
        figures = {"threads": timed_command(pattern, folder / "out")}
        with local_cluster(2) as cluster, Client(cluster) as client:
            at = ["--scheduler", cluster.scheduler_address]
            figures["Dask"] = timed_command(pattern, folder / "out", *at, workers=pinned(client))
        for engine, (seconds, own, worker) in figures.items():
            print(f"| {rows} | {engine} | {seconds:.1f} | {own:.2f} | {worker:.2f} |", flush=True)


def single_passes(folder):
    print("| Workers | Reading 10M rows, s | Holding them, s | An idle task, ms |")
    for workers in (1, 2):
        with local_cluster(workers) as cluster, Client(cluster) as client:
            pinned(client)
            reading, holding = pass_seconds(client, f"{folder}/0[01]?.parquet")
            idle = 1000 * task_seconds(client)
        print(f"| {workers} | {reading:.2f} | {holding:.2f} | {idle:.1f} |", flush=True)
    tallies = TALLY(ONE_ROW)
    print(
        f"Bytes to a partition: {len(pickle.dumps(TALLY)):,}; back: {len(pickle.dumps(tallies)):,}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passes", action="store_true", help="time single passes, not whole fits")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_files(Path(name), 20 if options.passes else 100)
        (single_passes if options.passes else whole_fits)(Path(name))
