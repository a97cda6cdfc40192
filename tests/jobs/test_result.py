import numpy as np
import pytest

from privclust import PrivateKMeans, Release
from privclust.jobs import result
from privclust.tables.output import write_folder


def write(folder, seed=None):
    rows = np.random.default_rng(0).uniform(size=(2000, 2))
    release = PrivateKMeans(2, bounds=(0, 1), random_state=seed).fit(rows).release_
    with write_folder(folder, result.FILES) as draft:
        result.write_release(draft, release)
    return release


@pytest.mark.parametrize(("seed", "home"), [(None, "."), (1, "confidential")])
def test_the_report_lies_beside_the_release(tmp_path, seed, home):
    write(tmp_path, seed)
    files = {path for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {tmp_path / home / "release.json", tmp_path / home / "report.html"}
    assert len({file.stat().st_mode for file in files}) == 1


def test_a_bug_in_drawing_does_not_lose_the_release(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(result, "segments_page", lambda release: 1 / 0)
    release = write(tmp_path)
    assert Release.load(tmp_path / "release.json").centers == release.centers
    assert not (tmp_path / "report.html").exists()
    assert "report.html could not be drawn" in caplog.text
