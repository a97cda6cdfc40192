"""Ctrl-C at the moments when Python or a library would print a traceback, or carry on."""

import signal
import subprocess
import sys

import pytest

STOPPED = (130, "Notice: Stopped by Ctrl-C.\n")

# Acts as a library that, while it loads, takes any exception for a missing option.
WHILE_IMPORTING = """
class Finder:
    def find_spec(self, name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except BaseException:
                traceback.print_exc()

sys.meta_path.insert(0, Finder())
"""

IN_A_FINALISER = """
from privclust.runs import inputs

class Litter:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def open_table(*arguments, real=inputs.open_table):
    Litter()
    return real(*arguments)

inputs.open_table = open_table
"""


@pytest.fixture
def cluster_after(people, tmp_path):
    def run(preparation):
        program = f"import atexit, signal, sys, traceback\n{preparation}\n"
        program += "from privclust.cli import main\nmain()"
        line = "cluster people.csv --columns age,weight -k 2 --epsilon 1 --out out"
        ended = subprocess.run(
            [sys.executable, "-c", program, *line.split()],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            # A shell starts a background job with Ctrl-C ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        return ended.returncode, ended.stderr

    return run


@pytest.mark.parametrize("module", ["typer", "rich", "numpy", "polars", "numba", "opendp"])
def test_during_an_import(cluster_after, module, tmp_path):
    assert cluster_after(WHILE_IMPORTING.format(module=module)) == STOPPED
    assert not (tmp_path / "out").exists()


def test_in_a_finaliser(cluster_after, tmp_path):
    assert cluster_after(IN_A_FINALISER) == STOPPED
    assert not (tmp_path / "out").exists()


def test_once_the_work_is_done(cluster_after, tmp_path):
    status, said = cluster_after("atexit.register(signal.raise_signal, signal.SIGINT)")
    assert status == 0
    assert all(line.startswith("Notice: ") for line in said.splitlines())
    assert (tmp_path / "out/release.json").exists()
