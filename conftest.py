"""What the tests share with the docstrings' examples."""

import itertools
import random
from collections import defaultdict

import numpy as np
import pytest

from privclust.privacy.noise import ExactNoise, SeededNoise


@pytest.fixture
def fixed_chance(monkeypatch):
    """Seed what a run with no seed leaves to chance, so that a test raises no false alarm.

    Unlike `random_state`, this leaves the run its guarantee, its ledger and its shareable files.
    """
    generator, runs = np.random.default_rng, itertools.count()
    # A stream for each run, so that a study's sum is the same whichever site draws first.
    streams = defaultdict(lambda: SeededNoise(generator([1, next(runs)])))
    monkeypatch.setattr(ExactNoise, "add", lambda noise, *draw: streams[noise].add(*draw))
    monkeypatch.setattr(
        np.random, "default_rng", lambda seed=None: generator(2 if seed is None else seed)
    )
    monkeypatch.setattr("secrets.randbits", lambda _: 3)
    secret = random.Random(4)
    monkeypatch.setattr("secrets.token_bytes", lambda count=32: secret.randbytes(count))


@pytest.fixture(autouse=True)
def _fixed_chance_in_examples(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("fixed_chance")
