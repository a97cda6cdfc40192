"""The one grouping engine: a seed takes its nearest points, until no points are left."""

import heapq
from collections.abc import Iterator
from functools import partial

import numpy as np

from privclust.engines.threads import Threads
from privclust.support.arrays import Floats, Ints
from privclust.support.jit import jit

GROUPS_PER_PART = 2048
"""Grouping is quadratic within a part, so a table with more groups than this is cut first."""

_SAMPLE = 2048
_ROUNDS = 8
_SWEEPS = 3
_PARTNERS = 100  # about how many points each is tried against, whatever the group size


def group(
    points: Floats, size: int, turns: Ints | None = None, groups_per_part: int = GROUPS_PER_PART
) -> Ints:
    """Number each of `size` or more points by its group. One group takes the remainder.

    The next seed is the free point with the lowest of `turns`. Without turns, it is MDAV's: the
    point farthest from the centre, then the point farthest from that one, and so on in pairs.

    >>> group(np.array([[0.0], [1.0], [0.1], [0.8], [0.2]]), 2).tolist()
    [1, 0, 1, 0, 1]
    """
    points = np.ascontiguousarray(points, np.float32)
    pieces = list(parts(points, np.arange(len(points)), size, groups_per_part))
    step = partial(_group_part, points, size, turns, len(pieces) > 1)
    found = Threads().blocks(pieces).run(step, "Grouping")
    groups, first = np.empty(len(points), np.int64), 0
    for part, numbers in zip(pieces, found, strict=True):
        groups[part] = first + numbers
        first += len(part) // size
    return groups


def parts(points: Floats, members: Ints, size: int, most: int) -> Iterator[Ints]:
    """`members`, cut into neighbourhoods of at most `most` groups of `size`."""
    count = len(members) // size
    if count <= most:
        yield members
        return
    cloud = points[members]
    direction, share = _cut(cloud[:: max(1, len(cloud) // _SAMPLE)])
    # Whole groups on one side leave one remainder in all; a quarter or more bounds the depth.
    left = size * max(1, int(count * np.clip(share, 0.25, 0.75)))
    order = members[np.argpartition(cloud @ direction, left)]
    del cloud
    yield from parts(points, np.sort(order[:left]), size, most)
    yield from parts(points, np.sort(order[left:]), size, most)


def _cut(sample: Floats) -> tuple[Floats, float]:
    """A direction and the share of points below the cut, by 2-means, which cuts where few lie."""
    sample = sample - sample.mean(axis=0)
    direction = sample[np.argmax((sample**2).sum(axis=1))]
    below = sample @ direction < 0
    for _ in range(_ROUNDS):
        if below.all() or not below.any():
            return direction, 0.5
        low, high = sample[below].mean(axis=0), sample[~below].mean(axis=0)
        direction = high - low
        below = sample @ direction < (low + high) @ direction / 2
    return direction, float(below.mean())


def _group_part(points: Floats, size: int, turns: Ints | None, was_cut: bool, part: Ints) -> Ints:
    seeds = np.empty(0, np.int64) if turns is None else np.argsort(turns[part], kind="stable")
    groups = _gather(np.ascontiguousarray(points[part].T), size, seeds)
    if was_cut and size <= _PARTNERS:
        # The cuts parted some neighbours. Swaps win that loss back, and keep every group's size.
        order = np.argsort(groups, kind="stable")
        members = order[: len(part) // size * size].reshape(-1, size)
        if len(part) % size:
            members = members[:-1]
        cloud = points[part[members]]
        _swap(cloud, members, np.ascontiguousarray(cloud.mean(axis=1).T), _PARTNERS // size)
        groups[members] = np.arange(len(members))[:, None]
    return groups


@jit()
def _gather(columns: Floats, size: int, seeds: Ints) -> Ints:
    """The free points stay packed at the front of `columns`, so that each scan vectorises."""
    width, free = columns.shape
    last = free // size - 1
    groups = np.full(free, last)
    point_at, place_of = np.arange(free), np.arange(free)
    distances, origin = np.empty(free, np.float32), np.empty(width, np.float32)
    totals = np.zeros(width)
    for j in range(width):
        for i in range(free):
            totals[j] += columns[j, i]
    turn = 0
    for number in range(last):
        if len(seeds):
            while groups[seeds[turn]] != last:
                turn += 1
            seed = place_of[seeds[turn]]
        else:
            if number % 2 == 0:
                for j in range(width):
                    origin[j] = totals[j] / free
                _measure(columns, origin, distances[:free])
            seed = _farthest(distances[:free])
        for j in range(width):
            origin[j] = columns[j, seed]
        _measure(columns, origin, distances[:free])
        distances[seed] = -1  # ahead of its own duplicates
        for _, taken in _nearest(distances[:free], point_at, size):
            groups[taken] = number
            place = place_of[taken]
            free -= 1
            for j in range(width):
                totals[j] -= columns[j, place]
                columns[j, place] = columns[j, free]
            distances[place], point_at[place] = distances[free], point_at[free]
            place_of[point_at[place]] = place
    return groups


@jit()
def _swap(cloud: Floats, members: Ints, centres: Floats, neighbours: int) -> None:
    """Exchange members between nearby groups wherever that lowers their sum of squares."""
    count, size, width = cloud.shape
    distances, numbers = np.empty(count, np.float32), np.arange(count)
    for visit in range(_SWEEPS * count):
        one = visit % count
        _measure(centres, centres[:, one].copy(), distances)
        distances[one] = np.inf
        for _, other in _nearest(distances, numbers, min(neighbours, count)):
            if other == one:
                continue
            for a, b in np.ndindex(size, size):
                gain = 0.0
                for j in range(width):
                    gap = cloud[other, b, j] - cloud[one, a, j]
                    gain += gap * (gap + size * (centres[j, one] - centres[j, other]))
                if gain > 0:
                    members[one, a], members[other, b] = members[other, b], members[one, a]
                    for j in range(width):
                        mine, theirs = cloud[one, a, j], cloud[other, b, j]
                        cloud[one, a, j], cloud[other, b, j] = theirs, mine
                        centres[j, one] += (theirs - mine) / size
                        centres[j, other] -= (theirs - mine) / size


@jit()
def _measure(columns: Floats, origin: Floats, distances: Floats) -> None:
    distances[:] = 0
    for j in range(len(origin)):
        column, value = columns[j], origin[j]
        for i in range(len(distances)):
            gap = column[i] - value
            distances[i] += gap * gap


@jit()
def _farthest(distances: Floats) -> int:
    # Floats from 0 up order as their bits do, and only a maximum of integers vectorises.
    bits = distances.view(np.int32)
    most = bits[0]
    for i in range(len(bits)):
        most = max(most, bits[i])
    place = 0
    while bits[place] != most:
        place += 1
    return place


@jit()
def _nearest(distances: Floats, point_at: Ints, size: int) -> list[tuple[float, int]]:
    heap = [(-distances[i], point_at[i]) for i in range(size)]
    heapq.heapify(heap)
    reach = -heap[0][0]
    for i in range(size, len(distances)):
        if distances[i] < reach:
            heapq.heapreplace(heap, (-distances[i], point_at[i]))
            reach = -heap[0][0]
    return heap
