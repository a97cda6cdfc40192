import numpy as np
from scipy.spatial.distance import pdist

from privclust.report.microcluster_map import map_microclusters


def test_two_columns_are_mapped_in_their_own_units(release_of):
    plane = map_microclusters(release_of([[10, 20], [70, 90]], names=["age", "weight"]))
    assert (plane.x.title, plane.y.title) == ("age", "weight")
    assert np.allclose([(c.x, c.y, c.segment) for c in plane.marks], [(10, 20, 0), (70, 90, 1)])


def test_principal_axes_keep_a_flat_table_whole_and_name_their_columns(release_of):
    centers = np.array([[a, 50, b, 90 - 0.9 * a] for a in (0, 100) for b in (40, 60)])
    plane = map_microclusters(release_of(centers))
    assert (plane.x.title, plane.y.title) == ("higher c0, lower c3 →", "higher c2 →")
    assert np.allclose(pdist([(c.x, c.y) for c in plane.marks]), pdist(centers / 100))
    assert plane.marks[0].x < plane.marks[2].x
    assert np.isclose(plane.kept, 1)
