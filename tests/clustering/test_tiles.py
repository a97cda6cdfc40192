"""The kernels on tiles, beside plain NumPy."""

import numpy as np
import pytest

from privclust.clustering.scaling import Scaler


def tiles_of(rows):
    return Scaler(np.zeros(rows.shape[1]), np.ones(rows.shape[1])).tiles(rows)


@pytest.mark.parametrize("count", [0, 1, 256, 700])
def test_tiles_hold_the_scaled_rows_and_then_zeros(count):
    rows = np.random.default_rng(0).normal(0, 6, (count, 3))
    rows[::7, 1:] = np.nan, np.inf
    scaler = Scaler(np.full(3, -5.0), np.full(3, 9.0), np.array([0, 0.5, 0]))
    held = scaler.tiles(rows).values.transpose(0, 2, 1).reshape(-1, 3)
    np.testing.assert_allclose(held[:count], scaler.scale(rows), atol=1e-6)
    assert not held[count:].any()


@pytest.mark.parametrize(("width", "count"), [(1, 1), (2, 4), (5, 7), (33, 30)])
@pytest.mark.parametrize("reach", [np.inf, 0.5])
def test_the_nearest_centre_is_the_first_of_the_closest_within_reach(width, count, reach):
    generator = np.random.default_rng(0)
    # Eighths are exact as floats, and often tie.
    rows, centres = (generator.integers(9, size=(n, width)) / 8 for n in (600, count))
    rows[generator.random(rows.shape) < 0.2] = np.nan
    squares = np.nansum((rows[:, None] - centres) ** 2, axis=2)
    expected = np.where(squares.min(axis=1) < reach**2, squares.argmin(axis=1), -1)
    np.testing.assert_array_equal(tiles_of(rows).nearest(centres, reach), expected)


def test_rounding_does_not_depend_on_where_a_row_lies():
    generator = np.random.default_rng(0)
    # A constant row is equally far from each of these, so rounding alone decides.
    centres = generator.permuted(np.tile(generator.random(21), (9, 1)), axis=1)
    rows = np.tile(generator.random((600, 1)), 21)
    labels = tiles_of(rows).nearest(centres)
    assert len(set(labels)) > 1
    for start in range(1, 40):
        np.testing.assert_array_equal(tiles_of(rows[start:]).nearest(centres), labels[start:])
