"""Cells are read as what they mean, or the run stops and says what is unclear."""

from collections import Counter
from datetime import date, datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from privclust import PrivateKMeans
from privclust.errors import TableError
from privclust.schema.schema import Schema
from privclust.tables.frames import as_table
from privclust.tables.people.labels import label_people


def values(table):
    return np.vstack(list(table.blocks.run(np.asarray, "")))


def said(table):
    return " ".join(table.notices)


def of_cells(cells, as_of=None, **keys):
    """A table in which each cell is a person's."""
    frame = pl.DataFrame({"id": [f"{n:05}" for n in range(len(cells))], "v": cells})
    return as_table(frame, Schema(person="id", as_of=as_of, columns={"v": keys}))


def to_be_discovered(table):
    counts = Counter()
    for block in table.undiscovered.levels.run(dict, ""):
        counts.update(dict(block["v"].select("level", "units").rows()))
    return counts


@pytest.mark.parametrize("word", ["None", "Nil", "Unknown"])
def test_none_is_a_level(word, tmp_path):
    rows = (f"{n % 9},{cell}\n" for n, cell in enumerate(([word] * 3 + ["Mild", "NA"]) * 400))
    (tmp_path / "pain.csv").write_text("x,pain\n" + "".join(rows))
    columns = {"x": {"bounds": (0, 9)}, "pain": {"categories": "discover"}}
    model = PrivateKMeans(1, epsilon=100, schema={"columns": columns}, person=False, random_state=0)
    with pytest.warns(match="Inferred|seed|random_state"):
        release = model.publish(tmp_path / "pain.csv")
    assert release.schema_.columns["pain"].categories == (word, "Mild", "other")
    shares = [figures[0].estimate for figures in release.description.of("share")]
    assert shares == pytest.approx([0.75, 0.25, 0], abs=0.01)


def test_none_is_pooled_or_counted_as_any_other_level_unless_it_is_a_marker():
    cells = ["Mild", "None", "NA"]
    assert values(of_cells(cells, categories=["Mild", "rest"], other=True))[1] == 1
    assert "1 in 'v'" in said(of_cells(cells, categories=["Mild"]))
    assert to_be_discovered(of_cells(cells, categories="discover", missing="none")) == {"Mild": 1}
    assert values(of_cells(cells, aggregate="count", **{"from": "v"})).sum() == 1


@pytest.mark.parametrize(
    "yes, no",
    [("Y", "N"), ("1", "0"), ("3", "0.0"), ("2021-03-04", None), ("12.50", None), ("yes", "None")],
)
def test_any_takes_a_plain_reading(yes, no):
    table = of_cells([yes] * 20 + [no] * 180, aggregate="any")
    assert (values(table).mean(), table.notices) == (0.1, ())


@pytest.mark.parametrize(
    "yes, others",
    [("Seen", ["Not seen"]), ("1", ["2"]), ("Yes", ["No", "Refused"]), ("1", ["0", "-9"])],
)
def test_any_asks_what_means_yes(yes, others):
    cells = [yes] * 20 + (others * 180)[:180]
    with pytest.raises(TableError, match=r"'v' .* mean yes\?"):
        of_cells(cells, aggregate="any")
    assert values(of_cells(cells, aggregate="any", yes=yes.upper())).mean() == 0.1


def test_no_one_cell_stops_any_and_none_once_it_is_settled():
    assert "as yes: 1 in 'v'" in said(of_cells(["no", "no", "perhaps"], aggregate="any"))
    cells = ["J45", "E11", None, "0"]
    assert values(of_cells(cells, aggregate="any", yes="*")).ravel().tolist() == [1, 1, 0, 0]
    assert "No row has 'v = J54'" in said(of_cells(cells, aggregate="any", yes="J54"))
    saved = Schema(person="id", columns={"v": {"aggregate": "any"}})
    later = pl.DataFrame({"id": range(4), "v": cells})
    assert values(as_table(later, saved.for_labelling(saved.columns))).sum() == 2


def joined(names, others, **keys):
    """Each person has two further rows."""
    columns = {"n": {"table": "t", "aggregate": "count"}}
    schema = Schema(person="id", tables={"t": keys}, columns=columns)
    further = pl.DataFrame({"id": [*others, *others, "stranger"]})
    return as_table(pl.DataFrame({"id": names}), schema, tables={"t": further})


@pytest.mark.parametrize(
    "main, further", [("{:03}", "{}"), ("{}", "{:03}"), ("{}", "{}.0"), ("P{}", "p{}")]
)
def test_rewritten_identifiers_stop_a_join_until_the_schema_settles_it(main, further, small_blocks):
    names, others = ([form.format(n) for n in range(900)] for form in (main, further))
    same = len(set(names) & set(others))
    with pytest.raises(TableError, match=f"{same} identifiers match .* {900 - same} more .* zeros"):
        joined(names, others)
    assert values(joined(names, others, identifiers="exact")).sum() == 2 * same
    table = joined(names, others, identifiers="loose")
    assert values(table).ravel().tolist() == [2] * 900
    assert table.matches["t"] == (1801, 1800, 900, 0)
    assert label_people(table, lambda rows: rows[:, 0].astype(int))["id"].to_list() == names


def test_one_rewritten_identifier_is_only_pointed_out():
    table = joined(["07", "8"], ["7", "8"])
    assert sorted(values(table).ravel()) == [0, 2]
    assert "are left out: 1." in said(table)


@pytest.mark.parametrize(
    "usual, marker, shown",
    [
        (np.arange(360, 380) / 10, -200, "-200"),
        (np.arange(360, 380) / 10, 0, "0"),
        (np.arange(600, 2000), -200, "-200"),
        (np.arange(18, 90), 555, "555"),
        (np.arange(1, 6), 9, "9"),
        (np.arange(0, 2), 9, "9"),
    ],
)
def test_a_far_repeated_value_is_pointed_out_wherever_it_lies(
    read, small_blocks, usual, marker, shown
):
    cells = [*np.random.default_rng(0).choice(usual, 3000), *[marker] * 200]
    table, _ = read("v\n" + "".join(f"{cell}\n" for cell in cells))
    assert f"as numbers: {shown} in 'v'." in said(table)


def test_ordinary_columns_have_no_codes(read):
    rng, n = np.random.default_rng(0), 4000
    columns = {
        "counts": rng.poisson(1.5, n),
        "tail": rng.lognormal(3, 2, n).round(),
        "zeros": rng.lognormal(6, 1, n).round() * (rng.random(n) < 0.1),
        "groups": (rng.normal(size=n) + 80 * (rng.random(n) < 0.03)).round(1),
        "cylinders": rng.choice([4, 6, 8], n),
        "change": rng.integers(-3, 4, n),
    }
    assert "codes" not in said(read(pl.DataFrame(columns).write_csv())[0])


def test_a_far_repeated_date_is_pointed_out():
    born = [date(1980, 1, 1) + timedelta(17 * n) for n in range(500)] + [date(1900, 1, 1)] * 30
    assert "1900-01-01 in 'v'" in said(of_cells(born, "2025-01-01", since="years"))


@pytest.mark.parametrize("keys", [{}, {"categories": [1, 2]}, {"aggregate": "distinct"}])
def test_a_marker_that_matches_nothing_is_pointed_out(keys, small_blocks):
    cells = ["-9.0", *["1", "2"] * 500, "Refused"]
    table = of_cells(cells, missing=[-9, "refused", -99, "Declined"], **keys)
    assert table.notices == (
        "No cell has 'v = -99', 'v = Declined', which `missing` lists. Check the spelling.",
    )


@pytest.mark.parametrize(
    "keys, years",
    [
        ({}, [1951, 1999, 2025, 1926]),
        ({"latest_year": 2060}, [2051, 1999, 2025, 2026]),
        ({"where": {"v": {"to": date(2026, 12, 31)}}}, [1951, 1999, 2025, 2026]),
    ],
)
def test_no_two_digit_year_lies_after_as_of_unless_the_schema_says_so(keys, years):
    cells = ["02/03/51", "02/03/99", "02/03/25 10:15", "02/03/26", None]
    table = of_cells(cells, "2025-01-31", since="days", date_format="%d/%m/%y", **keys)
    expected = [(date(2025, 1, 31) - date(year, 3, 2)).days for year in years]
    assert_array_equal(values(table).ravel(), [*expected, np.nan])
    assert ("a century earlier: 1 in 'v'" in said(table)) == (not keys)


@pytest.mark.parametrize(
    "form, declared",
    [
        ("%Y-%m-%dT%H:%M:%S%z", False),
        ("%Y-%m-%d %H:%M:%S.%f %z", False),
        ("%Y-%m-%dT%H:%M:%S%z", True),
        ("%d/%m/%y %I:%M %p %z", True),
        ("%Y%m%d%H%M%z", True),
        ("%a %b %d %H:%M:%S %z %Y", True),
    ],
)
def test_a_moment_counts_on_its_written_day_and_its_offset_only_orders_it(form, declared):
    late = datetime(2024, 5, 6, 23, 30, tzinfo=timezone(timedelta(hours=-5)))
    earlier = datetime(2024, 5, 7, 9, 50, tzinfo=timezone(timedelta(hours=5, minutes=30)))
    frame = pl.DataFrame({"id": 1, "at": [f"{late:{form}}", f"{earlier:{form}}"], "x": [1, 2]})
    columns = {
        "days": {"from": "at", "since": "days", "aggregate": "max"},
        "on_the_6th": {"from": "x", "where": {"at": {"from": late.date(), "to": late.date()}}},
        "last": {"from": "x", "aggregate": "last", "order_by": "at"},
    }
    columns = {n: keys | {"date_format": form if declared else None} for n, keys in columns.items()}
    table = as_table(frame, Schema(person="id", as_of="2024-05-10", columns=columns))
    assert values(table).tolist() == [[4, 1, 1]]


def baskets(**keys):
    frame = pl.DataFrame({"id": np.arange(3600) // 3, "v": ["tea", "jam", "ale"] * 1200, "day": 1})
    return as_table(frame, Schema(person="id", columns={"v": keys}))


def test_people_with_several_levels_are_not_cut_to_one_unasked():
    with pytest.raises(TableError, match=r"several levels of 'v' \(1,200 of 1,200\)"):
        baskets(categories="discover")
    assert values(baskets(where={"v": "jam"}, aggregate="any")).all()


@pytest.mark.parametrize("keys", [{"commonest": True}, {"aggregate": "last", "order_by": "day"}])
def test_no_tied_level_is_discovered_by_its_spelling(keys, monkeypatch):
    counts = to_be_discovered(baskets(categories="discover", **keys))
    assert counts.total() == 1200
    assert counts == pytest.approx({"tea": 400, "jam": 400, "ale": 400}, abs=60)
    monkeypatch.setattr("privclust.tables.cells.selection.BLOCK_CELLS", 600)
    assert to_be_discovered(baskets(categories="discover", **keys)) == counts


@pytest.mark.parametrize("aggregate, level", [("mean", 0), ("first", 0), ("last", 2)])
def test_tied_levels_are_clustered_and_labelled_by_their_place_in_the_list(aggregate, level):
    order = {} if aggregate == "mean" else {"order_by": "day"}
    table = baskets(categories=["jam", "tea", "ale"], aggregate=aggregate, **order)
    (labels,) = table.row_labels(lambda rows: rows[:, 0]).run(set, "")
    assert set(values(table).ravel()) == labels == {level}
