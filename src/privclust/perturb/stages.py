"""DisAP's stages as map and reduce steps. Each is pure, so a repeated task gives the same answer.

Between stages a row carries a last column, its weight: the number of rows that it stands for.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from privclust.engines import Blocks
from privclust.perturb.messages import NoisyPropagation
from privclust.support.arrays import Floats, Ints
from privclust.tables.cells.selection import KEEP_BYTES

MAX_GROUPS = 512  # pieces number blocks times groups


class Attempt(NamedTuple):
    """How the propagation on one part went."""

    rows: int
    exemplars: int
    iterations: int
    converged: bool
    trimmed: bool


class Pool(NamedTuple):
    """The weighted exemplars of some parts."""

    rows: Floats
    runs: list[Attempt]

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes


@dataclass(frozen=True)
class Stages:
    propagate: NoisyPropagation
    part_size: int
    seed: int

    def exemplars(
        self, points: Blocks[Floats], sizes: Sequence[int]
    ) -> tuple[Floats, list[list[Attempt]]]:
        """Stages one and two: the final exemplars, and the runs of each round.

        `sizes` are the blocks' lengths. No row but a final exemplar reaches the caller.
        """
        rows, rounds = points.map(_weigh), list[list[Attempt]]()
        while len(rounds) < 2 or len(rounds[-1]) > 1:
            count = self.groups(sizes)
            groups = rows.shuffle(partial(self.deal, len(rounds), count), count, None)
            crowded = sum(sizes) > self.part_size
            pools = groups.map(partial(self.reduce, len(rounds), crowded)).keep(KEEP_BYTES)
            activity = "Clustering exemplars" if rounds else "Clustering parts"
            runs = list(pools.run(attrgetter("runs"), activity))
            rounds.append([run for group in runs for run in group])
            sizes = [sum(run.exemplars for run in group) for group in runs]
            rows = pools.map(attrgetter("rows"))
        return np.concatenate(list(rows.run(np.asarray, "Collecting")))[:, :-1], rounds

    def groups(self, sizes: Sequence[int]) -> int:
        """How many groups to deal into. Each is one part, unless the table is very large."""
        if sum(sizes) <= self.part_size:
            return 1
        # Every block may deal a group one row more than its share.
        room = max(self.part_size - len(sizes) + 1, self.part_size // 2)
        return min(MAX_GROUPS, -(-sum(sizes) // room))

    def deal(self, round_: int, count: int, rows: Floats) -> list[pl.DataFrame]:
        """The map step: a block's rows, dealt at random into `count` pieces of like size."""
        generator = self._generator(round_, rows)
        pieces = np.array_split(generator.permutation(rows), count)
        return [pl.DataFrame({"rows": pieces[at]}) for at in generator.permutation(count)]

    def reduce(self, round_: int, crowded: bool, pieces: list[pl.DataFrame]) -> Pool:
        """The reduce step: cut a group into bounded parts, and keep the exemplars of each."""
        rows = np.concatenate([piece["rows"].to_numpy() for piece in pieces])
        if not len(rows):
            return Pool(rows, [])
        generator = self._generator(round_, rows)
        parts = np.array_split(generator.permutation(rows), -(-len(rows) // self.part_size))
        pools = [self._condense(part, crowded, int(generator.integers(2**63))) for part in parts]
        return Pool(np.concatenate([pool.rows for pool in pools]), [pool.runs[0] for pool in pools])

    def _condense(self, part: Floats, crowded: bool, seed: int) -> Pool:
        points, weights = part[:, :-1], part[:, -1]
        # No part outweighs a full one of plain rows, or clusters would multiply with the table.
        found = self.propagate(points, weights * min(1, self.part_size / weights.sum()), seed)
        exemplars, totals = points[found.exemplars], np.bincount(found.labels, weights)
        # Noise can make every row an exemplar, and then the pool would never fit in one part.
        most = max(1, len(part) // 2)
        if trimmed := crowded and len(exemplars) > most:
            exemplars = exemplars[np.argsort(-totals, kind="stable")[:most]]
            totals = np.bincount(nearest(exemplars, points), weights, most)
        run = Attempt(len(part), len(exemplars), found.iterations, found.converged, trimmed)
        return Pool(np.column_stack([exemplars, totals]), [run])

    def _generator(self, round_: int, rows: Floats) -> np.random.Generator:
        # A step is not told which block it has, so the block's contents set it apart.
        digest = int.from_bytes(blake2b(rows.tobytes(), digest_size=16).digest(), "big")
        return np.random.default_rng([self.seed, round_, digest])


def nearest(exemplars: Floats, points: Floats) -> Ints:
    """Stage three, which has no noise: each point's nearest exemplar.

    >>> nearest(np.array([[0.0], [1.0]]), np.array([[0.9], [0.2]])).tolist()
    [1, 0]
    """
    return np.asarray(KDTree(exemplars).query(points)[1], np.int32)


def _weigh(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])
