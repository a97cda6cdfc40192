from concurrent.futures import ThreadPoolExecutor

import pytest

from privclust.cloud.client import Client
from privclust.errors import ServerError


def test_a_table_is_uploaded_used_and_deleted(server, client, toy):
    data, shares = bytes(range(256)) * 5000, []
    digest = client.upload(toy.table(data), shares.append).digest
    assert len(shares) > 1 and shares[-1] == 1 and client.has(digest)
    job = client.submit(digest, toy.request(b"!"))
    assert client.wait(job.id).read("data") == data + b"!"
    [done] = client.jobs()
    assert (done.table, done.state, done.progress) == (digest, "done", 1)
    assert done.submitted <= done.started <= done.finished
    client.upload(toy.table(data))
    assert client.submit(digest, toy.request(b"!")) == done

    client.delete(digest)
    assert client.tables() == client.jobs() == []
    assert not [p for p in server.store.rglob("*") if digest in p.name or job.id in p.name]


def test_rounds_share_a_worker_and_can_be_forgotten(server, client, toy):
    digest, workers = client.upload(toy.table()).digest, set()
    for number in range(4):
        job = client.submit(digest, toy.request(b"%d" % number))
        workers.add(client.wait(job.id).read("pid"))
        client.forget(job.id)
        assert not list(server.store.rglob(f"{job.id}*"))
    assert len(workers) == 1 and client.jobs() == []


def test_twenty_clients_get_their_own_answers(server, toy):
    def visit(number, token):
        with Client(server.url, token) as client:
            digest = client.upload(toy.table(b"table %d" % number)).digest
            return client.wait(client.submit(digest, toy.request(b" asked")).id).read("data")

    with ThreadPoolExecutor(20) as threads:
        answers = list(threads.map(visit, range(20), [server.new_token() for _ in range(20)]))
    assert answers == [b"table %d asked" % number for number in range(20)]


def test_cancelling_ends_the_workers_children_and_the_job_can_run_again(client, toy):
    job, processes = toy.hold(client)
    assert client.cancel(job.id).state == "cancelled"
    toy.until_ended(processes)
    with pytest.raises(ServerError, match="was cancelled"):
        client.wait(job.id)
    toy.gate.touch()
    assert client.submit(job.table, toy.request(gated=True)).id == job.id
    assert client.wait(job.id).read("data") == b"table"


def test_a_dead_worker_fails_its_job_though_its_child_lives(client, toy):
    job, processes = toy.hold(client, do="die")
    toy.gate.touch()
    with pytest.raises(ServerError, match="worker died"):
        client.wait(job.id)
    toy.until_ended(processes)


@pytest.mark.parametrize(("do", "words"), [("refuse", "Too many clusters"), ("crash", "the log")])
def test_a_failure_is_explained_without_the_servers_details(client, toy, do, words):
    job = client.submit(client.upload(toy.table()).digest, toy.request(do=do))
    with pytest.raises(ServerError, match=words) as failure:
        client.wait(job.id)
    assert "private" not in str(failure.value)


def test_a_server_killed_in_mid_upload_and_mid_job_loses_nothing(own_server, toy):
    with own_server() as server, Client(server.url, server.token) as client:
        job, processes = toy.hold(client)
        drafts, big = server.store / "drafts", toy.table(bytes(8 * 2**20))

        def kill(_):
            if server.process.poll() is None:
                toy.until(lambda: any(draft.stat().st_size for draft in drafts.iterdir()))
                server.kill()

        with pytest.raises(ServerError, match="Cannot reach"):
            client.upload(big, kill)
        toy.until_ended(processes)
        with pytest.raises(ServerError, match="Cannot reach"):
            client.wait(job.id, patience=0)

        toy.gate.touch()
        with ThreadPoolExecutor(1) as thread:
            waiting = thread.submit(client.wait, job.id)
            server.start()
            assert waiting.result().read("data") == b"table"
        assert [table.digest for table in client.tables()] == [job.table]
        assert not list(drafts.iterdir())
        assert client.has(client.upload(big).digest)

        server.process.terminate()
        assert server.process.wait(60) == 143
        assert "Traceback" not in server.log.read_text()


def test_a_full_disk_is_told_and_survived(own_server, toy, monkeypatch):
    monkeypatch.setenv("TOY_FILE_BYTES", str(2 * 10**6))
    roomy = (f"--max-{what}-mb={10**12}" for what in ("table", "stored"))
    with own_server(*roomy) as server, Client(server.url, server.token) as client:
        with pytest.raises(ServerError, match="disk is full"):
            client._line.fetch("GET", "room", params={"kind": "ciphertext", "size": 10**17})
        with pytest.raises(ServerError, match="disk is full"):
            client.upload(toy.table(bytes(4 * 10**6)))
        assert client.tables() == []
        digest = client.upload(toy.table()).digest
        with pytest.raises(ServerError, match="disk is full"):
            client.wait(client.submit(digest, toy.request(do="flood")).id)
        assert not list((server.store / "drafts").iterdir())
        assert client.wait(client.submit(digest, toy.request()).id).read("data") == b"table"
