"""Fits in processes that are forked or spawned, before and after Polars has started its threads."""

import os
import subprocess
import sys

PROGRAM = """
import multiprocessing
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
    ledger = "people" if case == "person" else "rows"
    try:
        PrivateKMeans(2, bounds=bounds, ledger=ledger).fit(data)
    except PrivclustError as error:
        return "refused" if "`spawn`" in str(error) else str(error)
    return "fitted"

def show(method, cases):
    with multiprocessing.get_context(method).Pool(1) as pool:
        print(*pool.map_async(fit, cases).get(120))

if __name__ == "__main__":
    ledgers = [Ledger.create(name, 100, 1e-4) for name in ("people", "rows")]
    show("fork", ["person"])
    fit("person")
    show("fork", CASES)
    show("spawn", ["person"])
    print(*(len(ledger.account().entries) for ledger in ledgers))
"""

OTHER_ROUTES = """
import multiprocessing
import numpy as np, polars as pl
from privclust import PrivateDBSCAN, PrivateKMeans, cloud, perturb, protect
from privclust.errors import ForkError

X = np.random.default_rng(0).random((200, 4))
key = cloud.encrypt(X, "key", "table", scheme="ppcm")
release = PrivateKMeans(2, bounds=(0, 1)).publish(X)
# scikit-learn finds neighbours with OpenMP's threads only among many columns.
WIDE = np.random.default_rng(0).normal(np.arange(3000)[:, None] % 3, 0.1, (3000, 20))
wide = [PrivateKMeans(3, bounds=(-1, 3), epsilon=20).publish(WIDE) for _ in range(2)]
fitted, frame = protect.DensityKMeans(3).fit(WIDE), pl.DataFrame(WIDE)
CASES = {
    "density": lambda: protect.DensityKMeans(3).fit(WIDE),
    "predict": lambda: fitted.predict(WIDE),
    "recluster": lambda: PrivateDBSCAN().recluster(wide[0]),
    "merge": lambda: PrivateDBSCAN().merge(wide),
    "dp-sc": lambda: perturb.DPSC(2).fit(X),
    "ppcm": lambda: cloud.cluster("table", key, n_clusters=2),
    "mdav": lambda: protect.MDAV().fit_transform(X),
    "rppp": lambda: protect.RPPP().fit(X, X[:, 0] > 0.5),
    "pandas": release.to_pandas,
    "polars": lambda: protect.DensityKMeans(3).fit(frame),
    "neighbours": lambda: cloud.neighbours("table", X[:3], key, k=2),
}

def attempt(cases):
    outcomes = []
    for case in cases:
        try:
            CASES[case]()
            outcomes.append("done")
        except ForkError:
            outcomes.append("refused")
    return outcomes

print(*attempt(CASES))
# A limit on OpenMP lasts, so each case that needs one has a process of its own.
alone = [[case] for case in ("density", "predict", "recluster", "merge", "dp-sc", "ppcm")]
for cases in (*alone, ["mdav", "rppp", "pandas", "polars", "neighbours"]):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(*pool.apply_async(attempt, [cases]).get(120))
"""


def lines_from(program, folder):
    (folder / "program.py").write_text(program)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "2"}
    command = [sys.executable, "program.py"]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).splitlines()


def test_only_work_that_would_hang_is_refused_and_it_costs_nothing(tmp_path):
    said = lines_from(PROGRAM, tmp_path)
    assert said == ["fitted", "fitted fitted" + " refused" * 6, "fitted", "3 2"]


def test_the_other_routes_finish_or_refuse(tmp_path):
    said = lines_from(OTHER_ROUTES, tmp_path)
    assert said == [" ".join(["done"] * 11), *["done"] * 6, " ".join(["refused"] * 5)]
