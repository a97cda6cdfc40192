"""How long does the command take on the example, beside a script that fits plain k-means?"""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

RUNS = 7
TABLE = Path(__file__).parents[1] / "examples" / "synthetic-patients.csv"
SCRIPT = f"""
import pandas as pd
from sklearn.cluster import KMeans

KMeans(4).fit(pd.read_csv({str(TABLE)!r}).select_dtypes("number").dropna())
"""


def seconds(command, cache):
    settings = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
    settings.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    start = time.perf_counter()
    subprocess.run(command, env=settings, check=True, capture_output=True)
    return time.perf_counter() - start


def one_round():
    """The three take turns, so that a busy moment slows them alike."""
    with TemporaryDirectory() as folder:
        cache, out = Path(folder, "cache"), Path(folder, "out")
        command = [Path(sys.executable).with_name("privclust"), "cluster", TABLE]
        command += ["--schema", TABLE.with_suffix(".toml"), "-k", "4", "--epsilon", "1"]
        command += ["--keep", "patient_id", "--out", out, "--force"]
        return {
            "pandas and scikit-learn": seconds([sys.executable, "-c", SCRIPT], cache),
            "privclust, first run": seconds(command, cache),
            "privclust, later runs": seconds(command, cache),
        }


if __name__ == "__main__":
    one_round()  # to fill the disk's cache
    rounds = [one_round() for _ in range(RUNS)]
    times = {name: median(each[name] for each in rounds) for name in rounds[0]}
    print("| Run | Time | Over the script |")
    for name, taken in times.items():
        print(f"| {name} | {taken:.2f} s | {taken / times['pandas and scikit-learn']:.2f} |")
