import numpy as np
import polars as pl
import pytest

from privclust.engines.threads import Threads

PARTS = [np.full(10, index) for index in range(20)]


@pytest.mark.parametrize("workers", [1, 3])
def test_results_come_in_order_and_progress_is_told(workers):
    told = []
    blocks = Threads(workers, lambda *state: told.append(state)).blocks(PARTS).map(np.negative)
    assert list(blocks.run(np.sum, "Adding")) == [-10 * index for index in range(20)]
    assert told == [("Adding", done, 20) for done in range(1, 21)]


@pytest.mark.parametrize("room, loads", [(0, 40), (5 * 80, 35), (10**6, 20)])
def test_only_blocks_that_do_not_fit_are_loaded_again(room, loads):
    loaded = []
    blocks = Threads(2).blocks(PARTS).map(lambda part: loaded.append(1) or part).keep(room)
    for _ in range(2):
        assert list(blocks.run(np.max, "Looking")) == list(range(20))
    assert len(loaded) == loads


@pytest.mark.parametrize("room", [0, 10**6])
def test_a_shuffle_gathers_each_blocks_piece_in_order(tmp_path, monkeypatch, room):
    monkeypatch.setattr("privclust.engines.pieces.ROOM_BYTES", room)

    def split(part):
        return [pl.DataFrame({"from": part[:size]}) for size in range(3)]

    shuffled = Threads(2).blocks(PARTS).shuffle(split, 3, tmp_path)
    for _ in range(2):
        for size, rows in enumerate(shuffled.run(pl.concat, "Gathering")):
            assert rows["from"].to_list() == sorted([*range(20)] * size)
    assert not list(tmp_path.iterdir())  # what is spilled has no name, and so outlives no run
