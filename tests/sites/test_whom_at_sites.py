"""A study counts those with no clustered value, and the dropped rows, as one holder would."""

from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from privclust import sites

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

SCHEMA = """
person = "patient"
rows_per_person = 1
[columns.age]
bounds = [0, 100]
[columns.weight]
bounds = [30, 130]
"""


def test_blank_and_dropped_rows_are_counted_over_all_sites(agree, tables, port):
    path = agree("k = 3\nepsilon = 20", SCHEMA)
    study, folder = sites.Study.load(path), path.parent
    blanked = pl.when(pl.col("patient") >= 500).then(pl.col("age", "weight"))

    def join(name):
        rows = pl.concat([tables[name].with_columns(blanked)] * 2)
        key, server = sites.SiteKey.load(folder / f"{name}.key"), f"http://127.0.0.1:{port}"
        joined = sites.join(study, rows, name=name, key=key, server=server, folder=folder / name)
        assert ((joined.labels == -1) == rows["age"].is_null().to_numpy()).all()
        return joined.release

    with ThreadPoolExecutor(4) as pool:
        pool.submit(sites.coordinate, study, folder=folder / "centre", port=port)
        release, *_ = pool.map(join, tables)
    assert release.description.apart["no_value"].estimate == pytest.approx(1500, abs=30)
    assert sum(release.sizes) == pytest.approx(4500, abs=50)
    assert release.description.least_dropped == pytest.approx(0.5, abs=0.03)


def test_weights_survival_and_contrasts_are_of_all_sites(agree, tables, port):
    schema = """
    survey = { weight = "w", most = 3 }
    contrasts = { adjust = ["sex"] }
    [columns]
    age = { bounds = [0, 100] }
    sex = { categories = ["F", "M"], role = "describe" }
    cost = { bounds = [0, 1000], role = "describe", event = "ended" }
    """
    path = agree("k = 3\nepsilon = 20", schema)
    study, folder = sites.Study.load(path), path.parent
    tables = {name: t.with_columns(w=pl.col("group") + 1, ended=1) for name, t in tables.items()}

    def join(name):
        key, server = sites.SiteKey.load(folder / f"{name}.key"), f"http://127.0.0.1:{port}"
        place = {"name": name, "key": key, "server": server, "folder": folder / name}
        return sites.join(study, tables[name], **place).release

    with ThreadPoolExecutor(4) as pool:
        pool.submit(sites.coordinate, study, folder=folder / "centre", port=port)
        release, *_ = pool.map(join, tables)
    rows = pl.concat(tables.values())
    (found,) = release.overall().filter(level="600")["estimate"]
    assert found == pytest.approx(rows.filter(pl.col("cost") > 600)["w"].sum() / 12_000, abs=0.02)
    assert release.contrasts().filter("adjusted")["estimate"].count() == 2
