"""Microsoft SEAL, through TenSEAL's bindings: the context, and objects to bytes and back."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

from tenseal import sealapi

from privclust.cloud.ckks.circuit import DEGREE, PRIME_BITS
from privclust.errors import FormatError

Ciphertext: TypeAlias = Any


@cache
def context() -> Any:
    parameters = sealapi.EncryptionParameters(sealapi.SCHEME_TYPE.CKKS)
    parameters.set_poly_modulus_degree(DEGREE)
    parameters.set_coeff_modulus(sealapi.CoeffModulus.Create(DEGREE, PRIME_BITS))
    return sealapi.SEALContext(parameters, True, sealapi.SEC_LEVEL_TYPE.TC128)


@cache
def encoder() -> Any:
    return sealapi.CKKSEncoder(context())


def primes() -> list[int]:
    """Those of a fresh ciphertext. Rescaling uses up the last one left."""
    return [prime.value() for prime in context().first_context_data().parms().coeff_modulus()]


@cache
def level(primes_left: int) -> Any:
    data = context().first_context_data()
    while data.chain_index() >= primes_left:
        data = data.next_context_data()
    return data.parms_id()


def encode(values: Any, primes_left: int, scale: float) -> Any:
    plain = sealapi.Plaintext()
    encoder().encode(values, level(primes_left), scale, plain)
    return plain


def dump(value: Any) -> bytes:
    with _scratch_file() as path:
        value.save(str(path))
        return path.read_bytes()


def load(data: bytes, kind: Any = sealapi.Ciphertext) -> Any:
    with _scratch_file() as path:
        path.write_bytes(data)
        try:
            (value := kind()).load(context(), str(path))
        except (RuntimeError, ValueError):
            raise FormatError("A CKKS key or ciphertext is malformed. Encrypt again.") from None
        return value


@contextmanager
def _scratch_file() -> Iterator[Path]:
    """The bindings take only paths, and a secret key should not touch a disk on its way."""
    if sys.platform == "linux":
        with os.fdopen(os.memfd_create("seal"), "rb") as memory:
            yield Path(f"/proc/self/fd/{memory.fileno()}")
    else:
        with TemporaryDirectory() as folder:
            yield Path(folder, "object")
