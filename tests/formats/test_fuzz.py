"""A damaged file is either usable or refused with one of our errors; it never gives a traceback."""

import io
import json
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from privclust import Ledger, PrivateKMeans, PrivclustError, Release, Schema, cloud
from privclust.cloud.package import Package, write_package
from privclust.cloud.ppcm import server
from privclust.cloud.schemes import Session
from privclust.protect import RPPP
from privclust.tables.read import open_table

pytestmark = pytest.mark.filterwarnings("ignore")

SAMPLES = Path(__file__).with_name("1")
TABLE = pd.read_csv(SAMPLES / "table.csv")
FUZZ = settings(
    derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
ODD = st.sampled_from([None, True, -1, 0, 3, 2**70, 1e308, -1e308, "", "x", [], [[]], [1], {}])


def use_release(path):
    release = Release.load(path)
    release.predict(TABLE)
    PrivateKMeans(2).recluster(release)


def use_rppp_key(path):
    RPPP(key=path).fit_transform(TABLE[["age", "weight"]])


READERS = {
    "table.csv": lambda path: open_table(path).table(),
    "schema.toml": Schema.load,
    "kmeans.json": use_release,
    "ledger.sqlite": lambda path: Ledger(path).account(),
    "copy/confidential/key.json": use_rppp_key,
    "ppcm.key": lambda path: cloud.decrypt(SAMPLES / "ppcm.enc", path),
    "ppcm.enc": lambda path: cloud.decrypt(path, SAMPLES / "ppcm.key"),
}


def with_odd_value(data, value):
    """A copy of some JSON with one value, at any depth, replaced."""
    keys = (
        list(value)
        if isinstance(value, dict)
        else range(len(value))
        if isinstance(value, list)
        else []
    )
    if not keys or data.draw(st.integers(0, 5)) == 5:
        return data.draw(ODD)
    key, changed = data.draw(st.sampled_from(keys)), value.copy()
    changed[key] = with_odd_value(data, value[key])
    return changed


@pytest.mark.parametrize("name", READERS)
@FUZZ
@given(data=st.data())
def test_changed_bytes(tmp_path, name, data):
    content = bytearray((SAMPLES / name).read_bytes())
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(content)))
        marks = st.sampled_from([b'"', b",", b";", b"\n", b"\r", b"\0", b" ", b"-", b"9" * 400])
        content[start : start + data.draw(st.integers(0, 40))] = data.draw(
            st.binary(max_size=4) | marks
        )
    (path := tmp_path / Path(name).name).write_bytes(content)
    with suppress(PrivclustError):
        READERS[name](path)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    "name, use",
    [
        ("kmeans.json", use_release),
        ("dbscan.json", use_release),
        ("copy/confidential/key.json", use_rppp_key),
    ],
)
@FUZZ
@given(data=st.data())
def test_changed_values(tmp_path, name, use, data):
    text = json.dumps(with_odd_value(data, json.loads((SAMPLES / name).read_text())))
    (path := tmp_path / "changed.json").write_text(text)
    with suppress(PrivclustError):
        use(path)
    assert path.read_text() == text


@pytest.fixture(scope="module")
def requests():
    key, sent = cloud.Key.load(SAMPLES / "ppcm.key"), []

    def record(request):
        sent.append(request)
        raise InterruptedError

    for method in key.side.METHODS:
        with suppress(InterruptedError):
            key.side.cluster(key.secret, method, {}, Session(record, print))
    return sent


@FUZZ
@given(data=st.data())
def test_a_server_is_sent_changed_packages_with_sound_checksums(requests, data):
    class Raw(dict):
        least_format = 2

        def model_dump(self, mode):
            return dict(self)

    def changed(path, kind):
        package = Package.open(path, kind)
        header = package._index.header
        if data.draw(st.booleans()):
            key = data.draw(st.sampled_from(list(header)))
            header = header | {key: with_odd_value(data, header[key])}
        sections = {name: package.read(name) for name in package.sizes}
        if sections and data.draw(st.integers(0, 3)) == 3:
            name = data.draw(st.sampled_from(list(sections)))
            sections[name] = data.draw(
                st.sampled_from([b"", sections[name][::-1], bytes(len(sections[name]))])
            )
        write_package(file := io.BytesIO(), kind, "ppcm", Raw(header), sections.items())
        return Package.open(file.getvalue(), kind)

    table = changed(SAMPLES / "ppcm.enc", "ciphertext")
    request = changed(data.draw(st.sampled_from(requests)), "request")
    with suppress(PrivclustError):
        server.check_table(table)
        server.check_request(table, request)
        server.answer(table, request, answer := io.BytesIO(), lambda _: None)
        assert Package.open(answer.getvalue(), "answer").scheme == "ppcm"
