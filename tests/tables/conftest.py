import numpy as np
import pytest

from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table


@pytest.fixture
def read(tmp_path):
    """Read text, bytes or a path, and give the table with all its values."""

    def read(content, **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / "table.csv"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = open_table(path, ReadOptions(**options)).table()
        return table, np.vstack(list(table.blocks.run(np.asarray, "")))

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("privclust.tables.cells.selection.BLOCK_CELLS", 600)
