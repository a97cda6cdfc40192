"""A result that was paid for is finished by the same command, and by no other."""

import errno
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl
import pytest

from privclust import Ledger, Release
from privclust.handover import synthesize
from privclust.handover.records import INDEX
from privclust.runs import receipt, views
from privclust.runs.labels import LabelSheet

PAYING = "--epsilon 1 --schema s.toml --ledger book --out out"
CLUSTER = f"cluster people.csv -k 2 {PAYING}"
DESCRIBE = f"describe first people.csv {PAYING}"
COPY = f"protect people.csv --method synthetic {PAYING}"
SCHEMA = """
person = "patient_id"
[columns]
age = { bounds = [0, 120] }
weight = { bounds = [0, 120] }
group = { categories = "discover" }
"""
KILLED_AT = """
import os, pkgutil, signal, sys
from privclust.cli import main
from privclust.engines import pieces
pieces.ROOM_BYTES = 0
owner, name = sys.argv.pop(1).rsplit(".", 1)
setattr(pkgutil.resolve_name(owner), name, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
main()
"""


@pytest.fixture(autouse=True)
def book(privclust, people):
    """A ledger that one run exhausts."""
    Path("s.toml").write_text(SCHEMA)
    return Ledger.create("book", 1, 1e-5)


def killed(at, line):
    run = subprocess.run([sys.executable, "-c", KILLED_AT, at, *line.split()], check=False)
    assert run.returncode == -signal.SIGKILL


def limited(size, line):
    """Run a command that can write no file larger than `size`."""
    return subprocess.run(
        [sys.executable, "-c", "from privclust.cli import main; main()", *line.split()],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        capture_output=True,
        text=True,
        check=False,
    )


def full(*_):
    raise OSError(errno.ENOSPC, "Disk full")


def stopped(privclust, monkeypatch, line, owner=LabelSheet, name="frames"):
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, full)
        status, _, err = privclust(line)
    assert status == 1
    assert "Run the same command again" in " ".join(err.split())


def leftovers():
    return [*Path().rglob(".privclust-*"), *Path().rglob("unfinished")]


def test_a_run_with_no_room_for_its_release_is_not_charged(book):
    run = limited(20 * 1024, CLUSTER)
    assert run.returncode == 1
    assert "Nothing was charged" in " ".join(run.stderr.split())
    assert not book.account().entries
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("line", "at"),
    [
        (CLUSTER, "privclust.runs.cluster.write_notes"),
        (DESCRIBE, "privclust.runs.cluster.write_release"),
        (CLUSTER, "privclust.runs.receipt.discard"),
    ],
)
def test_a_killed_run_is_finished_with_no_new_charge(done, book, line, at):
    done("cluster people.csv -k 2 --epsilon 1 --schema s.toml --out first")
    killed(at, line)
    paid = Release.load("out/confidential/unfinished/release.json")
    assert "earlier run" in done(line).err
    assert Release.load("out").digest == paid.digest
    assert len(book.account().entries) == 1
    assert not leftovers()
    done("predict out people.csv --out labels.csv")
    labels = pl.read_csv("out/confidential/labels.csv")
    assert labels.equals(pl.read_csv("labels.csv"))
    assert labels["cluster"].n_unique() == 2


def test_a_killed_copy_is_finished_as_the_same_copy(done, book):
    killed("privclust.handover.synthesize.write_notes", COPY)
    (draft,) = Path("out").rglob("protected.csv")
    lines, statement = draft.read_bytes(), draft.with_name("guarantee.json").read_bytes()
    done(COPY)
    assert Path("out/protected.csv").read_bytes() == lines
    assert Path("out/guarantee.json").read_bytes() == statement
    assert len(book.account().entries) == 1
    assert not leftovers()
    done("analyze out -k 2 --out found.csv")
    done("rejoin out found.csv")


@pytest.mark.parametrize(
    ("line", "owner", "name"),
    [
        (CLUSTER, LabelSheet, "frames"),
        (CLUSTER, views, "segments_page"),
        (CLUSTER, Release, "save"),
        (COPY, synthesize, "write_csv"),
        (COPY, synthesize, "beside_page"),
    ],
)
def test_a_full_disk_fails_the_run_and_loses_nothing(
    privclust, done, monkeypatch, book, line, owner, name
):
    stopped(privclust, monkeypatch, line, owner, name)
    done(line)
    assert Path("out/report.html").exists()
    assert len(book.account().entries) == 1
    assert not leftovers()


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (CLUSTER.replace("-k 2", "-k 3"), "n_clusters = 2"),
        (CLUSTER.replace("--ledger book", ""), "ledger ="),
        (f"{CLUSTER} --bounds age=0:99", "other columns, bounds"),
        (CLUSTER.replace("people.csv", "older.csv"), "another table"),
        (CLUSTER.replace("people.csv", "regrouped.csv"), "another table"),
        (COPY.replace("--ledger book", ""), "method = auto"),
        ("cluster people.csv --method dp-sc -k 2 --epsilon 1 --out out", "method = auto"),
        ("protect people.csv --method mdav --out out", "did not finish"),
    ],
)
def test_another_command_neither_takes_nor_replaces_it(
    privclust, refused, monkeypatch, people, other, cause
):
    people.with_columns(pl.col("age") + (pl.int_range(3000) == 7)).write_csv("older.csv")
    people.with_columns(pl.col("group").replace("old", "aged")).write_csv("regrouped.csv")
    stopped(privclust, monkeypatch, CLUSTER)
    message = " ".join(refused(f"{other} --force").split())
    assert cause in message
    assert "Run that command again" in message


def add_a_row(people):
    row = people.head(1).with_columns(patient_id=pl.lit("99999"))
    pl.concat([people, row], how="vertical_relaxed").write_csv("people.csv")


@pytest.mark.parametrize("line", [CLUSTER, DESCRIBE])
def test_a_paid_release_arrives_though_the_table_has_changed(
    privclust, done, monkeypatch, book, people, line
):
    done("cluster people.csv -k 2 --epsilon 1 --schema s.toml --out first")
    stopped(privclust, monkeypatch, line, Release, "save")
    paid = Release.load("out/confidential/unfinished/release.json")
    add_a_row(people)
    status, _, err = privclust(line)
    assert status == 1
    assert "No result was made of this table" in " ".join(err.split())
    assert Release.load("out").digest == paid.digest
    assert Path("out/report.html").exists()
    assert not Path("out/confidential/labels.csv").exists()
    assert len(book.account().entries) == 1
    done("predict out people.csv --out labels.csv")
    assert len(pl.read_csv("labels.csv")) == len(people) + 1


@pytest.mark.parametrize("line", [COPY, f"{COPY} --copy-only"])
def test_a_paid_copy_arrives_though_the_table_has_changed(
    privclust, done, monkeypatch, book, people, line
):
    stopped(privclust, monkeypatch, line, synthesize, "write_csv")
    add_a_row(people)
    status, _, err = privclust(line)
    assert status == 1
    assert "No result was made of this table" in " ".join(err.split())
    assert [path.name for path in Path("out/confidential").iterdir()] == ["unfinished"]
    arrived = {path.name: path.read_bytes() for path in Path("out").glob("*.*")}
    assert set(arrived) == {"protected.csv", "guarantee.json", "report.html"}
    people.write_csv("people.csv")
    done(line)
    assert Path("out/protected.csv").read_bytes() == arrived["protected.csv"]
    assert len(book.account().entries) == 1


def test_a_changed_table_does_not_cost_the_way_back(privclust, monkeypatch, people):
    stopped(privclust, monkeypatch, COPY, synthesize, "beside_page")
    add_a_row(people)
    assert privclust(COPY).status == 1
    assert Path("out/confidential", INDEX).exists()


def test_a_file_that_took_its_place_meanwhile_is_kept_too(privclust, refused, done, monkeypatch):
    with monkeypatch.context() as patch:
        theirs = Path("out/release.json")
        patch.setattr("privclust.runs.cluster.write_notes", lambda *_: theirs.write_text("theirs"))
        assert privclust(CLUSTER).status == 1
    assert "already exists" in refused(CLUSTER)
    assert theirs.read_text() == "theirs"
    done(f"{CLUSTER} --force")


@pytest.mark.parametrize("temporary", ["spare", "absent"])
def test_a_release_that_outgrows_its_room_is_handed_over(
    privclust, refused, done, monkeypatch, book, temporary
):
    def overwrite(path, content, write=receipt._overwrite):
        (full if path.parent.name == "unfinished" and book.account().entries else write)(
            path, content
        )

    Path("spare").mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", temporary)
        patch.setattr(receipt, "_overwrite", overwrite)
        status, _, err = privclust(CLUSTER)
    assert status == 1
    assert "is missing, though it was paid for" in " ".join(refused(CLUSTER).split())
    if temporary == "spare":
        (rescued,) = Path("spare").iterdir()
        text = rescued.read_text()
    else:
        text = err[err.index("{\n") : err.index("Error: ")]
    Path("out/confidential/unfinished/release.json").write_text(text)
    done(CLUSTER)
    assert Path("out/release.json").read_text() == text


def test_the_rows_that_a_killed_run_wrote_go_with_the_next(done):
    done(CLUSTER)
    line = "predict out people.csv --keep patient_id --out labels.csv"
    killed("os.fsync", line)
    (draft,) = Path().glob(".privclust-*/*")  # and no spill
    assert "00042" in draft.read_text()
    done(line)
    assert not leftovers()


def test_a_rename_that_does_not_fit_changes_nothing(done):
    done(CLUSTER)
    before = {path: path.read_bytes() for path in Path("out").glob("*.*")}
    sizes = [len(before[Path("out", name)]) for name in ("release.json", "report.html")]
    assert sizes[0] + 1000 < sizes[1]
    run = limited(sum(sizes) // 2, "rename out 0=Frail")
    assert run.returncode == 1
    assert "report.html" in run.stderr
    assert {path: path.read_bytes() for path in Path("out").glob("*.*")} == before
