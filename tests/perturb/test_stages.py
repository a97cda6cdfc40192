import pickle

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from privclust.engines.threads import ThreadBlocks, Threads
from privclust.perturb import stages as module
from privclust.perturb.messages import NoisyPropagation
from privclust.perturb.stages import Stages

POINTS = make_blobs(900, centers=[[0, 0], [1, 0], [0, 1]], cluster_std=0.03, random_state=0)[0]
SIZES = [400, 0, 1, 499]


def stages(part_size=100, seed=0, epsilon=1.0, place="first"):
    return Stages(NoisyPropagation(epsilon, place, None, 0.7, 100, 15), part_size, seed)


def exemplars(stages, workers=2):
    blocks = Threads(workers).blocks(np.split(POINTS, np.cumsum(SIZES)[:-1]))
    return stages.exemplars(blocks, SIZES)


def test_dealing_is_disjoint_even_and_random():
    rows = np.arange(1003.0)[:, None]
    pieces = [piece["rows"].to_numpy().ravel() for piece in stages().deal(0, 4, rows)]
    assert sorted(np.concatenate(pieces)) == list(range(1003))
    assert sorted(map(len, pieces)) == [250, 251, 251, 251]
    assert all(abs(piece.mean() - 501) < 90 for piece in pieces)  # over five standard errors
    assert set(pieces[0]) != set(stages(seed=1).deal(0, 4, rows)[0]["rows"].to_numpy().ravel())


def test_a_reduce_step_keeps_each_clusters_medoid_and_size():
    rows = np.column_stack([[0, 0.01, 0.02, 0.03, 0.04, 0.98, 0.99, 1], np.ones(8)])
    pool = stages().reduce(0, True, stages().deal(0, 3, rows))
    assert sorted(pool.rows.tolist()) == [[0.02, 5], [0.99, 3]]


@pytest.mark.parametrize("most_groups", [512, 2])
def test_parts_are_bounded_and_stage_two_repeats_until_one_is_left(most_groups, monkeypatch):
    monkeypatch.setattr(module, "MAX_GROUPS", most_groups)
    found, rounds = exemplars(stages(part_size=30))
    entering = [sum(run.rows for run in runs) for runs in rounds]
    leaving = [sum(run.exemplars for run in runs) for runs in rounds]
    assert [*entering, 3] == [900, *leaving]
    assert len(rounds) > 2
    assert len(rounds[-1]) == 1
    assert max(run.rows for runs in rounds for run in runs) <= 30
    assert sorted(found.round().tolist()) == [[0, 0], [0, 1], [1, 0]]
    assert all(row in POINTS.tolist() for row in found.tolist())


def test_the_pool_shrinks_even_if_noise_makes_every_row_an_exemplar():
    found, rounds = exemplars(stages(epsilon=0.01, place="every"))
    assert len(found) <= 100
    assert all(run.trimmed for run in rounds[0])


def test_steps_can_be_sent_to_a_worker_and_repeated(monkeypatch):
    expected = exemplars(stages(place="final"), workers=1)

    plain_map = ThreadBlocks.map

    def remote_map(blocks, step):  # a shuffle maps its step too
        sent = pickle.loads(pickle.dumps(step))
        return plain_map(blocks, lambda block: [sent(block), sent(block)][1])

    monkeypatch.setattr(ThreadBlocks, "map", remote_map)
    found = exemplars(stages(place="final"))
    np.testing.assert_array_equal(found[0], expected[0])
    assert found[1] == expected[1]
