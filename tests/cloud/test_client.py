import socket

import httpx
import pytest

from privclust.cloud.client import Client
from privclust.errors import ServerError


@pytest.fixture
def no_network(monkeypatch):
    for name in ("getaddrinfo", "create_connection", "socket"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("The network was used."))


@pytest.mark.parametrize("host", ["a.invalid", "localhost.invalid", "127.0.0.1@a.invalid"])
def test_plain_http_to_another_machine_needs_permission(no_network, host):
    with pytest.raises(ServerError, match="Plain HTTP"):
        Client(f"http://{host}", "token")
    Client(f"http://{host}", "token", allow_http=True).close()


@pytest.mark.parametrize("url", ["", "localhost:80", "http://", "http://a:b", "http://[::1]:99999"])
def test_a_bad_address(no_network, url):
    with pytest.raises(ServerError, match="not a server's address"):
        Client(url, "token")


def test_a_missing_token_or_certificate(no_network, monkeypatch, tmp_path):
    monkeypatch.delenv("PRIVCLUST_TOKEN", raising=False)
    with pytest.raises(ServerError, match="Set PRIVCLUST_TOKEN"):
        Client("http://localhost")
    with pytest.raises(ServerError, match="Cannot read a certificate"):
        Client("https://localhost", "token", ca_file=tmp_path / "none.pem")


@pytest.fixture
def dead_url():
    with socket.socket() as held:  # bound and not listening, so nothing else can answer there
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def test_an_unreachable_server(dead_url):
    with Client(dead_url, "token") as client, pytest.raises(ServerError, match="Cannot reach"):
        client.tables()


def test_loopback_traffic_goes_through_no_proxy(cloud_server, dead_url, monkeypatch):
    for name, value in {"http_proxy": dead_url, "all_proxy": dead_url, "no_proxy": ""}.items():
        monkeypatch.setenv(name, value)
        monkeypatch.setenv(name.upper(), value)
    monkeypatch.setenv("PRIVCLUST_TOKEN", cloud_server.new_token())
    with Client(cloud_server.url) as client:
        assert client.tables() == []


@pytest.mark.parametrize("status", [200, 302, 404])
def test_something_else_at_the_address(no_network, status):
    with Client("http://localhost", "token") as client:
        client._line.http._transport = httpx.MockTransport(
            lambda _: httpx.Response(status, text="Hi")
        )
        with pytest.raises(ServerError, match="Check that it is a privclust server"):
            client.jobs()
