"""Users' mistakes. Each must be explained, change no file, and spend no privacy."""

from pathlib import Path

import pytest

from privclust import PrivateKMeans

pytestmark = pytest.mark.usefixtures("people")

CLUSTER = "cluster people.csv -k 2 --epsilon 1 --out out"


@pytest.fixture
def no_spending(monkeypatch):
    monkeypatch.setattr(PrivateKMeans, "publish", lambda *_: pytest.fail("Privacy was spent."))


@pytest.mark.usefixtures("no_spending")
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        *((f"--epsilon {value}", "epsilon") for value in ("0", "-1", "nan", "inf")),
        *((f"--delta {value}", "delta") for value in ("-0.1", "1", "nan")),
        ("-k 0", "clusters"),
        ("--seed -1", "seed"),
        ("--method kmean", "Choose from: kmeans"),
        ("--bounds age=100:18", "reversed"),
        ("--bounds 0:inf", "finite"),
        ("--bounds age=18-100", "NAME=LOW:HIGH"),
        ("--bounds agee=18:100", "Did you mean 'age'?"),
        ("--columns age,wieght", "Did you mean 'weight'?"),
        ("--exclude wieght", "Did you mean 'weight'?"),
        ("--keep patient", "Did you mean 'patient_id'?"),
        ("--keep patient_id --no-labels", "Drop one"),
        ("--exclude age,weight", "column"),
        ("--schema absent.toml", "absent.toml"),
        ("--encoding klingon", "klingon"),
        ("--out people.csv", "not a folder"),
    ],
)
def test_a_bad_option(refused, options, expected):
    assert expected in refused(f"{CLUSTER} {options}")


@pytest.mark.usefixtures("no_spending")
@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ("[columns.age]\nbounds = [100, 18]", "reversed"),
        ("[columns.wieght]", "Did you mean 'weight'?"),
        ("[columns.age", "not valid TOML"),
    ],
)
def test_a_bad_schema(refused, schema, expected):
    Path("schema.toml").write_text(schema)
    assert expected in refused(f"{CLUSTER} --schema schema.toml")


@pytest.mark.usefixtures("no_spending")
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "empty"),
        (b"name,town\nAda,Leeds\nBo,York\n", "column"),
        ("âge,b\n1,2\n".encode("cp1252"), "--encoding"),
    ],
)
def test_a_bad_table(refused, content, expected):
    Path("people.csv").write_bytes(content)
    assert expected in refused(CLUSTER)


def test_an_absent_table(refused):
    assert "absent.csv" in refused("cluster absent.csv --epsilon 1 --out out")


def test_too_few_rows_to_estimate_bounds_shows_how_to_declare_them(refused, people):
    people.head(5).write_csv("people.csv")
    assert "--bounds" in refused(CLUSTER, "--seed", 0)


def test_an_earlier_result_is_kept_without_force(privclust, refused, request):
    assert privclust(CLUSTER).status == 0
    request.getfixturevalue("no_spending")
    assert "--force" in refused(CLUSTER)


def test_an_earlier_result_outlives_a_forced_run_that_fails(privclust, refused):
    assert privclust(CLUSTER).status == 0
    refused(f"{CLUSTER} --force --columns height")


def test_an_interrupt_while_labelling_leaves_no_labels(privclust, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("privclust.runs.labels.write_csv", interrupt)
    assert privclust(CLUSTER).status == 130
    assert {path.stem for path in Path("out").glob("*.*")} == {
        "overall",
        "release",
        "report",
        "segments",
    }
    assert not list(Path("out").rglob("*labels*"))
