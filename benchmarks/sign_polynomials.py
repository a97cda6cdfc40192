"""Derive the polynomials whose composition stands in for the sign function under CKKS.

Each stage is the odd polynomial nearest to 1 on the range that the stage before leaves, found by
linear programming. All but the last are then shrunk to stay within 1.
"""

import numpy as np
from scipy.optimize import linprog

SAFE_UP_TO = 1.02
PLANS = {0.025: (7, 7, 7), 0.063: (7, 7, 3)}


def nearest_to_one(low, high, degree):
    """The coefficients of x, x³ and so on, and the largest error."""
    powers = np.linspace(low, high, 4000)[:, None] ** np.arange(1, degree + 1, 2)
    ones = np.ones((len(powers), 1))
    limits = np.block([[powers, -ones], [-powers, -ones]]), np.concatenate([ones, -ones])
    *coefficients, error = linprog([0] * powers.shape[1] + [1], *limits, bounds=(None, None)).x
    return np.array(coefficients), error


def derive(gap, degrees):
    stages, low, high = [], gap, SAFE_UP_TO
    for degree in degrees[:-1]:
        coefficients, error = nearest_to_one(low, high, degree)
        stages.append(coefficients / (1 + error))
        low, high = (1 - error) / (1 + error), 1.005  # a little room for the scheme's own error
    last, error = nearest_to_one(low, high, degrees[-1])
    return [*stages, last], error


if __name__ == "__main__":
    for gap, degrees in PLANS.items():
        stages, error = derive(gap, degrees)
        print(f"Within {error:.4f} of the sign from {gap}:")
        print(*(tuple(stage.round(5).tolist()) for stage in stages), sep=",\n")
