"""The samples in 2/ still open, and mean the same. They are of generated data, and never change.

Their keys guard nothing. No test here asks how accurate fresh noise is.
"""

import base64
import hashlib
import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.special import ndtri
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale

from privclust import Release, Schema, cloud, sites
from privclust.cloud.ckks import circuit, owner
from privclust.cloud.keys import Facts
from privclust.network.serving import listening
from privclust.protect import RPPP
from privclust.sites.board import Board
from privclust.sites.journal import Journal
from privclust.sites.messages import Report, RoundRequest, Task
from privclust.sites.routes import make_app
from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

SAMPLES = Path(__file__).with_name("2")
TABLE = pd.read_csv(SAMPLES / "table.csv")
NUMBERS, OLD = TABLE[["age", "weight"]], TABLE.age > 50
MEANS = NUMBERS.groupby(OLD).mean().to_numpy()
ROUNDS = len(list(SAMPLES.glob("study/north/round-*")))


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def read(path, schema):
    table = open_table(path, ReadOptions(schema=schema)).table()
    values = np.concatenate(list(table.blocks.run(np.asarray, "")))
    return pd.DataFrame(values, columns=list(table.columns))


def test_a_schema_derives_what_pandas_does():
    people = pd.read_csv("schema/patients.csv", index_col="Id", decimal=",", parse_dates=["BORN"])
    visits = pd.read_csv("schema/visits.csv", sep=";", decimal=",", skiprows=[0, 2], index_col=0)
    today, day = pd.Timestamp(2026, 6, 30), pd.to_datetime(visits.DAY, dayfirst=True)
    visits = visits.assign(ago=(today - day).dt.days).sort_values("ago", ascending=False)

    def each(cells):
        return cells.groupby("PATIENT")

    classes = visits.CLASS.map({"routine": 0, "urgent": 1, "emergency": 2})
    expected = pd.DataFrame(
        {
            "age": (today - people.BORN).dt.days / 365.25,
            "height": people.HEIGHT,
            "crp": people.CRP.map({"<5": 2.5, "12": 12, "40": 40, ">200": 200}),
            "region": people.REGION.map({"north": 0, "south": 1}).fillna(2),
            "diagnosis": 0,  # "other", until the levels are discovered
            "days_since_seen": each(visits.ago).min(),
            "months_known": each(visits.ago).max() / 30.4375,
            "spend": each(visits.COST * (visits.ago < 365)).sum(),
            "unplanned": each(classes > 0).sum(),
            "racing": each((classes == 0) & visits.PULSE.ge(100)).any(),
            "classes": each(classes).nunique(),
            "first_class": each(classes).first(),
            "last_pulse": each(visits.PULSE).last(),
        }
    )
    found = read("schema/patients.csv", Schema.load("schema/people.toml"))
    assert list(found) == list(expected)
    np.testing.assert_allclose(found.sort_values("age"), expected.astype(float).sort_values("age"))


def test_a_schema_says_how_its_columns_are_used():
    schema = Schema.load("schema/people.toml")
    age, crp, region, spend = map(schema.columns.get, ("age", "crp", "region", "spend"))
    assert (schema.as_of, schema.about.holder) == (date(2026, 6, 30), "Nobody")
    assert (age.weight, spend.scale, region.placed) == (2, "log", (0,))
    assert (crp.role, crp.quartiles) == ("describe", True)
    assert schema.columns["diagnosis"].discover
    assert schema.columns["days_since_seen"].is_whole


def test_a_schema_of_events_keeps_three_of_each_persons_four_rows():
    assert read("schema/visits.csv", Schema.load("schema/events.toml")).shape == (12 * 3, 1)


def test_a_release_keeps_its_names_and_its_numbers():
    release = Release.load("release/second.json")
    assert (release.numbers, release.names) == ([0, 2, 3], ["Young", "Old", "Frail ≥ 85"])
    assert (release.predict(TABLE) == np.where(OLD, 2, 0)).all()
    assert "names that the holder gave" in str(release.guarantee)


def test_a_release_remembers_the_one_that_it_follows():
    """Each group had 400 people and now has 500. Group 1 has vanished, and group 3 is new."""
    release = Release.load("release/second.json")
    first = Path("release/first.json").read_bytes()
    assert release.earlier.digest == hashlib.sha256(first).hexdigest()
    sizes = release.changes().to_pandas().query("statistic == 'size'").set_index("segment")
    expected = [[400, 500], [400, np.nan], [400, 500], [np.nan, 500]]
    np.testing.assert_allclose(sizes.sort_index()[["before", "after"]], expected, atol=25)
    # The group that comes back is not given its old number.
    assert Release.load("release/first.json").follow(release).numbers == [0, 2, 4]


def test_a_release_derives_its_columns_from_further_tables(done):
    done("predict release/derived.json schema/patients.csv --with visits=schema/visits.csv --out l")
    release, labels = Release.load("release/derived.json"), pd.read_csv("l").cluster
    assert (labels == (pd.read_csv("schema/patients.csv").BORN < "1970")).all()
    assert release.schema_.columns["diagnosis"].categories == ("asthma", "diabetes", "other")


def published_ages():
    places = pd.read_parquet("mdav/confidential/rows.parquet").cluster
    tokens = pd.read_parquet("mdav/confidential/units.parquet").token[places]
    return pd.read_csv("mdav/protected.csv", index_col="token").age[tokens].to_numpy()


@pytest.mark.parametrize("copy, ages", [("mdav", published_ages), ("synthetic", TABLE.age.copy)])
def test_a_copy_is_analysed_and_rejoined(privclust, copy, ages):
    status, _, err = privclust(f"analyze {copy} -k 2 --out labels.csv")
    assert status == 0
    assert "Not clustered on" in err  # as guarantee.json gives 'sex' no weight
    assert privclust(f"rejoin {copy} labels.csv").status == 0
    labels = pd.read_csv(f"{copy}/confidential/labels.csv")
    assert labels.patient.equals(TABLE.patient)
    assert adjusted_rand_score(labels.cluster, ages() > 50) == 1
    segments = pd.read_csv(f"{copy}/confidential/segments.csv").sort_values("age")
    means = NUMBERS.groupby(ages() > 50).mean()
    np.testing.assert_allclose(segments[list(NUMBERS)], means, atol=0.05)


def test_an_rppp_key_gives_each_user_the_matrix_that_the_manual_describes():
    path, rows = Path("rppp/confidential/key.json"), TABLE[["age", "pulse"]]
    secret = bytes.fromhex(json.loads(path.read_bytes())["users"]["secret"])
    expected = []
    for place, row in enumerate(minmax_scale(rows)):
        stream = hashlib.shake_256(secret + place.to_bytes(8, "little")).digest(32)
        column = ndtri(((np.frombuffer(stream, "<u8") >> 12) + 0.5) / 2**52)[::2]
        expected.append([row @ column / np.linalg.norm(column)])
    tokens = pd.read_parquet("rppp/confidential/units.parquet").token
    copy = pd.read_csv("rppp/protected.csv", index_col="token").loc[tokens].to_numpy()
    model = RPPP(per_user=True, key=path).fit(rows)
    np.testing.assert_allclose(model.extract(copy), expected, atol=1e-9)
    np.testing.assert_allclose(model.extract(model.transform(rows)), expected, atol=1e-9)


def test_ppcm_key_ciphertext_and_index():
    np.testing.assert_allclose(cloud.decrypt("ppcm.enc", "ppcm.key"), NUMBERS, atol=1e-6)
    assert adjusted_rand_score(cloud.cluster("ppcm.enc", "ppcm.key", n_clusters=2).labels, OLD) == 1
    assert cloud.Key.load("ppcm.key").rows["patient"].cast(int).to_list() == list(TABLE.patient)
    queries = NUMBERS[:9] + 0.3
    found = cloud.neighbours("ppcm.enc", queries, "ppcm.key", k=3)["row"].to_numpy() - 1
    gaps = cdist(queries, NUMBERS, "seuclidean", V=np.ptp(NUMBERS, axis=0) ** 2)
    nearest = np.take_along_axis(gaps, found.reshape(9, 3), axis=1)
    np.testing.assert_allclose(nearest, np.sort(gaps)[:, :3])


def test_ckks_headers():
    stored = json.loads(Path("ckks-headers.json").read_text())
    secret = owner.Secret.model_validate(stored["secret"])
    assert circuit.Shape.model_validate(stored["ciphertext"]["header"]) == secret.shape
    assert Facts.model_validate(stored["key"]).units == secret.rows == len(TABLE)
    assert list(stored["ciphertext"]["sections"]) == [*secret.shape.keys, "0/0", "0/1"]
    scaled = secret.scaling.scale(NUMBERS.to_numpy()[secret.sampled])
    np.testing.assert_allclose(secret._known().sample, scaled)
    # A stored ciphertext can be read only under the parameters that made it.
    assert circuit.DEGREE == 16384
    assert list(circuit.PRIME_BITS[secret.shape.parameters]) == [50, *[27] * 12, 22, 34]
    assert secret.shape.rotations == (1, 2, 4, 8, 16, 32)


def test_a_ckks_checkpoint_resumes(monkeypatch):
    """It holds no request, and so suits any key of its table."""
    monkeypatch.setattr("privclust.cloud.outsourcing._checkpoint", lambda *_: saved)
    saved, told = Path("ckks.checkpoint"), []
    key = cloud.encrypt(NUMBERS, "ckks.key", "ckks.enc", scheme="ckks")
    found = cloud.cluster("ckks.enc", key, n_clusters=2, rounds=2, tell=told.append)
    assert told[-1] == "Resuming after round 2."
    assert adjusted_rand_score(found.labels, OLD) == 1
    np.testing.assert_allclose(np.sort(found.centers, axis=0), MEANS, atol=0.3)


def entry(name):
    return json.loads(Path(f"study/{name}.json").read_bytes())["entry"]


def masked(site, number):
    reply = entry(f"{site}/round-{number:04}")["reply"]
    return np.frombuffer(base64.urlsafe_b64decode(reply["masked"]), "<i8")


def forget(*patterns):
    for pattern in patterns:
        for file in Path("study").glob(pattern):
            file.unlink()


def test_a_study_keeps_its_fingerprint_and_its_keys(stored):
    study = stored.study
    assert study.fingerprint == entry("coordinator/start")["fingerprint"]
    assert study.keys == {name: key.public for name, key in stored.keys.items()}
    model = study.estimator()
    assert (model.n_clusters, model.epsilon, model.describe_share) == (2, 200, 0.4)


def test_a_site_repeats_the_answers_in_its_record(stored):
    site, centre = stored.site("north", Path("study/north")), Journal(Path("study/coordinator"))
    for number in range(ROUNDS):
        name = f"round-{number:04}"
        questions = centre.get(name, str)
        request = RoundRequest(
            roster=entry("coordinator/roster"), number=number, questions=questions
        )
        total = np.frombuffer(site.answer(request).masked, "<i8") + masked("south", number)
        assert total.tolist() == centre.get(f"{name}-sum", list[int])


def test_a_site_answers_the_stored_messages_with_masks_that_cancel_the_stored_ones(stored):
    """Only north's noise is new. Two draws differ by ten times its scale once in 1e12 tallies."""
    forget("north/round-*")
    site = stored.site("north", Path("study/north"))
    tasks = [Task.model_validate_json(each["task"]) for each in stored.exchanges]
    requests = [task.request for task in tasks if task.request]
    assert (len(requests), tasks[0].waiting) == (ROUNDS, ["south"])
    for number, request in enumerate(requests):
        earlier = len(site.curator.draws)
        change = np.frombuffer(site.answer(request).masked, "<i8") - masked("north", number)
        # A scale under 4 is multiplied until it lies between 4 and 8.
        scale = max(8, *(draw.scale for draw in site.curator.draws[earlier:]))
        assert abs(change.astype(float)).max() < 10 * scale
    (release,) = (task.release for task in tasks if task.release)
    assert adjusted_rand_score(site.accept(release).predict(TABLE), OLD) == 1


def test_a_coordinator_takes_a_sites_stored_messages(stored, monkeypatch):
    board = Board(stored.study, Journal(Path("study/coordinator")), len)
    monkeypatch.setattr("privclust.sites.board._POLL_SECONDS", 0.01)
    sent = [each for each in stored.exchanges if json.loads(each["report"])["reply"]]
    served = listening(make_app(stored.study, board), "127.0.0.1", 0, None, None)
    with served as server, server.in_the_background(), httpx.Client(trust_env=False) as client:
        for number, each in enumerate(sent):
            south = entry(f"south/round-{number:04}")
            request = RoundRequest(**south["request"])
            report = {"hello": south["request"]["roster"]["south"], "reply": south["reply"]}
            with monkeypatch.context() as patch:
                patch.setattr(board, "_wait", lambda _: None)
                total = board.collect(request, len(masked("south", number)))
            board.sync("south", Report.model_validate_json(json.dumps(report)))
            client.post(f"{server.url}/v1/study", content=each["report"], headers=each["headers"])
            assert total.tolist() == entry(f"coordinator/round-{number:04}-sum")
    assert len(sent) == ROUNDS


def test_a_study_that_stopped_before_its_last_delivery_finishes(stored):
    forget("north/release.json", "north/finished.json")
    forget(f"coordinator/delivered-{stored.keys['north'].public[:16]}.json")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def join(name):
        place = {"server": f"http://127.0.0.1:{port}", "folder": f"study/{name}"}
        return sites.join(
            stored.study, stored.rows[name], name=name, key=stored.keys[name], **place
        )

    south = join("south")  # which has finished, and needs no coordinator
    with ThreadPoolExecutor(2) as pool:
        centre = pool.submit(sites.coordinate, stored.study, folder="study/coordinator", port=port)
        north = join("north")
    assert adjusted_rand_score(np.append(north.labels, south.labels), OLD) == 1
    for release in (centre.result(), north.release, south.release):
        np.testing.assert_allclose(sorted(release.centers), MEANS, atol=1)
        assert release.guarantee.epsilon == 200
