import numpy as np
import pytest

from privclust.privacy.guarantee import Draw, Guarantee
from privclust.release import Release

DRAWS = [
    ("Count", "laplace", 0.03),
    ("Bounds, order of magnitude", "gaussian", 0.001),
    *((f"Summary, round {n}", "gaussian", 0.001) for n in range(1, 13)),
    ("Final centres", "gaussian", 0.007),
]
GUARANTEE = Guarantee(
    kind="differential-privacy",
    epsilon=1,
    delta=1e-6,
    unit="row",
    protects=("It protects this.",),
    discloses=("It discloses that.",),
    public=("The rest is public.",),
    draws=tuple(Draw(purpose=p, noise=n, sensitivity=1, scale=1, cost=c) for p, n, c in DRAWS),
)


@pytest.fixture
def release_of():
    """A release by hand, with bounds of 0 and 100 and a microcluster at each centre."""

    def build(centers, *, names=None, margin=1.0, **fields):
        centers = np.array(centers, dtype=float)
        k, width = centers.shape
        names = names or [f"c{place}" for place in range(width)]
        usual = {
            "method": "kmeans",
            "columns": names,
            "centers": centers.tolist(),
            "margins": np.broadcast_to(margin, centers.shape).tolist(),
            "sizes": [1000] * k,
            "size_margins": [10] * k,
            "guarantee": GUARANTEE,
            "bounds": [{"lower": 0, "upper": 100, "source": "declared"}] * width,
            "schema": {"columns": {name: {} for name in names}},
            "summary": {"centers": (centers / 100).tolist()}
            | {field: [1] * k for field in ("counts", "radii", "errors", "count_errors")},
        }
        return Release.model_validate(usual | fields)

    return build
