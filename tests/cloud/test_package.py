import hashlib

import pytest

from privclust.cloud.package import Header, Package, pack
from privclust.errors import FormatError


class Note(Header):
    rows: int


class Other(Header):
    columns: int


PACKED = pack("ciphertext", "ppcm", Note(rows=3), [("a", b"first"), ("b", b"")])


def test_a_package_is_laid_out_as_the_manual_says():
    index = (
        b'{"kind":"ciphertext","scheme":"ppcm","header":{"rows":3},'
        b'"sections":{"a":[12,5],"b":[17,0]}}'
    )
    body = b"privclst\0\0\0\2first" + index + len(index).to_bytes(8)
    assert body + hashlib.sha256(body).digest() == PACKED


def test_an_earlier_client_can_read_an_answer():
    assert pack("answer", "ppcm", Note(rows=3))[8:12] == (1).to_bytes(4)


def test_a_package_reads_the_same_from_a_file_and_from_memory(tmp_path):
    (path := tmp_path / "table").write_bytes(PACKED)
    for source in (path, PACKED):
        package = Package.open(source, "ciphertext")
        assert (package.scheme, package.header(Note)) == ("ppcm", Note(rows=3))
        assert (package.read("a"), package.sizes) == (b"first", {"a": 5, "b": 0})
        assert package.digest == PACKED[-32:].hex()


def test_every_truncation_and_every_altered_byte_is_refused():
    for at in range(len(PACKED)):
        for damaged in (PACKED[:at], PACKED[:at] + bytes([PACKED[at] ^ 1]) + PACKED[at + 1 :]):
            with pytest.raises(FormatError):
                Package.open(damaged, "ciphertext")


def test_mistakes_are_named(tmp_path):
    with pytest.raises(FormatError, match="is a privclust ciphertext, and a key is needed"):
        Package.open(PACKED, "key")
    with pytest.raises(FormatError, match="Upgrade"):
        Package.open(PACKED[:11] + b"\4" + PACKED[12:], "ciphertext")
    with pytest.raises(FormatError, match="Cannot read"):
        Package.open(tmp_path / "absent", "key")
    with pytest.raises(FormatError, match="columns"):
        Package.open(PACKED, "ciphertext").header(Other)
    with pytest.raises(FormatError, match="truncated or altered"):
        Package.open(PACKED, "ciphertext").read("c")
