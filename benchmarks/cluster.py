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
from pathlib import Path

import polars as pl
import psutil
from distributed import Client, LocalCluster
from sklearn.datasets import make_blobs

from privclust import PrivateKMeans
from privclust.engines import dask
from privclust.tables.read import open_table

PRIVCLUST = Path(sys.executable).with_name("privclust")
FILE_ROWS = 500_000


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
    """The last summary round, and the bytes that each of its tasks takes and returns."""
    ends, sizes = {}, {}

    def progress(activity, done, total):
        ends[activity] = time.perf_counter()

    class Measuring(dask.Dask):
        def submit(self, tasks):
            futures = super().submit(tasks)
            if tasks:
                sizes[len(ends)] = len(pickle.dumps(tasks[-1].call)), futures[-1]
            return futures

    table = open_table(pattern, engine=Measuring(client, progress)).table()
    PrivateKMeans(8, bounds=(-20, 20)).publish(table)
    last = max(at for at, activity in enumerate(ends) if activity.startswith("Summary"))
    times, (sent, future) = list(ends.values()), sizes[last]
    return times[last] - times[last - 1], sent, len(pickle.dumps(future.result())), len(ends)


def local_cluster(workers):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit="2GB", **loopback)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, 100)
        patterns = {"5M": f"{folder}/00?.parquet", "50M": f"{folder}/*.parquet"}
        print("| Rows | Engine | Seconds | Client, GB | Worker, GB |")
        for rows, pattern in patterns.items():
            figures = {"threads": timed_command(pattern, folder / "out")}
            with local_cluster(2) as cluster, Client(cluster) as client:
                at = ["--scheduler", cluster.scheduler_address]
                figures["Dask"] = timed_command(
                    pattern, folder / "out", *at, workers=pinned(client)
                )
            for engine, (seconds, own, worker) in figures.items():
                print(
                    f"| {rows} | {engine} | {seconds:.1f} | {own:.2f} | {worker:.2f} |", flush=True
                )
        for workers in (1, 2):
            with local_cluster(workers) as cluster, Client(cluster) as client:
                pinned(client)
                seconds, sent, returned, passes = pass_seconds(client, patterns["5M"])
            print(f"{workers} worker(s), 5M rows: {seconds:.3f} s for the last summary round of")
            print(f"  {passes} passes; {sent:,} bytes to a partition and {returned:,} back")
