from dataclasses import replace

import numpy as np
import pytest

from privclust.errors import MissingExtraError
from privclust.estimators.clusterers import PrivateKMeans
from privclust.evaluate.compare.advice import advise
from privclust.evaluate.compare.comparison import Comparison, Entry, compare, detectable
from privclust.evaluate.compare.dataset import Dataset
from privclust.evaluate.compare.methods import candidates
from privclust.evaluate.compare.page import comparison_page
from privclust.publish.methods.kmeans import KMeans
from privclust.runs import registry

NAMED = {method.name: method for method in candidates()}
PLAIN = NAMED["plain k-means"]


@pytest.fixture(scope="module")
def dataset():
    points = np.random.default_rng(0).normal(0, 0.02, (300, 2))
    return Dataset.of(points + np.tile([[0.1, 0.1], [0.3, 0.8], [0.8, 0.2]], (100, 1)), None)


def test_every_method_is_compared():
    assert {*registry.PRIVATE, *registry.PERTURBING, *registry.PROTECTING} <= set(NAMED)


class Newcomer(KMeans):
    name = "newcomer"


def test_a_method_that_is_only_registered_is_compared_and_audited(dataset, monkeypatch):
    monkeypatch.setitem(registry.PRIVATE, "newcomer", f"{__name__}:Newcomer")
    (new,) = (each for each in candidates() if each.name == "newcomer")
    entries = compare(dataset, repeats=1, trials=10, methods=[PLAIN, new]).entries
    (usual,) = (entry for entry in entries if entry.method is new and entry.usual)
    assert usual.aris
    assert usual.leak.measure == "lower bound on ε"


@pytest.mark.usefixtures("fixed_chance")
def test_without_a_label_plain_kmeans_is_the_truth(dataset):
    assert dataset.clusters == 3
    assert compare(dataset, repeats=2, trials=0, methods=[PLAIN]).plain.aris == (1, 1)


def test_a_method_that_cannot_run_is_shown_with_the_reason(dataset):
    def lacking(*_):
        raise MissingExtraError("It needs the cloud extra.")

    methods = [PLAIN, replace(NAMED["ppcm"], run=lacking)]
    comparison = compare(dataset, repeats=1, trials=0, methods=methods)
    assert "ppcm: It needs the cloud extra." in comparison_page(comparison, "", [])


def test_a_method_that_overspends_is_flagged_and_not_recommended(dataset):
    class Overspending(PrivateKMeans):
        def publish(self, rows):
            return PrivateKMeans(3, epsilon=1000, bounds=(0, 1), random_state=0).publish(rows)

    methods = [PLAIN, replace(NAMED["kmeans"], audited=Overspending)]
    comparison = compare(dataset, repeats=1, trials=60, methods=methods)
    assert comparison.ranked("private")[0].leak.value == pytest.approx(detectable(60), abs=1e-4)
    assert advise(comparison)["To publish"].startswith("Publish nothing")
    assert "above its ε" in comparison_page(comparison, "", [])


@pytest.mark.parametrize(
    ("plain", "advice"),
    [(0.8, "kmeans --epsilon 1`"), (1.0, "No setting always"), (0.05, "cannot pick a method")],
)
def test_the_advice_is_the_smallest_real_epsilon_that_keeps_enough(plain, advice):
    scores = [("kmeans", 0.1, 0.2), ("kmeans", 1, 0.75), ("kmeans", 3, 0.8), ("dp-sc", 0.1, 1)]
    entries = [Entry(NAMED[name], epsilon, (ari,)) for name, epsilon, ari in scores]
    comparison = Comparison([Entry(PLAIN, None, (plain,)), *entries], 1, 0)
    assert advice in advise(comparison)["To publish"]
