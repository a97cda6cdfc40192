"""A site's table in which people repeat, under a study that states no unit."""

import polars as pl
import pytest

from privclust import sites
from privclust.errors import TableError


def test_a_site_is_refused_before_it_joins_or_pays(agree, tables, port, tmp_path):
    study, key = sites.Study.load(agree()), sites.SiteKey.load(tmp_path / "north.key")
    rows, server = pl.concat([tables["north"]] * 2), f"http://127.0.0.1:{port}"
    with pytest.raises(TableError, match="repeat in 'patient'"):
        sites.join(study, rows, name="north", key=key, server=server, folder=tmp_path / "north")
    assert not (tmp_path / "north").exists()


def test_a_study_can_say_that_each_row_is_a_different_person(agree):
    study = sites.Study.load(agree(schema="person = false\n[columns.age]"))
    assert study.schema.states_unit
    assert not study.published_schema.states_unit
