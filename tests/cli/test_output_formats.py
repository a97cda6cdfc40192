from pathlib import Path

import fastexcel
import numpy as np
import polars as pl
import pytest

from privclust.tables.writing import xlsx as xlsx_output

pytestmark = pytest.mark.usefixtures("people")
CLUSTER = "cluster people.csv -k 2 --epsilon 1 --bounds 0:150 --seed 0 --out out"
TYPED = pytest.mark.parametrize("name", ["t.parquet", "t.XLSX"])


def read(name):
    if name.endswith(".parquet"):
        return pl.read_parquet(name)
    return fastexcel.read_excel(name).load_sheet(0).to_polars()


@TYPED
def test_predict_keeps_an_identifiers_zeros(done, people, name):
    done(CLUSTER)
    assert "plain CSV" not in done(f"predict out people.csv --keep patient_id --out {name}").err
    expected = pl.read_csv("out/confidential/labels.csv").with_columns(people["patient_id"])
    assert read(name).to_dicts() == expected.to_dicts()


@pytest.mark.parametrize(("name", "told"), [("t.tsv", True), ("t.csv.gz", True), ("t", False)])
def test_any_other_name_is_csv(done, name, told):
    done(CLUSTER)
    assert ("plain CSV" in done(f"predict out people.csv --out {name}").err) == told
    assert Path(name).read_bytes() == Path("out/confidential/labels.csv").read_bytes()


@TYPED
@pytest.mark.parametrize("method", ["mdav", "synthetic --epsilon 1 --schema s.toml"])
def test_rejoin_reads_what_analyze_writes(done, people, name, method):
    levels = np.array(["=1+1", "007", "7.50"])[np.arange(3000) % 3]
    people.with_columns(
        cluster=levels, weight=people["weight"].scatter(range(900), None)
    ).write_csv("people.csv")
    Path("s.toml").write_text(
        "[columns]\nage = { bounds = [0, 100] }\nweight = { bounds = [0, 150] }\n"
        'cluster = { categories = ["=1+1", "007", "7.50"] }'
    )
    done(f"protect people.csv --method {method} --out out")
    rejoined = []
    for labels in ("t.csv", name):
        done(f"analyze out -k 2 --out {labels}")
        done(f"rejoin out {labels} --force")
        rejoined.append(Path("out/confidential/labels.csv").read_text())
    assert rejoined[0] == rejoined[1]
    text = {"token": pl.String, "input_cluster": pl.String}
    text = {column: kind for column, kind in text.items() if column in read(name)}
    assert read(name).to_dicts() == pl.read_csv("t.csv", schema_overrides=text).to_dicts()


@pytest.mark.parametrize("words", [0, 1, 10_000])
def test_a_column_that_analyze_leaves_out_loses_no_cell(done, words):
    done("protect people.csv --method synthetic --epsilon 1 --bounds 0:150 --out out")
    copy = pl.read_csv("out/protected.csv")
    if words:
        word = pl.when(pl.int_range(pl.len()) < words).then(pl.lit("heavy"))
        copy = copy.with_columns(weight=word.otherwise(pl.col("weight").cast(pl.String)))
    copy.write_csv("out/protected.csv")
    done("analyze out -k 2 --exclude weight --out t.parquet")
    assert read("t.parquet").drop("cluster").rows() == copy.rows()


@TYPED
def test_the_cloud_commands_follow_the_extension(done, people, name):
    done("cloud encrypt people.csv --scheme ppcm --key key --out table")
    done(f"cloud decrypt table --key key --out {name}")
    assert read(name).columns == ["age", "weight"]
    np.testing.assert_allclose(read(name), people["age", "weight"], atol=1e-3)
    people[:5].write_csv("q.csv")
    for out in ("t.csv", name):
        done(f"cloud neighbours table q.csv --key key -k 2 --out {out} --force")
    np.testing.assert_allclose(read(name), pl.read_csv("t.csv"), rtol=1e-14)


@pytest.mark.parametrize(
    ("before", "line", "work"),
    [
        (CLUSTER, "predict out people.csv", "runs.labels.LabelSheet.frames"),
        (
            "protect people.csv --method rbt --out out",
            "analyze out -k 2",
            "handover.analyze._points",
        ),
        *(
            ("cloud encrypt people.csv --scheme ppcm --key key --out table", line, work)
            for line, work in (
                ("cloud decrypt table --key key", "cloud.runs.decrypt"),
                ("cloud neighbours table people.csv -k 1 --key key", "cloud.runs.search"),
            )
        ),
    ],
)
def test_too_many_rows_are_refused_before_the_work(done, refused, monkeypatch, before, line, work):
    done(before)
    monkeypatch.setattr(xlsx_output, "MAX_ROWS", 2999)
    monkeypatch.setattr(f"privclust.{work}", lambda *_: pytest.fail("The work began."))
    assert "needs 3,000" in refused(f"{line} --out t.xlsx")
