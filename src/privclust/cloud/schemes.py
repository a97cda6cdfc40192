"""What a scheme's two sides must do. A server knows packages and jobs, and nothing of any scheme.

A job is one request and one answer. A scheme that works in rounds sends a job for each.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, Protocol, TypeAlias, cast

from privclust.cloud.package import Header, Package, Sections
from privclust.errors import ParameterError, needs_extra
from privclust.privacy.guarantee import Guarantee
from privclust.support.arrays import Floats, Ints

SCHEMES = ("ckks", "ppcm")
"""The first is the default. Each is a package with the modules `owner` and `server`."""

Report: TypeAlias = Callable[[float], None]
"""Told the share of a job that is done."""


class ServerSide(Protocol):
    """It sees no secret. Every package is untrusted, and a fault in one is a `PrivclustError`."""

    def check_table(self, table: Package) -> None:
        """Quickly refuse a ciphertext that is malformed or past the scheme's limits."""

    def check_request(self, table: Package, request: Package) -> None:
        """Quickly refuse a request that could not be answered."""

    def answer(self, table: Package, request: Package, out: BinaryIO, report: Report) -> None:
        """Write the answer's package. This runs in a worker process, which may start others."""


@dataclass(frozen=True)
class Encrypted:
    header: Header
    sections: Sections
    """The ciphertext, which may be made as it is written."""
    secret: dict[str, Any]
    """All that the owner must keep, as JSON values. It goes into the key file."""
    notes: tuple[str, ...] = ()
    column_notes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """Each note with the places of the columns that it is about, whose names go in its `{}`."""


@dataclass(frozen=True)
class Clustering:
    labels: Ints
    """For each row that was encrypted, in order; -1 is noise."""
    centres: Floats
    """A row for each label, in the coordinates that were encrypted."""
    iterations: int | None = None
    converged: bool = True
    notes: tuple[str, ...] = ()
    tree: Floats | None = None
    """For hierarchical clustering, the merges in SciPy's form."""


@dataclass(frozen=True)
class Session:
    """The owner's line to a server that holds the table."""

    ask: Callable[[bytes], Package]
    """Send a request's package, and wait for the answer's."""
    tell: Callable[[str], None]
    """Say something to the owner, such as which round has ended."""
    checkpoint: Path | None = None
    """A confidential file in which a scheme may keep its place, so as to resume."""


class OwnerSide(Protocol):
    """`settings` are the user's parameters by name; a bad one is a `ParameterError`."""

    METHODS: tuple[str, ...]
    GUARANTEE: Guarantee
    DIGITS: int
    """The significant digits that survive, of a value on a log scale."""

    def encrypt(self, points: Floats, scale: bool, settings: Mapping[str, Any]) -> Encrypted:
        """Under a new key. `points` are finite; with `scale`, columns get a common range."""

    def decrypt(self, secret: Mapping[str, Any], table: Package) -> Floats: ...

    def plan(
        self, secret: Mapping[str, Any], method: str, settings: Mapping[str, Any]
    ) -> list[str]:
        """Refuse a job before any upload, or say in sentences what it will take."""

    def cluster(
        self, secret: Mapping[str, Any], method: str, settings: Mapping[str, Any], session: Session
    ) -> Clustering: ...


def server_side(scheme: str) -> ServerSide:
    return cast(ServerSide, _side(scheme, "server"))


def owner_side(scheme: str) -> OwnerSide:
    return cast(OwnerSide, _side(scheme, "owner"))


def _side(scheme: str, side: str) -> object:
    if scheme not in SCHEMES:
        raise ParameterError(f"There is no scheme {scheme!r}. Choose from: {', '.join(SCHEMES)}.")
    with needs_extra("cloud", f"The scheme {scheme}"):
        return import_module(f"privclust.cloud.{scheme}.{side}")
