import json

import numpy as np
import pytest

from privclust import PrivateKMeans, Release
from privclust.errors import FormatError, TableError

ROWS = np.random.default_rng(0).random((2000, 2)) * [1, 1000]


@pytest.fixture(scope="module")
def release():
    return PrivateKMeans(3, bounds=(0, [1, 1000])).publish(ROWS)


def test_a_saved_release_predicts_the_nearest_scaled_centre(release, tmp_path):
    release.save(tmp_path / "release.json")
    loaded = Release.load(tmp_path / "release.json")
    assert loaded == release
    gaps = (ROWS[:, None] - np.array(loaded.centers)) / [1, 1000]
    assert (loaded.predict(ROWS) == (gaps**2).sum(axis=2).argmin(axis=1)).mean() > 0.999
    with pytest.raises(TableError, match="expecting 2"):
        loaded.predict(ROWS[:, :1])


def test_a_seeded_release_is_saved_for_its_owner_alone(tmp_path):
    PrivateKMeans(3, bounds=(0, 1), random_state=0).publish(ROWS).save(tmp_path / "r.json")
    assert (tmp_path / "r.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "change, message",
    [
        ({"format": 4}, "Upgrade privclust"),
        ({"format": 0}, "damaged"),
        ({"format": None}, "names no format"),
        ({"centers": [[1.0]] * 3}, "3 × 2 values"),
        ({"centers": [[float("nan"), 1]] * 3}, "finite"),
        ({"sizes": [1]}, "sizes should hold 3"),
        ({"summary": None}, "summary"),
    ],
)
def test_a_changed_release_is_refused(release, tmp_path, change, message):
    path = tmp_path / "release.json"
    path.write_text(json.dumps(release.model_dump() | change))
    with pytest.raises(FormatError, match=message):
        Release.load(path)


@pytest.mark.parametrize("content", [b"", b"[1]", b'{"format": 1, "me', b"\x80\x04", b"[" * 10**5])
def test_another_file_is_refused_and_left_alone(tmp_path, content):
    path = tmp_path / "release.json"
    path.write_bytes(content)
    with pytest.raises(FormatError, match="damaged"):
        Release.load(path)
    assert path.read_bytes() == content
