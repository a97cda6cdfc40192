"""The scheme under real encryption, with the server's code in this process."""

import base64
import io
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.polynomial import Polynomial
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from privclust.cloud.ckks import circuit, lloyd, owner, server
from privclust.cloud.ckks.rounds import Sums
from privclust.cloud.package import Package, pack
from privclust.cloud.schemes import Session
from privclust.errors import FormatError, ParameterError, ServerError, TableError

pytestmark = pytest.mark.xdist_group("ckks")

BLOBS, TRUTH = make_blobs(1500, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)
# One row at a hundred times the range, a column near 1e9, and a constant one.
ROWS = np.column_stack([BLOBS + np.array([0, 1e9]), np.full(1500, 7.0)])
ROWS[0, 0] = 1400
START = ROWS[[np.flatnonzero(group == TRUTH)[1] for group in range(3)]]


class Line:
    """A server for one table, which records what it is sent."""

    def __init__(self, rows):
        encrypted = owner.encrypt(rows, True, {})
        self.secret, self.requests, self.told = encrypted.secret, [], []
        self.table = Package.open(
            pack("ciphertext", "ckks", encrypted.header, encrypted.sections), "ciphertext"
        )
        server.check_table(self.table)

    def ask(self, request):
        self.requests.append(request)
        server.check_request(self.table, opened := Package.open(request, "request"))
        server.answer(self.table, opened, out := io.BytesIO(), lambda _: None)
        return Package.open(out.getvalue(), "answer")

    def cluster(self, ask=None, checkpoint=None, secret=None, **settings):
        session = Session(ask or self.ask, self.told.append, checkpoint)
        return owner.cluster(secret or self.secret, "kmeans", settings, session)


@pytest.fixture(scope="module")
def line():
    return Line(ROWS)


@pytest.fixture(scope="module")
def other():
    return Line(ROWS)


@pytest.mark.parametrize("clusters, gap", [(5, 0.025), (9, 0.063)])
def test_the_stages_give_half_the_sign_and_fit_the_primes(clusters, gap):
    values = np.linspace(gap, 1.02, 10_000)
    for stage in circuit.stages(clusters):
        values = values * Polynomial(stage)(values**2)
    np.testing.assert_allclose(values, 0.5, atol=0.001)
    assert circuit.primes_needed(clusters) == len(circuit.PRIME_BITS[circuit.NEWEST]) - 1


def test_an_interrupted_run_resumes_and_agrees_with_plaintext_lloyd(line, tmp_path):
    unanswered = []
    line.told.clear()

    def failing(request):
        if any(told.startswith("Round 1") for told in line.told):
            unanswered.append(request)
            raise KeyboardInterrupt
        return line.ask(request)

    settings = {"n_clusters": 3, "init": START, "rounds": 2, "checkpoint": tmp_path / "place"}
    with pytest.raises(KeyboardInterrupt):
        line.cluster(failing, **settings)
    sent = len(line.requests)
    found = line.cluster(**settings)
    assert "Resuming after round 1." in line.told
    assert len(line.requests) - sent == 2  # the second round, and the labels
    assert line.requests[sent] == unanswered[0]

    scale = owner.Secret.model_validate(line.secret).scaling.scale
    plain = KMeans(3, init=scale(START), max_iter=2).fit(scale(ROWS))
    np.testing.assert_array_equal(found.labels, plain.labels_)
    np.testing.assert_allclose(scale(found.centres), plain.cluster_centers_, atol=2e-3)
    assert not found.notes


def test_the_table_comes_back_with_its_far_row(line):
    table = owner.decrypt(line.secret, line.table)
    np.testing.assert_allclose(table, ROWS, rtol=0, atol=0.02)


def test_a_blunt_assignment_and_lost_counts_are_reported(line):
    found = line.cluster(n_clusters=3, init=START[[0, 0, 0]], rounds=1)
    assert "add up to 75%" in found.notes[0]
    assert "not sharp" in found.notes[1]


def test_the_server_sees_no_secret_and_no_value_and_two_encryptions_differ(line, other):
    line.cluster(n_clusters=2, rounds=1)
    key = base64.b64decode(line.secret["secret_key"])
    values = [*ROWS[:5, :2].flat, *line.secret["scaling"]["mean"][:2]]
    telltales = [key[at : at + 16] for at in (1000, len(key) // 2, len(key) - 100)]
    telltales += [
        form for v in values for form in (np.float64(v).tobytes(), f"{v:.6f}"[:8].encode())
    ]
    for seen in (line.table.source, *line.requests):
        assert not [telltale for telltale in telltales if telltale in seen]
    header = line.table.header(circuit.Shape).model_dump()
    assert header == {"chunks": 1, "lanes": 2, "tile": 2048, "parameters": 2}
    assert all(line.table.read(name) != other.table.read(name) for name in line.table.sizes)


def test_another_keys_answer_is_never_taken_for_a_result(line, other):
    with pytest.raises(ServerError, match="nonsense"):
        line.cluster(secret=other.secret, n_clusters=2, rounds=1)


def test_a_malformed_request_is_refused(line):
    request = circuit.Request(task="round", clusters=2)
    with pytest.raises(FormatError, match="header says"):
        line.ask(pack("request", "ckks", request))
    with pytest.raises(FormatError, match="malformed"):
        line.ask(pack("request", "ckks", request, [("0/0", b"junk"), ("0/1", b"junk")]))


@pytest.mark.parametrize(
    "method, settings, remedy",
    [
        ("kmeans", {"n_clusters": 10}, "ppcm"),
        ("kmeans", {}, "-k from 2 to 9"),
        ("dbscan", {}, "ppcm"),
        ("hierarchical", {"n_clusters": 2}, "ppcm"),
        ("kmeans", {"n_clusters": 2, "init": [[1]]}, "3 finite numbers"),
        ("kmeans", {"n_clusters": 2, "round": 1}, "rounds"),
    ],
)
def test_a_job_past_the_limits_is_refused_by_the_plan(line, method, settings, remedy):
    with pytest.raises(ParameterError, match=remedy):
        owner.plan(line.secret, method, settings)


@pytest.mark.parametrize("shape", [(2_000_001, 1), (5, 64)])
def test_a_table_past_the_limits_is_refused(shape):
    with pytest.raises(TableError, match="ppcm"):
        owner.encrypt(np.zeros(shape), True, {})


def test_ripple_in_an_empty_cluster_keeps_its_centre_and_does_not_end_the_run(line):
    exchange = owner.Secret.model_validate(line.secret).exchange()
    ripple = Sums(np.array([[[0, 0, 0], [5, 0, 0]]]), np.array([[1500, 0.6]]), np.ones(1))
    exchange = SimpleNamespace(**vars(exchange), read_sums=lambda *_: ripple)
    before = lloyd._Place(options={"n_clusters": 2}, centres=[[[0.25, 0, 0], [0.5, 0, 0]]])
    after = lloyd._after(exchange, before, None, Session(line.ask, print))
    assert after.centres == [[[0, 0, 0], [0.5, 0, 0]]]
