"""The default scheme, from the command line, against a real server process."""

import json

import polars as pl
from sklearn.metrics import adjusted_rand_score


def test_a_whole_job_with_only_the_key_after_uploading(
    privclust, refused, people, cloud_server, tmp_path, monkeypatch
):
    monkeypatch.setenv("PRIVCLUST_TOKEN", cloud_server.token)
    people.with_columns(weight=pl.when(pl.int_range(3000) % 50 > 0).then("weight")).write_csv(
        "people.csv"
    )
    encrypted = privclust("cloud encrypt people.csv --key key --out table")
    assert "Encryption, against the server only" in encrypted.out
    served = f"--key key --server {cloud_server.url}"
    for options in ("-k 10", "--method dbscan"):
        assert "ppcm" in refused(f"cloud cluster table {served} {options} --out out")
    before = set(cloud_server.store.rglob("*"))
    assert privclust(f"cloud upload table --server {cloud_server.url}").status == 0
    (tmp_path / "table").unlink()

    line = f"cloud cluster {served} -k 2 --set rounds=2 --out out"
    privclust(f"{line} --no-wait")
    stored = [path for path in set(cloud_server.store.rglob("*")) - before if path.is_file()]
    assert stored
    assert not any(b"weight" in path.read_bytes() for path in stored if path.stat().st_size > 10**6)
    done = privclust(line)
    assert done.status == 0
    assert "Resuming after round 0" in done.out + done.err
    labels = pl.read_csv("out/confidential/labels.csv")["cluster"]
    assert adjusted_rand_score(labels, people["group"]) == 1
    release = json.loads((tmp_path / "out/confidential/release.json").read_text())
    assert release["guarantee"]["kind"] == "encryption"
    assert not list(tmp_path.glob("*.checkpoint"))
