"""The one way to compile a function with Numba, and to keep the machine code between runs."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., object])


def jit(**options: Any) -> Callable[[F], F]:
    """As `njit` with `nogil`, and with a cache wherever one can be written."""

    def decorate(function: F) -> F:
        try:
            compiled = njit(nogil=True, cache=True, **options)(function)
        except RuntimeError:
            # Neither the install nor the home is writable. A shared temporary folder will not do,
            # since Numba runs whatever it finds in its cache.
            return cast(F, njit(nogil=True, **options)(function))
        cache = compiled._cache
        cache.save_overload = partial(_if_there_is_room, cache.save_overload)
        return cast(F, compiled)

    return decorate


def kernel(loops: F) -> F:
    """For the loops of an ordinary run, so that the first run does not wait long.

    A kernel allocates nothing: its caller hands it every array. It also does without `min`, `max`,
    `int` and whole-array expressions, each of which Numba would compile as a function of its own.
    It has no fast-math flag, under which a row's rounding could depend on where the row lies.
    """
    return jit(error_model="numpy")(loops)


def _if_there_is_room(save: Callable[..., None], *arguments: object) -> None:
    """A full disk under the cache must not end a run that has been charged."""
    with suppress(OSError):
        save(*arguments)
