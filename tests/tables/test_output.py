import csv
import errno
import io
import os
import stat
from pathlib import Path

import polars as pl
import pytest

from privclust.errors import OutputError
from privclust.support.files import write_file, write_folder
from privclust.tables.writing.csv import write_csv

NAMES = ("release.json", "labels.csv")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def contents(folder):
    """Everything below a folder: the text of each file, and None for each folder."""
    return {
        path.relative_to(folder).as_posix(): path.read_text() if path.is_file() else None
        for path in folder.rglob("*")
    }


def write_result(folder, text, *, shareable=True, overwrite=False):
    with write_folder(folder, NAMES, overwrite=overwrite) as draft:
        draft.path("release.json", shareable=shareable).write_text(text)
        draft.path("labels.csv").write_text(text)


def test_a_file_appears_only_when_whole(tmp_path):
    path = tmp_path / "new" / "file"
    with write_file(path) as file:
        file.write(b"whole")
        assert not path.exists()
    assert contents(tmp_path) == {"new": None, "new/file": "whole"}


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "Disk full"), OutputError)],
)
@pytest.mark.parametrize("name", ["old", "new/file"])
def test_a_failed_write_changes_nothing(tmp_path, failure, seen, name):
    (tmp_path / "old").write_text("old")
    with pytest.raises(seen), write_file(tmp_path / name) as file:
        file.write(b"half")
        raise failure
    assert contents(tmp_path) == {"old": "old"}


def test_a_private_file_is_never_readable_by_others(tmp_path):
    with write_file(tmp_path / "file", private=True):
        assert [mode(draft) for draft in tmp_path.iterdir()] == [0o600]
    assert mode(tmp_path / "file") == 0o600


def test_an_ordinary_file_has_the_ordinary_mode(tmp_path):
    (tmp_path / "plain").touch()
    with write_file(tmp_path / "file"):
        pass
    assert mode(tmp_path / "file") == mode(tmp_path / "plain")


def test_a_file_that_arrives_meanwhile_is_kept(tmp_path):
    path = tmp_path / "file"
    with pytest.raises(OutputError, match="--force"), write_file(path, overwrite=False):
        path.write_text("theirs")
    assert contents(tmp_path) == {"file": "theirs"}


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("file")
    with write_file(tmp_path / "link") as file:
        file.write(b"new")
    assert (tmp_path / "file").read_text() == "new"


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_only_a_regular_file_is_replaced(tmp_path, make):
    make(tmp_path / "special")
    with pytest.raises(OutputError, match="not a regular file"), write_file(tmp_path / "special"):
        pytest.fail("The block must not start.")


def test_a_result_keeps_confidential_files_apart(tmp_path):
    write_result(tmp_path / "out", "new")
    assert contents(tmp_path / "out") == {
        "release.json": "new",
        "confidential": None,
        "confidential/labels.csv": "new",
    }
    assert mode(tmp_path / "out" / "confidential") == 0o700


def test_a_draft_lies_under_confidential_and_goes_with_an_interrupt(tmp_path):
    with pytest.raises(KeyboardInterrupt), write_folder(tmp_path / "a" / "out", NAMES) as draft:
        draft.path("release.json", shareable=True).write_text("half")
        assert [path.name for path in (tmp_path / "a" / "out").iterdir()] == ["confidential"]
        raise KeyboardInterrupt
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("shareable", [True, False])
def test_an_earlier_result_is_refused_on_entry(tmp_path, shareable):
    write_result(tmp_path, "old", shareable=shareable)
    with pytest.raises(OutputError, match="--force"), write_folder(tmp_path, NAMES):
        pytest.fail("The block must not start.")


def test_a_folder_that_cannot_be_made_is_refused_on_entry(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match="not a folder"), write_folder(tmp_path / "file", NAMES):
        pytest.fail("The block must not start.")


def test_a_folder_that_cannot_be_written_is_refused_on_entry(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # modes alone would not stop root
    with pytest.raises(OutputError, match="Permission denied"), write_folder(tmp_path, NAMES):
        pytest.fail("The block must not start.")


def test_overwriting_removes_the_whole_earlier_result_and_nothing_else(tmp_path):
    write_result(tmp_path, "old")
    (tmp_path / "thesis.txt").write_text("mine")
    (tmp_path / "confidential" / "key").write_text("mine")
    write_result(tmp_path, "new", shareable=False, overwrite=True)
    assert contents(tmp_path) == {
        "thesis.txt": "mine",
        "confidential": None,
        "confidential/key": "mine",
        "confidential/release.json": "new",
        "confidential/labels.csv": "new",
    }


@pytest.mark.parametrize("after_move", [1, 2, 3, 4])
def test_an_interrupt_between_moves_restores_the_earlier_result(tmp_path, monkeypatch, after_move):
    write_result(tmp_path, "old")
    before = contents(tmp_path)
    moves = []

    def interrupted(source, target):
        os.rename(source, target)  # noqa: PTH104
        moves.append(target)
        if len(moves) == after_move:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_result(tmp_path, "new", overwrite=True)
    assert contents(tmp_path) == before


def as_read(names, frames):
    file = io.BytesIO()
    write_csv(file, names, frames)
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline="")))


def test_blocks_follow_one_header():
    frames = [pl.DataFrame({"b": [-1, 2], "*": ["x", None]}), pl.DataFrame({"b": [3], "*": ["y"]})]
    assert as_read(["*", "b"], frames) == [["*", "b"], ["x", "-1"], ["", "2"], ["y", "3"]]
    assert as_read(["a", "b"], []) == [["a", "b"]]


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1", "\tx", "\r=1"])
def test_a_formula_is_marked_as_text_in_names_and_cells(text):
    assert as_read([text], [pl.DataFrame({text: [text]})]) == [["'" + text]] * 2


@pytest.mark.parametrize("text", ["-5", "+1.5e-3", "007", "a=b", 'say "a,b"\nagain', "年龄"])
def test_other_text_is_unchanged(text):
    assert as_read([text], [pl.DataFrame({text: [text]})]) == [[text]] * 2
