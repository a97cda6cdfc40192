"""How near does `privclust cloud cluster` on CKKS come to scikit-learn's best of ten?"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from cost_ratio import public_table
from sklearn.cluster import KMeans
from sklearn.preprocessing import minmax_scale

PRIVCLUST = Path(sys.executable).with_name("privclust")


def cost_ratio(folder, name, clusters):
    with tempfile.TemporaryDirectory() as scratch:
        table = (folder / f"{name}.csv").absolute()
        for command in (
            ["encrypt", table, "--exclude", "class", "--out", "table"],
            ["cluster", "table", "-k", str(clusters), "--out", "out"],
        ):
            arguments = [PRIVCLUST, "cloud", *command, "--key", "key"]
            subprocess.run(arguments, cwd=scratch, check=True, capture_output=True)
        labels = pd.read_csv(Path(scratch, "out/confidential/labels.csv")).cluster
    rows = pd.DataFrame(minmax_scale(public_table(folder, name)))
    cost = ((rows - rows.groupby(labels).transform("mean")) ** 2).to_numpy().sum()
    return cost / KMeans(clusters, n_init=10, random_state=0).fit(rows).inertia_


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    folder = parser.parse_args().data
    for name, clusters in (("iris", 3), ("breast-cancer", 2)):
        print(f"{name}: a cost ratio of {cost_ratio(folder, name, clusters):.4f}")
