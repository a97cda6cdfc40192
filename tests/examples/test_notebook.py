import shutil

import nbformat
from nbclient import NotebookClient

from privclust import Ledger, Release


def test_the_notebook_ends_in_a_report_and_a_workbook(pytestconfig, tmp_path):
    examples = pytestconfig.rootpath / "examples"
    shutil.copytree(examples / "clinic", tmp_path / "clinic")
    notebook = nbformat.read(examples / "clinic.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    shown = [each.get("data", {}) for cell in notebook.cells for each in cell.get("outputs", ())]
    assert sum("image/png" in each for each in shown) >= 2
    assert sum("text/html" in each for each in shown) == 5
    out = tmp_path / "out/notebook"
    release = Release.load(out / "release.json")
    assert "Frail" in release.names
    assert release.digest in (out / "report.html").read_text(encoding="utf-8")
    assert (out / "segments.xlsx").exists()
    assert len(Ledger(out / "clinic.ledger").account().entries) == 2
