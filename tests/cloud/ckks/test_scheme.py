"""The scheme under real encryption, with the server's code in this process.

Its noise cannot be seeded, but raises no false alarm to speak of. Over five runs, each error here
was the same, or varied by under a hundredth of its distance from the tolerance.
"""

import base64
import io
import math
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.polynomial import Polynomial
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances_argmin
from sklearn.preprocessing import MinMaxScaler
from tenseal import sealapi

from privclust import cloud
from privclust.cloud.ckks import circuit, lloyd, owner, seal, server
from privclust.cloud.ckks.rounds import Sums
from privclust.cloud.package import Header, Package, pack
from privclust.cloud.schemes import Encrypted, Session
from privclust.errors import FormatError, ParameterError, PrivclustWarning, ServerError, TableError

pytestmark = pytest.mark.xdist_group("ckks")

BLOBS, TRUTH = make_blobs(1500, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)
# One far row, a column near 1e9, and a constant one.
ROWS = np.column_stack([BLOBS + np.array([0, 1e9]), np.full(1500, 7.0)])
ROWS[0, 0] = 20.0123456789  # a round value is mostly zero bytes, which turn up by chance
START = ROWS[[np.flatnonzero(group == TRUTH)[1] for group in range(3)]]


class Line:
    """A server for one table, which records what it is sent."""

    def __init__(self, encrypted):
        self.secret, self.requests, self.told = encrypted.secret, [], []
        self.column_notes = encrypted.column_notes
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
    return Line(owner.encrypt(ROWS, True, {}))


@pytest.fixture(scope="module")
def other():
    return Line(owner.encrypt(ROWS, True, {}))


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
    assert line.told[-1].startswith("Stopped with 1 round")
    sent = len(line.requests)
    found = line.cluster(**settings)
    assert "Resuming after round 1." in line.told
    assert len(line.requests) - sent == 2  # the second round, and the labels
    assert line.requests[sent] == unanswered[0]

    scale = MinMaxScaler().fit(ROWS).transform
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


@pytest.mark.parametrize("damage", ["key", "byte", "junk", "missing", "swapped", "stale", "order"])
def test_wrong_labels_are_refused(line, other, damage):
    exchange, theirs = (owner.Secret.model_validate(of.secret).exchange() for of in (line, other))
    centres = exchange.scaling.scale(START)

    def sections(of, exchange, centres):
        answer = of.ask(exchange.labels_request(centres))
        return {name: answer.read(name) for name in answer.sizes}

    def read(parts):
        answer = Package.open(pack("answer", "ckks", Header(), parts.items()), "answer")
        return exchange.read_labels(answer, centres)

    parts = sections(line, exchange, centres)
    scale = MinMaxScaler().fit(ROWS).transform
    assert (read(parts) == pairwise_distances_argmin(scale(ROWS), scale(START))).all()
    first = parts["0/0"]
    backwards = exchange.cipher.decrypt(first)[:1500][::-1]
    damaged = {
        "key": lambda: sections(other, theirs, centres),
        "byte": lambda: parts | {"0/0": first[:9999] + bytes([first[9999] ^ 1]) + first[10000:]},
        "junk": lambda: parts | {"0/0": b"junk"},
        "missing": lambda: {"0/0": first},
        "swapped": lambda: {"0/0": parts["0/1"], "0/1": first},
        "stale": lambda: sections(line, exchange, centres + 0.02),
        "order": lambda: parts | {"0/0": exchange.cipher.encrypt(backwards, 1, 2.0**40)},
    }[damage]()
    with pytest.raises(ServerError, match="nonsense"):
        read(damaged)


def test_a_run_that_got_wrong_labels_asks_afresh(line, other, tmp_path):
    def mistaken(request):
        task = Package.open(request, "request").header(circuit.CkksRequest).task
        return (other if task == "labels" else line).ask(request)

    settings = {"n_clusters": 2, "rounds": 1, "checkpoint": tmp_path / "place"}
    with pytest.raises(ServerError, match="labels"):
        line.cluster(mistaken, **settings)
    assert set(line.cluster(**settings).labels) == {0, 1}
    assert line.requests[-1] != other.requests[-1]


@pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")
def test_overlapping_groups_get_the_nearest_of_the_results_own_centres(tmp_path):
    rows, _ = make_blobs(700, centers=[[0, 0], [2, 1], [1, 3], [3, 3]], random_state=1)
    rows[0, 0], rows[1, 1] = 9, -4  # clipped, and so the ranges differ from the clipped ones
    key = cloud.encrypt(rows, tmp_path / "key", tmp_path / "table")
    start = np.array([[0, 0], [2, 1], [1, 3], [3, 3]])
    found = cloud.cluster(tmp_path / "table", key, n_clusters=4, init=start, rounds=1)

    scale = MinMaxScaler().fit(rows).transform
    distances = np.linalg.norm(scale(rows)[:, None] - scale(found.centers), axis=2)
    assert (distances[np.arange(700), found.labels] - distances.min(axis=1)).max() < 1e-4
    clear = np.ptp(np.sort(distances)[:, :2], axis=1) > 1e-4
    assert (found.release.predict(rows) == found.labels)[clear].all()
    plain = KMeans(4, init=scale(start), max_iter=1).fit(scale(rows)).cluster_centers_
    apart = np.linalg.norm(plain[:, None] - scale(found.centers), axis=2)
    assert apart.min(axis=1).max() < 0.005


def test_a_far_row_is_labelled_by_its_true_values_and_pointed_out():
    rows = BLOBS.copy()
    rows[0] = 1400, 3
    line, centres = Line(owner.encrypt(rows, True, {})), np.array([[0, 3], [8, 4]])
    exchange = owner.Secret.model_validate(line.secret).exchange()
    scaled = exchange.scaling.scale(centres)
    labels = exchange.read_labels(line.ask(exchange.labels_request(scaled)), scaled)
    scale = MinMaxScaler().fit(rows).transform
    assert labels[0] == 1  # clipped, it would be nearer to the first
    assert (labels == pairwise_distances_argmin(scale(rows), scale(centres))).all()
    assert [at for note, at in line.column_notes.items() if "far values" in note] == [[0]]


def test_a_new_table_meets_the_guidelines_and_is_small(line):
    context = seal.context(line.secret["shape"]["parameters"])
    keys = context.load(line.table.read("relinearisation"), sealapi.RelinKeys)
    modulus = context.native.get_context_data(keys.parms_id()).parms().coeff_modulus()
    assert math.prod(prime.value() for prime in modulus) < 2**430  # Bossuat et al., table 5.2
    assert len(line.table.source) < 45e6


def test_a_table_of_format_1_still_works_with_a_notice():
    """It is too large to keep as a sample, so SEAL alone makes it here, as that release did."""
    parameters = sealapi.EncryptionParameters(sealapi.SCHEME_TYPE.CKKS)
    parameters.set_poly_modulus_degree(16384)
    parameters.set_coeff_modulus(sealapi.CoeffModulus.Create(16384, [50, *[27] * 13, 37]))
    context = sealapi.SEALContext(parameters, True, sealapi.SEC_LEVEL_TYPE.TC128)
    keys, values = sealapi.KeyGenerator(context), np.array([0, 1, 2, 3, 17, 18, 19, 20.0])
    scaled, plain = (values - 10) / 20, sealapi.Plaintext()
    sealapi.CKKSEncoder(context).encode(np.tile(scaled + 1j, 1024).tolist(), 2.0**27, plain)
    elements = [*(pow(3, step, 32768) for step in (1, 8, 64, 512)), 32767]
    sections = {
        "relinearisation": seal.dump(keys.create_relin_keys()),
        "galois": seal.dump(keys.create_galois_keys(elements)),
        "0/0": seal.dump(sealapi.Encryptor(context, keys.secret_key()).encrypt_symmetric(plain)),
    }
    shape = {"chunks": 1, "lanes": 1, "tile": 8}
    header = SimpleNamespace(model_dump=lambda mode: shape, least_format=1)
    secret = {
        "secret_key": base64.b64encode(seal.dump(keys.secret_key())).decode(),
        "rows": 8,
        "shape": shape,
        "scaling": {"lower": [0], "upper": [20], "mean": [10], "unit": [20], "radius": 0.5},
        "sample": base64.b64encode(scaled.tobytes()).decode(),
        "clipped": "",
    }

    line = Line(Encrypted(header, sections.items(), secret))
    assert "438 bits" in owner.plan(line.secret, "kmeans", {"n_clusters": 2})[0]
    found = line.cluster(n_clusters=2, init=[[0], [20]], rounds=1)
    assert found.labels.tolist() == [0] * 4 + [1] * 4
    np.testing.assert_allclose(found.centres, [[1.5], [18.5]], atol=0.03)
    assert "438 bits" in found.notes[0]
    with pytest.warns(PrivclustWarning, match="438 bits"):
        np.testing.assert_allclose(owner.decrypt(line.secret, line.table)[:, 0], values, atol=0.01)


def test_a_malformed_request_is_refused(line):
    request = circuit.CkksRequest(task="round", clusters=2)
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
