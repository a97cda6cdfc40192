import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from privclust.protect.grouping import group


def as_sets(groups):
    return {frozenset(np.flatnonzero(groups == number)) for number in set(groups)}


def textbook_mdav(points, size):
    free, found = set(range(len(points))), set()

    def by_distance(origin):
        return sorted(free, key=lambda at: np.linalg.norm(points[at] - origin))

    def take_farthest(origin):
        seed = points[by_distance(origin)[-1]]
        members = frozenset(by_distance(seed)[:size])
        free.difference_update(members)
        found.add(members)
        return seed

    while len(free) >= 3 * size:
        take_farthest(take_farthest(points[list(free)].mean(axis=0)))
    if len(free) >= 2 * size:
        take_farthest(points[list(free)].mean(axis=0))
    return found | {frozenset(free)}


@pytest.mark.parametrize(("count", "size"), [(5, 5), (14, 5), (101, 2), (157, 5), (163, 10)])
def test_one_part_is_textbook_mdav(count, size):
    points = np.random.default_rng(count).random((count, 3))
    assert as_sets(group(points, size)) == textbook_mdav(points, size)


def test_seeds_take_turns():
    points = np.array([[0.0], [0.3], [0.4], [1.0]])
    assert group(points, 2, np.array([0, 1, 2, 3])).tolist() == [0, 0, 1, 1]
    assert group(points, 2, np.array([1, 0, 2, 3])).tolist() == [1, 0, 0, 1]


@settings(deadline=None, derandomize=True)
@given(st.data(), st.integers(2, 7), st.integers(1, 5), st.booleans())
def test_parts_leave_one_remainder(data, size, groups_per_part, in_turn):
    shape = st.tuples(st.integers(size, 90), st.integers(1, 3))
    points = data.draw(arrays(float, shape, elements=st.floats(0, 1)))
    turns = np.arange(len(points)) if in_turn else None
    sizes = sorted(np.bincount(group(points, size, turns, groups_per_part)))
    assert sizes == [size] * (len(points) // size - 1) + [size + len(points) % size]


def test_parts_lose_little():
    points = np.random.default_rng(0).normal(size=(8000, 10))

    def lost(groups):
        members = points[np.argsort(groups)].reshape(-1, 5, 10)
        return members.var(axis=1).sum()

    assert lost(group(points, 5, groups_per_part=400)) < 1.1 * lost(group(points, 5))
