from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from privclust import Schema
from privclust.errors import MissingExtraError
from privclust.estimators.clusterers import PrivateKMeans
from privclust.evaluate.compare import trials
from privclust.evaluate.compare.advice import advise
from privclust.evaluate.compare.commands import Commands
from privclust.evaluate.compare.comparison import (
    CONFIRMING_RUNS,
    Comparison,
    Entry,
    compare,
    detectable,
)
from privclust.evaluate.compare.dataset import Dataset
from privclust.evaluate.compare.job import Job
from privclust.evaluate.compare.methods import Parameter, candidates
from privclust.evaluate.compare.page import comparison_page
from privclust.publish.methods.kmeans import KMeans
from privclust.runs import registry
from privclust.tables.frames import as_table

NAMED = {method.name: method for method in candidates()}
PLAIN = NAMED["plain k-means"]
COMMANDS = Commands(["t.csv"], [], 3)
AT_ONE = Parameter("ε", (1,), 1)
GROUPS = np.arange(3000) % 3


def dataset_of(cells, clusters=3, rows=300, **schema):
    job = Job.of(as_table(pl.DataFrame(cells), Schema(person=False, **schema)), clusters)
    return Dataset.of(job, job.stand_in.rows[:rows], None, clusters)


def publishing(comparison):
    return advise(comparison, COMMANDS)["To publish"]


@pytest.fixture(scope="module")
def dataset():
    points = np.random.default_rng(0).normal(0, 0.02, (300, 2))
    x, y = (points + np.tile([[0.1, 0.1], [0.3, 0.8], [0.8, 0.2]], (100, 1))).T
    return dataset_of({"x": x, "y": y}, None, columns={n: {"bounds": (0, 1)} for n in "xy"})


def test_every_method_is_compared():
    assert {*registry.PRIVATE, *registry.PERTURBING, *registry.PROTECTING} <= set(NAMED)


class Newcomer(KMeans):
    name = "newcomer"


def test_a_method_that_is_only_registered_is_compared_and_audited(dataset, monkeypatch):
    monkeypatch.setitem(registry.PRIVATE, "newcomer", f"{__name__}:Newcomer")
    (new,) = (replace(each, parameter=AT_ONE) for each in candidates() if each.name == "newcomer")
    _, entry = compare(dataset, repeats=1, trials=10, methods=[PLAIN, new]).entries
    assert entry.aris
    assert entry.leak.measure == "lower bound on ε"


def test_without_a_label_plain_kmeans_is_the_truth(dataset):
    assert dataset.clusters == 3
    assert compare(dataset, repeats=2, trials=0, methods=[PLAIN]).plain.aris == [1, 1]


def _jobs():
    rng = np.random.default_rng(0)
    spend = np.array([20, 600, 20_000])[GROUPS] * rng.lognormal(0, 0.2, 3000)
    x, coin = GROUPS + rng.normal(0, 0.05, 3000), rng.integers(2, size=3000)
    bounded, levels = {"bounds": (-1, 3)}, np.array(["a", "b", "c"])[GROUPS]
    gaps = [np.where(np.arange(3000) % 5 == at, np.nan, x) for at in range(2)]
    return {
        "log scale": ({"x": spend}, {"x": {"scale": "log", "bounds": (0, 1e5)}}),
        "estimated log scale": ({"x": spend}, {"x": {}}),
        "weight": ({"x": x, "y": coin}, {"x": bounded | {"weight": 20}, "y": {"bounds": (0, 1)}}),
        "outcome": (
            {"y": coin, "x": x},
            {"y": {"bounds": (0, 1), "role": "describe"}, "x": bounded},
        ),
        "gaps": ({"x": gaps[0], "y": gaps[1]}, {"x": bounded, "y": bounded}),
        "levels alone": ({"x": levels}, {"x": {"categories": ["c", "a", "b"]}}),
        "discovered levels": ({"x": levels}, {"x": {"categories": "discover"}}),
    }


@pytest.mark.usefixtures("fixed_chance")
@pytest.mark.parametrize("kind", _jobs())
def test_the_job_is_the_schema_s_own(kind):
    """In each, the three groups are found only if the declaration is heeded."""
    cells, columns = _jobs()[kind]
    dataset = dataset_of(cells, columns=columns)
    assert adjusted_rand_score(GROUPS[:300], dataset.reference) == 1
    for name in ("kmeans", "synthetic"):
        assert adjusted_rand_score(GROUPS[:300], NAMED[name].run(dataset, 10).labels) > 0.95


@pytest.mark.usefixtures("fixed_chance")
def test_a_table_with_no_numbers_is_compared_and_audited():
    cells, columns = _jobs()["levels alone"]
    methods = [
        PLAIN,
        *(replace(NAMED[n], parameter=AT_ONE) for n in ("kmeans", "synthetic", "mdav")),
    ]
    comparison = compare(dataset_of(cells, columns=columns), repeats=1, trials=4, methods=methods)
    assert "--method kmeans --epsilon 1 -k 3" in publishing(comparison).command
    assert [bool(entry.leak) for entry in comparison.entries] == [False, True, True, False]
    assert "numbers only" in comparison.entries[-1].reason


@pytest.mark.usefixtures("fixed_chance")
def test_a_small_sample_does_not_call_for_a_larger_epsilon():
    x = np.arange(60_000) % 3 + np.random.default_rng(0).normal(0, 0.05, 60_000)
    dataset = dataset_of({"x": x}, rows=60, columns={"x": {"bounds": (-1, 3)}})
    trial = trials.private("kmeans", dataset, 0.1)
    assert adjusted_rand_score(GROUPS[:60], trial.labels) == trial.shown == 1


@pytest.mark.usefixtures("fixed_chance")
def test_blank_figures_are_counted(dataset):
    assert trials.private("kmeans", dataset, 0.03).shown < 0.75


def test_another_cut_of_one_cloud_is_as_good_and_a_worse_one_is_not():
    angles = np.linspace(0, 2 * np.pi, 600, endpoint=False)
    columns = {name: {"bounds": (-1, 1)} for name in "xy"}
    ring = dataset_of({"x": np.cos(angles), "y": np.sin(angles)}, rows=600, columns=columns)
    turned, stripes, finer = np.roll(ring.reference, 100), np.arange(600) % 3, np.arange(600) // 30
    assert ring.utility(turned).ari < 0.5
    assert ring.kept(turned, ring.utility(turned)) > 0.99
    assert all(ring.kept(labels, ring.utility(labels)) < 0.5 for labels in (stripes, finer))


def test_a_method_that_cannot_run_is_shown_with_the_reason(dataset):
    def lacking(*_):
        raise MissingExtraError("It needs the cloud extra.")

    methods = [PLAIN, replace(NAMED["ppcm"], run=lacking)]
    comparison = compare(dataset, repeats=1, trials=0, methods=methods)
    assert "ppcm: It needs the cloud extra." in comparison_page(comparison, {}, "", [])


def test_a_method_that_overspends_is_flagged_and_not_recommended(dataset):
    def overspending(_, curator):
        model = PrivateKMeans(3, epsilon=1000, random_state=0)
        return model.publish(curator.confidential_table())

    methods = [PLAIN, replace(NAMED["kmeans"], parameter=AT_ONE, publish=overspending)]
    comparison = compare(dataset, repeats=1, trials=60, methods=methods)
    assert comparison.ranked("private")[0].leak.value == pytest.approx(detectable(60), abs=1e-4)
    assert publishing(comparison).words.startswith("Publish nothing")
    assert not publishing(comparison).command
    assert "above its ε" in comparison_page(comparison, {}, "", [])


GOOD, POOR, BLANK = ({"ari": a, "kept": a, "shown": s} for a, s in [(1, 1), (0.8, 1), (1, 0.2)])


@pytest.mark.parametrize(
    ("runs", "epsilon"),
    [
        ({0.1: [POOR], 1: [GOOD], 3: [GOOD]}, "1"),
        ({0.1: [GOOD, GOOD, POOR], 1: [GOOD]}, "1"),
        ({0.1: [GOOD, BLANK], 1: [GOOD]}, "1"),
        ({0.1: [GOOD], 1: [POOR], 3: [GOOD]}, "3"),
        ({0.1: [GOOD], 1: [], 3: [GOOD]}, "3"),
        ({1: [GOOD], 10: [POOR]}, None),
    ],
)
def test_the_advice_is_the_least_epsilon_from_which_every_run_did_well(runs, epsilon):
    entries = [Entry(NAMED["kmeans"], setting, tuple(own)) for setting, own in runs.items()]
    others = [Entry(PLAIN, None, (GOOD,)), Entry(NAMED["dp-sc"], 0.1, (GOOD,))]
    words, command = publishing(Comparison([*others, *entries], 1, 0))
    expected = f"privclust cluster t.csv --method kmeans --epsilon {epsilon} -k 3 --out segments"
    assert command == (expected if epsilon else "")
    assert ("nothing is recommended" in words) == (epsilon is None)


def test_a_label_that_no_method_could_find_picks_none():
    entries = [Entry(PLAIN, None, ({"ari": 0.05},)), Entry(NAMED["kmeans"], 1, (GOOD,))]
    assert "cannot pick a method" in publishing(Comparison(entries, 1, 0)).words


def test_a_lucky_setting_is_found_out_by_further_runs(dataset):
    calls = count()

    def lucky(dataset, epsilon):
        fails = epsilon < 3 and next(calls) >= 5
        trial = trials.plain(dataset, None)
        return replace(trial, labels=np.sort(trial.labels)) if fails else trial

    methods = [PLAIN, replace(NAMED["dbscan"], run=lucky)]
    words, command = publishing(compare(dataset, repeats=1, trials=0, methods=methods))
    assert command.endswith("--method dbscan --epsilon 3 --out segments")
    assert f"Over {CONFIRMING_RUNS} run" in words


def test_a_command_holds_no_password():
    commands = Commands(["postgresql://me:hunter2@127.0.0.1/db", "--table", "a b"], [], 2)
    assert commands.of(Entry(NAMED["mdav"], 5)) == (
        "privclust protect URL --table 'a b' --method mdav --group-size 5 --out copy"
    )


def test_rows_with_no_clustered_value_are_neither_scored_nor_clustered():
    x = np.where(np.arange(3000) % 10 < 4, np.nan, GROUPS)
    dataset = dataset_of({"x": x}, rows=3000, columns={"x": {"bounds": (0, 2)}})
    assert len(dataset.values) == 1800
    release = trials.release_of("kmeans", dataset, dataset.job.curator(10))
    np.testing.assert_allclose(release.sizes, 600, atol=30)


@pytest.mark.parametrize("run", [trials.rbt, partial(trials.outsourced, "ppcm")])
def test_an_exact_method_keeps_the_baselines_groups_whatever_the_ranges(run):
    rng = np.random.default_rng(0)
    cells = {"x": rng.normal(4 * (GROUPS % 2), 0.5), "narrow": rng.integers(50, 52, len(GROUPS))}
    columns = {"x": {"bounds": (-3, 7)}, "narrow": {"bounds": (44, 58)}}
    dataset = dataset_of(cells, clusters=2, rows=100, columns=columns)
    assert adjusted_rand_score(run(dataset, None).labels, dataset.reference) == 1
