"""How long does reading a clean CSV file take, next to `polars.read_csv`?"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from privclust.tables.read import open_table


def read_with_privclust(path: Path) -> None:
    """Infer the layout, check every cell, and make one pass over the blocks."""
    table_file = open_table(path)
    table_file.unit_notices()
    sum(table_file.table().blocks.run(len, "Counting"))


def seconds(read: Callable[[Path], object], path: Path) -> float:
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=7)
    arguments = parser.parse_args()

    values = np.random.default_rng(0).normal(50, 20, (arguments.rows, arguments.columns))
    plain = pl.DataFrame(values)
    identified = plain[:, 1:].with_row_index("patient_id")
    print("| Table | polars.read_csv | privclust | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for title, frame, decimals in (
            ("2 decimals", plain, 2),
            ("2 decimals, with an identifier", identified, 2),
            ("15 decimals", plain, 15),
        ):
            frame.write_csv(path, float_precision=decimals)
            # The readers take turns, so that a busy moment slows both.
            pairs = [
                (seconds(pl.read_csv, path), seconds(read_with_privclust, path))
                for _ in range(arguments.repeats)
            ]
            theirs, ours = map(statistics.median, zip(*pairs, strict=True))
            print(f"| {title} | {theirs:.2f} s | {ours:.2f} s | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
