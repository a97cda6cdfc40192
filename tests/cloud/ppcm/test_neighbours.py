"""Nearest-neighbour and range queries, against SciPy on the plaintext."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from privclust import Schema, cloud
from privclust.cloud.package import Package, pack
from privclust.cloud.ppcm import server
from privclust.cloud.ppcm.formats import Found, TableHeader
from privclust.cloud.ppcm.searches import make_search, read_found
from privclust.cloud.ppcm.secret import Secret
from privclust.cloud.ppcm.tree import Tree, build_order
from privclust.errors import FormatError, ParameterError, PrivclustError, ServerError

FRESH = np.random.default_rng(0)
ROWS = FRESH.lognormal(0, 1, (2000, 3)) * [1, 10, 100]
QUERIES = np.vstack([ROWS[:5], FRESH.lognormal(0, 2, (45, 3)) * [1, 10, 100]])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def client(cloud_server, monkeypatch):
    monkeypatch.setenv("PRIVCLUST_TOKEN", cloud_server.new_token())
    with cloud.Client(cloud_server.url) as client:
        yield client


def encrypted(rows=ROWS, **options):
    return cloud.encrypt(rows, "key", "table", scheme="ppcm", **options)


@pytest.mark.parametrize("count", [1, 2, 16, 17, 33, 500, 1025])
@pytest.mark.parametrize("width", [1, 2, 12])
def test_the_tree_finds_what_a_scan_does_in_any_order_and_among_ties(count, width):
    fresh = np.random.default_rng(count)
    points, queries = (fresh.integers(5, size=(n, width)) * 1.0 for n in (count, 20))
    scan, k = np.sort(cdist(queries, points)), min(count, 7)
    for order in (build_order(points), fresh.permutation(count)):
        tree = Tree.of(points, order)
        _, rows, distances = tree.search(queries, k, 1e9, 10**6)
        assert np.allclose(np.sort(distances.reshape(20, k)), scan[:, :k])
        assert np.allclose(np.linalg.norm(points[rows] - queries.repeat(k, 0), axis=1), distances)
        assert np.array_equal(tree.search(queries, 10**6, 2.0, 10**6)[0], (scan <= 2).sum(axis=1))


def test_the_owners_order_parts_each_node_by_a_plane():
    tree = Tree.of(ROWS, build_order(ROWS))
    assert (tree.upper[2::2] <= tree.lower[3::2]).any(axis=1).all()


@pytest.mark.parametrize("scale", [True, False])
def test_a_real_server_answers_as_scipy_does(client, scale):
    key, spans = encrypted(scale=scale), np.ptp(ROWS, axis=0) if scale else 1
    plain, radius = KDTree(ROWS / spans), 0.02 if scale else 12
    found = cloud.neighbours("table", QUERIES, key, k=4, server=client)
    distances, rows = plain.query(QUERIES / spans, 4)
    assert found.columns == ["query", "row", "distance"]
    assert np.array_equal(found["query"], np.arange(1, 51).repeat(4))
    assert np.array_equal(found["row"], rows.ravel() + 1)
    assert np.allclose(found["distance"], distances.ravel(), atol=1e-7 if scale else 1e-4)
    found = cloud.neighbours(None, QUERIES, key, radius=radius, server=client.url)
    within = plain.query_ball_point(QUERIES / spans, radius)
    pairs = {(at + 1, row + 1) for at, own in enumerate(within) for row in own}
    assert len(pairs) > 100
    assert set(found["query", "row"].rows()) == pairs
    assert not client.jobs()


def test_rows_exactly_at_the_radius_are_in_and_a_radius_of_zero_finds_equal_rows():
    key = encrypted([[0, 0], [3, 4], [0, 0], [6, 8.01]], scale=False)
    found = cloud.neighbours("table", [[3, 4]], key, radius=5)
    assert found.rows() == [(1, 2, 0), (1, 1, 5), (1, 3, 5)]
    assert cloud.neighbours("table", [[9, 9], [0, 0]], key, radius=0).rows() == [
        (2, 1, 0),
        (2, 3, 0),
    ]


def test_a_person_goes_by_their_first_row():
    table = pl.DataFrame({"who": [*"bbacca"], "x": [1.0, 3, 10, 20, 22, 12]})
    key = encrypted(table, schema=Schema(person="who"), scale=False)
    queries = pl.DataFrame({"who": [*"zzyx"], "x": [19.0, 21, 2, 13]})
    assert cloud.neighbours("table", queries, key, k=1).rows() == [(1, 4, 1), (3, 1, 0), (4, 3, 2)]


def test_the_command_reads_queries_by_name(privclust, refused, client):
    pl.DataFrame(ROWS, ["a", "b", "c"]).write_csv("rows.csv")
    pl.DataFrame(ROWS[[7, 2], ::-1], ["c", "b", "a"]).with_columns(note=pl.lit("x")).write_csv(
        "q.csv"
    )
    assert privclust("cloud encrypt rows.csv --scheme ppcm --key key --out table").status == 0
    line = f"cloud neighbours table q.csv --key key --server {client.url} --out near.csv"
    assert "radius" in refused(f"{line} --radius -1")
    assert "either k" in refused(line)
    assert "smaller k" in refused(f"{line} -k 2001")
    assert not client.tables()
    outcome = privclust(f"{line} -k 1")
    assert "A query is exposed" in " ".join(outcome.out.split())
    assert pl.read_csv("near.csv").rows() == [(1, 8, 0), (2, 3, 0)]
    assert Path("near.csv").stat().st_mode & 0o777 == 0o600
    Path("q.csv").write_text("a,b,d\n1,2,3\n")
    assert "'c'" in refused(f"{line} -k 1 --force")
    assert len(pl.read_csv("near.csv")) == 2


@pytest.mark.parametrize(
    ("queries", "words"),
    [([[1, 2]], "columns"), ([[1, np.nan, 3]], "missing"), ([[1e9, 2, 3]], "own units")],
)
def test_bad_queries_are_named(queries, words):
    with pytest.raises(PrivclustError, match=words):
        cloud.neighbours("table", queries, encrypted(), k=1)


def test_too_large_an_answer_is_refused_and_the_table_still_serves(client):
    key = encrypted()
    with pytest.raises(ParameterError, match="2,000,000 at most"):
        cloud.neighbours("table", ROWS, key, k=1001, server=client)
    with pytest.raises(ServerError, match="smaller radius"):
        cloud.neighbours("table", ROWS, key, radius=9, server=client)
    assert cloud.neighbours(None, ROWS[3:4], key, k=1, server=client).rows() == [(1, 4, 0)]


@pytest.mark.parametrize("first", [b"\xff" * 4, None])
def test_a_damaged_index_is_refused_though_its_checksum_holds(client, first):
    encrypted()
    table = Package.open(Path("table"), "ciphertext")
    sections = {name: table.read(name) for name in table.sizes}
    sections["index"] = (first or sections["index"][4:8]) + sections["index"][4:]
    Path("bad").write_bytes(pack("ciphertext", "ppcm", table.header(TableHeader), sections.items()))
    with pytest.raises(FormatError, match="damaged index"):
        server.check_table(Package.open(Path("bad"), "ciphertext"))
    with pytest.raises(ServerError, match="damaged index"):
        client.upload("bad")
    assert not client.tables()


@pytest.mark.parametrize("fault", ["request", "counts", "rows", "distances"])
def test_an_answer_that_does_not_fit_is_refused(fault):
    secret = Secret.load(encrypted().secret)
    request = make_search(secret, QUERIES[:1], 1, None)
    header = Found(request=Package.open(request, "request").digest)
    sections = {"counts": b"\1\0\0\0", "rows": bytes(4), "distances": bytes(8)}

    def read():
        answer = Package.open(pack("answer", "ppcm", header, sections.items()), "answer")
        return read_found(secret, request, answer)

    assert np.array_equal(read(), [[0], [0], [0]])
    if fault == "request":
        header = Found(request="another")
    else:
        sections[fault] = b"\xff" * len(sections[fault])
    with pytest.raises(ServerError, match="does not fit"):
        read()
