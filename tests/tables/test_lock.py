import subprocess
import sys
from pathlib import Path

import pytest

HOLD = """
import pathlib, sys
from privclust.support.files import write_folder
with write_folder(pathlib.Path("out"), ["release.json"]):
    print("held", flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("options", ["--out out", "--out out --force", "--out link"])
def test_a_second_run_is_refused_before_its_charge_until_the_first_dies(
    privclust, refused, people, options
):
    assert privclust("ledger create budget --epsilon 1 --delta 1e-3").status == 0
    line = f"cluster people.csv -k 2 --epsilon 1 --bounds 0:100 --ledger budget {options}"
    Path("link").symlink_to("out")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD], **pipes) as first:
        assert first.stdout.readline().strip() == b"held"
        assert "Another run is writing" in refused(line)
        first.kill()
    assert privclust(line).status == 0  # which takes the whole budget
