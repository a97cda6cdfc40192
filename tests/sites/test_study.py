"""Whole studies from Python, through a real server, and the files that they start from."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from privclust import Ledger, PrivclustError, sites
from privclust.runs.registry import PRIVATE

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

UNDECLARED = """
person = "patient"
[columns.age]
[columns.weight]
[columns.cost]
role = "describe"
quartiles = true
[columns.sex]
categories = ["F", "M"]
"""


def run(path, tables, port):
    study, folder = sites.Study.load(path), path.parent

    def join(name):
        key, server = sites.SiteKey.load(folder / f"{name}.key"), f"http://127.0.0.1:{port}"
        return sites.join(
            study, tables[name], name=name, key=key, server=server, folder=folder / name
        )

    with ThreadPoolExecutor(4) as pool:
        release = pool.submit(sites.coordinate, study, folder=folder / "centre", port=port)
        return release, [pool.submit(join, name) for name in tables]


@pytest.mark.parametrize("method", PRIVATE)
@pytest.mark.usefixtures("fixed_chance")
def test_each_method_finds_and_describes_groups_of_people(agree, tables, port, method):
    visits = {name: pl.concat([table] * 2) for name, table in tables.items()}
    release, joined = run(agree(f'method = "{method}"\nepsilon = 8', UNDECLARED), visits, port)
    release, joined = release.result(), [each.result() for each in joined]
    rows, labels = pl.concat(visits.values()), np.concatenate([each.labels for each in joined])
    assert adjusted_rand_score(rows["group"], labels) > 0.95
    assert {each.release.digest for each in joined} == {release.digest}
    assert release.guarantee.unit == "person"
    assert "north, south, east" in release.guarantee.trust
    assert "at several sites is protected less" in str(release.guarantee)
    assert release.sizes[:3] == pytest.approx(np.bincount(labels[labels >= 0])[:3] / 2, abs=100)
    (costs,) = release.description.of("mean", "cost")
    true = [rows["cost"].filter(labels == segment).mean() for segment in range(3)]
    assert costs.estimates[:3] == pytest.approx(true, rel=0.1)


@pytest.mark.parametrize("more", ["", "age.bounds = [0, 100]"])
@pytest.mark.usefixtures("fixed_chance")
def test_sites_cluster_on_a_declared_list_of_items(agree, tables, port, more):
    generator = np.random.default_rng(0)
    for name, table in tables.items():
        codes = generator.integers(6, size=(2000, 4)) + 6 * table["group"].to_numpy()[:, None]
        tables[name] = table.with_columns(codes=pl.Series(codes.tolist()))
    schema = f"person = false\n[columns]\ncodes.items = {list(range(18))}\n{more}"
    release, joined = run(agree("k = 3\nepsilon = 2", schema), tables, port)
    labels = np.concatenate([each.result().labels for each in joined])
    assert adjusted_rand_score(pl.concat(tables.values())["group"], labels) > 0.95
    assert release.result().to_polars().filter(statistic="share").height >= 15


def test_a_study_that_is_too_small_ends_everywhere_with_the_cause(agree, tables, port):
    few = {name: table.head(5) for name, table in tables.items()}
    release, joined = run(agree("epsilon = 0.1", UNDECLARED), few, port)
    for each in (release, *joined):
        with pytest.raises(PrivclustError, match=r"in full at every site.*in a schema"):
            each.result()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("epsilon = 0", "epsilon must be"),
        ("epsilon = 1\ndelta = 0", "above 0"),
        ("epsilon = 1\ncolluding = 3", "at most 2"),
        ("epsilon = 1\ncolluding = 0", "colluding"),
        ("epsilom = 1", "Unknown key 'epsilom'"),
        ('epsilon = 1\nmethod = "dp-sc"', "must be one of"),
        ('epsilon = 1\nmethod = "dbscan"\nk = 3', "takes no `k`"),
        ("epsilon = 1\n[settings]\nrandom_state = 0", "takes no 'random_state'"),
        ("epsilon =", "not valid TOML"),
    ],
)
def test_a_bad_study_file_is_refused(agree, fields, cause):
    with pytest.raises(PrivclustError, match=cause):
        sites.Study.load(agree(fields))


def test_the_columns_and_their_categories_must_be_listed(agree):
    with pytest.raises(PrivclustError, match="List them in the schema"):
        sites.Study.load(agree(schema='[columns.age]\n[columns.sex]\ncategories = "discover"'))
    with pytest.raises(PrivclustError, match="must list the columns"):
        sites.Study.load(agree(schema=""))


def test_a_study_too_large_for_its_rounds_is_refused_before_it_starts(agree):
    schema = "".join(f"[columns.c{at}]\ncategories = {list(range(1000))}\n" for at in range(4))
    with pytest.raises(PrivclustError, match="Lower `k`"):
        sites.Study.load(agree("k = 600\nepsilon = 1", schema))


def test_the_fingerprint_covers_the_schema_but_not_its_line_ends(agree):
    first, second, third = (
        sites.Study.load(agree(schema=text)).fingerprint
        for text in ("[columns.age]\n", "[columns.age]\r\n", "[columns.weight]\n")
    )
    assert first == second != third


def test_a_key_is_private_and_never_replaced(privclust, refused, tmp_path):
    status, out, _ = privclust("site key --out new.key")
    assert (status, out) == (0, sites.SiteKey.load("new.key").public + "\n")
    assert (tmp_path / "new.key").stat().st_mode & 0o777 == 0o600
    assert "never replaced" in refused("site key --out new.key")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("--name west", "no site 'west'"),
        ("--key south.key", "not the key that the study lists"),
        ("--key study.toml", "not a site's key"),
        ("--server http://coordinator.invalid", "--allow-http"),
        ("--ledger small.ledger", "Nothing was charged"),
        ("--ledger people.ledger", "per person"),
        ("--person patient", "Drop --schema"),
        ("--header 2", "'age'"),
    ],
)
def test_a_site_that_cannot_take_part_stops_before_it_connects(
    privclust, agree, tables, port, change, cause
):
    agree()
    tables["north"].write_csv("north.csv")
    Ledger.create("small.ledger", 0.5, 1e-5)
    Ledger.create("people.ledger", 5, 1e-5).reserve(1, 0, "person (patient)", "earlier")
    line = "site join study.toml north.csv --name north --key north.key --out out"
    status, _, err = privclust(f"{line} --server http://127.0.0.1:{port} {change}")
    assert status == 1
    assert cause in err
