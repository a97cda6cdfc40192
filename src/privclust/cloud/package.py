"""The one file format for keys, ciphertext, requests and answers: versioned, with a checksum.

    MAGIC, format (4 bytes), sections..., JSON index, the index's length (8 bytes), SHA-256

The index comes last, so that a package can be written as a stream.
"""

import hashlib
import io
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from privclust.errors import FormatError

MAGIC = b"privclst"
FORMAT = 3
_EXCHANGED = ("request", "answer")
"""These keep format 1, so that an earlier client can use a later server."""
MAX_INDEX_BYTES = 2**24

Kind: TypeAlias = Literal["key", "ciphertext", "request", "answer", "checkpoint"]
Sections: TypeAlias = Iterable[tuple[str, bytes]]
H = TypeVar("H", bound="Header")

_START = struct.Struct(">8sI")
_END = struct.Struct(">Q32s")


class Header(BaseModel):
    """The base of what a scheme says about a package, beside its sections."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @property
    def least_format(self) -> int:
        """The first that reads it rightly, so that earlier releases refuse only what they must."""
        return 2


class _Index(BaseModel):
    kind: Kind
    scheme: str
    header: dict[str, Any]
    sections: dict[str, tuple[NonNegativeInt, NonNegativeInt]]


def write_package(
    file: BinaryIO, kind: Kind, scheme: str, header: Header, sections: Sections = ()
) -> str:
    """Write a package, and return its digest."""
    checksum, places, offset = hashlib.sha256(), {}, 0

    def emit(data: bytes) -> None:
        nonlocal offset
        checksum.update(data)
        file.write(data)
        offset += len(data)

    emit(_START.pack(MAGIC, 1 if kind in _EXCHANGED else header.least_format))
    for name, data in sections:
        places[name] = offset, len(data)
        emit(data)
    index = _Index(kind=kind, scheme=scheme, header=header.model_dump(mode="json"), sections=places)
    emit(text := index.model_dump_json().encode())
    emit(struct.pack(">Q", len(text)))
    file.write(checksum.digest())
    return checksum.hexdigest()


def pack(kind: Kind, scheme: str, header: Header, sections: Sections = ()) -> bytes:
    write_package(file := io.BytesIO(), kind, scheme, header, sections)
    return file.getvalue()


@dataclass(frozen=True)
class Package:
    """A package on disk or in memory. It holds no open file, so it can go to another process."""

    source: Path | bytes
    name: str
    """What errors call it."""
    digest: str
    """The SHA-256 of its contents in hex, by which a server knows a ciphertext."""
    _index: _Index

    @classmethod
    def open(
        cls, source: Path | bytes, kind: Kind, *, name: str | None = None, verify: bool = True
    ) -> Self:
        """`verify=False` skips reading all of a file whose checksum was checked before."""
        name = name or (f"the {kind}" if isinstance(source, bytes) else str(source))
        with _reading(source, name) as file:
            size = file.seek(0, io.SEEK_END)
            file.seek(0)
            if size < _START.size + _END.size or file.read(len(MAGIC)) != MAGIC:
                raise FormatError(f"{name} is not a privclust {kind}. Give the right file.")
            if (version := int.from_bytes(file.read(4))) > FORMAT:
                raise FormatError(
                    f"{name} has format {version}, and this privclust reads format {FORMAT}. "
                    "Upgrade privclust."
                )
            body = file.seek(size - _END.size)
            length, digest = _END.unpack(file.read(_END.size))
            if length > min(body, MAX_INDEX_BYTES) or (verify and _hash(file, body + 8) != digest):
                raise _damaged(name)
            end = file.seek(body - length)
            try:
                index = _Index.model_validate_json(file.read(length))
            except ValidationError:
                raise _damaged(name) from None
        if any(start + count > end for start, count in index.sections.values()):
            raise _damaged(name)
        if index.kind != kind:
            raise FormatError(f"{name} is a privclust {index.kind}, and a {kind} is needed here.")
        return cls(source, name, digest.hex(), index)

    @property
    def scheme(self) -> str:
        return self._index.scheme

    @property
    def sizes(self) -> dict[str, int]:
        """The bytes in each section."""
        return {name: count for name, (_, count) in self._index.sections.items()}

    def header(self, model: type[H]) -> H:
        try:
            return model.model_validate(self._index.header)
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"]))
            raise FormatError(f"{self.name} cannot be used: {place}: {problem['msg']}.") from None

    def read(self, section: str) -> bytes:
        if section not in self._index.sections:
            raise _damaged(self.name)
        start, count = self._index.sections[section]
        with _reading(self.source, self.name) as file:
            file.seek(start)
            return file.read(count)


def _hash(file: BinaryIO, length: int) -> bytes:
    checksum = hashlib.sha256()
    file.seek(0)
    for start in range(0, length, 2**20):
        checksum.update(file.read(min(2**20, length - start)))
    return checksum.digest()


@contextmanager
def _reading(source: Path | bytes, name: str) -> Iterator[BinaryIO]:
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            yield file
    except OSError as error:
        raise FormatError(f"Cannot read {name}: {error.strerror}. Check the path.") from None


def _damaged(name: str) -> FormatError:
    return FormatError(f"{name} is truncated or altered. Copy or make it again.")
