from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from privclust.cli import run


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def privclust(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder. The first argument is split at spaces; the rest are not."""
    monkeypatch.chdir(tmp_path)

    def invoke(line, *more):
        with pytest.raises(SystemExit) as stop:
            run([*line.split(), *map(str, more)])
        return Outcome(stop.value.code, *capsys.readouterr())

    return invoke


@pytest.fixture
def refused(privclust, tmp_path):
    """Run a command that must fail and change no file, and give its message."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def invoke(line, *more):
        before = files()
        status, out, err = privclust(line, *more)
        assert (status, out) == (1, "")
        assert files() == before
        return err[err.index("Error: ") :]

    return invoke


@pytest.fixture
def people(tmp_path):
    """people.csv: 3,000 people, in turn "young" about (30, 60) and "old" about (70, 90)."""
    rng = np.random.default_rng(0)
    old = np.arange(3000) % 2
    frame = pl.DataFrame(
        {
            "patient_id": [f"{number:05}" for number in range(3000)],
            "group": np.where(old, "old", "young"),
            "age": rng.normal(30 + 40 * old, 3).round(1),
            "weight": rng.normal(60 + 30 * old, 3).round(1),
        }
    )
    frame.write_csv(tmp_path / "people.csv")
    return frame
