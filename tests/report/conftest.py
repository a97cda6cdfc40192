import numpy as np
import pytest

from privclust.privacy.guarantee import Draw, Guarantee
from privclust.publish.statistics.intervals import Interval
from privclust.release import Release

DRAWS = [
    ("Count", "laplace", 0.03),
    ("Bounds, order of magnitude", "gaussian", 0.001),
    *((f"Summary, round {n}", "gaussian", 0.001) for n in range(1, 13)),
    ("Sizes", "gaussian", 0.007),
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


def figures_of(statistic, column, values, margin, sides=(1, 1)):
    """`sides` are in margins, and an infinite one is open."""
    values = np.array(values, dtype=float)
    interval = Interval(values, values - sides[0] * margin, values + sides[1] * margin)
    return interval.figures(-np.inf, np.inf, statistic=statistic, column=column)


@pytest.fixture
def release_of():
    """A release by hand, with bounds of 0 and 100 and a microcluster at each centre.

    Its description has the centres for means, and a NaN among them is blank.
    """

    def build(centers, *, names=None, margin=1.0, sides=(1, 1), recorded=1, **fields):
        centers = np.array(centers, dtype=float)
        k, width = centers.shape
        names = names or [f"c{place}" for place in range(width)]
        sizes = fields.get("sizes", [1000] * k)
        figures = [figures_of("size", None, sizes, 10)]
        margins = np.broadcast_to(margin, centers.shape)
        for name, means, own in zip(names, centers.T, margins.T, strict=True):
            figures.append(figures_of("mean", name, means, own, sides))
            figures.append(figures_of("recorded", name, np.full(k, recorded), 0.001))
        bounds = {"lower": 0, "upper": 100, "source": "declared"}
        centers = np.nan_to_num(centers)
        usual = {
            "description": {"figures": figures, "bounds": dict.fromkeys(names, bounds)},
            "method": "kmeans",
            "columns": names,
            "centers": centers.tolist(),
            "margins": margins.tolist(),
            "sizes": sizes,
            "size_margins": [10] * k,
            "guarantee": GUARANTEE,
            "bounds": [bounds] * width,
            "schema": {"columns": {name: {} for name in names}},
            "summary": {"centers": (centers / 100).tolist()}
            | {field: [1] * k for field in ("counts", "radii", "errors", "count_errors")},
        }
        return Release.model_validate(usual | fields)

    return build
