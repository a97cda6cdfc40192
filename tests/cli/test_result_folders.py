"""The folder that one command wrote can be given to the next."""

import pytest

pytestmark = pytest.mark.usefixtures("people")
CLUSTER = "cluster people.csv --epsilon 1 --bounds 0:120 -k 2 --out out"


@pytest.mark.parametrize("seed", ["", "--seed 1"])
@pytest.mark.parametrize(
    ("first", "then"),
    [
        (CLUSTER, "predict out people.csv --out labels.csv"),
        (CLUSTER, "recluster out -k 2 --out again"),
        ("protect people.csv --method rbt --out out", "analyze out -k 2 --out labels.csv"),
    ],
)
def test_a_result_s_folder_stands_for_its_file(privclust, first, then, seed):
    assert privclust(f"{first} {seed}").status == 0
    status, out, err = privclust(then)
    assert status == 0, err
    assert not (seed and "May be shared" in out)


def test_a_file_found_in_a_folder_is_never_replaced(privclust, refused):
    privclust(CLUSTER)
    privclust("protect people.csv --method mdav --out copy")
    assert "would replace" in refused("recluster out --out out --force")
    assert "is an input" in refused("predict out people.csv --out out/release.json --force")
    assert "is an input" in refused("analyze copy -k 2 --out copy/protected.csv --force")
