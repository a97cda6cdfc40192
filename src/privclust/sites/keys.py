"""A site's signing key. Its public half stands in the study file."""

import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from privclust.errors import FormatError, OutputError
from privclust.support.files import write_file

FORMAT = 1
HEX_KEY = "^[0-9a-f]{64}$"


@dataclass(frozen=True, repr=False)
class SiteKey:
    """A site's secret signing key, from `SiteKey.create` or `SiteKey.load`."""

    _secret: Ed25519PrivateKey

    @classmethod
    def create(cls, path: str | PathLike[str]) -> Self:
        """Make a new key, in a file that only its owner can read.

        Parameters
        ----------
        path : path
            A file that does not exist yet.

        Returns
        -------
        SiteKey
            The key.
        """
        if Path(path).exists():
            raise OutputError(f"{path} exists, and a key is never replaced. Choose another name.")
        secret = Ed25519PrivateKey.generate()
        stored = {"format": FORMAT, "site_key": secret.private_bytes_raw().hex()}
        with write_file(path, private=True, overwrite=False) as file:
            file.write(json.dumps(stored).encode())
        return cls(secret)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a key.

        Parameters
        ----------
        path : path
            A file from `create` or `privclust site key`.

        Returns
        -------
        SiteKey
            The key.
        """
        try:
            stored = json.loads(Path(path).read_bytes())
            if stored["format"] == FORMAT:
                return cls(Ed25519PrivateKey.from_private_bytes(bytes.fromhex(stored["site_key"])))
        except OSError as error:
            raise FormatError(f"Cannot read the key {path}: {error.strerror}.") from None
        except (ValueError, TypeError, KeyError):
            raise FormatError(
                f"{path} is damaged, or is not a site's key. Give a file from `privclust site key`."
            ) from None
        raise FormatError(f"The key {path} has a newer format than {FORMAT}. Upgrade privclust.")

    @property
    def public(self) -> str:
        """The public half in hex, as the study file lists it."""
        return self._secret.public_key().public_bytes_raw().hex()

    def sign(self, *words: str) -> str:
        """Sign a message of a study.

        Parameters
        ----------
        *words : str
            The message's parts.

        Returns
        -------
        str
            The Ed25519 signature, in hex.
        """
        return self._secret.sign(joined(*words)).hex()


def is_signed(public: str, signature: str, *words: str) -> bool:
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public))
        key.verify(bytes.fromhex(signature), joined(*words))
    except (InvalidSignature, ValueError):
        return False
    return True


def joined(*words: object) -> bytes:
    """No two lists of words give the same bytes."""
    return json.dumps(["privclust study", FORMAT, *words], sort_keys=True).encode()
