"""The methods' own parameters: their checks, and the sharing of their documentation."""

import inspect
import math
import re
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from privclust.errors import ParameterError

MAX_CLUSTERS = 1000

T = TypeVar("T")


def check_clusters(clusters: object) -> None:
    if clusters is not None and not (
        isinstance(clusters, Integral) and 1 <= int(clusters) <= MAX_CLUSTERS
    ):
        raise ParameterError(
            f"The number of clusters must be a whole number from 1 to {MAX_CLUSTERS:,}, not "
            f"{clusters!r}. Leave it out to have it chosen."
        )


def check_whole(name: str, value: object, least: int = 1) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise ParameterError(f"{name} must be a whole number from {least}, not {value!r}.")


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if not (np.isscalar(value) and value in choices):
        raise ParameterError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")


def as_float(value: object) -> float:
    """NaN, which lies in no range, for what is no number or is too large for a float."""
    try:
        return float(value) if isinstance(value, Real) else math.nan
    except OverflowError:
        return math.nan


def check_number(name: str, value: object, above: float, below: float = math.inf) -> None:
    if not above < as_float(value) < below:
        raise ParameterError(
            f"{name} must be a number above {above:g} and below {below:g}, not {value!r}."
        )


def check_seed(seed: Any) -> None:
    try:
        np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise ParameterError(
            f"The seed must be a whole number from 0, not {seed!r}. Leave it out for real noise."
        ) from None


def sharing(*docstrings: str | None) -> Callable[[type[T]], type[T]]:
    """Complete a class's docstring with these ones' attributes, and the parameters that it takes.

    Of several entries for one name, the class's own wins, and then the last.
    """

    def complete(kind: type[T]) -> type[T]:
        if kind.__doc__ is None:  # under python -OO
            return kind
        texts = [inspect.cleandoc(text or "") for text in (*docstrings, kind.__doc__)]
        known, taken = _entries(texts, "Parameters"), inspect.signature(kind).parameters
        parts = [
            re.split(r"^\w+\n-+$", texts[-1], flags=re.M)[0].strip(),
            _section("Parameters", [known[name] for name in taken if name in known]),
            _section("Attributes", list(_entries(texts, "Attributes").values())),
            _section("Examples", [_body(texts[-1], "Examples")]),
        ]
        kind.__doc__ = "\n\n".join(parts)
        return kind

    return complete


def _body(text: str, title: str) -> str:
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w+\n-+$|\Z)", text, re.M | re.S)
    return found[1].strip() if found else ""


def _entries(texts: list[str], title: str) -> dict[str, str]:
    entries = (entry for text in texts for entry in re.split(r"\n(?=\S)", _body(text, title)))
    return {entry.split()[0]: entry for entry in entries if entry}


def _section(title: str, entries: list[str]) -> str:
    return "\n".join([title, "-" * len(title), *entries])
