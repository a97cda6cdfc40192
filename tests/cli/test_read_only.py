"""A copy of the package that cannot be written to, for a user whose home cannot be either."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import privclust

# Without this capability, root too is bound by a file's mode.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]

IMPORT_ALL = """
import importlib, io, pkgutil, privclust
from matplotlib.figure import Figure

for module in pkgutil.walk_packages(privclust.__path__, "privclust."):
    importlib.import_module(module.name)
Figure().savefig(io.BytesIO())
print(privclust.__file__)
"""


@pytest.fixture
def locked(tmp_path):
    folder = tmp_path / "locked"
    caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(privclust.__file__).parent, folder / "privclust", ignore=caches)
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    yield folder
    subprocess.run(["chmod", "-R", "u+w", folder], check=True)


@pytest.fixture
def python(locked, tmp_path):
    user = AS_A_USER if os.geteuid() == 0 else []
    if user and not shutil.which(user[0]):
        pytest.skip("root needs setpriv to give up writing everywhere")
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "XDG_", "MPL"))}

    def run(*arguments, **variables):
        before = set(locked.rglob("*"))
        ended = subprocess.run(
            [*user, sys.executable, *arguments],
            cwd=tmp_path,
            env=kept | {"HOME": str(locked), "PYTHONPATH": str(locked)} | variables,
            capture_output=True,
            text=True,
        )
        assert ended.returncode == 0, ended.stderr
        assert set(locked.rglob("*")) == before
        return ended

    return run


def test_every_module_imports(python, locked):
    assert Path(python("-c", IMPORT_ALL).stdout.strip()).is_relative_to(locked)


@pytest.mark.usefixtures("people")
def test_cluster_runs_without_a_warning(python, tmp_path):
    line = "cluster people.csv -k 2 --epsilon 1 --person patient_id --columns age,weight --out out"
    said = python(Path(sys.executable).with_name("privclust"), *line.split()).stderr
    assert all(line.startswith("Notice: ") for line in said.splitlines()), said
    assert len(privclust.Release.load(tmp_path / "out/release.json").sizes) == 2


def test_compiled_code_is_kept_in_a_folder_that_the_user_names(python, tmp_path):
    program = (
        "import polars, privclust.tables.people.kernels as k; k.hash_text(polars.Series(['a']))"
    )
    python("-c", program, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert list((tmp_path / "cache").rglob("*.nbc"))
