"""Microsoft SEAL, through TenSEAL's bindings: contexts, and objects to bytes and back."""

import os
import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

from tenseal import sealapi

from privclust.cloud.ckks.circuit import DEGREE, PRIME_BITS, SUM_PRIMES
from privclust.errors import FormatError

Ciphertext: TypeAlias = Any


class Context:
    """One modulus. Its last prime serves only to switch keys."""

    def __init__(self, modulus: Sequence[Any]) -> None:
        parameters = sealapi.EncryptionParameters(sealapi.SCHEME_TYPE.CKKS)
        parameters.set_poly_modulus_degree(DEGREE)
        parameters.set_coeff_modulus(modulus)
        self.modulus = modulus
        self.native = sealapi.SEALContext(parameters, True, sealapi.SEC_LEVEL_TYPE.TC128)
        self.encoder = sealapi.CKKSEncoder(self.native)

    @property
    def primes(self) -> list[int]:
        """Those of a fresh ciphertext. Rescaling uses up the last one left."""
        return [prime.value() for prime in self.modulus[:-1]]

    def level(self, primes_left: int) -> Any:
        data = self.native.first_context_data()
        while data.chain_index() >= primes_left:
            data = data.next_context_data()
        return data.parms_id()

    def encode(self, values: Any, primes_left: int, scale: float) -> Any:
        plain = sealapi.Plaintext()
        self.encoder.encode(values, self.level(primes_left), scale, plain)
        return plain

    def load(self, data: bytes, kind: Any = sealapi.Ciphertext) -> Any:
        with _scratch_file() as path:
            path.write_bytes(data)
            try:
                (value := kind()).load(self.native, str(path))
            except (RuntimeError, ValueError):
                raise FormatError("A CKKS key or ciphertext is malformed. Encrypt again.") from None
            return value


@cache
def context(parameters: int) -> Context:
    return Context(sealapi.CoeffModulus.Create(DEGREE, PRIME_BITS[parameters]))


@cache
def sum_context(parameters: int) -> Context:
    """Only the primes that the sums have left, in which a rotation key is 25 times smaller.

    SEAL names a level by its primes alone, so the sums belong to both contexts as they are.
    """
    modulus = context(parameters).modulus
    return Context([*modulus[:SUM_PRIMES], modulus[-1]])


def narrowed(secret_key: Any, whole: Context, part: Context) -> Any:
    """The same secret, modulo fewer primes. SEAL has no call for it, so this writes its format."""
    values, start = secret_key.data(), dump(secret_key)[:5]  # SEAL's mark and version
    kept = [whole.modulus.index(prime) for prime in part.modulus]
    words = [values[prime * DEGREE + at] for prime in kept for at in range(DEGREE)]

    def framed(body: bytes) -> bytes:
        return struct.pack("<5s3xQ", start, 16 + len(body)) + body  # not compressed

    members = struct.pack("<4QQd", *part.native.key_parms_id(), len(words), 1.0)
    array = struct.pack(f"<Q{len(words)}Q", len(words), *words)
    return part.load(framed(members + framed(array)), sealapi.SecretKey)


def dump(value: Any) -> bytes:
    with _scratch_file() as path:
        value.save(str(path))
        return path.read_bytes()


@contextmanager
def _scratch_file() -> Iterator[Path]:
    """The bindings take only paths, and a secret key should not touch a disk on its way."""
    if sys.platform == "linux":
        with os.fdopen(os.memfd_create("seal"), "rb") as memory:
            yield Path(f"/proc/self/fd/{memory.fileno()}")
    else:
        with TemporaryDirectory() as folder:
            yield Path(folder, "object")
