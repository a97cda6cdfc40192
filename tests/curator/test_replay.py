"""Nothing but the draws connects a release to the rows."""

import numpy as np
import pytest

from privclust import PrivateAffinityPropagation, PrivateDBSCAN, PrivateKMeans
from privclust.privacy.noise import SeededNoise


@pytest.mark.parametrize("extra", [np.nan, np.inf, -1e308, 0.0, 7.3])
@pytest.mark.parametrize(
    "bounds, epsilon, delta",
    [(None, 1, 1e-6), (None, 1, 0), ((0, 10), 1, 1e-6), ((0, 10), 1, 0), ((0, 1e4), 1e3, 1e-6)],
)
@pytest.mark.parametrize(
    "method, width", [(PrivateKMeans, 5), (PrivateDBSCAN, 2), (PrivateAffinityPropagation, 1)]
)
def test_a_release_depends_on_the_rows_only_through_bounded_draws(
    monkeypatch, method, width, extra, bounds, epsilon, delta
):
    """Replay one fit's noisy values on a table with one more row: nothing else may differ."""
    rows = np.random.default_rng(0).gamma(2, 1.5, (3000, width))
    model = method(epsilon=epsilon, delta=delta, bounds=bounds, random_state=0)
    add, recorded, changes = SeededNoise.add, [], []

    def record(noise, exact, *law):
        recorded.append((exact.copy(), add(noise, exact, *law)))
        return recorded[-1][1]

    def replay(noise, exact, *law):
        add(noise, exact, *law)
        earlier, noisy = recorded[len(changes)]
        changes.append((exact - earlier).ravel())
        return noisy

    monkeypatch.setattr(SeededNoise, "add", record)
    release = model.publish(rows)
    monkeypatch.setattr(SeededNoise, "add", replay)
    assert model.publish(np.vstack([rows, np.full(width, extra)])) == release
    for change, draw in zip(changes, release.guarantee.draws, strict=True):
        assert np.linalg.norm(change, 1 if draw.noise == "laplace" else 2) <= draw.sensitivity
