"""The route to outsourcing: an owner encrypts, and a server with no secret clusters."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from privclust.cloud.client import Client
    from privclust.cloud.keys import Key
    from privclust.cloud.nearby import neighbours
    from privclust.cloud.outsourcing import PendingError, cluster
    from privclust.cloud.owner import decrypt, encrypt
    from privclust.cloud.segments import Segments

__all__ = [
    "Client",
    "Key",
    "PendingError",
    "Segments",
    "cluster",
    "decrypt",
    "encrypt",
    "neighbours",
]

# Imported on first use, so that a server never loads the owner's side.
_HOMES = {
    "Client": "client",
    "Key": "keys",
    "PendingError": "outsourcing",
    "Segments": "segments",
    "cluster": "outsourcing",
    "decrypt": "owner",
    "encrypt": "owner",
    "neighbours": "nearby",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'privclust.cloud' has no attribute {name!r}")
    return resolve_name(f"privclust.cloud.{_HOMES[name]}:{name}")
