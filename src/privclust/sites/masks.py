"""Pairwise masks, which hide each site's answer and cancel in the sum of all."""

import hashlib

import numpy as np
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from privclust.sites.keys import joined
from privclust.sites.messages import RoundRequest
from privclust.support.arrays import Ints

WORD = np.dtype("<i8")
"""Its sums wrap round, modulo 2⁶⁴."""


def mask(
    secret: X25519PrivateKey, site: str, fingerprint: str, request: RoundRequest, size: int
) -> Ints:
    """Two sites' masks cancel only if they have the same study, roster, round and questions."""
    context = hashlib.sha256(joined("mask", fingerprint, request.model_dump())).digest()
    total = np.zeros(size, WORD)
    for other, hello in request.roster.items():
        if other != site:
            shared = secret.exchange(X25519PublicKey.from_public_bytes(bytes.fromhex(hello.nonce)))
            key = HKDF(SHA256(), 32, None, context + joined(*sorted((site, other)))).derive(shared)
            # The key serves once, so the stream's nonce can be fixed.
            stream = Cipher(algorithms.ChaCha20(key, bytes(16)), None).encryptor()
            words = np.frombuffer(stream.update(bytes(total.nbytes)), WORD)
            total += words if site < other else -words
    return total
