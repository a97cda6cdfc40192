"""How long do whole commands take on databases, wide files and long tables, beside a peer?"""

import argparse
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pyreadstat

PRIVCLUST = [str(Path(sys.executable).with_name("privclust"))]
SHOP = """
create schema benchmark;
create table benchmark.customers as select
    n as id, md5(n::text) as name, md5(n::text) || '@example.org' as email,
    18 + n % 70 as age, round((2e4 + 8e4 * random())::numeric, 2) as income,
    date '2015-01-01' + n % 3650 as joined, 'region ' || n % 12 as region
from generate_series(1, 500000) n;
create table benchmark.orders as select
    n as id, 1 + floor(500000 * random())::int as customer,
    round((200 * random())::numeric, 2) as amount, 1 + n % 5 as units,
    timestamptz '2024-01-01' + random() * interval '700 days' as placed,
    (array['paid', 'paid', 'returned'])[1 + n % 3] as status
from generate_series(1, 1000000) n;
alter table benchmark.customers add primary key (id);
alter table benchmark.orders add primary key (id);
analyze benchmark.customers, benchmark.orders;
"""
SHOP_SCHEMA = """
person = "id"
as_of = 2026-01-01
tables.orders = { name = "benchmark.orders", person = "customer" }
[columns]
age = {}
income = {}
joined = { since = "years" }
orders = { table = "orders", aggregate = "count" }
spent = { table = "orders", from = "amount", aggregate = "sum", where = { status = "paid" } }
recency = { table = "orders", from = "placed", since = "days", aggregate = "min" }
"""
COPY = """
import io, sys, pandas, psycopg
with psycopg.connect(sys.argv[1]) as connection:
    for table in ("customers", "orders"):
        with connection.cursor().copy(f"copy benchmark.{table} to stdout csv header") as rows:
            pandas.read_csv(io.BytesIO(b"".join(rows)))
"""
LAB = """l{0} = {{ table = "labs", from = "value", where = {{ code = "C{0}" }}, \
aggregate = "last", order_by = "day", bounds = [0, 100] }}"""


def cost(command: list[str]) -> tuple[float, float]:
    """Seconds and peak gigabytes, of a process of its own."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"Failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def compare(commands: dict[str, list[str]], repeats: int) -> None:
    """Each beside the first. They take turns, so that a busy moment slows all."""
    runs = [[cost(command) for command in commands.values()] for _ in range(repeats)]
    medians = [
        list(map(statistics.median, zip(*each, strict=True))) for each in zip(*runs, strict=True)
    ]
    for title, (seconds, memory) in zip(commands, medians, strict=True):
        ratios = f"{seconds / medians[0][0]:.2f} | {memory / medians[0][1]:.2f}"
        print(f"| {title} | {seconds:.1f} s | {memory:.2f} GB | {ratios} |", flush=True)


def postgres(url: str, repeats: int) -> None:
    Path("shop.toml").write_text(SHOP_SCHEMA)
    table = [url, "--table", "benchmark.customers"]
    given = [*table, "--schema", "shop.toml"]
    fit = ["-k", "4", "--epsilon", "1", "--out", "out", "--force"]
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(SHOP)
        try:
            commands = {
                "COPY into pandas": [sys.executable, "-c", COPY, url],
                "cluster": [*PRIVCLUST, "cluster", *given, *fit],
                "check": [*PRIVCLUST, "check", *given],
                "schema": [*PRIVCLUST, "schema", *table, "--with", "orders=benchmark.orders"],
            }
            compare(commands, repeats)
        finally:
            connection.execute("drop schema benchmark cascade")


def write_wide() -> None:
    answers = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (100_000, 300))).add_prefix("q")
    answers.to_csv("wide.csv", index=False)
    pyreadstat.write_sav(answers.astype(float), "wide.sav", row_compress=True)
    with closing(sqlite3.connect("wide.db")) as database:
        answers.to_sql("answers", database, index=False)
    with duckdb.connect("wide.duckdb") as other:
        other.from_df(answers).create("answers")


def wide(repeats: int) -> None:
    with ProcessPoolExecutor(1) as apart:  # or its memory would count in each command's peak
        apart.submit(write_wide).result()
    files = ("wide.csv", "wide.db", "wide.duckdb", "wide.sav")
    compare({f: [*PRIVCLUST, "check", f, "--columns", "q1,q2,q3"] for f in files}, repeats)


def long(repeats: int) -> None:
    generator, people, rows = np.random.default_rng(0), 20_000, 500_000
    pd.DataFrame({"pid": range(people)}).to_csv("people.csv", index=False)
    results = {
        "pid": generator.integers(people, size=rows),
        "code": np.char.add("C", generator.integers(200, size=rows).astype(str)),
        "day": np.datetime64("2023-01-01") + generator.integers(1000, size=rows),
        "value": generator.uniform(0, 100, rows).round(1),
    }
    pd.DataFrame(results).to_csv("labs.csv", index=False)
    commands = {}
    for width in (20, 200):
        head = ['person = "pid"', 'tables.labs.file = "labs.csv"', "[columns]"]
        Path(f"{width}.toml").write_text("\n".join([*head, *map(LAB.format, range(width))]))
        check = ["check", "people.csv", "--schema", f"{width}.toml"]
        commands[f"{width} columns with `where`"] = [*PRIVCLUST, *check]
    compare(commands, repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", default=["wide", "long"], choices=["wide", "long"])
    parser.add_argument(
        "--postgres", help="a database's URL, in which it makes a schema and drops it"
    )
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print("| Command | Time | Memory | Ratio of time | Of memory |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if arguments.postgres:
            postgres(arguments.postgres, arguments.repeats)
        for part in arguments.parts:
            {"wide": wide, "long": long}[part](arguments.repeats)


if __name__ == "__main__":
    main()
