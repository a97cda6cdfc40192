"""One unit moves the exact tallies by no more than each draw declares."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from privclust import PrivateAffinityPropagation, PrivateDBSCAN, PrivateKMeans
from privclust.clustering.scaling import Scaler
from privclust.privacy.noise import SeededNoise
from privclust.publish.tally import ONE, exact_tallies

HOSTILE = st.floats() | st.sampled_from([1e308, -1e308, np.nan, np.inf]) | st.floats(-1, 2)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.data(), st.sampled_from([1, 2, 5, 100]), st.booleans())
def test_any_row_adds_at_most_one_count_and_a_vector_of_length_one(data, width, pure):
    row = data.draw(arrays(float, (1, width), elements=HOSTILE))
    centres = data.draw(arrays(np.float32, (3, width), elements=st.floats(width=32)))
    reaches = data.draw(arrays(np.float32, 3, elements=st.floats(width=32)))
    rows = np.random.default_rng(0).random((300, width))
    scaler = Scaler(np.zeros(width), np.ones(width))
    before, after = (
        exact_tallies(scaler.tiles(table), centres, reaches, pure)
        for table in (rows, np.vstack([row, rows]))
    )
    change = after - before
    assert sorted(change[:, -1]) == [0, 0, 1]
    assert (abs(change[:, :-1]) ** (1 if pure else 2)).sum() <= ONE ** (1 if pure else 2)


@pytest.mark.parametrize("pure", [False, True])
def test_tallies_are_the_cut_offsets(pure):
    rows = np.random.default_rng(0).random((1000, 3))
    centres, reaches = np.array([[0.2, 0.2, 0.2], [0.7, 0.7, 0.7]]), np.array([0.3, 0.5])
    tallies = exact_tallies(Scaler(np.zeros(3), np.ones(3)).tiles(rows), centres, reaches, pure)
    labels = ((rows[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    for cell in range(2):
        offsets = (rows[labels == cell] - centres[cell]) / reaches[cell]
        norms = np.linalg.norm(offsets, 1 if pure else 2, axis=1)
        slack = 1 - np.minimum(norms, 1) ** (1 if pure else 2)
        expected = [*(offsets / np.maximum(norms, 1)[:, None]).sum(axis=0), slack.sum()]
        np.testing.assert_allclose(tallies[cell, :-1] / ONE, expected, atol=0.15)
        assert tallies[cell, -1] == len(offsets)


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
