"""Proxies in the environment. The server's name is only ever told to a mock on this machine."""

import os
import socket
import socketserver
from threading import Thread

import pytest

from privclust.errors import ServerError
from privclust.network.line import HttpClient

SERVER = "http://server.invalid:8750"
ANSWER = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n[]"
JOBS = f"cloud jobs --server {SERVER} --allow-http"


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PRIVCLUST_TOKEN", "token")

    def only_here(host, *more, real=socket.getaddrinfo, **options):
        if host != "127.0.0.1":
            raise socket.gaierror(f"went straight to {host}")
        return real(host, *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_here)


class Conversation(socketserver.BaseRequestHandler):
    def handle(self):
        for reply in self.server.replies:
            self.server.heard.append(self.request.recv(4096))
            self.request.sendall(reply)


@pytest.fixture
def proxy():
    """It gives its `replies` in turn, and hangs up."""
    with socketserver.TCPServer(("127.0.0.1", 0), Conversation) as server:
        server.replies, server.heard = [], []
        server.address = f"127.0.0.1:{server.server_address[1]}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def tables():
    line = HttpClient(SERVER, allow_http=True, ca_file=None, seconds=60)
    with line.http:
        return line.fetch("GET", "tables")


def test_socks(proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://{proxy.address}")
    proxy.replies = [b"\5\0", b"\5\0\0\1\x7f\0\0\1\0\1", ANSWER]
    assert tables() == b"[]"
    assert b"server.invalid" in proxy.heard[1]


@pytest.mark.parametrize("scheme", ["http", "socks5"])
@pytest.mark.parametrize("replies", [[], [b"nonsense\r\n\r\n"]])
def test_a_faulty_proxy_is_named_without_its_password(refused, proxy, monkeypatch, scheme, replies):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:secret@{proxy.address}")
    proxy.replies = replies
    said = refused(JOBS)
    assert f"through the proxy at {proxy.address}" in said
    assert "secret" not in said


@pytest.mark.parametrize(
    "value", ["socks4://me:secret@{}", "socks://{}", "{}x", "{}0000", "http://"]
)
def test_a_proxy_that_cannot_be_used(refused, proxy, monkeypatch, value):
    monkeypatch.setenv("ALL_PROXY", value.format(proxy.address))
    said = refused(JOBS)
    assert "ALL_PROXY is not a proxy's address" in said
    assert "secret" not in said


def test_only_the_proxy_that_the_server_needs_is_looked_at(proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks4://{proxy.address}")
    monkeypatch.setenv("HTTP_PROXY", proxy.address)
    monkeypatch.setenv("NO_PROXY", "[::1],other.invalid")
    proxy.replies = [ANSWER]
    assert tables() == b"[]"
    assert proxy.heard[0].startswith(f"GET {SERVER}/v1/tables ".encode())


@pytest.mark.parametrize("exempt", ["server.invalid", "server.invalid:8750", ".invalid", "*"])
def test_no_proxy(proxy, monkeypatch, exempt):
    monkeypatch.setenv("ALL_PROXY", f"socks5://{proxy.address}")
    monkeypatch.setenv("NO_PROXY", exempt)
    with pytest.raises(ServerError, match=r"went straight to server\.invalid"):
        tables()


def test_a_missing_file_of_authorities(refused, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "absent.pem")
    assert "Cannot read a certificate from SSL_CERT_FILE" in refused(JOBS)
