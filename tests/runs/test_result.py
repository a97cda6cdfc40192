import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest

from privclust import PrivateKMeans
from privclust.errors import OutputError
from privclust.runs import folder as result
from privclust.runs import views
from privclust.support.files import write_folder


def write(folder, seed=None, names=("a", "b"), **settings):
    rows = pd.DataFrame(np.random.default_rng(0).uniform(size=(2000, 2)), columns=names)
    release = PrivateKMeans(2, bounds=(0, 1), random_state=seed, **settings).publish(rows)
    with write_folder(folder, result.FILES) as draft:
        result.write_release(draft, release)
    return release


@pytest.mark.parametrize(("seed", "home"), [(None, "."), (1, "confidential")])
def test_its_views_lie_beside_the_release(tmp_path, seed, home):
    write(tmp_path, seed)
    names = ("release.json", "report.html", "segments.csv", "segments.xlsx", "overall.csv")
    files = {path for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {tmp_path / home / name for name in names}
    assert len({file.stat().st_mode for file in files}) == 1


@pytest.mark.parametrize(
    ("part", "name"),
    [
        ("segments_page", "report.html"),
        ("lines_of", "segments.csv"),
        ("write_workbook", "segments.xlsx"),
    ],
)
def test_a_view_that_cannot_be_written_is_an_error(tmp_path, monkeypatch, part, name):
    monkeypatch.setattr(views, part, lambda *_: 1 / 0)
    with pytest.raises(OutputError, match=f"Cannot write {name}: division"):
        write(tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_lines_are_the_description(tmp_path):
    (means,) = (release := write(tmp_path)).description.of("mean", "b")
    lines = pl.read_csv(tmp_path / "segments.csv")
    assert ",".join(lines.columns[:8]) == "segment,name,column,level,statistic,estimate,low,high"
    line = lines.filter(segment=1, column="b", statistic="mean").row(0)
    assert line == (1, release.names[1], "b", None, "mean", *means[1], *means.population[1])


def test_with_no_description_the_lines_have_no_means_and_no_intervals(tmp_path):
    write(tmp_path, describe_share=0)
    lines = pl.read_csv(tmp_path / "segments.csv")
    assert lines["statistic"].to_list() == ["size", "centre", "centre"] * 2
    assert {*lines["low"], *lines["high"]} == {None}


def test_names_stay_text_and_the_workbook_has_the_guarantee(tmp_path):
    names = ["=1+1", "<r>&</r>"]
    release = write(tmp_path, names=names)
    assert "'=1+1" in pl.read_csv(tmp_path / "segments.csv")["column"]
    sheets = pl.read_excel(tmp_path / "segments.xlsx", sheet_id=0, has_header=False)
    assert sheets["Segments"].row(0)[1:-1] == tuple(release.names)
    assert {*names} <= {*sheets["Segments"][:, 0].str.strip_chars()}
    assert {*str(release.guarantee).split("\n")} <= {*sheets["Guarantee"][:, 0]}
    with zipfile.ZipFile(tmp_path / "segments.xlsx") as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")
