"""The round trip of `protect`, `analyze` and `rejoin`, and `rank`."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from privclust.runs.registry import GROUPING, OBFUSCATING

pytestmark = pytest.mark.usefixtures("people")
RPPP = "protect people.csv --method rppp --out out"
MDAV = "protect people.csv --method mdav --out out"


def text(path):
    return pl.read_csv(path, infer_schema=False)


@pytest.mark.parametrize("method", OBFUSCATING | GROUPING)
@pytest.mark.usefixtures("fixed_chance")
def test_the_round_trip_finds_the_groups_without_the_table(done, people, method):
    done(f"protect people.csv --method {method} --label group --keep patient_id --out out")
    Path("people.csv").unlink()
    assert {path.name for path in Path("out").iterdir()} == {
        "protected.csv",
        "guarantee.json",
        "report.html",
        "confidential",
    }
    assert all(path.stat().st_mode & 0o077 == 0 for path in Path("out/confidential").iterdir())
    assert not {"patient_id", "group", "row"} & set(text("out/protected.csv").columns)
    assert json.loads(Path("out/guarantee.json").read_text())["format"] == 2
    assert "NOT PRIVATE" not in Path("out/report.html").read_text()
    assert "NOT PRIVATE" in Path("out/confidential/beside.html").read_text()

    done("analyze out/protected.csv -k 2 --out out/labels.csv")
    assert "Do not share" in done("rejoin out out/labels.csv").out
    labels = text("out/confidential/labels.csv")
    assert labels["patient_id"].equals(people["patient_id"])
    assert adjusted_rand_score(people["group"], labels["cluster"]) > 0.95
    ages = pl.read_csv("out/confidential/segments.csv")["age"].sort()
    assert ages.to_list() == pytest.approx([30, 70], abs=1)


def test_the_copy_is_shuffled_and_its_tokens_are_fresh(done):
    done(MDAV)
    tokens = text("out/protected.csv")["token"]
    places = pl.read_parquet("out/confidential/units.parquet").with_row_index()
    order = tokens.to_frame().join(places, on="token", maintain_order="left")["index"]
    assert abs(np.corrcoef(order, np.arange(3000))[0, 1]) < 0.15  # eight standard errors
    assert "no longer be rejoined" in done(f"{MDAV} --force").err
    assert not set(tokens) & set(text("out/protected.csv")["token"])


def test_filtered_rows_get_the_nearest_centre(done, people):
    done(f"{RPPP} --set filter=strict")
    assert len(text("out/protected.csv")) < 2500
    done("analyze out/protected.csv -k 2 --out labels.csv")
    assert "nearest centre" in done("rejoin out labels.csv").out
    found = text("out/confidential/labels.csv")["cluster"]
    assert adjusted_rand_score(people["group"], found) > 0.95


def test_groups_count_people_and_every_visit_is_labelled(done, people):
    nobody = people[:1].with_columns(patient_id=pl.lit(None, pl.String))
    pl.concat([people[:40]] * 3 + [nobody]).write_csv("people.csv")
    Path("s.toml").write_text('[columns]\nage = {}\ngroup = {categories = ["young", "old"]}')
    done(f"{MDAV} --person patient_id --schema s.toml --set publish=ranges --group-size 7 --force")
    copy = text("out/protected.csv").drop("token")
    assert len(copy) == 40
    assert copy.group_by(copy.columns).len()["len"].min() >= 7
    done("analyze out/protected.csv -k 2 --out labels.csv")
    assert "young" in done("rejoin out labels.csv").out
    found = text("out/confidential/labels.csv")["cluster"].to_list()
    assert found == [*found[:40] * 3, "-1"]


def test_identifiers_and_row_numbers_stay_home(done, people):
    people.with_row_index("n").with_columns(badge=pl.col("n") * 7, token=1).write_csv("people.csv")
    done(f"{MDAV} --keep badge")
    assert text("out/protected.csv").columns == ["token", "age", "weight", "input_token"]
    done(f"{MDAV} --columns patient_id,age,weight --label weight --force")
    assert text("out/protected.csv").columns == ["token", "age"]


def test_a_seeded_copy_is_confidential(done):
    assert "May be shared" not in done(f"{RPPP} --seed 1").out
    assert [path.name for path in Path("out").iterdir()] == ["confidential"]
    assert "NOT PRIVATE" in Path("out/confidential/report.html").read_text()
    again = done(f"{RPPP}2 --key out/confidential/key.json")
    assert "May be shared" not in again.out


def test_analyze_keeps_a_mapped_copy_s_distances(done):
    wide, narrow = np.linspace(0, 10, 200), np.arange(200) % 2 / 10
    tokens = [f"t{at}" for at in range(200)]
    pl.DataFrame({"token": tokens, "t1": wide, "t2": narrow}).write_csv("copy.csv")
    done("analyze copy.csv -k 2 --out labels.csv")
    assert adjusted_rand_score(wide > 5, text("labels.csv")["cluster"]) > 0.9


def test_analyze_reads_a_copy_under_a_title_but_not_a_damaged_one(done, refused):
    done(MDAV)
    done("analyze out -k 2 --out clean.csv")
    Path("titled.csv").write_text(f"Our copy\n\n{Path('out/protected.csv').read_text()}")
    done("analyze titled.csv -k 2 --out titled-labels.csv")
    assert text("titled-labels.csv").equals(text("clean.csv"))
    for cell in ("", "about 31"):
        copy = text("out/protected.csv")
        copy[0, "age"] = cell
        copy.write_csv("damaged.csv")
        assert f"also {cell!r}" in refused("analyze damaged.csv -k 2 --out labels.csv")


def test_a_label_s_case_makes_no_class(done, people):
    clean = done("rank people.csv --label group").out
    shouted = pl.when(pl.col("weight") % 2 < 1).then(pl.col("group").str.to_uppercase())
    people.with_columns(group=shouted.otherwise("group")).write_csv("people.csv")
    assert done("rank people.csv --label group").out == clean


def test_no_key_is_ever_lost(done, refused):
    done(RPPP)
    key = Path("out/confidential/key.json")
    first = key.read_bytes()
    assert "--force" in refused(RPPP)
    assert "Notice: The key was used before" in done(f"{RPPP} --force --key {key}").err
    assert key.read_bytes() == first
    assert "earlier key is kept" in done(f"{RPPP} --force").err
    (earlier,) = key.parent.glob("earlier-key-*")
    assert earlier.read_bytes() == first != key.read_bytes()


def test_labels_come_from_any_tool_but_must_match(done, refused):
    done(MDAV)
    copy = pl.read_csv("out/protected.csv")
    labels = copy.select(
        kind=pl.when(pl.col("age") > 50).then(pl.lit("=old")).otherwise(pl.lit("young")),
        Token="token",
    )
    for wrong, message in (
        (labels[1:], "no label: 1"),
        (pl.concat([labels, labels[:2]]), "repeated tokens: 2"),
        (labels.with_columns(pl.col("Token") + "x"), "not in it: 3,000"),
        (labels.drop("Token"), "no column 'token'"),
        (copy, "--columns"),
        (labels.with_columns(kind=pl.Series(["NaN", *"12" * 1499, "1"])), "no label in 'kind': 1"),
        (labels.with_columns(kind=pl.Series(["#REF!", *"12" * 1499, "1"])), "no label in"),
        (labels.with_columns(kind=pl.Series(["see note", *"12" * 1499, "1"])), "also 'see note'"),
    ):
        wrong.write_csv("labels.csv")
        assert message in refused("rejoin out labels.csv")
    labels.write_csv("labels.csv", separator=";")
    done("rejoin out labels.csv")
    assert set(text("out/confidential/labels.csv")["cluster"]) == {"'=old", "young"}
    Path("out/confidential/units.parquet").write_bytes(b"cut short")
    assert "damaged" in refused("rejoin out labels.csv --force")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{MDAV} --group-size 3001", "smaller group size"),
        (f"{RPPP} --group-size 5", "takes no --group-size"),
        (f"{RPPP} --key absent.json", "absent.json"),
        (f"{MDAV} --label grop", "Did you mean 'group'"),
        ("protect people.csv --method mdaw --out out", "Did you mean 'mdav'"),
        ("analyze people.csv -k 2 --out labels.csv", "no column 'token'"),
        ("rejoin out people.csv", "privclust protect"),
        ("rank people.csv --plot ranks.png", "ranks.html"),
    ],
)
def test_mistakes_change_nothing(refused, line, message):
    assert message in refused(line)


def test_rank_puts_the_telling_column_first(done, people):
    noise = np.random.default_rng(0).random(3000)
    people.insert_column(0, pl.Series("<b>noise", noise)).write_csv("people.csv")
    out = done("rank people.csv --label group --plot ranks.html").out
    assert out.index("age") < out.index("<b>noise")
    assert "LDA" in out
    assert "LDA" not in done("rank people.csv").out
    page = Path("ranks.html")
    assert page.stat().st_mode & 0o077 == 0
    assert "NOT PRIVATE" in page.read_text()
    assert "&lt;b&gt;noise" in page.read_text()


@pytest.mark.parametrize("method", ["rppp", "mdav"])
@pytest.mark.usefixtures("fixed_chance")
def test_any_name_will_do_and_bounds_clip(done, method):
    names = ["=b", "size", "cluster", "*"]
    ages = np.tile([10, 70], 30) + np.arange(60) / 10  # too far apart for RPPP's noise to mix
    pl.DataFrame(dict.fromkeys(names, ages)).write_csv("odd.csv")
    Path("s.toml").write_text("[columns]\nsize = {bounds = [0, 50]}")
    done(f"protect odd.csv --method {method} --out out")
    done(f"protect odd.csv --method {method} --schema s.toml --out clipped")
    for folder in ("out", "clipped"):
        done(f"analyze {folder}/protected.csv -k 2 --out {folder}.csv")
        done(f"rejoin {folder} {folder}.csv")
    header = ["cluster", "size", "'=b", "input_size", "input_cluster", "*"]
    assert text("out/confidential/segments.csv").columns == header
    assert pl.read_csv("clipped/confidential/segments.csv")["input_size"].max() == 50


def test_analyze_always_gives_the_same_labels(done):
    done(MDAV)
    done("analyze out/protected.csv -k 3 --out first.csv")
    done("analyze out/protected.csv -k 3 --out second.csv")
    assert text("first.csv").equals(text("second.csv"))


def test_the_shared_page_tells_nothing_that_the_copy_does_not(done, people):
    people.with_columns(withheld=pl.col("age") % 0.37).write_csv("people.csv")
    done(f"{RPPP} --set filter=strict")
    page = Path("out/report.html").read_text()
    assert f"{len(text('out/protected.csv')):,} lines" in page
    assert not any(word in page for word in ("3,000", "withheld", ">age<", "people.csv"))
    done("protect people.csv --method upa --label group --out upa")
    assert "withheld" not in Path("upa/report.html").read_text()
    assert "withheld" in Path("upa/confidential/beside.html").read_text()


@pytest.mark.parametrize("method", ["mdav", "gccg"])
@pytest.mark.parametrize("extra", ["", ', role = "describe"'])
@pytest.mark.usefixtures("fixed_chance")
def test_a_described_category_does_not_make_the_segments(done, people, method, extra):
    people.with_columns(
        pl.Series("=sex", np.random.default_rng(0).integers(2, size=3000))
    ).write_csv("people.csv")
    Path("s.toml").write_text(f'[columns]\nage = {{}}\n"=sex" = {{categories = [0, 1]{extra}}}')
    done(f"protect people.csv --method {method} --schema s.toml --out out")
    assert "Not clustered on" in done("analyze out -k 2 --out labels.csv").err
    done("rejoin out labels.csv")
    found = text("out/confidential/labels.csv")["cluster"]
    assert adjusted_rand_score(people["group"], found) > 0.95
    Path("out/guarantee.json").unlink()
    assert "No guarantee.json" in done("analyze out -k 2 --out labels.csv --force").err


def test_a_sensitive_column_is_carried_and_can_be_made_diverse(done, refused, people):
    rng = np.random.default_rng(0)
    ill = rng.choice(["no", "yes", ""], 3000, p=[0.8, 0.1, 0.1])
    cost = pl.Series(rng.integers(9, size=3000) * 100.125).scatter(0, None)
    people.with_columns(ill=ill, cost=cost).write_csv("people.csv")
    Path("s.toml").write_text(
        '[columns]\nill = {categories = ["no", "yes"], role = "describe"}\nage = {}\n'
        'cost = {bounds = [0, 1], role = "describe"}'
    )
    line = f"{MDAV} --schema s.toml --force"

    def groups():
        kinds = pl.col("ill", "cost").drop_nulls().n_unique()
        return text("out/protected.csv").group_by("age").agg(kinds, pl.len())

    told = " ".join(done(line).err.split())
    exposed = groups().filter(pl.col("ill") < 2)["len"].sum()
    assert f"{exposed:,} of 3,000 rows ({exposed / 3000:.1%})" in told
    assert "other than those of 'ill', 'cost'" in Path("out/guarantee.json").read_text()
    assert "different values of" not in Path("out/guarantee.json").read_text()

    done(f"{line} --set diversity=2")
    assert groups().drop("age").min().row(0)[::2] == (2, 5)
    assert groups()["cost"].min() >= 2
    tokens = pl.read_parquet("out/confidential/units.parquet")["token"].to_frame()
    copy = tokens.join(pl.read_csv("out/protected.csv"), on="token", maintain_order="left")
    assert copy["cost"].to_list() == cost.to_list()
    assert copy["ill"].fill_null("").to_list() == ill.tolist()
    done("analyze out -k 2 --columns cost,ill --out labels.csv")
    done("rejoin out labels.csv")
    assert "cost" in text("out/confidential/segments.csv").columns
    assert "the whole table has 2" in refused(f"{line} --set diversity=3")
    assert "the copy has none" in refused(f"{MDAV} --force --set diversity=2")


def test_diversity_is_checked_on_the_file(refused):
    pl.DataFrame({"a": [3, 1, 4, 1, 5], "b": ["=x"] * 4 + ["'=x"]}).write_csv("t.csv")
    Path("s.toml").write_text(
        """[columns]\na = {}\nb = {categories = ["=x", "'=x"], role = "describe"}"""
    )
    line = "protect t.csv --method mdav --schema s.toml --set diversity=2 --out out"
    assert "not 2-diverse" in refused(line)


@pytest.mark.parametrize("stated", [True, False])
def test_analyze_adds_labels_to_a_synthetic_copy_s_lines(done, refused, stated):
    rng, high = np.random.default_rng(0), np.arange(400) % 2
    copy = pl.DataFrame(
        {
            "cost": pl.Series(rng.lognormal(7 * high, 0.8 if stated else 0.05)).scatter(
                [0, 2, 5], None
            ),
            "cluster": pl.Series(np.array(["a|b", "None"])[high]).scatter([6, 7], None),
            "=ward": rng.integers(3, size=400) * stated,
        }
    )
    copy.rename({"=ward": "'=ward"}).write_csv("protected.csv")
    uses = {
        "cost": {"knee": 1, "weight": 2},
        "cluster": {"kind": "category", "weight": 0.1},
        "=ward": {"kind": "category", "weight": 0},
    }
    statement = {"method": "synthetic", "guarantee": {"kind": "differential-privacy"}}
    assert "needs its guarantee.json" in refused("analyze protected.csv -k 2 --out labels.csv")
    Path("guarantee.json").write_text(json.dumps(statement | {"columns": uses if stated else {}}))
    done("analyze protected.csv -k 2 --out labels.csv")
    lines = text("labels.csv")
    assert lines.columns == ["cost", "input_cluster", "'=ward", "cluster"]
    assert lines.drop("cluster").rows() == text("protected.csv").rows()
    assert adjusted_rand_score(high, lines["cluster"]) > 0.95
    Path("guarantee.json").write_text(json.dumps(statement | {"format": 4}))
    assert "newer privclust" in refused("analyze protected.csv -k 2 --out again.csv")
