"""Bounds declared on the command line, as a quick stand-in for a schema."""

import math
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from privclust.errors import ParameterError

DeclaredBounds: TypeAlias = Mapping[str | None, tuple[float, float]]
"""Bounds by column name. Those under None are for every numeric column that is not named."""


def parse_bounds(texts: Iterable[str]) -> DeclaredBounds:
    """
    >>> parse_bounds(["age=18:100", "-1:1"])
    {'age': (18.0, 100.0), None: (-1.0, 1.0)}
    """
    declared: dict[str | None, tuple[float, float]] = {}
    for text in texts:
        name, named, pair = text.rpartition("=")
        try:
            lower, upper = map(float, pair.split(":"))
        except ValueError:
            raise ParameterError(
                f"Cannot read --bounds {text!r}. Write NAME=LOW:HIGH, as in age=18:100, or "
                "LOW:HIGH for all columns, and repeat --bounds for each."
            ) from None
        if not math.isfinite(upper - lower):
            raise ParameterError(f"--bounds {text!r} must be finite, and a finite distance apart.")
        if lower > upper:
            raise ParameterError(f"--bounds {text!r} is reversed. Put the lower bound first.")
        declared[name.strip() if named else None] = (lower, upper)
    return declared
