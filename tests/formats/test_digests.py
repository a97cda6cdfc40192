"""A release goes by the SHA-256 of its file, in whichever format that was written."""

import json
from hashlib import sha256
from pathlib import Path

import pytest

from privclust import Release

SAMPLES = Path(__file__).parent


def digest_of(path):
    return sha256(Path(path).read_bytes()).hexdigest()


@pytest.fixture(params=["1/kmeans.json", "2/release/first.json", "2/release/second.json", "3"])
def file(request, tmp_path):
    path = tmp_path / "stored.json"
    if request.param == "3":  # laid out otherwise than privclust would
        path.write_text(Release.load(SAMPLES / "1/kmeans.json").model_dump_json(), encoding="utf-8")
    else:
        path.write_bytes((SAMPLES / request.param).read_bytes())
    return path


def test_a_loaded_release_keeps_its_files_digest(file, tmp_path):
    release = Release.load(file)
    release.save(tmp_path / "again.json")
    release.save_report(tmp_path / "report.html")
    assert release.digest == digest_of(file) == digest_of(tmp_path / "again.json")
    assert digest_of(file) in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert release.follow(file).earlier.digest == digest_of(file)


def test_a_changed_release_has_the_digest_of_what_it_saves(file, tmp_path):
    renamed, altered = Release.load(file).rename({0: "Other"}), Release.load(file)
    altered.sizes[0] += 1
    for release in (renamed, altered):
        release.save(saved := tmp_path / "changed.json")
        assert release.digest == digest_of(saved) != digest_of(file)
        assert Release.load(saved) == release
        assert json.loads(saved.read_bytes())["format"] == 3


def test_a_folders_report_names_the_release_beside_it(file, done):
    Path("out").mkdir()
    file.rename("out/release.json")
    Path("out/report.html").write_text(digest_of("out/release.json"))  # as it was first written
    for name in ("Other", "Other", "Third"):
        done(f"rename out 0={name}")
        assert digest_of("out/release.json") in Path("out/report.html").read_text(encoding="utf-8")
