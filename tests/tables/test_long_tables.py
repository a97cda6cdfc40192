"""Many columns that `where` cuts from one long table."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from privclust.schema.schema import Schema
from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table

CODES = [f"C{at}" for at in range(30)]


@pytest.fixture
def results(tmp_path):
    rng, rows = np.random.default_rng(0), 4000
    table = pl.DataFrame(
        {
            "id": rng.integers(100, 160, rows),
            "code": rng.choice(CODES, rows),
            "day": rng.permutation(rows),
            "value": rng.uniform(1, 50, rows).round(1),
        }
    )
    table.write_csv(tmp_path / "results.csv")
    return table


def opened(tmp_path, columns):
    schema = Schema(person="id", columns=columns)
    return open_table(tmp_path / "results.csv", ReadOptions(schema))


def test_each_column_has_its_own_rows(tmp_path, results, monkeypatch):
    monkeypatch.setattr("privclust.tables.cells.selection.BLOCK_CELLS", 8000)
    last = {"from": "value", "aggregate": "last", "order_by": "day"}
    columns, value, expected = {"value": {}}, pl.col("value"), [pl.col("value").mean()]
    for code, other in pairwise(CODES):
        late = {"code": [code, other.lower()], "day": {"from": 2000}}
        columns[code] = last | {"where": {"code": code}}
        columns[f"late {code}"] = {"from": "value", "aggregate": "sum", "where": late}
        columns[f"any {code}"] = {"aggregate": "any", "where": {"code": code}}
        own, either = pl.col("code") == code, pl.col("code").is_in([code, other])
        expected += [
            value.sort_by("day").filter(own.sort_by("day")).last().alias(code),
            value.filter(either & (pl.col("day") >= 2000)).sum().alias(f"late {code}"),
            own.any().alias(f"any {code}"),
        ]
    found = np.vstack(list(opened(tmp_path, columns).table().blocks.run(np.asarray, "")))
    truth = results.group_by("id").agg(expected).drop("id").sort("value").cast(pl.Float64)
    np.testing.assert_allclose(found[np.argsort(found[:, 0])], truth.to_numpy())


def test_the_rows_take_no_more_room_for_more_columns(tmp_path, results):
    def held(width):
        columns = {code: {"from": "value", "where": {"code": code}} for code in CODES[:width]}
        file = opened(tmp_path, columns)
        return sum(file.read(file.schema.columns).rows.rows.run(lambda rows: rows.nbytes, ""))

    assert held(30) - held(1) < 20 * len(results)


def test_a_notice_names_the_column_whose_rows_are_at_fault(tmp_path, results):
    odd = pl.DataFrame({"id": 100, "code": ["C1"] * 2 + ["C2"] * 5, "day": 0})
    odd = odd.with_columns(value=pl.Series(["high"] * 2 + ["9999"] * 5))
    pl.concat([results, odd], how="vertical_relaxed").write_csv(tmp_path / "results.csv")
    columns = {code: {"from": "value", "where": {"code": code}} for code in (*CODES[:4], "C99")}
    notices = " ".join(opened(tmp_path, columns).table().notices)
    assert "not numbers count as missing: 2 in 'C1'." in notices
    assert "count as numbers: 9999 in 'C2'." in notices
    assert "No row has 'code = C99'" in notices
