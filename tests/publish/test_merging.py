import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from privclust import PrivateKMeans, PrivclustError, Release

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

CENTRES = np.array([[20, 50], [50, 100], [80, 60], [90, 120]])


def site(*groups):
    generator, group = np.random.default_rng(groups), np.repeat(groups, 2000)
    age, weight = generator.normal(CENTRES[group], 2).T
    sex = np.where(group % 2, "F", "M")
    return pl.DataFrame({"age": age, "weight": weight, "sex": sex}).with_row_index("id"), group


def release_of(rows, bounds=None, sex=None, **settings):
    columns = {"age": {}, "weight": {}, "sex": {"categories": ["F", "M"], **(sex or {})}}
    return PrivateKMeans(2, schema={"columns": columns}, bounds=bounds, **settings).publish(rows)


NORTH, SOUTH = site(0, 1), site(2, 3)


@pytest.mark.parametrize("sex", [None, {"weight": 0.3}])
@pytest.mark.parametrize("bounds", [None, (0, 150), (0, 5000)])
@pytest.mark.usefixtures("fixed_chance")
def test_merging_finds_groups_that_no_one_site_has(bounds, sex):
    apart = [
        release_of(NORTH[0], bounds, sex, epsilon=4),
        release_of(SOUTH[0], None, sex, epsilon=4),
    ]
    merged = PrivateKMeans(4).merge(apart)
    labels = merged.predict(pl.concat([NORTH[0], SOUTH[0]]))
    assert adjusted_rand_score(np.append(NORTH[1], SOUTH[1]), labels) > 0.99
    np.testing.assert_allclose(sorted(merged.centers), CENTRES, atol=3)
    assert merged.sizes == pytest.approx([2000] * 4, abs=400)


def test_the_guarantee_is_the_weakest_and_a_seeded_release_voids_it(privclust):
    release_of(NORTH[0], epsilon=2, delta=1e-7).save("north.json")
    release_of(SOUTH[0], epsilon=1, delta=1e-5).save("south.json")
    release_of(SOUTH[0], random_state=0).save("seeded.json")
    status, out, _ = privclust("merge north.json south.json -k 4 --out both")
    guarantee = Release.load("both/release.json").guarantee
    assert (status, guarantee.epsilon, guarantee.delta) == (0, 2, 1e-5)
    assert "For someone who is in several, their ε and δ add up." in out
    privclust("merge north.json seeded.json --out void")
    assert Release.load("void/confidential/release.json").guarantee.kind == "none"


def test_unlike_or_repeated_releases_are_refused():
    north = release_of(NORTH[0])
    for other, cause in (
        (PrivateKMeans(3).recluster(north), "count twice"),
        (release_of(SOUTH[0], person="id"), "the unit protected"),
        (release_of(SOUTH[0], sex={"categories": ["M", "F"]}), "'sex'"),
        (PrivateKMeans(2).publish(SOUTH[0]["age", "weight"]), "'sex'"),
    ):
        with pytest.raises(PrivclustError, match=cause):
            PrivateKMeans(2).merge([north, other])
