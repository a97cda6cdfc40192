"""The program, when what it prints has nowhere to go."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from privclust import Release

PROGRAM = Path(sys.executable).with_name("privclust")
CLUSTER = "cluster people.csv -k 2 --epsilon 1 --out out"
CAUSES = {"": "Broken pipe", ">&-": "Bad file descriptor", ">/dev/full": "No space left on device"}

pytestmark = [
    pytest.mark.usefixtures("people"),
    pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's full device"),
]


@pytest.fixture
def shell(tmp_path):
    """Run a command whose output, unless the line redirects it, is a pipe that nobody reads."""
    reader, writer = os.pipe()
    os.close(reader)

    def run(line):
        command = ["sh", "-c", f'"$0" {line}', PROGRAM]
        ended = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE)
        said = ended.stderr.decode().splitlines()
        return ended.returncode, [line for line in said if not line.startswith("Notice: ")]

    yield run
    os.close(writer)


@pytest.mark.parametrize("redirection", CAUSES)
@pytest.mark.parametrize("line", ["cluster --out out --help", "--version", "schema people.csv"])
def test_lost_output_is_an_error_of_one_line(shell, line, redirection):
    status, (said,) = shell(f"{line} {redirection}")
    assert status == 1
    assert said.startswith(f"Error: Cannot write to standard output: {CAUSES[redirection]}.")
    assert "saved" not in said


@pytest.mark.parametrize("redirection", CAUSES)
def test_a_paid_result_outlives_its_output(shell, redirection, tmp_path):
    status, (said,) = shell(f"{CLUSTER} {redirection}")
    assert status == 1
    assert CAUSES[redirection] in said
    assert "the result is saved" in said
    assert len(Release.load(tmp_path / "out/release.json").sizes) == 2
    assert (tmp_path / "out/confidential/labels.csv").read_text().count("\n") == 3001


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_a_lost_notice_stops_nothing_and_stays_out_of_the_output(shell, redirection, tmp_path):
    assert shell(f"{CLUSTER} >printed {redirection}") == (0, [])
    notice = (tmp_path / "out/confidential/notes.txt").read_text().splitlines()[-1]
    printed = (tmp_path / "printed").read_text()
    assert "Differential privacy" in printed
    assert notice not in printed


def test_another_error_keeps_its_own_message_and_status(shell):
    status, (said,) = shell("schema absent.csv >&-")
    assert status == 1
    assert "absent.csv" in said
    assert shell(">/dev/full") == (2, [])
