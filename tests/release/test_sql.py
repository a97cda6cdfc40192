"""In three real databases, the SQL's labels are those of `predict`."""

import sqlite3
from contextlib import closing
from datetime import date, timedelta

import duckdb
import numpy as np
import polars as pl
import psycopg
import pytest

from privclust import PrivateDBSCAN, PrivateKMeans, PrivateMixture, Schema
from privclust.errors import ParameterError

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

ODD = 'it\'s "x"; -- \\ /* %s'
AS_OF = date(2026, 6, 30)
TYPES = {pl.Float64: "double precision", pl.Int64: "bigint", pl.String: "text", pl.Date: "date"}
RECENT = {"day": {"last_days": 200}}
GROUPS = {"Heart": [{"from": 390, "to": 459}, 785], "Care": {"starts": "v"}, "Rest": {"not": 250}}
OF_ORDERS = [
    *({"from": "price", "aggregate": each} for each in ("mean", "sum", "min", "max")),
    *({"from": "price", "aggregate": each, "order_by": "day"} for each in ("first", "last")),
    {"aggregate": "count", "where": RECENT},
    {"aggregate": "any", "where": {"code": ["V57", 250], "price": {"from": 20}}},
    {"from": "code", "aggregate": "count"},
    {"from": "code", "aggregate": "distinct"},
    {"from": "code", "aggregate": "any", "yes": ["785"]},
    {"from": "day", "since": "months", "aggregate": "min"},
    {"from": "code", "groups": GROUPS, "weight": 0.5},
    {"from": "code", "categories": ["785", "v57"], "other": True, "weight": 0.5},
    {"from": "code", "groups": GROUPS, "weight": 0.5, "aggregate": "last", "order_by": "day"},
]
OF_CUSTOMERS = [
    {"from": "size", "bounds": (-3, 6)},
    {"from": "size", "weight": 2, "where": {ODD: {"not": "été"}}},
    {"from": "income", "scale": "log", "bounds": (0, 5000)},
    {"from": "written", "missing": [9]},
    {"from": ODD, "categories": ["Été", ODD, "NA", "1"], "weight": 0.6},
    {"from": "joined", "since": "years", "date_format": "%d/%m/%Y", "bounds": (0, 2)},
]
ITEMS = [
    {"table": "orders", "from": "code", "items": ["785", "V57", "428", "250"]},
    {"table": "orders", "from": "code", "items": "groups", "groups": GROUPS, "where": RECENT},
    {"from": ["tags", ODD], "items": ["a", "b", "ét", "c"], "split": "|", "prefix": 2},
]
COHORTS = [None, {"where": {"size": {"from": -1}}}, {"keep": "last", "order_by": "size"}]


@pytest.fixture(scope="module")
def tables():
    rng, count = np.random.default_rng(0), 1500
    who = np.append(np.arange(count), np.arange(200))
    buyer = rng.integers(count + 50, size=4 * count)

    def gappy(cells):
        return pl.Series(cells).scatter(np.flatnonzero(rng.random(len(cells)) < 0.15), None)

    def days(count):
        return [AS_OF - timedelta(int(each)) for each in rng.integers(600, size=count)]

    size = rng.normal(3 * (who % 2), 1)
    customers = {
        "id": who,
        "size": gappy(size),
        "income": gappy(np.exp(4 + size / 2 + rng.normal(0, 0.3, len(who)))),
        "written": rng.choice([" 1.5", "9", "n/a", "lost", "3", "<5", "2e0"], len(who)),
        ODD: gappy(rng.choice(["ÉTÉ", "été ", ODD.upper(), "na", "1.0", "?", "else"], len(who))),
        "joined": gappy([f"{day:%d/%m/%Y}" for day in days(len(who))]),
        "tags": gappy(rng.choice(["a|B", "c| étage", "b", "c|x", ""], len(who))),
    }
    orders = {
        "id": buyer,
        "price": gappy(rng.gamma(3, 5 + 10 * (buyer % 2))),
        "day": gappy(days(len(buyer))),
        "code": gappy(rng.choice(["428", "785", "V57", "v57", "250", "NA"], len(buyer))),
    }
    return {"customers": pl.DataFrame(customers), "orders": pl.DataFrame(orders)}


@pytest.fixture(scope="module")
def databases(postgres, tables):
    """A way to fetch a query's rows from each, and to store more tables in all."""
    with (
        psycopg.connect(postgres, password="s3cret/@pass word", autocommit=True) as server,
        closing(sqlite3.connect(":memory:")) as lite,
        duckdb.connect() as duck,
    ):
        server.execute("set datestyle = 'SQL, DMY'")
        found = {"postgresql": server, "sqlite": lite, "duckdb": duck}
        store(found, tables)
        yield found


def store(databases, tables):
    for name, frame in tables.items():
        names = (each.replace('"', '""') for each in frame.columns)
        columns = ", ".join(
            f'"{n}" {TYPES[kind]}' for n, kind in zip(names, frame.dtypes, strict=True)
        )
        for each in databases.values():
            each.execute(f"create table {name} ({columns})")
        rows = frame.with_columns(pl.col(pl.Date).cast(pl.String)).rows()
        databases["sqlite"].executemany(
            f"insert into {name} values ({', '.join('?' * frame.width)})", rows
        )
        databases["duckdb"].from_arrow(frame.to_arrow()).insert_into(name)
        with databases["postgresql"].cursor().copy(f"copy {name} from stdin") as copy:
            for row in rows:
                copy.write_row(row)


def assert_labels(databases, release, expected, table="customers", **options):
    names = dict(zip(release.numbers, release.names, strict=True))
    for dialect, connection in databases.items():
        rows = connection.execute(release.to_sql(dialect, table, **options)).fetchall()
        assert sorted((str(key), label) for key, label, _ in rows) == sorted(expected), dialect
        assert all(name == names.get(label) for _, label, name in rows)


@pytest.mark.parametrize("seed", range(18))
def test_each_person_gets_the_label_of_predict(databases, tables, seed):
    rng, is_mixture = np.random.default_rng(seed), seed % 3 == 1
    chosen = [OF_CUSTOMERS[0], *rng.choice(OF_CUSTOMERS[1:], 2, replace=False)]
    chosen += ({"table": "orders", **OF_ORDERS[at % len(OF_ORDERS)]} for at in (seed, 7 * seed + 3))
    chosen += [ITEMS[seed // 6]] if seed % 6 in (0, 2) else []
    schema = Schema(
        person="id",
        as_of=AS_OF,
        cohort=COHORTS[seed // 2 % 3],
        tables={"orders": {}},
        columns={f"column {at}": each for at, each in enumerate(chosen)},
    )
    method = PrivateMixture if is_mixture else PrivateKMeans
    model = method(
        4, epsilon=200, schema=schema, rules=12 if seed % 3 == 2 else None, random_state=0
    )
    further = {"orders": tables["orders"]}
    release = model.publish(tables["customers"], tables=further).rename({0: ODD})
    people = release.predict_people(tables["customers"], further)
    if schema.cohort:
        kept = pl.col("size") >= (-np.inf if schema.cohort.keep else -1)
        people = people.filter(
            pl.col("id").is_in(tables["customers"].filter(kept)["id"].cast(str).to_list())
        )
    assert people["cluster"].n_unique() > 1
    assert_labels(databases, release, people.rows())


@pytest.mark.parametrize("model", [PrivateDBSCAN(), PrivateMixture(2), PrivateMixture(2, rules=4)])
def test_each_row_gets_the_label_of_predict(databases, tables, model):
    rows, schema = tables["customers"], {"person": False, "columns": {"size": {}, "income": {}}}
    release = model.set_params(epsilon=20, schema=schema, random_state=0).publish(rows)
    expected = zip(rows["id"].cast(str), release.predict(rows).tolist(), strict=True)
    assert_labels(databases, release, list(expected), key="id")


def test_the_clinic_is_scored_from_end_to_end(databases, done, pytestconfig):
    folder = pytestconfig.rootpath / "examples/clinic"
    done(
        f"cluster {folder}/patients.csv --schema {folder}/clinic.toml "
        "-k 4 --epsilon 1 --rules 8 --per-person --out out"
    )
    visits = {"separator": ";", "skip_rows": 2, "decimal_comma": True, "null_values": "NA"}
    files = {
        "patients": pl.read_csv(folder / "patients.csv", infer_schema=False),
        "visits": pl.read_csv(folder / "encounters.csv", **visits),
        "results": pl.read_csv(folder / "observations.csv", infer_schema=False),
    }
    store(databases, files)
    expected = sorted(pl.read_csv("out/confidential/labels.csv").rows())
    for dialect, connection in databases.items():
        query = done(f"sql out --dialect {dialect} --table patients --with labs=results").out
        assert sorted(row[:2] for row in connection.execute(query).fetchall()) == expected


def test_what_cannot_be_repeated_is_refused_by_name(databases, tables):
    rows = pl.DataFrame(
        {"id": range(3000), "cost": ["1,200", "7"] * 1500, "note": ["red", "blue"] * 1500}
    )
    store(databases, {"written": rows})
    release = PrivateKMeans(2, schema={"columns": {"cost": {"bounds": (0, 2000)}}}).publish(rows)
    for dialect, connection in databases.items():
        with pytest.raises(
            (psycopg.Error, sqlite3.Error, duckdb.Error), match="store cost as a number"
        ):
            connection.execute(release.to_sql(dialect, "written", key="id")).fetchall()
    store(databases, {"pointed": rows.with_columns(cost=pl.lit("1.200"))})
    later = Schema(columns={"cost": {"decimal": ","}})
    for dialect, connection in databases.items():
        with pytest.raises((psycopg.Error, sqlite3.Error, duckdb.Error), match="store cost"):
            connection.execute(
                release.to_sql(dialect, "pointed", key="id", schema=later)
            ).fetchall()
    columns = {"note": {"items": ["red", "blue"], "words": True}}
    with pytest.raises(ParameterError, match="`words` in 'note'"):
        PrivateKMeans(2, schema={"columns": columns}).publish(rows).to_sql("sqlite", "t", key="id")
