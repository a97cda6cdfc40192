import csv
import io
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import kendalltau
from sklearn.base import clone

from privclust.errors import OutputError, ParameterError, PrivclustWarning, TableError
from privclust.protect.anonymity import AKA, GCCG, MDAV, UPA, verify
from privclust.schema.schema import Schema
from privclust.tables.frames import as_table
from privclust.tables.writing.csv import write_csv

METHODS = [MDAV, GCCG, AKA, UPA]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", METHODS)
@settings(deadline=None, derandomize=True, max_examples=50)
@given(st.data(), st.integers(2, 6), st.sampled_from(["means", "ranges"]))
def test_any_table_is_anonymous_as_written(method, data, size, publish):
    count = data.draw(st.integers(size, 40))
    numbers = data.draw(arrays(float, (count, 2), elements=st.floats()))
    codes = data.draw(arrays(float, count, elements=st.sampled_from([0, 1, 29, np.nan])))
    frame = pl.DataFrame({"a": numbers[:, 0], "b": numbers[:, 1], "c": codes, "d": np.ones(count)})
    schema = Schema(columns={"a": {}, "b": {}, "c": {"categories": list(range(30))}, "d": {}})
    model = method(size, publish)
    centres = model.fit_transform(as_table(frame, schema))

    file = io.BytesIO()
    write_csv(file, model.copy_.columns, [model.copy_])
    lines = list(csv.reader(io.StringIO(file.getvalue().decode())))[1:]
    assert len(lines) == count
    assert min(Counter(map(tuple, lines)).values()) >= size
    assert min(Counter(map(tuple, centres)).values()) >= size
    assert np.isfinite(model.copy_.drop("c", strict=False).cast(pl.Float64).to_numpy()).all()
    assert 0 <= model.loss_ <= 1
    if publish == "ranges" and "a" in model.selected_:
        low, high = model.copy_["a_min", "a_max"].cast(pl.Float64).to_numpy().T
        assert ((low <= numbers[:, 0]) & (numbers[:, 0] <= high))[np.isfinite(numbers[:, 0])].all()


def test_means_are_in_original_units_and_order():
    rows = np.random.default_rng(0).normal([50, 0.002], [10, 0.001], (103, 2))
    model = MDAV()
    centres = model.fit_transform(rows)
    expected = np.array([rows[model.groups_ == number].mean(axis=0) for number in model.groups_])
    np.testing.assert_allclose(centres, expected)
    assert (abs(model.copy_.cast(pl.Float64).to_numpy() - expected) < [0.01, 1e-6]).all()


def test_categories_are_grouped_on_and_spelled_out():
    frame = pl.DataFrame({"age": [20, 21, 22, 23, 60, 61, 62], "sex": list("FMFMFMM")})
    schema = Schema(columns={"age": {}, "sex": {"categories": ["F", "M"]}})
    assert MDAV(2, schema=schema).fit(frame[:4]).copy_["sex"].to_list() == list("FMFM")
    assert MDAV(7, schema=schema).fit(frame).copy_.row(0) == ("38.43", "M")
    assert MDAV(7, "ranges", schema=schema).fit(frame).copy_.row(0) == ("20", "62", "F|M")


def test_groups_count_people():
    visits = pl.DataFrame({"who": np.repeat(list("abcdef"), 5), "x": np.repeat(np.arange(6), 5)})
    schema = Schema(person="who")
    model = MDAV(3, schema=schema)
    assert sorted(model.fit_transform(visits).ravel()) == [1, 1, 1, 4, 4, 4]
    assert model.copy_.columns == ["x"]
    assert model.guarantee_.headline == "k-anonymity in groups of 3 or more people"
    with pytest.raises(ParameterError, match="number of people is only 6"):
        MDAV(7, schema=schema).fit(visits)
    with pytest.raises(ParameterError, match="would count rows"):
        model.fit(as_table(visits.select("x")))


def test_gaps_do_not_publish_a_lone_value():
    nan = np.nan
    rows = [[0, 10, 77], [0, nan, nan], [0, np.inf, nan], [9, 20, nan], [9, 30, nan], [9, 40, nan]]
    with pytest.warns(PrivclustWarning) as notes:
        centres = MDAV(3).fit_transform(rows)
    assert centres[0].tolist() == pytest.approx([0, (10 + 25 + 25) / 3])
    assert "'column_3'" in str(notes[0].message)


def test_declared_bounds_hide_an_extreme():
    model = GCCG(2, schema=Schema(columns={"age": {"bounds": (18, 90)}}))
    with pytest.warns(PrivclustWarning, match="clipped"):
        assert model.fit([[80], [117]]).copy_.row(0) == ("80", "90")


def test_gccg_and_aka_differ_in_their_seeds():
    rows = [[0], [1], [5], [6], [7], [20]]
    assert GCCG(2).fit(rows).groups_.tolist() == [2, 2, 1, 1, 0, 0]
    rows = [[10, 10], [9, 9], [0, 8], [7, 0], [0, 6], [5, 0], [0, 0], [1, 1]]
    assert GCCG(2).fit(rows).groups_.tolist() == [0, 0, 1, 2, 1, 2, 3, 3]
    assert AKA(2).fit(rows).groups_.tolist() == [0, 0, 1, 3, 1, 3, 2, 2]


def test_upa_drops_irrelevant_and_redundant_columns():
    rng = np.random.default_rng(0)
    label = np.arange(300) % 2
    good, fair = rng.normal(6 * label), rng.normal(2 * label)
    rows = np.column_stack([good, -good, fair, *rng.normal(size=(3, 300))])
    model = clone(UPA()).fit(rows, label)
    assert model.selected_ in (["column_1", "column_3"], ["column_2", "column_3"])
    assert model.loss_ > 4 / 6


@pytest.mark.parametrize(("publish", "limit"), [("means", "undo its mean"), ("ranges", "real")])
def test_the_guarantee_owns_up(publish, limit):
    guarantee = MDAV(2, publish).fit([[1], [2]]).guarantee_
    assert (guarantee.kind, guarantee.group_size, guarantee.unit) == ("k-anonymity", 2, "row")
    for words in ("alike", limit, "intersected", "groups count rows"):
        assert words in str(guarantee)


@pytest.mark.parametrize("cells", [["1", "1", "1.0"], ["1", "1", None], []])
def test_verify_refuses_a_rare_row(cells):
    with pytest.raises(OutputError, match="not 2-anonymous"):
        verify(pl.DataFrame({"len": cells, "*": ["x"] * len(cells)}), 2)


@pytest.mark.parametrize(
    "model", [MDAV(1), MDAV(2.5), MDAV(publish="all"), MDAV(schema="a.toml"), UPA(keep=0)]
)
def test_bad_parameters(model):
    with pytest.raises(ParameterError):
        model.check()


def test_bad_tables():
    with pytest.raises(TableError, match="No column has a value"):
        MDAV(2).fit([[1], [np.nan]])
    with pytest.raises(ParameterError, match="only 0"):
        MDAV().fit(np.empty((0, 2)))
    schema = Schema(columns={"a": {}, "a_min": {"categories": ["x"]}})
    with pytest.raises(TableError, match="two columns named 'a_min'"):
        GCCG(2, schema=schema).fit([[1, "x"], [2, "x"]])


def test_upa_s_redundancy_is_kendall_s_tau_with_ties():
    rng = np.random.default_rng(0)
    first = rng.integers(5, size=300)
    rows = np.column_stack([first, rng.integers(3, size=300) - first])
    tau = abs(kendalltau(*rows.T).statistic)
    kept = [UPA(keep=1, redundancy=tau + gap).fit(rows).selected_ for gap in (-1e-9, 1e-9)]
    assert list(map(len, kept)) == [1, 2]


@pytest.mark.parametrize("method", METHODS)
@settings(deadline=None, derandomize=True, max_examples=25)
@given(st.data(), st.integers(2, 4), st.integers(2, 4))
def test_any_table_with_enough_values_is_made_diverse(method, data, size, diversity):
    count = data.draw(st.integers(4, 40))
    ages = data.draw(arrays(float, count, elements=st.integers(0, 9)))
    costs = data.draw(arrays(float, count, elements=st.sampled_from([0, -0.0, 1, 2, 3, np.nan])))
    costs[:diversity] = range(diversity)
    schema = Schema(columns={"*": {"role": "describe"}, "age": {}})
    table = as_table(pl.DataFrame({"*": costs, "age": ages}), schema)
    lines = method(size, diversity=diversity).fit(table).copy_.rows()
    np.testing.assert_array_equal([float(line[-1] or "nan") for line in lines], costs)
    for group in {line[:-1] for line in lines}:
        held = [line[-1] for line in lines if line[:-1] == group]
        assert len(held) >= size
        assert len({float(cell) for cell in held if cell}) >= diversity


def test_sensitive_values_shape_no_group_and_merging_stays_local():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"age": rng.random(12_000), "ill": (rng.random(12_000) < 0.1) * 1.0})
    table = as_table(frame, Schema(columns={"age": {}, "ill": {"role": "describe"}}))
    assert (MDAV().fit(table).groups_ == MDAV().fit(frame["age"].to_frame()).groups_).all()
    assert MDAV(diversity=2).fit(table).loss_ < 0.01


def test_rounding_errors_of_a_person_s_mean_are_no_diversity():
    frame = pl.DataFrame({"id": list("abbb"), "age": [1, 2, 2, 2], "dose": [0.1] * 4})
    schema = Schema(person="id", columns={"age": {}, "dose": {"role": "describe"}})
    with pytest.raises(ParameterError, match="whole table has 1"):
        MDAV(2, diversity=2, schema=schema).fit(frame)
