"""A party whose record holds the release has only its folder left to write."""

import errno
from pathlib import Path

import polars as pl
import pytest

from privclust import PrivateKMeans, Release
from privclust.runs.labels import LabelSheet
from privclust.sites import Study
from privclust.sites.journal import RELEASE, open_journal


@pytest.fixture(autouse=True)
def release(privclust, agree, tables):
    tables["north"].write_csv("north.csv")
    release = PrivateKMeans(2, schema=Study.load(agree()).schema).publish(tables["north"])
    with open_journal("out/confidential/study") as journal:
        journal.put(RELEASE, release)
        journal.put("finished", True)
    return release


def test_a_site_whose_labels_did_not_fit_finishes_by_the_same_command(
    privclust, done, monkeypatch, tables, port, release
):
    def full(*_):
        raise OSError(errno.ENOSPC, "Disk full")

    line = "site join study.toml north.csv --name north --key north.key --out out"
    line += f" --server http://127.0.0.1:{port}"
    with monkeypatch.context() as patch:
        patch.setattr(LabelSheet, "frames", full)
        assert privclust(line).status == 1
    done(line)
    assert Release.load("out").digest == release.digest
    labels = pl.read_csv("out/confidential/labels.csv")["cluster"]
    assert labels.to_list() == release.predict(tables["north"]).tolist()


def test_a_resumed_study_replaces_its_own_release_and_no_other(
    done, refused, monkeypatch, port, release
):
    monkeypatch.setattr("privclust.sites.runs.coordinate", lambda *_, keep, **__: keep(release))
    line = f"study run study.toml --port {port} --out out"
    done(line)
    done(line)
    done("cluster north.csv --schema study-schema.toml -k 3 --epsilon 1 --out out --force")
    assert "already exists" in refused(line)
    assert Path("out/confidential/labels.csv").exists()
