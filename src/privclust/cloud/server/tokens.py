"""Bearer tokens. Each is an owner of its own, and only its hash is kept."""

import hashlib
import re
import secrets

from privclust.cloud.server.store import RefusalError, Store, now
from privclust.errors import ParameterError


def issue(store: Store, name: str) -> str:
    if not re.fullmatch(r"[\w.@-]{1,64}", name):
        raise ParameterError("Name a token with 1 to 64 letters, digits and the marks . @ _ -")
    token = f"privclust_{secrets.token_urlsafe(32)}"
    with store.explained(), store.transaction():
        if store.query("SELECT 1 FROM tokens WHERE name = ?", name):
            raise ParameterError(f"{name} has a token already. Choose another name, or revoke it.")
        store.query("INSERT INTO tokens VALUES (NULL, ?, ?, ?)", name, _hash(token), now())
    return token


def revoke(store: Store, name: str) -> None:
    """Its tables and jobs go too, as nobody could reach them again."""
    if name not in dict(issued(store)):
        raise ParameterError(f"No token is named {name!r}. See the names with --list.")
    with store.explained():
        store.query("DELETE FROM tokens WHERE name = ?", name)
        store.sweep()


def issued(store: Store) -> list[tuple[str, str]]:
    """Each token's name, and when it was made."""
    with store.explained():
        return [tuple(row) for row in store.query("SELECT name, issued FROM tokens ORDER BY name")]


def owner_of(store: Store, token: str) -> int:
    for row in store.query("SELECT owner FROM tokens WHERE hash = ?", _hash(token)):
        return int(row["owner"])
    raise RefusalError(
        401, "The token is missing, wrong or revoked. Ask the server's operator for one."
    )


def _hash(token: str) -> str:
    # A token has 256 random bits, so a slow or salted hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()
