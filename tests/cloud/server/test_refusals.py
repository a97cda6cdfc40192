import gzip
import socket

import httpx
import pytest

from privclust.cloud.client import Client
from privclust.cloud.package import Header, pack
from privclust.errors import ServerError


@pytest.fixture
def http(server, token):
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=server.url, headers=headers, trust_env=False) as http:
        yield http


def test_every_route_but_health_needs_a_token(server):
    with httpx.Client(base_url=server.url, trust_env=False) as http:
        assert http.get("/health").json() == {"status": "ok"}
        paths = http.get("/openapi.json").json()["paths"]
        routes = [(verb, path) for path in paths for verb in paths[path] if path != "/health"]
        assert len(routes) == 11
        for verb, path in routes:
            for value in (None, b"Bearer wrong", b"Basic x", b"Bearer \xff"):
                headers = {b"Authorization": value} if value else {}
                assert http.request(verb, path, headers=headers).status_code == 401


def test_an_encoded_request_is_never_unpacked(http, client, toy):
    route, request = f"/v1/tables/{client.upload(toy.table()).digest}/jobs", toy.request()
    packed = http.post(route, content=gzip.compress(request), headers={"Content-Encoding": "gzip"})
    assert packed.is_client_error
    assert http.post(route, content=request).is_success


def test_one_token_never_sees_anothers_tables_or_jobs(server, client, toy):
    digest = client.upload(toy.table()).digest
    job = client.submit(digest, toy.request())
    client.wait(job.id)
    with Client(server.url, server.new_token()) as other:
        assert other.tables() == other.jobs() == []
        for act in (other.job, other.cancel, other.forget, other._answer):
            with pytest.raises(ServerError, match="no such job"):
                act(job.id)
        for act in (other.delete, lambda digest: other.submit(digest, toy.request())):
            with pytest.raises(ServerError, match="no such table"):
                act(digest)
        other.upload(toy.table())
        assert other.submit(digest, toy.request()).id != job.id
        other.delete(digest)
    assert client.wait(client.submit(digest, toy.request(b"s")).id).read("data") == b"tables"


def test_a_token_is_stored_hashed_and_revoked_with_its_data(server, toy, privclust):
    token = privclust("cloud token ann --store", server.store).out.strip()
    assert "ann" in privclust("cloud token --list --store", server.store).out.split()
    assert "has a token already" in privclust("cloud token ann --store", server.store).err
    assert not any(token.encode() in path.read_bytes() for path in server.store.glob("jobs.*"))
    with Client(server.url, token) as client:
        job, processes = toy.hold(client)
        assert privclust("cloud token ann --revoke --store", server.store).status == 0
        with pytest.raises(ServerError, match="revoked"):
            client.tables()
    toy.until_ended(processes)
    assert not list(server.store.rglob(f"{job.id}*"))
    with Client(server.url, privclust("cloud token ann --store", server.store).out) as client:
        assert client.tables() == []


def test_malformed_packages_are_refused(server, client, http, toy):
    digest = client.upload(toy.table()).digest
    table, request = toy.table().read_bytes(), toy.request()
    strangers = [pack(kind, "x", Header()) for kind in ("key", "ciphertext", "request")]
    for verb, tail, good, other in (("PUT", "", table, request), ("POST", "/jobs", request, table)):
        cut = [good[:end] for end in range(0, len(good), 17)]
        altered = [good[:i] + bytes([good[i] ^ 1]) + good[i + 1 :] for i in range(0, len(good), 7)]
        for body in (*cut, *altered, *strangers, other):
            response = http.request(verb, f"/v1/tables/{digest}{tail}", content=body)
            assert response.status_code == 422 and str(server.store) not in response.text
    assert http.put("/v1/tables/abc", content=table).status_code == 422
    assert http.put(f"/v1/tables/{digest}", content=iter([table])).status_code == 411
    assert http.get("/v1/room?kind=key&size=-1").status_code == 422
    assert http.get("/v1/jobs/%00%ff/answer").status_code == 404
    with pytest.raises(ServerError, match="malformed"):
        client.upload(toy.table(b"trip the check"))
    assert len(client.tables()) == 1 and client.jobs() == []


@pytest.mark.parametrize(("length", "status"), [(10**15, 413), (-1, 400), ("many", 400)])
def test_a_bad_length_is_refused_before_the_body(server, token, length, status):
    lines = ["PUT /v1/tables/ab HTTP/1.1", "Host: here", f"Authorization: Bearer {token}"]
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as line:
        line.sendall("\r\n".join([*lines, f"Content-Length: {length}", "", ""]).encode())
        assert line.recv(100).startswith(b"HTTP/1.1 %d" % status)


def test_limits_are_stated_and_kept(client, http, toy):
    assert http.get("/v1/limits").json()["table_bytes"] == 3 * 10**6
    with pytest.raises(ServerError, match="limit is 3,000,000"):
        client.upload(toy.table(bytes(3 * 10**6)), lambda _: pytest.fail("It was sent."))
    digest = client.upload(toy.table(bytes(2_900_000))).digest
    with pytest.raises(ServerError, match="past the 5,000,000"):
        client.upload(toy.table(bytes(2_800_000)))
    with pytest.raises(ServerError, match="limit is 2,000,000"):
        client.submit(digest, toy.request(bytes(2 * 10**6)))
    jobs = [client.submit(digest, toy.request(data, gated=True)) for data in (b"1", b"2")]
    assert http.get(f"/v1/jobs/{jobs[0].id}/answer").status_code == 409
    with pytest.raises(ServerError, match="2 unfinished jobs"):
        client.submit(digest, toy.request())
