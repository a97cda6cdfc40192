from pathlib import Path

import pytest

from privclust.tables.sources.files import find_files


@pytest.mark.parametrize("source", ["in", "in/**/*.csv", "in/**/**/*.csv", "in/*/../*/*.csv"])
def test_a_file_is_found_once_by_whatever_names(tmp_path, source):
    home = tmp_path / "in" / "a"
    home.mkdir(parents=True)
    for name in ("1.csv", "2.csv"):  # equal contents, but other people
        (home / name).write_text("x\n1\n")
    (home / "soft.csv").symlink_to("1.csv")
    (home / "hard.csv").hardlink_to(home / "2.csv")
    (home.parent / "linked").symlink_to("a")
    assert [file.name for file in find_files(tmp_path / source)] == ["1.csv", "2.csv"]


def test_a_link_does_not_let_a_row_be_its_own_group(privclust):
    Path("in").mkdir()
    Path("in/a.csv").write_text("x,y\n" + "".join(f"{n * n},{n % 7}\n" for n in range(30)))
    Path("in/latest.csv").symlink_to("a.csv")
    assert privclust("protect in --method mdav --group-size 2 --out out").status == 0
    assert len(Path("out/protected.csv").read_text().splitlines()) == 31
