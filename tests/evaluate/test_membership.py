"""The engine's guard. It is seeded, so it repeats; after a change to the engine or the seeds, a
sound method fails with a chance of 1 in 1,000 at most, and any of the five with 1 in 200."""

import math

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import privclust
from privclust.clustering.scaling import Scaler
from privclust.clustering.tiles import TILE, Tiles
from privclust.curator.kernels.offsets import ONE
from privclust.curator.queries import placed
from privclust.errors import ParameterError, TooFewRowsError
from privclust.evaluate.membership import epsilon_lower_bound
from privclust.model.space import Bounds
from privclust.privacy.noise import SeededNoise
from privclust.publish.prepare import steps

EPSILON, TRIALS, FALSE_ALARM = 1.0, 300, 0.001
# So few rows get few rounds, each with much of the budget, which gives the test its power.
ROWS = np.random.default_rng(0).uniform(0.1, 0.2, (4, 1))
PLANTED = np.array([1000.0])
METHODS = [
    privclust.PrivateKMeans,
    privclust.PrivateSpectralClustering,
    privclust.PrivateAgglomerativeClustering,
    privclust.PrivateDBSCAN,
    privclust.PrivateAffinityPropagation,
]


def guard(method, delta=0):
    """The same test for sound and broken mechanisms."""

    def publish(table, trial):
        model = method(epsilon=EPSILON, delta=delta, bounds=(0, 1), random_state=trial)
        return model.publish(table)

    with threadpool_limits(1):  # on so few rows, threads only wait for each other
        return epsilon_lower_bound(
            publish, ROWS, PLANTED, trials=TRIALS, delta=delta, false_alarm=FALSE_ALARM
        )


def a_tenth_of_the_noise(monkeypatch):
    add = SeededNoise.add
    monkeypatch.setattr(
        SeededNoise, "add", lambda self, exact, kind, scale: add(self, exact, kind, scale / 10)
    )


def no_clipping(monkeypatch):
    def tiles(self, rows):
        values = np.zeros((1, rows.shape[1], TILE), np.float32)
        values[0, :, : len(rows)] = ((rows - self.lower) / (self.upper - self.lower)).T
        return Tiles(values, len(rows))

    def tallies(tiles, centres, reaches, pure, skipped):
        cells = tiles.nearest(centres)
        offsets = (tiles.values[0, :, : tiles.rows].T - centres[cells]) / reaches[cells, None] * ONE
        slack = np.maximum(ONE - np.abs(offsets).sum(axis=1), 0)
        sums = np.zeros((len(centres), centres.shape[1] + 2), np.int64)
        np.add.at(sums, cells, np.column_stack([offsets, slack, np.ones(len(cells))]).astype(int))
        return sums

    monkeypatch.setattr(Scaler, "tiles", tiles)
    monkeypatch.setattr(placed, "cut_offsets", tallies)


def bounds_read_off_the_data(monkeypatch):
    def find_bounds(curator, *_, **__):
        rows = np.concatenate(list(curator.confidential_table().blocks.run(np.asarray, "Reading")))
        found = (Bounds(lower=c.min(), upper=c.max(), source="declared") for c in rows.T)
        return dict(zip(curator.schema.columns, found, strict=True)), set()

    monkeypatch.setattr(steps, "find_bounds", find_bounds)


@pytest.mark.parametrize("method", METHODS)
def test_a_private_method_stays_under_its_epsilon(method):
    assert guard(method) <= EPSILON


def test_a_mixture_stays_under_its_epsilon():
    assert guard(privclust.PrivateMixture, delta=1e-6) <= EPSILON


@pytest.mark.parametrize("damage", [a_tenth_of_the_noise, no_clipping, bounds_read_off_the_data])
def test_a_broken_mechanism_is_caught(damage, monkeypatch):
    damage(monkeypatch)
    assert guard(privclust.PrivateKMeans) > EPSILON


def test_too_little_noise_is_caught_on_a_grid_too(monkeypatch):
    a_tenth_of_the_noise(monkeypatch)
    assert guard(privclust.PrivateDBSCAN) > EPSILON


@pytest.fixture(scope="module")
def of_size():
    """Releases that differ in their size alone."""
    release = privclust.PrivateKMeans(1, bounds=(0, 1), random_state=0).publish(ROWS)
    return lambda size: release.model_copy(update={"sizes": [size]})


@pytest.mark.parametrize("delta", [0, 0.3])
def test_an_exact_count_gets_the_most_that_the_trials_can_show(of_size, delta):
    bound = epsilon_lower_bound(
        lambda table, _: of_size(len(table)), ROWS, PLANTED, trials=100, delta=delta
    )
    least = 0.0005 ** (1 / 50)  # the chance at which 50 hits in 50 are just that unlikely
    assert bound == pytest.approx(math.log((least - delta) / (1 - least)))


def test_randomised_response_gets_nearly_its_known_epsilon(of_size):
    rng = np.random.default_rng(0)

    def publish(table, trial):
        return of_size(int((len(table) > len(ROWS)) == (rng.random() < math.e / (1 + math.e))))

    assert 0.7 < epsilon_lower_bound(publish, ROWS, PLANTED, trials=2000, delta=0) <= 1


def test_choosing_the_event_raises_no_false_alarms(of_size):
    rng = np.random.default_rng(0)

    def publish(table, trial):
        return of_size(int(rng.integers(1000)))

    bounds = [
        epsilon_lower_bound(publish, ROWS, PLANTED, trials=30, delta=0, false_alarm=0.4)
        for _ in range(40)
    ]
    assert np.count_nonzero(bounds) <= 0.4 * 40


def test_a_refusal_is_an_outcome_unless_there_is_no_other(of_size):
    def publish(table, trial):
        if len(table) <= len(ROWS):
            raise TooFewRowsError("Too few.")
        return of_size(5)

    assert epsilon_lower_bound(publish, ROWS, PLANTED, trials=100, delta=0) > 1.8
    with pytest.raises(TooFewRowsError):
        epsilon_lower_bound(publish, ROWS[1:], PLANTED, trials=10, delta=0)


@pytest.mark.parametrize("bad", [{"trials": 1}, {"delta": -0.1}, {"false_alarm": 0}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(ParameterError):
        epsilon_lower_bound(None, ROWS, PLANTED, **{"trials": 10, "delta": 0, **bad})
