from pathlib import Path

import pytest

from privclust import Release
from privclust.errors import OutputError

CLUSTER = "cluster people.csv -k 2 --epsilon 1 --bounds 0:120 --person none --out"


@pytest.mark.parametrize(
    "line",
    [
        "predict out people.csv --out",
        CLUSTER,
        "rename out 0=Frail --out",
        "protect people.csv --method mdav --out",
        "rank people.csv --plot",
        "cloud encrypt people.csv --out table --key",
        "site key --out",
        "ledger create --epsilon 1 --delta 0",
    ],
)
def test_a_url_is_no_place_to_write(privclust, done, people, line):
    done(f"{CLUSTER} out")
    before = set(Path().rglob("*"))
    status, _, err = privclust(line, "postgresql://ann:secret@127.0.0.1/clinic")
    assert status == 2
    assert "URL" in err
    assert "secret" not in err
    assert set(Path().rglob("*")) == before


def test_nor_is_it_in_python(done, people):
    done(f"{CLUSTER} out")
    with pytest.raises(OutputError, match="URL"):
        Release.load("out").save("s3://bucket/release.json")
    assert not Path("s3:").exists()
