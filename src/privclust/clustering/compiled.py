"""How the loops of an ordinary run are compiled, so that the first run does not wait long.

A kernel allocates nothing: its caller hands it every array. It also does without `min`, `max`,
`int` and whole-array expressions, each of which Numba would compile as a function of its own.
"""

from collections.abc import Callable
from typing import TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., object])


def kernel(*liberties: str) -> Callable[[F], F]:
    """`liberties` are LLVM's fast-math flags. None may assume that values are finite."""
    assert set(liberties) <= {"contract", "reassoc"}
    options = {"nogil": True, "cache": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Callable[[F], F], njit(fastmath=set(liberties), _nrt=False, **options))
