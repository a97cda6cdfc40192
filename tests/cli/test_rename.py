import html
from pathlib import Path

import polars as pl
import pytest

from privclust import Release

CLUSTER = "cluster people.csv --columns age,weight --bounds 0:120 -k 2 --epsilon 5"


@pytest.fixture
def first(people, done):
    done(f"{CLUSTER} --out first")
    return Release.load("first/release.json")


@pytest.mark.parametrize("name", ["=SUM(A1)", "<script>x</script>", "[red]$x$[/]", "<r>x</r>"])
def test_a_name_stays_text_everywhere(first, privclust, name):
    labels = Path("first/confidential/labels.csv").read_bytes()
    status, out, _ = privclust("rename first", f"0={name}")
    assert status == 0
    assert f"0  {name}" in out
    assert Path("first/confidential/labels.csv").read_bytes() == labels
    assert html.escape(name) in Path("first/report.html").read_text(encoding="utf-8")
    assert pl.read_excel("first/segments.xlsx").columns[1] == name
    assert pl.read_csv("first/segments.csv")["name"][0] == ("'" if name[0] == "=" else "") + name
    assert html.escape(name) in Release.load("first/release.json")._repr_html_()


@pytest.mark.parametrize(
    "command",
    [
        CLUSTER,
        "recluster other -k 2",
        "describe other people.csv --epsilon 5",
        "rename other",
    ],
)
def test_a_result_follows_an_earlier_one(first, done, people, command):
    first = first.rename(["Ann", "Bob"])
    first.save("first/release.json")
    Path("other").mkdir()
    first.reordered([1, 0]).rename(["X", "Y"]).save("other/release.json")
    assert "Segment 1: " in done(f"{command} --follow first --out second").out
    second = Release.load("second/release.json")
    assert second.names == ["Ann", "Bob"]
    assert (second.predict(people) == first.predict(people)).all()
    assert set(pl.read_csv("second/changes.csv")["status"]) == {"kept"}
    assert "What changed" in Path("second/report.html").read_text(encoding="utf-8")
    assert pl.read_excel("second/segments.xlsx", sheet_name="Changes").columns[1] == "Ann"
    if (labels := Path("second/confidential/labels.csv")).exists():
        assert pl.read_csv(labels)["cluster"].to_list() == first.predict(people).tolist()


def test_renaming_in_place_keeps_the_files_modes(first, done):
    Path("first/report.html").chmod(0o600)
    done("rename first 0=Ann")
    assert Path("first/report.html").stat().st_mode & 0o777 == 0o600


def test_renaming_in_place_moves_and_replaces_nothing_else(first, done, refused):
    done(f"{CLUSTER} --seed 1 --out seeded")
    first.save("seeded/release.json")
    Path("held/confidential").mkdir(parents=True)
    first.save("held/confidential/release.json")
    for release in ("seeded", "seeded/confidential/release.json", "held"):
        assert "--out" in refused(f"rename {release} 0=Ann")
    first.save("release.json")
    Path("report.html").write_text("My own")
    assert "--force" in refused("rename release.json 0=Ann")


def test_a_confidential_result_is_renamed_where_it_is(people, done):
    done(f"{CLUSTER} --seed 1 --out seeded")
    done("rename seeded 0=Ann")
    assert [path.name for path in Path("seeded").iterdir()] == ["confidential"]
    assert Release.load("seeded/confidential/release.json").names[0] == "Ann"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("rename first", "Give a name"),
        ("rename first Ann", "NUMBER=NAME"),
        ("rename first 2=Ann", "no segment"),
        ("rename first 0=Ann 0=Bob", "two names"),
        ("rename first --follow first", "Add --out"),
        (f"{CLUSTER} --follow first --out first --force", "Choose another --out"),
        (f"{CLUSTER} --follow nowhere --out second", "Cannot read the release"),
        (f"{CLUSTER} --follow first --method dp-sc --out second", "takes no --follow"),
        ("cluster people.csv --columns age --epsilon 1 --follow first --out second", "'weight'"),
    ],
)
def test_mistakes_change_nothing(first, refused, line, words):
    assert words in refused(line)
