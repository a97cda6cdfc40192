import json
from pathlib import Path

import polars as pl
import pytest

from privclust.runs.registry import PERTURBING, PRIVATE

RUN = "cluster people.csv --bounds 0:120 --epsilon 2 --out out"


@pytest.fixture
def few_people(people):
    people.head(120).write_csv("people.csv")


@pytest.mark.parametrize(
    ("options", "picture"),
    [
        ("spectral -k 2", 'id="eigen-gap"'),
        ("affinity", 'class="exemplar"'),
        ("dbscan", 'class="tile '),
        ("hierarchical -k 2", 'id="dendrogram"'),
    ],
)
@pytest.mark.usefixtures("fixed_chance")
def test_a_private_method_publishes_with_its_picture(privclust, people, options, picture):
    status, out, _ = privclust(f"{RUN} --method {options}")
    assert status == 0
    assert "Differential privacy for each row" in out
    assert picture in Path("out/report.html").read_text(encoding="utf-8")
    labels = pl.read_csv("out/confidential/labels.csv")["cluster"]
    young, old = labels[::2].mode(), labels[1::2].mode()
    assert young[0] != old[0]


@pytest.mark.parametrize("method", PERTURBING)
@pytest.mark.parametrize("epsilon", ["1", "inf"])
def test_a_perturbation_result_is_confidential_and_claims_no_noise(
    privclust, few_people, method, epsilon
):
    status, out, _ = privclust(f"cluster people.csv --method {method} --epsilon {epsilon} --out o")
    assert status == 0
    assert [path.name for path in Path("o").iterdir()] == ["confidential"]
    page = Path("o/confidential/report.html").read_text(encoding="utf-8")
    assert "NOT PRIVATE" in page
    assert "iteration" in out
    for claim in ("±", "include noise", "includes noise", "noisy average", "May be shared"):
        assert claim not in page + out
    sizes = json.loads(Path("o/confidential/release.json").read_bytes())["sizes"]
    labels = pl.read_csv("o/confidential/labels.csv")["cluster"]
    assert [(labels == cluster).sum() for cluster in range(len(sizes))] == sizes


def test_a_setting_reaches_the_estimator(privclust, few_people):
    status, out, _ = privclust(f"{RUN} --method dp-ap --set max-iter=2")
    assert status == 0
    assert "Did not converge in 2 iterations" in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method dbscan -k 2", "dbscan takes no -k"),
        ("--method dp-ap --delta 0", "dp-ap takes no --delta"),
        ("--method dp-sc --ledger book", "no ledger can account"),
        ("--method dp-sc --set ledger=book", "no ledger can account"),
        ("--method affinity --set dampng=0.9", "Did you mean 'damping'?"),
        ("--method affinity --set damping=high", "damping"),
        ("--set n_clusters", "NAME=VALUE"),
        ("--set n_clusters=2 --set n_clusters=3", "twice"),
        ("--set epsilon=9", "--epsilon and --set epsilon"),
        ("--set bounds=[0,1]", "--bounds"),
    ],
)
def test_a_parameter_that_does_not_suit_is_refused(refused, people, options, message):
    assert message in refused(f"{RUN} {options}")


@pytest.mark.parametrize("method", PRIVATE)
def test_a_seed_given_as_a_setting_voids_the_guarantee(privclust, people, method):
    assert "No privacy guarantee" in privclust(f"{RUN} --method {method} --set random_state=0").out
    assert not Path("out/release.json").exists()
