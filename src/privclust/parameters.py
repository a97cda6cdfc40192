"""Checks of the methods' own parameters."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from privclust.errors import ParameterError

MAX_CLUSTERS = 1000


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


def check_number(name: str, value: object, above: float, below: float = math.inf) -> None:
    if not (isinstance(value, Real) and above < float(value) < below):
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
