"""Whether a release's fields agree with one another, as those of a damaged file may not."""

from typing import TYPE_CHECKING, Any

import numpy as np

from privclust.model.directions import directions_of
from privclust.model.rules import Likeliest
from privclust.model.space import categories_of, numeric_names, width_of

if TYPE_CHECKING:
    from privclust.model.record import Record


def check_release(release: "Record") -> None:
    """Raise a ValueError that says what is wrong."""
    declared, clusters = release.schema_.columns, len(release.centers)
    if release.columns != numeric_names(declared) or not width_of(declared):
        raise ValueError("the columns are not those of its schema")
    if release.description:
        release.description.check(declared)
    if release.precedence is not None and sorted(release.precedence) != list(range(clusters)):
        raise ValueError("the precedence must list each cluster once")
    for name, values, shape in _shapes(release):
        if np.shape(values) != shape:
            raise ValueError(f"{name} should hold {' × '.join(map(str, shape))} values")
    for numbers in (release.numbers, release.earlier.numbers if release.earlier else []):
        if numbers != sorted(set(numbers)):
            raise ValueError("the segments' numbers must rise")
    if release.reference not in (None, *release.numbers):
        raise ValueError("the reference is no segment")
    _check_cells(release)
    if release.guarantee.draws and not (release.summary or release.rule_):
        raise ValueError("it has neither a summary nor a rule")
    if release.classing and not isinstance(release.rule_, Likeliest):
        raise ValueError("it has a mixture's figures, but no mixture")
    if release.rule_:
        release.rule_.check(declared)
        if release.rule_.segments != clusters:
            raise ValueError("the rule is of other segments")


def _shapes(release: "Record") -> list[tuple[str, Any, tuple[int, ...]]]:
    declared, clusters, width = release.schema_.columns, len(release.centers), len(release.columns)
    weighted = [category for category in categories_of(declared) if category.weight]
    figures = release.description.figures if release.description else []
    shapes: list[tuple[str, Any, tuple[int, ...]]] = [
        ("centers", release.centers, (clusters, width)),
        ("margins", release.margins, (clusters, width)),
        ("sizes", release.sizes, (clusters,)),
        ("size_margins", release.size_margins, (clusters,)),
        ("stability", release.stability or release.sizes, (clusters,)),
        ("names", release.names_ or release.sizes, (clusters,)),
        ("numbers", release.numbers, (clusters,)),
        ("bounds", range(len(release.bounds)), (width,)),
        *((c.name, release.center_levels.get(c.name), (clusters, c.levels)) for c in weighted),
        *(
            (d.name, release.center_levels.get(d.name), (clusters, d.width))
            for d in directions_of(declared)
        ),
        *((p.name, p.shares, (clusters, len(p.levels))) for p in release.categories),
        *((p.name, p.margins, (clusters,)) for p in release.categories),
        *((f.statistic, f.estimates, (clusters,)) for f in figures),
    ]
    if description := release.description:
        adjusted = description.adjusted.figures if description.adjusted else []
        shapes += [("adjusted", each.estimates, (clusters,)) for each in adjusted]
        shapes += [
            (n, table.inflation, (clusters,)) for n, table in description.life_tables.items()
        ]
    if summary := release.summary:
        shapes.append(("summary", summary.centers, (len(summary.counts), width_of(declared))))
    if earlier := release.earlier:
        figures = earlier.description.figures if earlier.description else []
        lists = earlier.names, earlier.sizes, earlier.overlaps, *(f.estimates for f in figures)
        shapes += [("each list of earlier", each, (len(earlier.numbers),)) for each in lists]
    return shapes


def _check_cells(release: "Record") -> None:
    count = len(release.summary.counts if release.summary else release.sizes)
    labels = [0] * count if release.cell_clusters is None else release.cell_clusters
    if len(labels) != count or not -1 <= min(labels) <= max(labels) < len(release.centers):
        raise ValueError("each microcluster needs one of the clusters, or -1")
    merged = np.reshape(release.tree, (-1, 4))[:, :2]
    if release.tree and not (
        sorted(merged.flat) == list(range(2 * count - 2))
        and (merged.max(axis=1) < np.arange(count, 2 * count - 1)).all()
    ):
        raise ValueError("the tree does not join the microclusters")
    if max(release.exemplars, default=0) >= count:
        raise ValueError("an exemplar is not a microcluster")
