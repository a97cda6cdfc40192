"""The installed program, in a process of its own."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import pytest
from typer.main import get_command

from privclust import Release
from privclust.cli.app import app
from privclust.runs.registry import PRIVATE

PROGRAM = Path(sys.executable).with_name("privclust")
COMMANDS = get_command(app).commands


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_loads_no_numerical_library(command):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", PROGRAM, *command.split(), "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "typer" in loaded
    assert not loaded & {"numpy", "scipy", "polars", "sklearn", "numba", "opendp"}


@pytest.mark.parametrize("method", PRIVATE)
def test_the_program_gives_the_release_that_scikit_learns_classes_give(method, privclust, tmp_path):
    table = Path(__file__).parents[2] / "examples" / "synthetic-patients.csv"
    command = ["cluster", table, "--schema", table.with_suffix(".toml"), "--method", method]
    command += ["--epsilon", "1", "--seed", "0", "--out"]
    privclust(*command, tmp_path / "here")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", PROGRAM, *command, tmp_path / "apart"],
        capture_output=True,
        text=True,
        check=True,
    )
    here, apart = map(Release.load, tmp_path.glob("*/confidential/release.json"))
    assert (here.centers, here.sizes) == (apart.centers, apart.sizes)
    if method == "kmeans":
        loaded = set(re.findall(r"\| +([\w.]+)", done.stderr))
        assert "scipy.spatial.distance" in loaded
        assert not loaded & {"sklearn", "pandas", "scipy.optimize"}


def test_version(privclust):
    assert privclust("--version") == (0, f"privclust {version('privclust')}\n", "")


def options_under(command):
    yield from (option for option in command.params if option.opts[0].startswith("-"))
    for below in getattr(command, "commands", {}).values():
        yield from options_under(below)


def names_under(command, name=""):
    yield name
    for word, below in getattr(command, "commands", {}).items():
        yield from names_under(below, f"{name} {word}".strip())


@pytest.mark.parametrize("name", list(names_under(get_command(app))))
def test_help_shows_no_name_of_a_type(done, name):
    shown = done(f"{name} --help").out
    assert re.search(r"--help +Show this message", shown)
    assert not re.findall(r"<[\w\[\], ]+>|\b(?:TEXT|INTEGER|FLOAT|BOOLEAN)\b", shown)


def test_help_names_the_value_that_an_option_takes(done):
    assert re.search(r"--out +DIR .*--force +Replace", done("cluster --help").out, re.S)


def test_the_manual_has_every_option(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/reference/commands.md").read_text(encoding="utf-8")
    flags = {flag for option in options_under(get_command(app)) for flag in option.opts}
    assert flags <= set(re.findall(r"[` ](-[\w-]+)", manual))


@pytest.mark.usefixtures("people")
def test_a_terminal_gets_a_progress_bar_whatever_the_output_s_encoding(tmp_path):
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [PROGRAM, "cluster", "people.csv", "--epsilon", "1", "--out", "out"],
        cwd=tmp_path,
        env={"TERM": "xterm", "PYTHONIOENCODING": "ascii"},
        stdout=subprocess.PIPE,
        stderr=terminal,
    ) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how Linux reports the end of a terminal's output
            while chunk := os.read(screen, 4096):
                shown += chunk
        os.close(screen)
        out = process.stdout.read()
    assert process.returncode == 0
    assert b"Labelling" in shown
    assert b"Differential privacy" in out
    assert b"\x1b" not in out
