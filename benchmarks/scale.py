"""Does `privclust cluster` scale? Time and peak memory on 1M and 10M Parquet rows of 10 columns.

The larger table is also clustered with --person.

python benchmarks/scale.py
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

PRIVCLUST = Path(sys.executable).with_name("privclust")
COLUMNS = 10
CLUSTERS = 8
MOST_GB = 1.5
MOST_TIME_RATIO = 12
MOST_PERSON_RATIO = 1.5


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gb: float


def write_blobs(path: Path, rows: int, people: int | None) -> None:
    import numpy as np
    import polars as pl
    from sklearn.datasets import make_blobs

    values, _ = make_blobs(rows, COLUMNS, centers=CLUSTERS, random_state=0)
    frame = pl.from_numpy(values, [f"x{place}" for place in range(COLUMNS)])
    if people:  # each person's rows lie scattered over the file
        frame = frame.with_columns(person=np.random.default_rng(0).permutation(rows) % people)
    frame.write_parquet(path)


def run_once(arguments: list[str]) -> Usage:
    start = time.perf_counter()
    process = subprocess.Popen([PRIVCLUST, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"privclust {' '.join(arguments)} failed.")
    rss_unit = 1 if sys.platform == "darwin" else 1024
    seconds = time.perf_counter() - start
    return Usage(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * rss_unit / 1e9)


def measure(arguments: list[str], repeats: int) -> Usage:
    """The median times and the highest peak."""
    runs = [run_once(arguments) for _ in range(repeats)]
    seconds, cpu_seconds, peaks = zip(*runs, strict=True)
    return Usage(statistics.median(seconds), statistics.median(cpu_seconds), max(peaks))


def measure_cluster(folder: Path, rows: int, repeats: int, people: int | None = None) -> Usage:
    table = folder / "blobs.parquet"
    # A child's peak memory starts at its parent's, so the table is made in another process.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_blobs, table, rows, people).result()
    options = ["-k", str(CLUSTERS), "--epsilon", "1", "--out", str(folder / "out"), "--force"]
    if people:
        options += ["--person", "person"]
    return measure(["cluster", str(table), *options], repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="rows of the smaller table")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--visits", type=int, default=10, help="rows of each person")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        measure_cluster(Path(folder), 400_000, repeats=1, people=100_000)  # compiles the kernels
        small = measure_cluster(Path(folder), options.rows, options.repeats)
        large = measure_cluster(Path(folder), 10 * options.rows, options.repeats)
        people = 10 * options.rows // options.visits
        grouped = measure_cluster(Path(folder), 10 * options.rows, options.repeats, people)

    print("| Command | Seconds | CPU seconds | Peak memory, GB |\n|---|--:|--:|--:|")
    for command, usage in {
        "`--help`": measure(["--help"], options.repeats),
        f"`cluster`, {options.rows:,} rows": small,
        f"`cluster`, {10 * options.rows:,} rows": large,
        f"`cluster --person`, the same rows, {people:,} people": grouped,
    }.items():
        print(
            f"| {command} | {usage.seconds:.2f} | {usage.cpu_seconds:.2f} | {usage.peak_gb:.2f} |"
        )
    ratio = large.seconds / small.seconds
    print(f"\nTen times the rows take {ratio:.1f} times as long.")
    by_person = grouped.seconds / large.seconds
    in_cpu = grouped.cpu_seconds / large.cpu_seconds
    print(f"With --person they take {by_person:.2f} times as long, and {in_cpu:.2f} in CPU time.")
    slow = ratio > MOST_TIME_RATIO or by_person > MOST_PERSON_RATIO
    if slow or max(large.peak_gb, grouped.peak_gb) >= MOST_GB:
        sys.exit(
            f"Missed the targets: {MOST_TIME_RATIO} and {MOST_PERSON_RATIO} times as long, and "
            f"under {MOST_GB} GB."
        )


if __name__ == "__main__":
    main()
