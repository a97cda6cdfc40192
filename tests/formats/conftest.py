import json
from pathlib import Path

import polars as pl
import pytest

from privclust.curator.table import TableCurator
from privclust.sites import SiteKey, Study
from privclust.sites.journal import Journal
from privclust.sites.site import Site

SAMPLES = Path(__file__).with_name("2")


class StoredStudy:
    """The sample study, which has ended. North had the table's first half, and south the rest."""

    def __init__(self):
        self.folder, table = SAMPLES / "study", pl.read_csv(SAMPLES / "table.csv")
        self.study = Study.load(self.folder / "study.toml")
        self.rows = {"north": table[:30], "south": table[30:]}
        self.keys = {name: SiteKey.load(self.folder / f"{name}.key") for name in self.rows}
        self.exchanges = json.loads((self.folder / "north-messages.json").read_bytes())
        """Each of north's requests, as its `headers` and `report`, with the `task` that it got."""

    def curator(self, name):
        return TableCurator(self.rows[name], None, self.study.terms, schema=self.study.schema)

    def site(self, name, record):
        return Site(self.study, name, self.keys[name], self.curator(name), Journal(record), None)


@pytest.fixture(scope="session")
def stored():
    return StoredStudy()
