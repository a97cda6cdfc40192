import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from privclust.report.dendrogram import dendrogram
from privclust.report.eigen_gap import eigen_gap
from privclust.report.microcluster_map import map_microclusters
from privclust.report.segments import segments_page


def summary(points, **more):
    ones = {field: [1] * len(points) for field in ("counts", "radii", "errors", "count_errors")}
    return {"centers": np.asarray(points).tolist(), **ones, **more}


@pytest.mark.parametrize("clusters", [2, 5, 40])
def test_the_cut_parts_the_tree_where_scipy_does(release_of, clusters):
    points = np.random.default_rng(0).random((200, 2))
    tree = linkage(points, "ward")
    labels = fcluster(tree, clusters, "maxclust") - 1
    drawn = dendrogram(
        release_of(
            points[:clusters],
            summary=summary(points),
            tree=tree.tolist(),
            cell_clusters=labels.tolist(),
        )
    )
    assert tree[-clusters, 2] < drawn.cut < tree[1 - clusters, 2]
    crossed = [node.segment for node, merge in drawn.branches if node.y < drawn.cut < merge.y]
    assert sorted(crossed) == list(range(clusters))


def test_a_ring_is_tiled_and_numbered_on_itself(release_of):
    ring = [[0.25, 0.45], [0.45, 0.25], [0.65, 0.45], [0.45, 0.65]]
    release = release_of(
        [[45, 45]],
        summary=summary([*ring, [0.95, 0.95]], bin_width=0.1),
        cell_clusters=[0] * 4 + [-1],
    )
    drawn = map_microclusters(release)
    assert drawn.tile[0] * (drawn.x.upper - drawn.x.lower) == pytest.approx(10)
    assert [round(drawn.labels[0].x / 100, 2), round(drawn.labels[0].y / 100, 2)] in ring
    assert segments_page(release).count('class="tile hue-none"') == 1


def test_rounding_errors_make_no_eigen_gap(release_of):
    gap = eigen_gap(release_of([[1], [2]], eigenvalues=[-1e-17, 1e-16, 1e-13]))
    assert (gap.values, gap.cut) == ([0, 0, 0], 2)
    assert [label for _, label in gap.x.ticks] == ["1", "2", "3"]
