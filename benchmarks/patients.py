"""Are the four planted segments found, per patient, in the example export of visits?"""

import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

RUNS = 11
EXAMPLES = Path(__file__).parent.parent / "examples"


def patient_labels():
    with tempfile.TemporaryDirectory() as out:
        command = [Path(sys.executable).with_name("privclust"), "cluster", "synthetic-visits.csv"]
        command += ["--schema", "synthetic-visits.toml", "-k", "4", "--epsilon", "1"]
        command += ["--keep", "Patient ID", "--out", out]
        subprocess.run(command, cwd=EXAMPLES, check=True, capture_output=True)
        labels = pd.read_csv(Path(out, "confidential", "labels.csv"))
    return labels.groupby("Patient ID").cluster.first()


if __name__ == "__main__":
    _, planted = runpy.run_path(EXAMPLES / "make_visits.py")["draw_visits"]()
    scores = [adjusted_rand_score(planted, patient_labels()) for _ in range(RUNS)]
    print(f"Median ARI {np.median(scores):.3f}, least {min(scores):.3f}")
