from pathlib import Path

import pytest

from privclust import Release

RUN = "cluster people.csv --bounds 0:120 --epsilon 2 --out first"


@pytest.mark.usefixtures("fixed_chance")
def test_it_needs_no_table_and_keeps_the_method_and_guarantee(privclust, people):
    privclust(f"{RUN} --method hierarchical -k 3")
    Path("people.csv").unlink()
    assert privclust("recluster first/release.json -k 2 --out second").status == 0
    first, second = Release.load("first/release.json"), Release.load("second/release.json")
    assert (second.method, len(second.sizes)) == ("hierarchical", 2)
    assert second.guarantee == first.guarantee
    assert {path.name for path in Path("second").iterdir()} == {
        "release.json",
        "report.html",
        "segments.csv",
        "segments.xlsx",
    }


def test_a_confidential_release_stays_confidential(privclust, people):
    privclust(f"{RUN} --seed 1")
    privclust("recluster first/confidential/release.json --method affinity --out second")
    assert [path.name for path in Path("second").iterdir()] == ["confidential"]
    assert Release.load("second/confidential/release.json").method == "affinity"


@pytest.mark.parametrize("out", ["first", "first/confidential", "link", "absent/../first"])
@pytest.mark.parametrize("source", ["first/mine.json", "first/confidential/release.json", "alias"])
def test_even_force_spares_the_input_and_its_labels(privclust, refused, people, source, out):
    privclust(f"{RUN} --seed 1")
    Path("first/mine.json").write_bytes(Path("first/confidential/release.json").read_bytes())
    Path("link").symlink_to("first")
    Path("alias").symlink_to("first/mine.json")
    assert "Choose another --out" in refused(f"recluster {source} --out {out} --force")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method dp-sc", "needs the table's rows"),
        ("--method dbscan -k 2", "takes no -k"),
        ("--set epsilon=0.1", "spends nothing"),
    ],
)
def test_what_a_release_cannot_give_is_refused(privclust, refused, people, options, message):
    privclust(RUN)
    assert message in refused(f"recluster first/release.json --out second {options}")


def test_a_perturbation_release_is_refused(privclust, refused, people):
    people.head(100).write_csv("people.csv")
    privclust(f"{RUN} --method dp-sc -k 2")
    line = "recluster first/confidential/release.json --method kmeans --out second"
    assert "no private summary" in refused(line)
