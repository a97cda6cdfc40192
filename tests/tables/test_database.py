import socket
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import psycopg
import pytest

from privclust.errors import TableError
from privclust.schema.schema import Schema
from privclust.support.units import parts_of
from privclust.tables.cells import selection
from privclust.tables.frames import as_table
from privclust.tables.options import CHOSEN, ReadOptions
from privclust.tables.read import open_table
from privclust.tables.sources import spool
from privclust.tables.sources.database import PASSWORD

SECRET = "s3cret/@pass word"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def server(postgres, monkeypatch):
    monkeypatch.setenv(PASSWORD, SECRET)
    with psycopg.connect(postgres, password=SECRET, autocommit=True) as connection:
        connection.execute("drop schema public cascade; create schema public")
        yield postgres, connection.execute


@pytest.fixture
def file(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a #1%.db", isolation_level=None)) as connection:
        yield str(tmp_path / "a #1%.db"), connection.execute


@pytest.fixture
def duck(tmp_path):
    def execute(statement):
        with duckdb.connect(tmp_path / "a #1%.duckdb") as connection:
            connection.execute(statement.replace(" float", " double"))

    return str(tmp_path / "a #1%.duckdb"), execute


@pytest.fixture(params=["file", "server", "duck"])
def database(request):
    """A source, and a way to run SQL in it."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def patients(database, people):
    source, execute = database
    execute("create table other (a integer)")
    execute("create table people (patient_id text primary key, g text, age float, weight float)")
    execute(f"insert into people values {', '.join(map(str, people.rows()))}")
    return source


def values(table):
    return np.vstack(list(table.blocks.run(np.asarray, "")))


def text(opened, name):
    return pl.concat(opened.text([name]).run(pl.DataFrame, ""))[name].to_list()


def test_it_clusters_as_the_same_rows_in_a_file_do(privclust, patients):
    options = "-k 2 --epsilon 1 --seed 1 --keep patient_id --out"
    assert privclust(f"cluster people.csv {options} csv").status == 0
    assert privclust(f"cluster {options} db --table people", patients).status == 0
    csv, db = (next(Path(out).rglob("labels.csv")).read_text() for out in ("csv", "db"))
    assert csv == db
    inferred = open_table(patients, ReadOptions(table="people")).table().inferred
    assert inferred[0] == "which columns are numeric, from their stored types"
    written = b"".join(f.read_bytes() for f in Path("db").rglob("*") if f.is_file())
    assert SECRET.encode() not in written
    assert patients.encode() not in written


@pytest.mark.parametrize(
    "command",
    [
        "schema",
        "check --columns age",
        "rank --label g",
        "protect --method rbt --out copy --label g --keep patient_id",
        "protect --method synthetic --epsilon 2 --out copy --keep patient_id",
        "predict first --out labels.csv --force --keep g",
        "describe first --epsilon 1 --out later --keep g",
        "cluster --all-columns --person patient_id --per-person --epsilon 1 --out all",
    ],
)
def test_other_commands_take_a_database(privclust, patients, command):
    if "first" in command:
        privclust("cluster people.csv -k 2 --epsilon 1 --out first")
    Path("labels.csv").touch()
    outcome = privclust(f"{command} --table people", patients)
    assert outcome.status == 0, outcome.err


def test_every_pass_sees_the_first_rows_and_no_file_is_left(
    database, patients, people, monkeypatch, tmp_path
):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(spool, "ROOM_BYTES", 1)
    monkeypatch.setattr(selection, "BLOCK_CELLS", 16_000)
    opened = open_table(patients, ReadOptions(table="people"))
    database[1]("delete from people")
    table = opened.table()
    assert list(table.input_sizes) == [1000] * 3
    assert values(table).tolist() == people["age", "weight"].to_numpy().tolist()
    assert text(opened, "patient_id") == people["patient_id"].to_list()
    assert not list(scratch.iterdir())


def test_names_are_never_sql(database):
    source, execute = database
    execute("create table kept (a integer)")
    name, field = 'x"; drop table kept; --', '50% of :a "b".c %(d)s'
    table, column = ('"' + each.replace('"', '""') + '"' for each in (name, field))
    execute(f'create table {table} ({column} integer primary key, "select" text)')
    execute(f"insert into {table} values (2, 'b'), (1, 'a')")
    opened = open_table(source, ReadOptions(table=name))
    rows = list(zip(text(opened, field), text(opened, "select"), strict=True))
    assert (sorted(rows) if "duckdb" in source else rows) == [("1", "a"), ("2", "b")]
    with pytest.raises(TableError, match=r"no table 'kept; select 1'.*'kept'"):
        open_table(source, ReadOptions(table="kept; select 1"))
    with pytest.raises(TableError, match="Choose one with --table"):
        open_table(source)
    assert open_table(source, ReadOptions(table="kept")).table().notices == (
        "The table has no rows.",
    )


def test_no_cell_of_sqlite_fails_the_others(file):
    source, execute = file
    execute("create table t (id integer, x real, born date)")
    execute(
        "insert into t values (9007199254740993, 1.5, '2001-02-03'), ('a', 'high', 'never'), "
        "(3, null, cast(x'ff' as text))"
    )
    opened = open_table(source)
    np.testing.assert_array_equal(values(opened.table()), [[1.5], [np.nan], [np.nan]])
    assert text(opened, "id") == ["9007199254740993", "a", "3"]
    assert text(opened, "born")[:2] == ["2001-02-03", "never"]


def test_postgres_types_and_a_view_in_another_schema(server):
    source, execute = server
    execute("create table t (x numeric, ok boolean, born date, tags integer[])")
    execute(
        "insert into t values (1.5, true, '2001-02-03', '{1}'), ('NaN', false, 'infinity', null)"
    )
    execute('create schema "Study"; create materialized view "Study".v as select * from t')
    opened = open_table(source, ReadOptions(table="Study.v"))
    np.testing.assert_array_equal(values(opened.table()), [[1.5, 1], [np.nan, 0]])
    assert text(opened, "born") == ["2001-02-03", "infinity"]


@pytest.mark.parametrize(
    ("query", "days"), [("", [9, 10]), ("?timezone=america/new_york", [10, 11])]
)
def test_no_setting_of_the_server_changes_a_cell(server, monkeypatch, query, days):
    source, execute = server
    execute("create table t (at timestamptz, born date, dose real, x float, town text)")
    for at in ("2024-01-10 23:30-05", "2024-01-10 00:30+00"):
        execute(f"insert into t values ('{at}', '2024-01-02', 88.8, 0.1234567891, 'Łódź')")
    settings = {"PGTZ": "Asia/Tokyo", "PGDATESTYLE": "SQL, DMY", "PGCLIENTENCODING": "LATIN1"}
    for name, value in (settings | {"PGOPTIONS": "-c extra_float_digits=-5"}).items():
        monkeypatch.setenv(name, value)
    columns = {
        **{name: {"since": "days"} for name in ("at", "born")},
        "dose": {"missing": "88.8"},
        "x": {"where": {"dose": {"from": 88.8, "to": 88.8}, "town": "Łódź"}},
        "level": {"from": "dose", "categories": ["1", "88.8"]},
    }
    schema = Schema(as_of="2024-01-20", columns=columns)
    table = open_table(source + query, ReadOptions(schema)).table()
    np.testing.assert_array_equal(values(table), [[n, 18, np.nan, 0.1234567891, 1] for n in days])
    assert any("'at', so they count on their day in UTC" in n for n in table.notices) == (not query)


@pytest.mark.parametrize("zone", ["Mars/Olympus", "-05:00"])
def test_a_zone_is_one_of_the_servers_names(server, zone):
    with pytest.raises(TableError, match="knows no time zone"):
        open_table(f"{server[0]}?timezone={zone}")


@pytest.mark.parametrize(
    ("stored", "codec", "named", "expected"),
    [
        ("LATIN1", "latin-1", None, "Orléans"),
        ("SQL_ASCII", "utf-8", None, "Orléans"),
        ("SQL_ASCII", "latin-1", "latin-1", "Orléans"),
        ("SQL_ASCII", "latin-1", None, r"Orl\xe9ans"),
    ],
)
def test_a_database_in_another_encoding(server, stored, codec, named, expected):
    source, execute = server
    execute("drop database if exists old with (force)")
    execute(f"create database old encoding '{stored}' locale 'C' template template0")
    source = source.removesuffix("postgres") + "old"
    with psycopg.connect(source, password=SECRET) as connection:
        cell = f"convert_from('\\x{'Orléans'.encode(codec).hex()}', '{stored}')"
        connection.execute(f"create table t as select {cell} as town, 1.5 as x")
    opened = open_table(source, ReadOptions(encoding=named))
    assert text(opened, "town") == [expected]
    assert values(opened.table()).tolist() == [[1.5]]


def test_a_number_that_a_view_computes_is_a_number(file):
    source, execute = file
    execute("create table t (kg real, m real, town text)")
    execute(f"insert into t values {'(80, 2, 7), ' * 9} (null, 2, 'x'), (-1, 1, 'x')")
    execute(
        "create view v as select kg / m / m as bmi, m > 1 as tall, upper(town) as town, "
        "null as void, case when kg < 0 then 'lost' else kg end as kg from t"
    )
    table = open_table(source, ReadOptions(table="v")).table()
    assert list(table.columns) == ["bmi", "tall", "kg"]
    assert values(table)[0].tolist() == [20, 1, 80]


def test_every_table_that_is_offered_can_be_chosen(server):
    source, execute = server
    execute("create schema trial")
    for number in range(15):
        execute(f"create table trial.t{number} (x integer)")
    with pytest.raises(TableError, match=r"'trial\.t9'.*Choose one with --table"):
        open_table(source)
    assert open_table(source, ReadOptions(table="trial.t9")).names == ("x",)
    execute("drop schema trial cascade")


@pytest.mark.parametrize("database", ["server", "duck"], indirect=True)
def test_a_column_that_is_not_used_is_not_fetched(database):
    source, execute = database
    execute("create table t (id integer, x float, y bigint)")
    execute("insert into t values (1, 2.5, -9223372036854775808), (2, 3.5, 1)")
    execute("create view v as select id, x, cast(abs(y) as text) as fails from t")
    options = ReadOptions(table="v", person="id")
    found = values(open_table(source, options, use=CHOSEN).table())
    assert sorted(found.ravel()) == [2.5, 3.5]
    with pytest.raises(TableError, match=r"(?i)overflow|out of range"):
        open_table(source, options)


def test_the_rows_keep_their_order_whichever_columns_are_fetched(database):
    source, execute = database
    execute("create table t (x float, note text)")
    execute(f"insert into t values {', '.join(str((n * 7 % 500, 'n' * 900)) for n in range(500))}")
    execute("create index by_x on t (x)")
    execute("vacuum analyze t" if "://" in source else "analyze")
    found = values(open_table(source, use=CHOSEN).table())
    assert found.ravel().tolist() == [n * 7 % 500 for n in range(500)]


def test_a_further_table_gives_only_the_columns_in_use(server):
    source, execute = server
    execute("create table people as select 'a' as id")
    execute("create view stays as select 'a' as id, n as cost, 1 / (n - 1) as fails from abs(1) n")
    column = {"table": "visits", "from": "cost", "aggregate": "sum"}
    schema = Schema(person="id", tables={"visits": {"name": "stays"}}, columns={"spend": column})
    assert values(open_table(source, ReadOptions(schema, table="people")).table()).tolist() == [[1]]


def test_people_who_repeat_are_found_in_a_column_that_is_not_used(refused, database):
    source, execute = database
    execute("create table t (patient_id text, x float)")
    execute(f"insert into t values {', '.join(str((f'p{n // 3}', n)) for n in range(900))}")
    assert "'patient_id'" in refused("cluster --columns x --epsilon 1 --out out", source)


def test_a_role_needs_only_the_columns_that_it_uses(server):
    source, execute = server
    execute("create table t (id integer primary key, name text, age float, pay float)")
    execute("insert into t values (1, 'Ann', 30, 5); create table closed (x float)")
    execute(f"drop role if exists analyst; create role analyst login password '{SECRET}'")
    execute("grant usage on schema public to analyst; grant select (age) on t to analyst")
    execute("create schema inner_room; create table inner_room.t (x float)")
    source = source.replace("holder@", "analyst@")

    def read(table="t", **options):
        return open_table(source, ReadOptions(table=table, **options), use=CHOSEN).table()

    assert values(read()).tolist() == [[30]]
    assert any("may not read 'id', 'name', 'pay'" in each for each in read().notices)
    for options in ({"columns": ["age", "PAY"]}, {"exclude": ["pay"]}, {"person": "pay"}):
        with pytest.raises(TableError, match=r"may not read 'pay'\. Have it granted SELECT"):
            read(**options)
    with pytest.raises(TableError, match="may read no column of the table 'closed'"):
        read("closed")
    with pytest.raises(TableError, match=r"permission denied for schema.*USAGE"):
        read("inner_room.t")
    execute("drop schema inner_room cascade; drop owned by analyst")


@pytest.mark.parametrize(
    ("kind", "cell", "number", "written"),
    [
        ("money", "'1234.50'", 1234.5, "1234.50"),
        ("interval", "'1 month 2 days 12 hours'", 32.5, "32.5"),
        ("numeric", "12345678901234567890123.00", 1.2345678901234568e22, "12345678901234567890123"),
        ("dose", "0.25", 0.25, "0.25"),
        ("float", "'-Infinity'", -np.inf, "-inf"),
        ("boolean", "true", 1, "true"),
    ],
)
def test_postgres_numbers_of_every_type(server, kind, cell, number, written):
    source, execute = server
    execute("create domain amount as numeric; create domain dose as amount")
    execute(f"create table t (x {kind}); insert into t values (null), ({cell}), (null)")
    opened = open_table(source)
    np.testing.assert_array_equal(values(opened.table()), [[np.nan], [number], [np.nan]])
    assert text(opened, "x") == [None, written, None]


def test_postgres_text_comes_as_it_is(server):
    source, execute = server
    cells = ["\ufeffa", 'b,"c"', "", None, "d\r\ne", "\\.", "#f"]
    execute("create table t (n serial primary key, x text)")
    for cell in cells:
        execute("insert into t (x) values (%s)", [cell])
    assert text(open_table(source), "x") == cells


def test_duckdb_types_and_a_view_in_another_schema(duck):
    source, execute = duck
    execute(
        "create schema study; create view study.v as select 1.50::decimal(5, 2) as x, "
        "interval '36 hours' as stay, sum(2::bigint) as total, 88.8::real as dose, "
        "date 'infinity' as born, timestamptz '2024-01-10 23:30:00-05' as seen, "
        "['a,b', 'c'] as tags"
    )
    opened = open_table(source, ReadOptions(table="study.v"))
    assert values(opened.table()).tolist() == [[1.5, 1.5, 2, 88.8]]
    assert (text(opened, "born"), text(opened, "seen")[0][:10]) == (["infinity"], "2024-01-11")
    schema = Schema(columns={"tags": {"items": ["a", "a,b"]}})
    (block,) = (
        open_table(source, ReadOptions(schema, table="study.v")).table().blocks.run(parts_of, "")
    )
    assert block[0][0].toarray().tolist() == [[0, 1]]


def test_a_draft_reads_only_a_sample(privclust, server):
    source, execute = server
    execute(
        "create view v as select n % 50 as x, 1 / (30000 - n) as y from generate_series(1, 40000) n"
    )
    outcome = privclust("schema", source)
    assert (outcome.status, "[columns.y]" in outcome.out) == (0, True)
    assert "Only the first 20,000 rows" in outcome.err
    assert "division by zero. Mend the view" in " ".join(privclust("check", source).err.split())


VISITS = """
format = 2
person = "id"
tables.visits.name = "stays"
columns.spend = { table = "visits", from = "cost", aggregate = "sum", bounds = [0, 9] }
"""


@pytest.fixture
def stays(database, tmp_path):
    source, execute = database
    execute("create table people (id text)")
    execute("insert into people values ('a'), ('b')")
    execute("create table stays (id text, cost float)")
    execute("insert into stays values ('a', 1), ('a', 2), ('c', 4)")
    (tmp_path / "schema.toml").write_text(VISITS)
    return source


def test_a_further_table_is_found_by_name_unless_a_file_stands_in(stays, tmp_path):
    def spend(**further):
        options = ReadOptions(
            Schema.load(tmp_path / "schema.toml"), table="people", further=further
        )
        return sorted(values(open_table(stays, options).table()).ravel())

    assert spend() == [0, 3]
    (tmp_path / "new.csv").write_text("id,cost\na,5\nb,6\n")
    assert spend(visits=str(tmp_path / "new.csv")) == [5, 6]
    with closing(sqlite3.connect(tmp_path / "new.db")) as new:
        new.executescript("create table other (x); create table stays as select 'b' id, 7 cost")
    assert spend(visits=str(tmp_path / "new.db")) == [0, 7]


def test_advice_on_a_further_table_names_its_own_settings(stays, tmp_path):
    def spend(**declared):
        column = {"table": "visits", "from": "cost", "aggregate": "sum"}
        schema = Schema(person="id", tables={"visits": declared}, columns={"spend": column})
        return sorted(values(open_table(stays, ReadOptions(schema, table="people")).table())[:, 0])

    with pytest.raises(TableError, match=r"Choose one with `name` under \[tables.visits\]"):
        spend(file=stays)
    assert spend(file=stays, name="stays") == [0, 3]
    (file := tmp_path / "old.csv").write_bytes("id,cost\na,5\né,6\n".encode("cp1252"))
    with pytest.raises(TableError, match=r"with `encoding` under \[tables.visits.layout\]"):
        spend(file=str(file))
    assert spend(file=str(file), layout={"encoding": "cp1252"}) == [0, 5]
    with pytest.raises(TableError, match="with `encoding` in the schema's layout"):
        as_table(file)


def test_a_file_that_stands_in_is_not_named_in_the_result(privclust, stays):
    Path("cancer-ward.csv").write_text("id,cost\na,5\nb,6\n")
    line = "cluster --table people --schema schema.toml --with visits=cancer-ward.csv --epsilon 1"
    outcome = privclust(f"{line} -k 2 --out out", stays)
    assert outcome.status == 0, outcome.err
    for shared in ("release.json", "report.html"):
        assert "cancer-ward" not in Path("out", shared).read_text()


def test_a_wrong_password_is_not_shown(refused, postgres, monkeypatch):
    monkeypatch.setenv(PASSWORD, "hunter2")
    message = refused("cluster --epsilon 1 --out out --table t", postgres)
    assert "authentication" in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://me@127.0.0.1:{}/db", "Cannot read the database"),
        ("postgresql://me:hunter2@127.0.0.1:{}/db", "holds a password"),
        ("postgresql://127.0.0.1:{}/db?password=hunter2", "holds a password"),
        ("nosuch://127.0.0.1;user=me;password=hunter2", "holds a password"),
        ("host=127.0.0.1 password=hunter2", "no such file"),
        ("me:hunter2@127.0.0.1/db", "no such file"),
        ("postgresql://me:hunter2/db", "malformed"),
        ("nosuch://127.0.0.1:{}/db", "No driver"),
        ("sqlite:///absent.db", "no file absent.db"),
        ("people.csv", "not a database"),
    ],
)
def test_a_bad_source_is_refused_before_any_charge(privclust, refused, people, url, cause):
    privclust("ledger create ledger --epsilon 2 --delta 1e-6")
    with socket.socket() as unused:  # ours, and not listening
        unused.bind(("127.0.0.1", 0))
        url = url.format(unused.getsockname()[1])
        message = refused("cluster --epsilon 1 --ledger ledger --out out --table t", url)
    assert cause in " ".join(message.split())
    assert "hunter2" not in message
