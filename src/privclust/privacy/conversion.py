"""From zCDP to (ε, δ)-differential privacy, by OpenDP's conversion."""

import math
from contextlib import suppress
from functools import lru_cache

from opendp.combinators import make_zCDP_to_approxDP
from opendp.domains import atom_domain
from opendp.measurements import make_gaussian
from opendp.metrics import absolute_distance
from opendp.mod import Measurement, OpenDPException, enable_features

enable_features("contrib")

MOST_EPSILON = 1e6
"""Beyond this the noise is nil already, and spending less than was allowed is always safe."""


@lru_cache
def largest_rho(epsilon: float, delta: float) -> float:
    """The largest zCDP budget ρ that OpenDP confirms to be (ε, δ)-differentially private."""
    epsilon, unit_noise = min(epsilon, MOST_EPSILON), _unit_noise()
    converted, confirmed = make_zCDP_to_approxDP(unit_noise), [0.0]

    def allowed(log_sensitivity: float) -> bool:
        with suppress(OpenDPException):  # it refuses where its arithmetic would overflow
            if converted.map(2**log_sensitivity).delta(epsilon) <= delta:
                confirmed.append(unit_noise.map(2**log_sensitivity))
                return True
        return False

    # No δ below 1 allows ρ = ε + 40. A wider bracket would overflow, which is slow.
    low, step = -60.0, 60 + math.log2(2 * (epsilon + 40)) / 2
    while step >= 5e-6:  # SciPy's bisection takes longer to import than a small table to cluster
        step /= 2
        low += step * allowed(low + step)
    return max(confirmed)


def epsilon_of(rho: float, delta: float) -> float:
    """An ε that ρ amounts to at this δ."""
    converted = make_zCDP_to_approxDP(_unit_noise())
    try:
        return float(converted.map(math.sqrt(2 * rho)).epsilon(delta))
    except OpenDPException:  # it overflows at a huge ρ, where this simpler bound is as good
        return rho + 2 * math.sqrt(-rho * math.log(delta))


def epsilon_on_stopping(spent: float, rho: float, epsilon: float, delta: float) -> float:
    """The ε of a run that could spend ρ within (ε, δ), and stopped having `spent` less.

    The conversion holds at a stopping time only for a Rényi order that was fixed beforehand: here
    the best one for the whole of ρ (Canonne, Kamath and Steinke, 2020, Proposition 12).
    """
    from scipy.optimize import minimize_scalar  # slow to load

    def converted(log_excess: float, rho: float) -> float:
        order = 1 + math.exp(log_excess)
        return order * rho - math.log(delta * order) / (order - 1) + math.log1p(-1 / order)

    best = minimize_scalar(converted, bounds=(-20, 30), args=(rho,), options={"xatol": 1e-9}).x
    return max(converted(best, spent), 0) if converted(best, rho) <= epsilon else epsilon


def _unit_noise() -> Measurement:
    """Never run: at a sensitivity of √2ρ, it stands for any mechanism that costs ρ."""
    return make_gaussian(atom_domain(T="i64"), absolute_distance(T="f64"), 1.0)
