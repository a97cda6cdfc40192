"""Schemas, releases, and a study's files and messages, with odd values at any depth.

Each is either usable or refused with one of our errors, in a few sentences.
"""

import asyncio
import hashlib
import io
import itertools
import json
import os
import random
import shutil
import tomllib
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from unittest.mock import patch

import httpx
import numpy as np
import pandas as pd
import pytest

from privclust import PrivateKMeans, PrivclustError, Release, Schema
from privclust.curator import wire as vetting
from privclust.curator.queries import QUERIES
from privclust.curator.table import TableCurator
from privclust.errors import StudyError
from privclust.network.line import HttpClient
from privclust.report.segments import segments_page
from privclust.report.workbook import write_workbook
from privclust.sites import SiteKey, Study, coordinate
from privclust.sites.board import Board
from privclust.sites.joining import Member
from privclust.sites.journal import Journal
from privclust.sites.keys import is_signed
from privclust.sites.messages import RoundRequest, Task
from privclust.sites.routes import make_app
from privclust.sites.site import _Round
from privclust.sites.study import publisher_of
from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table

pytestmark = pytest.mark.filterwarnings("ignore")

SECOND = Path(__file__).with_name("2")
PATIENTS = pd.read_csv(SECOND / "table.csv")
SECONDS = itertools.count()
EFFORT = int(os.environ.get("FUZZ_EFFORT", "1"))
"""Multiplies the number of changes that are tried."""
ABSENT = object()
ODD = [
    *(None, True, -1, 0, 1, 3, 10**9, 2**63, 10**400),
    *(0.5, 5e-324, 1e308, -1e308, float("nan"), float("inf")),
    *("", "x", "*", "^.*$", "%", "\0", "\ud800", "x" * 300),
    *(date.min, date.max, datetime(2026, 1, 1, 12)),
    *([], [[]], [1], [0, 0], ["x"], [-1e308, 1e308], {}, {"x": 1}),
]


def in_toml(value):
    if isinstance(value, dict):
        pairs = (f"{json.dumps(k)} = {in_toml(v)}" for k, v in value.items() if v is not None)
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(in_toml(each) for each in value if each is not None)}]"
    return str(value) if isinstance(value, date | float) else json.dumps(value)


class Document:
    """Something that is parsed, and all that is then done with it."""

    examples = 40

    def __init__(self, stored, folder):
        self.stored, self.folder = stored, folder

    def write(self, name, value):
        if name.endswith(".toml") and isinstance(value, dict):
            lines = (f"{json.dumps(k)} = {in_toml(v)}" for k, v in value.items() if v is not None)
            text = "\n".join(lines)
        else:
            text = in_json(value)
        (self.folder / name).write_text(text)
        return self.folder / name


def in_json(value):
    return json.dumps(value, default=str)


class SchemaFile(Document):
    examples = 100

    def originals(self):
        shutil.copytree(SECOND / "schema", self.folder, dirs_exist_ok=True)
        tables = {"people.toml": "patients.csv", "events.toml": "visits.csv"}
        return {t: tomllib.loads((self.folder / name).read_text()) for name, t in tables.items()}

    def use(self, name, value):
        schema = Schema.load(self.write("changed.toml", value))
        table = open_table(self.folder / name, ReadOptions(schema=schema)).table()
        assert all(width == len(table.columns) for _, width in table.blocks.run(np.shape, ""))
        return table


class StudyFile(Document):
    def originals(self):
        shutil.copy(self.stored.folder / "schema.toml", self.folder)
        study = tomllib.loads((self.stored.folder / "study.toml").read_text())
        settings = {
            "kmeans": {"describe_share": 0.4},
            "dbscan": {"eps": 0.1, "min_samples": 3},
            "affinity": {"damping": 0.7, "preference": -1, "max_iter": 50},
            "hierarchical": {"linkage": "ward", "n_clusters": 2},
        }
        return {
            method: study | {"method": method, "settings": own, "k": None if len(own) > 1 else 2}
            for method, own in settings.items()
        }

    def use(self, name, value):
        """A study that loads is paid for, so it must also run."""
        study = Study.load(self.write("changed.toml", value))
        publisher_of(study).publish(seeded_curator(study))


def seeded_curator(study):
    terms = replace(study.terms, seeded=np.random.default_rng(0))
    return TableCurator(PATIENTS, None, terms, schema=study.schema)


class SiteKeyFile(Document):
    def originals(self):
        return {"north.key": json.loads((self.stored.folder / "north.key").read_bytes())}

    def use(self, name, value):
        key = SiteKey.load(self.write(name, value))
        assert is_signed(key.public, key.sign("word"), "word")


def take_part(stored, record, tasks):
    """North's run, against a coordinator that sends these tasks and then gives up."""
    answers = iter(tasks)
    line = HttpClient.__new__(HttpClient)  # which connects to nothing
    line.url, line.http = "the coordinator", io.BytesIO()
    line.fetch = lambda *_, **__: next(answers, '{"failure": "That was all."}')
    member = Member(stored.study, "north", stored.keys["north"], line, None, len)
    release = member.take_part(curator := stored.curator("north"), record)
    assert len(curator.confidential_array(release.labeller())) == 30
    return release


class SiteRecord(Document):
    def originals(self):
        names = "start", "table", "round-0000", "round-0003", "release"
        return {n: json.loads((self.stored.folder / f"north/{n}.json").read_bytes()) for n in names}

    def use(self, name, value):
        shutil.copytree(self.stored.folder / "north", self.folder, dirs_exist_ok=True)
        (self.folder / "release.json").unlink()
        self.write(f"{name}.json", value)
        take_part(self.stored, self.folder, (each["task"] for each in self.stored.exchanges))


class Tasks(Document):
    def originals(self):
        tasks = [json.loads(each["task"]) for each in self.stored.exchanges]
        return {"waiting": tasks[0], "request": next(task for task in tasks if task["request"])}

    def use(self, name, value):
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        shutil.copy(self.stored.folder / "north/start.json", self.folder)
        with pytest.raises(PrivclustError) as end:
            take_part(self.stored, self.folder, [in_json(value)])
        if "That was all" not in str(end.value):
            raise end.value


OF_OTHER_SCHEMAS = {"ItemCounts", "ItemPairs", "ItemSums", "ThemeSums"}
"""The stored study has no items."""


class Questions(Document):
    examples = 300

    def originals(self):
        tasks = (json.loads(each["task"])["request"] for each in self.stored.exchanges)
        self.count, *requests = (RoundRequest(**request) for request in tasks if request)
        asked = [question for each in requests for question in json.loads(each.questions)]
        found = {question["kind"]: question for question in reversed(asked)}
        space = found["Offsets"]["query"]["space"]
        mixed = space | {"weighted": [["sex", 2, 2, 0, [0]]]}
        narrow = space | {"projection": {"origin": [0.5, 0.5], "directions": [[0.6, 0.8]]}}
        places = {"positions": [0, 1], "cuts": [[50], [70]]}
        labelled = places | {"labeller": found["Ranks"]["query"]["labeller"]}
        curve = {"position": 0, "knots": [0, 100], "scores": [[0], [1]]}
        model = {"numbers": [[0, 0, 100]], "questions": [[2, 2]], "weights": [1], "means": [[0.5]]}
        model |= {
            "covariances": [[[0.1]]],
            "probabilities": [[0.5, 0.5]],
            "labels": [0],
            "segments": 1,
        }
        others = {
            "Count": {},
            "Dropped": {"cap": 3},
            "Hashes": {"key": 1},
            "Magnitudes": {"positions": [0], "limits": [[0], [50]]},
            "Grid": {"space": mixed, "side": 4},
            "PlacedCount": {"space": mixed},
            "PlacedOffsets": found["Offsets"]["query"],
            "Moments": {"space": narrow, "centre": [0]},
            "Places": labelled,
            "Pairs": places | {"pairs": [[0, 1]]},
            "Scores": labelled | {"scores": [[0.5] * 6] * 2},
            "Tails": found["Lengths"]["query"],
            "Wholes": {"positions": [0, 1], "zeros": True},
            "CurveSums": labelled | {"curves": [curve], "survey": [1, 90]},
            "Indicators": places | {"kept": [0, 1], "centre": [0.5, 0.5], "radius": 1},
            "Memberships": {"model": model, "radii": [2], "shares": [0.25] * 4, "diagonal": True},
            "Products": places
            | {
                "features": [[[0], [1], [0]]] * 2,
                "radii": [1, 1],
                "intercepts": [0, 0, 0],
                "slopes": [[0, 1, 0]],
            },
            "Sharpness": {"model": model},
        }
        for kind, query in others.items():
            found[kind] = {"purpose": "Test", "share": 0.1, "kind": kind, "query": query}
        assert found.keys() | OF_OTHER_SCHEMAS == QUERIES.keys()
        return found

    def use(self, name, value):
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        for file in ("start.json", "table.json", "round-0000.json"):
            shutil.copy(self.stored.folder / "north" / file, self.folder)
        request = RoundRequest(roster=self.count.roster, number=1, questions=in_json([value]))
        reply = self.stored.site("north", self.folder).answer(request)
        questions = vetting.vetted(request.questions, self.stored.study.schema.columns)
        assert len(reply.masked) == 8 * vetting.size_of(questions)


class DeliveredRelease(Document):
    def originals(self):
        shutil.copytree(self.stored.folder / "north", self.folder, dirs_exist_ok=True)
        self.site = self.stored.site("north", self.folder)
        return {"release": json.loads((self.folder / "release.json").read_bytes())["entry"]}

    def use(self, name, value):
        release = self.site.accept(in_json(value))
        assert len(self.site.curator.confidential_array(release.labeller())) == 30
        show(release)


def show(release):
    assert len(release.to_polars())
    assert "</html>" in segments_page(release)
    assert "</table>" in release._repr_html_()
    write_workbook(io.BytesIO(), release)


class Reports(Document):
    def originals(self):
        self.board = Board(self.stored.study, Journal(self.folder), len)
        self.board._changed.wait_for = lambda ready, _: ready()
        transport = httpx.ASGITransport(make_app(self.stored.study, self.board))
        self.client = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1")
        reports = [json.loads(each["report"]) for each in self.stored.exchanges]
        return {"hello": reports[0], "reply": next(r for r in reports if r["reply"])}

    def use(self, name, value):
        first = Journal(self.stored.folder / "south").get("round-0000", _Round).request
        self.board._roster = {} if name == "hello" else first.roster
        self.board._wait = lambda _: None
        self.board.collect(first, 1)
        body, key = in_json(value).encode(), self.stored.keys["north"]
        digest, fingerprint = hashlib.sha256(body).hexdigest(), self.stored.study.fingerprint
        headers = {"Site-Key": key.public, "Study": fingerprint, "Body-Digest": digest}
        headers["Signature"] = key.sign("report", fingerprint, digest)
        with patch("privclust.sites.routes.monotonic", lambda: next(SECONDS)):
            response = asyncio.run(self.client.post("/v1/study", content=body, headers=headers))
        if not response.is_success:
            assert response.status_code in (409, 422)
            raise StudyError(response.json()["detail"])
        Task.model_validate_json(response.content)


def coordinate_alone(study, record, spoil=lambda number, total: total):
    """The coordinator's run, where one seeded curator stands in for the sites and the server."""
    curator = seeded_curator(study)

    def collect(board, request, size):
        questions = vetting.vetted(request.questions, study.schema.columns)
        total = np.concatenate([curator.noisy_tallies([each])[0].ravel() for each in questions])
        if not request.number:
            curator.settle(*curator.allowances)
        return spoil(request.number, total)

    with (
        patch.multiple(Board, collect=collect, _wait=lambda *_: None),
        patch("privclust.sites.coordinator.listening"),
        patch("privclust.sites.coordinator.make_app"),
        patch("privclust.sites.coordinator.secrets.randbits", lambda _: 0),
    ):
        return coordinate(study, folder=record, port=0)


class CoordinatorRecord(Document):
    def originals(self):
        """Its rounds are made anew, as only the versions that began a study can resume it."""
        coordinate_alone(self.stored.study, first := self.folder / "first")
        shutil.copy(self.stored.folder / "coordinator/roster.json", first)
        last = max(first.glob("round-*-sum.json")).stem
        names = "start", "roster", "round-0000-sum", "round-0003", "round-0003-sum", last, "release"
        return {name: json.loads((first / f"{name}.json").read_bytes()) for name in names}

    def use(self, name, value):
        shutil.rmtree(record := self.folder / "record", ignore_errors=True)
        shutil.copytree(self.folder / "first", record)
        (record / "release.json").unlink()
        self.write(f"record/{name}.json", value)
        show(coordinate_alone(self.stored.study, record))


class DerivedRelease(Document):
    def originals(self):
        self.people = pd.read_csv(SECOND / "schema/patients.csv")
        visits = pd.read_csv(SECOND / "schema/visits.csv", sep=";", decimal=",", skiprows=[0, 2])
        self.tables = {"visits": visits}
        return {"derived.json": json.loads((SECOND / "release/derived.json").read_bytes())}

    def use(self, name, value):
        release = Release.load(self.write(name, value))
        show(release)
        assert len(release.predict(self.people, tables=self.tables)) == len(self.people)
        PrivateKMeans(2).recluster(release)


class FollowingRelease(Document):
    def originals(self):
        self.first = Release.load(SECOND / "release/first.json")
        return {"second.json": json.loads((SECOND / "release/second.json").read_bytes())}

    def use(self, name, value):
        release = Release.load(self.write(name, value))
        show(release.rename({release.numbers[0]: "Renamed"}))
        assert len(release.transform(PATIENTS)) == len(release.predict(PATIENTS))
        assert len(self.first.follow(release).changes())
        assert len(release.follow(self.first).changes())
        show(release.describe(PATIENTS, epsilon=1, random_state=0))


def places(value):
    """The path to each value within. A list's first and last items stand for the rest."""
    yield ()
    if value and isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else sorted({0, len(value) - 1}):
            yield from ((key, *rest) for rest in places(value[key]))


def with_value(value, place, odd):
    if not place:
        return odd
    key, changed = place[0], value.copy()
    changed[key] = with_value(value[key], place[1:], odd)
    if changed[key] is ABSENT:
        del changed[key]
    return changed


def changes_to(originals):
    """Every odd value at every place, in a fixed random order."""
    changes = [
        (name, place, odd)
        for name, value in originals.items()
        for place in places(value)
        for odd in ([*ODD, ABSENT] if place else ODD)
    ]
    return random.Random(0).sample(changes, len(changes))


@pytest.mark.parametrize(
    "kind, name, place, odd",
    [
        (SchemaFile, "patients.csv", ("tables", "visits", "file"), "x" * 300),
        (StudyFile, "dbscan", ("settings", "eps"), 10**400),
        (StudyFile, "kmeans", ("settings", "describe_share"), 10**400),
        (CoordinatorRecord, "round-0003-sum", ("entry",), []),
        (DeliveredRelease, "release", ("sizes", 0), 10**400),
        (DeliveredRelease, "release", ("eigenvalues",), [-1e308, 1e308]),
        (DerivedRelease, "derived.json", ("schema", "columns", "region", "weight"), 5e-324),
        (FollowingRelease, "second.json", ("guarantee", "protects", 0), "\ud800"),
        (FollowingRelease, "second.json", ("guarantee", "delta"), -1),
        (FollowingRelease, "second.json", ("earlier", "next_number"), 10**9),
        (FollowingRelease, "second.json", ("description", "figures", 0, "estimates", 0), 1e308),
    ],
    ids=lambda each: str(each[-1]) if isinstance(each, tuple) else "",
)
def test_a_rare_fault_is_refused(kind, name, place, odd, stored, tmp_path):
    """A short run of the fuzzer would miss these."""
    document = kind(stored, tmp_path)
    changed = with_value(document.originals()[name], place, odd)
    with pytest.raises(PrivclustError):
        document.use(name, changed)


@pytest.mark.parametrize("kind", Document.__subclasses__())
def test_a_changed_value_is_usable_or_refused(kind, stored, tmp_path):
    document = kind(stored, tmp_path)
    originals = document.originals()
    for name, value in originals.items():
        document.use(name, value)
    for name, place, odd in changes_to(originals)[: kind.examples * EFFORT]:
        try:
            document.use(name, with_value(originals[name], place, odd))
        except PrivclustError as error:
            assert 20 < len(str(error)) < 2000, (name, place, odd)
        except Exception as error:
            error.add_note(f"With {odd!r} at {place} of {name}")
            raise
