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


def _if_there_is_room(save: Callable[..., None], *arguments: object) -> None:
    """A full disk under the cache must not end a run that has been charged."""
    with suppress(OSError):
        save(*arguments)
