import io
import json
import subprocess
import sys

import numpy as np
import pytest
from flint import fmpz_mat
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import DBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale

from privclust.cloud.package import Package, pack
from privclust.cloud.ppcm import owner, server
from privclust.cloud.ppcm.formats import Answer, PpcmRequest, TableHeader, open_table, read_rows
from privclust.cloud.ppcm.keys import new_key
from privclust.cloud.ppcm.requests import make_request
from privclust.cloud.ppcm.secret import Secret
from privclust.cloud.schemes import Session
from privclust.clustering.hierarchy import cut
from privclust.errors import FormatError, ParameterError, ServerError, TableError, WrongKeyError

ROWS = np.random.default_rng(0).normal((50, 70, 0), (15, 20, 5), (300, 3))


def package(kind, header, sections=()):
    return Package.open(pack(kind, "ppcm", header, sections), kind)


def encrypt(rows=ROWS, scale=False, **options):
    made = owner.encrypt(rows, scale, options)
    return json.loads(json.dumps(made.secret)), package("ciphertext", made.header, made.sections)


def cluster(secret, table, method, tamper=lambda answer: answer, **options):
    def ask(request):
        server.answer(table, Package.open(request, "request"), out := io.BytesIO(), lambda _: None)
        return tamper(Package.open(out.getvalue(), "answer"))

    return owner.cluster(secret, method, options, Session(ask, print))


def altered(original, kind, model, section, change):
    sections = {name: original.read(name) for name in original.sizes}
    sections[section] = change(sections[section])
    return package(kind, original.header(model), sections.items())


def flip(data):
    return bytes([data[0] ^ 1]) + data[1:]


@pytest.mark.parametrize("width", [1, 3, 30, 100])
def test_decryption_is_right_to_the_grid_step(width):
    @settings(max_examples=3 if width == 100 else 20, deadline=None, database=None)
    @given(
        st.integers(0, 2**32),
        st.integers(1, 20),
        st.integers(-100, 100),
        st.booleans(),
        st.sampled_from([10, 100] if width == 100 else [10, 100, 2**32]),
    )
    def check(seed, count, exponent, scale, size):
        generator = np.random.default_rng(seed)
        rows = generator.normal(3, 1, (count, width)) * generator.lognormal(0, 3, width)
        rows *= 10.0**exponent
        ranges = np.ptp(rows, axis=0)
        step = (ranges if scale else ranges.max()) / 1e9
        assert (abs(owner.decrypt(*encrypt(rows, scale, key_size=size)) - rows) <= step).all()

    check()


@pytest.mark.parametrize(("width", "threshold"), [(1, 0.9), (3, 0.9), (12, 0.9), (12, 0.999)])
def test_keys_pass_the_hadamard_test_and_span_one_lattice(width, threshold):
    key = new_key(width, 100, threshold)
    good, bad = key.basis.astype(float), key.public.values[:-2]
    assert abs(np.linalg.det(good)) / np.linalg.norm(good, axis=0).prod() > threshold**width
    assert abs(fmpz_mat(key.unmixing.tolist()).det()) == 1
    assert np.array_equal(bad @ key.unmixing, key.basis)
    direction = key.public.values[-2].astype(float)
    noise = key.noise(np.random.default_rng(0).bytes(8000))
    assert direction.all() and noise.all()
    assert abs(np.outer(noise, np.linalg.solve(good, direction))).max() < 0.5


@pytest.mark.parametrize("width", [1, 2, 3, 8])
def test_differences_solve_the_extended_cross_product_system(width):
    secret, table = encrypt(rows := np.random.default_rng(0).normal(size=(6, width)))
    shape, public = open_table(table)
    basis, direction, hashing = public.values[:-2], public.values[-2], public.values[-1]
    # Row i of `cross` takes x to x[i]·l[i+1] − x[i+1]·l[i], which is zero for the noise.
    cross = np.zeros((width - 1, width), object)
    for i in range(width - 1):
        cross[i, i], cross[i, i + 1] = direction[i + 1], -direction[i]
    system = fmpz_mat((np.vstack([cross, hashing]) @ basis).tolist())
    encrypted = next(read_rows(table, shape))[1].astype(object)
    points, _ = server.differences(table, shape, public)
    for (*s, t), point in zip(encrypted - encrypted[0], points, strict=True):
        known = fmpz_mat(width, 1, [*(cross @ np.array(s, object)), t])
        assert system.solve(known).entries() == [int(value) for value in point]
    lengths = np.linalg.norm(points, axis=1) * Secret.load(secret).coding.step
    np.testing.assert_allclose(lengths, np.linalg.norm(rows - rows[0], axis=1), atol=1e-7)


def test_known_rows_undo_it_as_the_guarantee_says():
    _, table = encrypt(scale=True)
    points = np.column_stack([server.differences(table, *open_table(table))[0], np.ones(300)])
    np.testing.assert_allclose(points @ np.linalg.solve(points[:4], ROWS[:4]), ROWS, atol=1e-3)
    assert owner.GUARANTEE.kind == "obfuscation"


@pytest.mark.parametrize(("scale", "size"), [(False, 100), (True, 100), (False, 2**32)])
def test_results_are_those_on_plaintext(scale, size):
    pair, rows = encrypt(scale=scale, key_size=size), minmax_scale(ROWS) if scale else ROWS
    result = cluster(*pair, "kmeans", init=ROWS[:4])
    assert np.array_equal(result.labels, KMeans(4, init=rows[:4]).fit_predict(rows))
    assert result.converged and not cluster(*pair, "kmeans", max_iter=1).converged
    for name in ("single", "ward"):
        tree = cluster(*pair, "hierarchical", n_clusters=3, linkage=name).tree
        np.testing.assert_allclose(tree, linkage(rows, name), atol=1e-5)
    eps = 0.08 if scale else 5
    result = cluster(*pair, "dbscan", eps=eps)
    assert np.array_equal(result.labels, DBSCAN(eps).fit_predict(rows))
    means = [ROWS[result.labels == label].mean(0) for label in range(result.labels.max() + 1)]
    np.testing.assert_allclose(result.centres, means, atol=1e-6)


def test_the_key_does_not_decide_ties_in_ward_s_tree():
    generator = np.random.default_rng(0)
    rows = np.cumsum(generator.integers(1, 3, (40, 1)) + 0.0, axis=0) * [1, 1]
    trees = [cluster(*encrypt(rows), "hierarchical", n_clusters=3).tree for _ in range(5)]
    expected = linkage(rows, "ward")
    for tree in trees:
        np.testing.assert_allclose(tree[:, 2], expected[:, 2], atol=1e-5)
        assert adjusted_rand_score(fcluster(expected, 3, "maxclust"), cut(tree, 3)) == 1


def test_a_row_midway_between_two_starts_joins_the_first_under_any_key():
    # Each middle row stays with whichever neighbour it joins first.
    rows = (np.arange(0, 80, 10)[:, None] + [0.0, 1, 2]).reshape(-1, 1) * [1, 2, 3]
    start = np.delete(rows, np.s_[1::3], axis=0)
    expected = (np.arange(0, 16, 2)[:, None] + [0, 0, 1]).ravel()
    for _ in range(3):
        assert cluster(*encrypt(rows), "kmeans", init=start).labels.tolist() == expected.tolist()


def test_rows_exactly_eps_apart_stay_neighbours():
    rows = np.unique(np.random.default_rng(0).integers(0, 9, (200, 3)), axis=0).astype(float)
    labels = cluster(*encrypt(rows), "dbscan", eps=1, min_samples=3).labels
    assert np.array_equal(labels, DBSCAN(1, min_samples=3).fit_predict(rows))


def test_tables_with_little_to_find():
    assert cluster(*encrypt(), "dbscan", eps=1e-6).centres.shape == (0, 3)
    assert "No eps" in cluster(*encrypt(), "dbscan").notes[0]
    assert "Only 1" in cluster(*encrypt(np.ones((9, 2))), "kmeans", n_clusters=3).notes[0]
    for method in ("kmeans", "hierarchical"):
        assert np.array_equal(cluster(*encrypt(ROWS[:1]), method, n_clusters=1).centres, ROWS[:1])


def test_a_table_of_several_blocks():
    rows = np.random.default_rng(0).random((70_000, 3))
    centres = cluster(*encrypt(rows), "kmeans", init=rows[:1]).centres
    np.testing.assert_allclose(centres[0], rows.mean(axis=0), atol=1e-9)


def test_equal_settings_make_equal_requests():
    secret, _ = encrypt()
    one = make_request(Secret.load(secret), "kmeans", {"init": ROWS[:3]})
    assert one == make_request(Secret.load(secret), "kmeans", {"init": ROWS[:3].tolist()})


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        ("spectral", {}, "method must be"),
        ("kmeans", {"eps": 1}, "no setting 'eps'"),
        ("kmeans", {"n_clusters": 0}, "n_clusters should be"),
        ("kmeans", {"n_clusters": 301}, "fewer clusters"),
        ("kmeans", {"init": "random"}, "init must be"),
        ("kmeans", {"init": [[1, 2, np.nan]]}, "missing a value"),
        ("kmeans", {"init": ROWS[:2], "n_clusters": 3}, "one centre for each"),
        ("hierarchical", {"linkage": "average"}, "'ward' or 'single'"),
        ("dbscan", {"eps": -1}, "eps must be"),
    ],
)
def test_bad_settings_are_refused_in_the_plan(method, options, cause):
    with pytest.raises(ParameterError, match=cause):
        owner.plan(encrypt()[0], method, options)


def test_bad_encryption_is_refused():
    for options in ({"key_size": 1}, {"key_size": 2**40}, {"hadamard_threshold": 1}, {"bits": 1}):
        with pytest.raises(ParameterError, match=next(iter(options))):
            encrypt(**options)
    with pytest.raises(TableError, match="256 columns"):
        encrypt(np.zeros((2, 257)))


def test_the_wrong_key_gives_no_result():
    (secret, _), (_, table) = encrypt(), encrypt()
    with pytest.raises(WrongKeyError):
        owner.decrypt(secret, table)
    with pytest.raises(ServerError):
        cluster(secret, table, "kmeans")
    with pytest.raises(FormatError, match="whole PPCM key"):
        owner.decrypt({}, table)


def test_altered_packages_are_refused_despite_a_good_checksum():
    secret, table = encrypt()
    bad = altered(table, "ciphertext", TableHeader, "rows/0", flip)
    with pytest.raises(FormatError, match="altered"):
        owner.decrypt(secret, bad)
    with pytest.raises(FormatError, match="altered"):
        cluster(secret, bad, "kmeans")
    with pytest.raises(FormatError, match="cannot be inverted"):
        server.check_table(
            altered(table, "ciphertext", TableHeader, "public", lambda b: bytes(len(b)))
        )
    with pytest.raises(FormatError, match="header says"):
        server.check_table(package("ciphertext", TableHeader(rows=10**7, columns=5, words=4)))
    with pytest.raises(FormatError, match="header says"):
        server.check_request(
            table, package("request", PpcmRequest(method="kmeans"), [("init", b"")])
        )
    for part, change in (("sums", flip), ("labels", lambda b: b"\x7f" * len(b))):
        with pytest.raises(ServerError):
            cluster(
                secret,
                table,
                "kmeans",
                lambda a, p=part, c=change: altered(a, "answer", Answer, p, c),
            )


def test_the_server_loads_nothing_of_the_owners():
    code = "import sys, privclust.cloud.ppcm.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = {name.rpartition(".")[2] for name in loaded if name.startswith("privclust.cloud.ppcm.")}
    assert ours == {
        "server",
        "formats",
        "lattice",
        "integers",
        "dbscan",
        "kmeans",
        "linkage",
        "neighbours",
        "tree",
    }
