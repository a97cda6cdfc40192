"""Replies that would take far more memory than they took to send."""

import gzip
import tracemalloc
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from privclust.cloud import Client
from privclust.errors import ServerError
from privclust.network.line import UnreachableError
from privclust.sites.joining import line_to

UNPACKED = 2**25
PACKED = gzip.compress(gzip.compress(bytes(UNPACKED)))


class Replier(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.accepted = self.headers["Accept-Encoding"]
        status, encodings, body = self.server.reply
        self.send_response(status)
        for encoding in encodings:
            self.send_header("Content-Encoding", encoding)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Replier) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["cloud", "site"])
def ask(request, server):
    url = f"http://127.0.0.1:{server.server_port}"
    if request.param == "cloud":
        with Client(url, "token") as client:
            yield client.tables
    else:
        line = line_to(url, allow_http=False, ca_file=None)
        with closing(line.http):
            yield lambda: line.ask(list, "GET", "study")


@pytest.mark.parametrize("encodings", [["gzip, gzip"], ["identity", "GZIP", "gzip"]])
@pytest.mark.parametrize("status, words", [(200, "encoded"), (400, "encoded"), (503, "away")])
def test_an_encoded_reply_is_never_unpacked(server, ask, encodings, status, words):
    server.reply = status, encodings, PACKED
    tracemalloc.start()
    try:
        with pytest.raises(ServerError, match=words) as refusal:
            ask()
        assert tracemalloc.get_traced_memory()[1] < UNPACKED / 4
    finally:
        tracemalloc.stop()
    assert isinstance(refusal.value, UnreachableError) == (status == 503)  # which is tried again


@pytest.mark.parametrize("encodings", [[], ["identity"]])
def test_a_plain_reply_is_asked_for_and_read(server, ask, encodings):
    server.reply = 200, encodings, b"[]"
    assert (ask(), server.accepted) == ([], "identity")


def test_a_long_refusal_is_not_read_to_its_end(server, ask):
    server.reply = 400, [], bytes(2**20 + 1)
    with pytest.raises(ServerError, match="over 1,048,576 bytes"):
        ask()
