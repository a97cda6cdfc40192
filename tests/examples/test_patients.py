import subprocess
import sys


def test_the_generator_makes_the_committed_table(pytestconfig):
    examples = pytestconfig.rootpath / "examples"
    made = subprocess.check_output([sys.executable, examples / "make_patients.py"], text=True)
    assert made.splitlines() == (examples / "synthetic-patients.csv").read_text().splitlines()
