import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import affinity_propagation
from sklearn.datasets import make_blobs

from privclust.clustering.affinity import Messages, propagate


def similarity_of(points, preference):
    points = np.reshape(points, (len(points), -1))
    similarity = -cdist(points, points, "sqeuclidean")
    np.fill_diagonal(similarity, preference)
    return similarity


def test_steps_follow_the_published_updates_with_a_disturbance_between_them():
    generator = np.random.default_rng(0)
    s, shifts = -generator.random((6, 6)), generator.normal(size=(5, 6, 6))
    r, a, messages = np.zeros((6, 6)), np.zeros((6, 6)), Messages(s, damping=0.6)
    for shift in shifts:
        for i, k in np.ndindex(6, 6):
            r[i, k] = 0.6 * r[i, k] + 0.4 * (s[i, k] - np.delete(a[i] + s[i], k).max())
        r += shift
        for i, k in np.ndindex(6, 6):
            support = sum(max(0, r[j, k]) for j in range(6) if j not in (i, k))
            a[i, k] = 0.6 * a[i, k] + 0.4 * (support if i == k else min(0, r[k, k] + support))
        messages.step(lambda matrix, number: np.add(matrix, shifts[number - 1], out=matrix))
        np.testing.assert_allclose(messages.responsibilities, r, atol=1e-7)
        np.testing.assert_allclose(messages.availabilities, a, atol=1e-7)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("weighted", [False, True])
def test_agrees_with_scikit_learn(seed, weighted):
    similarity = similarity_of(make_blobs(120, centers=4, random_state=seed)[0], 0)
    if weighted:
        similarity *= np.random.default_rng(seed).uniform(1, 5, (120, 1))
    np.fill_diagonal(similarity, -150)
    before = similarity.copy()
    found = propagate(similarity)
    exemplars, labels = affinity_propagation(before, preference=-150, damping=0.7, random_state=0)
    assert found.converged
    assert (found.exemplars.tolist(), found.labels.tolist()) == (list(exemplars), list(labels))
    np.testing.assert_array_equal(similarity, before)


@pytest.mark.parametrize(("count", "preference"), [(1, 0), (2, -1), (9, 0), (9, -1)])
def test_identical_points_are_one_cluster(count, preference):
    found = propagate(similarity_of(np.zeros(count), preference))
    assert (found.exemplars.tolist(), found.labels.tolist()) == ([0], [0] * count)
    assert found.converged


@pytest.mark.parametrize(("copies", "converged"), [(2, True), (10, True), (50, False)])
def test_ties_go_to_the_first_even_when_the_messages_swing(copies, converged):
    found = propagate(similarity_of(np.repeat([0, 5, 10], copies), -10))
    assert found.exemplars.tolist() == [0, copies, 2 * copies]
    assert found.converged == converged


def test_a_run_cut_short_says_so_and_still_finds_plain_clusters():
    found = propagate(similarity_of([0, 1, 2, 20, 21, 22], -50), max_iter=1)
    assert (found.labels.tolist(), found.iterations) == ([0, 0, 0, 1, 1, 1], 1)
    assert not found.converged
