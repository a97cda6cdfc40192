import math

import numpy as np
import pytest
from scipy.stats import kstest

from privclust.clustering.affinity import Messages
from privclust.perturb.messages import NoisyPropagation, similarities


def test_similarities_and_density_preferences():
    points = np.random.default_rng(0).random((20, 3))
    distances = np.array([[math.dist(p, q) for q in points] for p in points])
    radius = np.percentile(distances[np.triu_indices(20, 1)], 10)
    counts = (distances <= radius).sum(axis=1)
    density = (counts - counts.min()) / (counts.max() - counts.min())
    expected = -(distances**2) / 3
    np.fill_diagonal(expected, expected.min() * (1.5 - density))
    np.testing.assert_allclose(similarities(points), expected)


@pytest.mark.parametrize(("place", "noised"), [("first", [1]), ("every", [1, 2, 3]), ("final", [])])
def test_noise_is_laplace_on_every_responsibility_of_the_named_iterations(place, noised):
    propagation = NoisyPropagation(4.0, place, None, 0.7, 3, 15)
    for iteration in (1, 2, 3):
        matrix = np.zeros((60, 60))
        propagation.disturb(np.random.default_rng(iteration), matrix, iteration)
        if iteration in noised:  # a false alarm in one of a million seeds
            assert matrix.all()
            assert kstest(matrix.ravel(), "laplace", (0, 0.25)).pvalue > 1e-6
        else:
            assert not matrix.any()


@pytest.mark.parametrize("place", ["first", "every", "final"])
def test_a_run_equals_plain_steps_with_noise_added_by_hand(place):
    points, generator = np.random.default_rng(0).random((40, 2)), np.random.default_rng(7)
    found = NoisyPropagation(2.0, place, None, 0.7, 60, 15)(points, np.ones(40), seed=7)

    def add(matrix, _):
        matrix += generator.laplace(scale=0.5, size=(40, 40))

    messages = Messages(similarities(points))
    for done in range(found.iterations):
        messages.step(add if place == "every" or (place, done) == ("first", 0) else None)
    if place == "final":
        add(messages.responsibilities, None)
    assert found.exemplars.tolist() == messages.result().exemplars.tolist()


def test_a_weight_counts_as_copies():
    points, weights = np.array([[0.0], [0.1], [0.2], [1.0]]), np.array([1, 1, 9, 2])
    propagation = NoisyPropagation(np.inf, "first", -0.5, 0.7, 300, 15)
    copies = np.repeat(points, weights, axis=0)
    assert points[propagation(points, weights, 0).exemplars].tolist() == [[0.2], [1.0]]
    assert copies[propagation(copies, np.ones(13), 0).exemplars].tolist() == [[0.2], [1.0]]
