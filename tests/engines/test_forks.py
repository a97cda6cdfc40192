"""Fits in processes that are forked or spawned, before and after Polars has started its threads."""

import subprocess
import sys

PROGRAM = """
import multiprocessing, sys
import numpy as np, pandas as pd, polars as pl, pyarrow as pa
from privclust import Ledger, PrivateKMeans, PrivclustError, Schema

X = np.random.default_rng(0).random((3000, 2))
NUMBERS = pd.DataFrame(X, columns=["a", "b"])
VISITS = NUMBERS.assign(patient_id=np.arange(3000) // 2, sex=["F", "M"] * 1500)
CASES = {
    "array": lambda: (X, (0, 1)),
    "numbers": lambda: (NUMBERS, (0, 1)),
    "person": lambda: (VISITS, Schema(person="patient_id", columns={"a": {}})),
    "category": lambda: (VISITS, Schema(columns={"a": {}, "sex": {"categories": ["F", "M"]}})),
    "repeats": lambda: (VISITS, (0, 1)),
    "list": lambda: (X.tolist(), (0, 1)),
    "polars": lambda: (pl.DataFrame({"a": X[:, 0], "b": X[:, 1]}), (0, 1)),
    "arrow": lambda: (pa.table({"a": X[:, 0]}), (0, 1)),
}

def fit(case):
    data, bounds = CASES[case]()
    try:
        PrivateKMeans(2, bounds=bounds, ledger=sys.argv[1]).fit(data)
    except PrivclustError as error:
        return "refused" if "`spawn`" in str(error) else str(error)
    return "fitted"

def show(method, cases):
    with multiprocessing.get_context(method).Pool(1) as pool:
        print(*pool.map_async(fit, cases).get(120))

if __name__ == "__main__":
    ledger = Ledger.create(sys.argv[1], 100, 1e-4)
    show("fork", ["person"])
    fit("person")
    show("fork", CASES)
    show("spawn", ["person"])
    print(len(ledger.account().entries))
"""


def test_only_work_that_would_hang_is_refused_and_it_costs_nothing(tmp_path):
    (tmp_path / "fits.py").write_text(PROGRAM)
    said = subprocess.check_output(
        [sys.executable, tmp_path / "fits.py", tmp_path / "ledger"], text=True
    )
    assert said.splitlines() == ["fitted", "fitted fitted" + " refused" * 6, "fitted", "5"]
