"""From the owner's settings to a request. Equal settings give equal bytes."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import ValidationError

from privclust.cloud.package import pack
from privclust.cloud.ppcm.formats import MAX_RADIUS, SCHEME, PpcmRequest, check_job
from privclust.cloud.ppcm.integers import Exact, largest, to_bytes, words_for
from privclust.cloud.ppcm.lattice import MAX_COORDINATE
from privclust.cloud.ppcm.secret import Secret
from privclust.errors import ParameterError
from privclust.support.arrays import Floats
from privclust.support.checks import check_choice, check_number

SETTINGS = {
    "kmeans": ("n_clusters", "init", "max_iter", "random_state"),
    "hierarchical": ("n_clusters", "linkage"),
    "dbscan": ("eps", "min_samples"),
}


def given(settings: Mapping[str, Any], known: Sequence[str], what: str) -> dict[str, Any]:
    """The settings that have a value. None stands for the default."""
    values = {name: value for name, value in settings.items() if value is not None}
    if unknown := [name for name in values if name not in known]:
        raise ParameterError(
            f"{what} has no setting {unknown[0]!r}. Choose from: {', '.join(known)}."
        )
    return {name: v.item() if isinstance(v, np.generic) else v for name, v in values.items()}


def make_request(
    secret: Secret, method: str, settings: Mapping[str, Any]
) -> tuple[PpcmRequest, bytes]:
    check_choice("The method", method, tuple(SETTINGS))
    values, sections = given(settings, SETTINGS[method], f"PPCM's {method}"), {}
    if (eps := values.pop("eps", None)) is not None:
        check_number("eps", eps, 0)
        values["radius"] = in_steps(secret, eps)
    init = values.pop("init", "k-means++")
    if not (isinstance(init, str) and init == "k-means++"):
        start = _encrypt_start(secret, init)
        if values.setdefault("n_clusters", len(start)) != len(start):
            raise ParameterError(
                f"init has {len(start):,} centres, and n_clusters is {values['n_clusters']!r}. "
                "Give one centre for each cluster."
            )
        values["words"] = words_for(largest(start))
        sections["init"] = to_bytes(start, values["words"])
    try:
        job = PpcmRequest.model_validate({"method": method, **values}, strict=True)
    except ValidationError as error:
        problem = error.errors()[0]
        wanted = problem["msg"].removeprefix("Input ")
        raise ParameterError(f"{problem['loc'][0]} {wanted}, not {problem['input']!r}.") from None
    check_job(job, secret.rows, secret.columns)
    return job, pack("request", SCHEME, job, sections.items())


def _encrypt_start(secret: Secret, init: Any) -> Exact:
    try:
        centres = np.array(init, np.float64)
    except (TypeError, ValueError):
        centres = np.empty(0)
    if centres.shape[1:] != (secret.columns,) or not len(centres):
        raise ParameterError(
            f"init must be 'k-means++', or a row of {secret.columns} numbers for each cluster."
        )
    if (start := encrypt_points(secret, centres)) is None:
        raise ParameterError(
            "init has a centre that is missing a value, or far outside the data. "
            "Give centres in the table's own units."
        )
    return start


def encrypt_points(secret: Secret, points: Floats) -> Exact | None:
    """None if one of them is off the grid."""
    with np.errstate(all="ignore"):
        points = secret.coding.encode(points)
    if not (np.abs(points) <= MAX_COORDINATE).all():
        return None
    coded = points.astype("<i8")
    randomness = hashlib.shake_256(secret.seed + coded.tobytes()).digest(8 * len(coded))
    return secret.key.public.encrypt(coded, secret.key.noise(randomness))


def in_steps(secret: Secret, radius: float) -> float:
    """Rounding can part two rows by √d steps, and those exactly so far apart are neighbours."""
    steps = radius / max(secret.coding.step, math.ulp(0)) + math.sqrt(secret.columns)
    return min(steps, MAX_RADIUS)
