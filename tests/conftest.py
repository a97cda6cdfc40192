import ipaddress
import os
import shutil
import socket
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from privclust.cli import run


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def privclust(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder. The first argument is split at spaces; the rest are not."""
    monkeypatch.chdir(tmp_path)

    def invoke(line, *more):
        with pytest.raises(SystemExit) as stop:
            run([*line.split(), *map(str, more)])
        return Outcome(stop.value.code, *capsys.readouterr())

    return invoke


@pytest.fixture
def done(privclust):
    def invoke(line):
        outcome = privclust(line)
        assert outcome.status == 0, outcome.err
        return outcome

    return invoke


@pytest.fixture
def refused(privclust, tmp_path):
    """Run a command that must fail and change no file, and give its message."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def invoke(line, *more):
        before = files()
        status, out, err = privclust(line, *more)
        assert (status, out) == (1, "")
        assert files() == before
        return err[err.index("Error: ") :]

    return invoke


@pytest.fixture
def people(tmp_path):
    """people.csv: 3,000 people, in turn "young" about (30, 60) and "old" about (70, 90)."""
    rng = np.random.default_rng(0)
    old = np.arange(3000) % 2
    frame = pl.DataFrame(
        {
            "patient_id": [f"{number:05}" for number in range(3000)],
            "group": np.where(old, "old", "young"),
            "age": rng.normal(30 + 40 * old, 3).round(1),
            "weight": rng.normal(60 + 30 * old, 3).round(1),
        }
    )
    frame.write_csv(tmp_path / "people.csv")
    return frame


@pytest.fixture
def tls(tmp_path):
    """The files of a certificate for 127.0.0.1, and of its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    draft = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
    )
    certificate = draft.add_extension(loopback, critical=False).sign(key, hashes.SHA256())
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    (tmp_path / "cert.pem").write_bytes(certificate.public_bytes(pem))
    (tmp_path / "key.pem").write_bytes(key.private_bytes(pem, form, serialization.NoEncryption()))
    return tmp_path / "cert.pem", tmp_path / "key.pem"


@pytest.fixture(scope="module")
def postgres():
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if not found[0]:
        pytest.skip("PostgreSQL's server is not installed.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        programs, port = Path(found[0]).parent, free.getsockname()[1]
    user = "nobody" if os.getuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text("s3cret/@pass word")
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-Uholder", "-Ascram-sha-256", "--pwfile=password", "-EUTF8", "--no-sync")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield f"postgresql://holder@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
