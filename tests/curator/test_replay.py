"""Nothing but the draws connects a release, or a synthetic copy, to the rows."""

import numpy as np
import polars as pl
import pytest

from privclust import (
    PrivateAffinityPropagation,
    PrivateDBSCAN,
    PrivateKMeans,
    PrivateSynthesizer,
)
from privclust.estimators.clusterers import ESTIMATORS
from privclust.privacy.noise import SeededNoise
from privclust.runs.registry import PRIVATE

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")
LAYOUT = {
    "separator": ",",
    "decimal": ".",
    "thousands": "none",
    "header": 1,
    "line_ends": "lf",
}
COLUMNS = {
    "age": {"bounds": (18, 100)},
    "cost": {},
    "sex": {"categories": ["F", "M"], "weight": 0.2},
    "ward": {"categories": "discover", "commonest": True},
    "stay": {"role": "describe", "quartiles": True},
}
FURTHER = {
    "visits": {"table": "visits", "aggregate": "count", "bounds": (0, 10)},
    "reason": {"table": "visits", "categories": "discover", "commonest": True, "role": "describe"},
}
UNITS = {
    "rows": {"person": False, "columns": COLUMNS},
    "people": {
        "person": "who",
        "tables": {"visits": {"layout": LAYOUT}},
        "columns": COLUMNS | FURTHER,
    },
    "events": {"person": "who", "rows_per_person": 2, "columns": COLUMNS},
}


@pytest.fixture
def replayed(monkeypatch):
    """Run on one table, and then on another with the first's noisy values in place of its own.

    Gives both results, and how far each draw's exact tallies moved.
    """
    add = SeededNoise.add

    def run(make, one, other):
        recorded, changes = [], []

        def record(noise, exact, *law):
            recorded.append((exact.copy(), add(noise, exact, *law)))
            return recorded[-1][1]

        def replay(noise, exact, *law):
            earlier, noisy = recorded[len(changes)]
            add(noise, earlier, *law)
            changes.append((exact - earlier).ravel())
            return noisy

        monkeypatch.setattr(SeededNoise, "add", record)
        first = make(one)
        monkeypatch.setattr(SeededNoise, "add", replay)
        return first, make(other), changes

    return run


def assert_within_sensitivity(changes, draws):
    assert any(change.any() for change in changes)
    for change, draw in zip(changes, draws, strict=True):
        assert np.linalg.norm(change, 1 if draw.noise == "laplace" else 2) <= draw.sensitivity


@pytest.mark.parametrize("extra", [np.nan, np.inf, -1e308, 0.0, 7.3])
@pytest.mark.parametrize(
    "bounds, epsilon, delta",
    [(None, 1, 1e-6), (None, 1, 0), ((0, 10), 1, 1e-6), ((0, 10), 1, 0), ((0, 1e4), 1e3, 1e-6)],
)
@pytest.mark.parametrize(
    "method, width", [(PrivateKMeans, 5), (PrivateDBSCAN, 2), (PrivateAffinityPropagation, 1)]
)
def test_an_array_with_one_more_row_gives_the_same_release(
    replayed, method, width, extra, bounds, epsilon, delta
):
    rows = np.random.default_rng(0).gamma(2, 1.5, (3000, width))
    model = method(epsilon=epsilon, delta=delta, bounds=bounds, random_state=0)
    first, second, changes = replayed(model.publish, rows, np.vstack([rows, np.full(width, extra)]))
    assert first == second
    assert_within_sensitivity(changes, first.guarantee.draws)


def clinic(folder, seed, people, newcomer_rows=0):
    """Two CSV files. The newcomer has far and unreadable values, and a ward of their own."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(people), rng.integers(1, 4, people))
    old = who % 2
    main = pl.DataFrame(
        {
            "who": who,
            "age": rng.normal(35 + 35 * old, 5).round(),
            "cost": rng.lognormal(4 + old, 0.5).round(2),
            "sex": rng.choice(["F", "M", ""], len(who)),
            "ward": rng.choice(["East", "West", "North"], len(who)),
            "stay": rng.poisson(2 + 4 * old),
        }
    )
    seen = rng.integers(people, size=2 * people)
    visits = pl.DataFrame({"who": seen, "reason": rng.choice(["Flu", "Fall"], len(seen))})
    folder.mkdir()
    own = 'new,1e9,n/a,F,"A ward\nof one",-40\n' * newcomer_rows
    (folder / "main.csv").write_text(main.write_csv() + own)
    (folder / "visits.csv").write_text(visits.write_csv() + "new,Rare\n" * 50 * newcomer_rows)
    return folder


def maker(method, unit):
    settings = {"schema": {"layout": LAYOUT, **UNITS[unit]}, "epsilon": 3, "random_state": 0}

    def make(folder):
        """All that would be published, and the draws."""
        tables = {"visits": folder / "visits.csv"} if unit == "people" else None
        if method in PRIVATE:
            release = ESTIMATORS[method](**settings).publish(folder / "main.csv", tables=tables)
            return release.model_dump_json(), release.guarantee.draws
        model = PrivateSynthesizer(**settings).fit(folder / "main.csv", tables=tables)
        lines = np.concatenate(list(model.blocks())).tobytes()
        return (lines, model.columns_, model.bounds_, model.notes_), model.guarantee_.draws

    return make


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("method", [*PRIVATE, "synthetic"])
def test_files_with_one_more_unit_give_the_same_result(replayed, tmp_path, method, unit):
    one = clinic(tmp_path / "one", 0, 2500)
    other = clinic(tmp_path / "other", 0, 2500, newcomer_rows=1 if unit == "rows" else 30)
    first, second, changes = replayed(maker(method, unit), one, other)
    assert first == second
    assert "North" in str(first[0])
    assert ("Dropped rows" in str(first[1])) == (unit == "events" and method in PRIVATE)
    assert_within_sensitivity(changes, first[1])


@pytest.mark.parametrize("method", [*PRIVATE, "synthetic"])
def test_files_of_other_people_give_the_same_result(replayed, tmp_path, method):
    one, other = clinic(tmp_path / "one", 0, 2500), clinic(tmp_path / "other", 1, 400)
    first, second, _ = replayed(maker(method, "people"), one, other)
    assert first == second


@pytest.mark.parametrize("weight", [4, 1e300, -1, None])
@pytest.mark.parametrize("delta", [0, 1e-6])
def test_a_weighted_study_with_one_more_person_gives_the_same_result(replayed, weight, delta):
    rng = np.random.default_rng(0)
    cells = {name: rng.uniform(0, 4, 6000) for name in ("x", "age", "score", "years", "w")}
    one = pl.DataFrame({"who": np.arange(6000) // 2, **cells, "died": np.arange(6000) % 3 // 2})
    newcomer = {"who": -1, "x": 4, "age": 1, "score": 1e9, "years": 0, "w": weight, "died": 1}
    other = pl.concat([one, pl.DataFrame([newcomer] * 3, one.schema)])
    outcome = {"bounds": (0, 4), "role": "describe"}
    columns = {"x": {"bounds": (0, 4), "sd": True, "quartiles": True}, "age": outcome}
    schema = {
        "person": "who",
        "cohort": {"where": {"age": {"from": 0.5}}, "keep": "first", "order_by": "age"},
        "survey": {"weight": "w", "most": 4},
        "contrasts": {"adjust": ["age"]},
        "columns": columns | {"score": outcome, "years": {**outcome, "event": "died"}},
    }
    model = PrivateKMeans(2, epsilon=3, delta=delta, schema=schema, random_state=0)
    first, second, changes = replayed(model.publish, one, other)
    assert first == second
    assert first.contrasts()["adjusted"].any()
    assert_within_sensitivity(changes, first.guarantee.draws)


@pytest.mark.parametrize("unit", [{"person": "who"}, {"person": "who", "rows_per_person": 2}])
@pytest.mark.parametrize("others", [{}, {"age": {"bounds": (0, 100)}, "own": {"vector": 2}}])
def test_sets_with_one_more_person_give_the_same_result(replayed, unit, others):
    """The newcomer has a thousand items of their own, and shares none that only one other has."""
    rng = np.random.default_rng(0)
    codes = rng.integers(15, size=(4000, 4)) + 15 * (np.arange(4000) % 2)[:, None]
    one = pl.DataFrame({"who": np.arange(4000) // 2, "age": 50, "codes": codes.tolist()})
    one = one.with_columns(own=pl.Series(rng.normal(size=(4000, 2)).tolist()))
    newcomer = {"who": -1, "age": 999, "codes": [0, 1, *range(100, 1100)], "own": [1e300, 1.0]}
    other = pl.concat([one, pl.DataFrame([newcomer] * 5, one.schema)])
    columns = {"codes": {"items": "discover"}, **others}
    model = PrivateKMeans(2, epsilon=5, schema={**unit, "columns": columns}, random_state=0)
    first, second, changes = replayed(model.publish, one, other)
    assert first == second
    assert len(first.schema_.columns["codes"].items) == 30
    assert_within_sensitivity(changes, first.guarantee.draws)
