"""The last merges of a hierarchical release's tree, and the cut that gives its segments."""

from dataclasses import dataclass

from privclust.model.record import Record
from privclust.report.axes import Axis

MOST_LEAVES = 80


@dataclass(frozen=True)
class Node:
    x: float
    y: float
    segment: int
    """-1 where it holds several."""


@dataclass(frozen=True)
class Dendrogram:
    x: Axis
    y: Axis
    branches: list[tuple[Node, Node]]
    """Each node with the merge above it."""
    tops: list[Node]
    """The highest nodes that lie within one segment."""
    cut: float | None
    """The height at which the branches shown part into the segments, if there is one."""


def dendrogram(release: Record) -> Dendrogram | None:
    if not release.tree:
        return None
    merges = [(int(left), int(right), height) for left, right, height, _ in release.tree]
    microclusters, clusters = len(merges) + 1, len(release.sizes)
    leaves = min(max(2 * clusters, 30), MOST_LEAVES, microclusters)
    segments = release.cell_numbers.tolist()
    for left, right, _ in merges:
        segments.append(segments[left] if segments[left] == segments[right] else -1)

    branches: list[tuple[Node, Node]] = []
    places = iter(range(leaves))

    def draw(number: int) -> Node:
        if number < 2 * microclusters - leaves:
            return Node(next(places), 0, segments[number])
        *children, height = merges[number - microclusters]
        left, right = (draw(int(child)) for child in children)
        merge = Node((left.x + right.x) / 2, height, segments[number])
        branches.extend(((left, merge), (right, merge)))
        return merge

    top = draw(2 * microclusters - 2).y or 1
    tops = [node for node, merge in branches if node.segment != merge.segment]
    below = max((node.y for node in tops), default=0)
    above = min((merge.y for _, merge in branches if merge.segment < 0), default=-1)
    cut = (below + above) / 2 if len(tops) == clusters and below <= above else None
    return Dendrogram(
        Axis("groups of microclusters", -1, leaves, numbered=False),
        Axis("cost of merging →", -0.04 * top, 1.05 * top, numbered=False),
        branches,
        tops,
        cut,
    )
