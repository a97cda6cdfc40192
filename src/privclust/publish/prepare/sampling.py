"""A sample of a large table, for early rounds. It saves time, and claims no privacy."""

from privclust.clustering.sample import Sample
from privclust.curator.curator import Curator
from privclust.curator.queries.counts import Hashes

_MOST_REPEATS = 20  # equals of a unit, on average, past which a sample would miss whole groups
_SHARE = 0.005  # of the search's budget, to check for those


def fair_sample(curator: Curator, rate: float, budget: float) -> Sample | None:
    """None where so many units are equal that it would not be like the table, and at sites."""
    if curator.terms.parties:
        return None
    key = int(curator.generator.integers(2**63))
    counts = curator.ask(Hashes(key=key), _SHARE * budget, "Repeated values").values
    return Sample(rate, key) if counts.var() < _MOST_REPEATS * counts.mean() else None
