"""A method and its rule, added from outside. Only the registries learn of them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

from privclust import Release, Schema
from privclust.clustering.microclusters import Microclusters
from privclust.curator.curator import Question
from privclust.curator.queries import Histogram, Recorded
from privclust.curator.wire import vetted, written
from privclust.errors import StudyError
from privclust.model.rules import RULES, Rule
from privclust.publish.methods.base import Method
from privclust.publish.methods.partition import Partition
from privclust.publish.prepare.steps import Needs
from privclust.runs.registry import PRIVATE


class Threshold(Rule):
    kind = "threshold"
    position: int
    value: float
    labels: tuple[int, int] = (0, 1)
    segments: int = 2

    def __call__(self, block):
        return np.array(self.labels, np.int32)[(block[:, self.position] > self.value) * 1]

    def scores(self, block):
        return 1.0 - np.eye(self.segments)[self(block)]

    def renumbered(self, labels):
        new = tuple(labels[each] for each in self.labels)
        return self.model_copy(update={"labels": new, "segments": max(labels) + 1})

    def moved(self, positions):
        return self.model_copy(update={"position": positions[self.position]})

    def check(self, columns):
        if not 0 <= self.position < len(columns):
            raise ValueError("its column is not there")


@dataclass(frozen=True)
class Halves(Method):
    """Cut the first number at the middle of its bounds."""

    name = "halves"
    offset: float = 0

    def check(self):
        pass

    def needs(self, columns):
        return Needs()

    def find(self, prepared, reserved):
        curator, space, bounds = prepared.curator, prepared.space, prepared.clustered_bounds[0]
        limits = np.array([[bounds.lower], [bounds.upper]]) + self.offset
        query = Histogram(positions=space.numeric[:1], limits=limits, bins=2)
        (counts,), deviation = curator.ask(query, curator.left - reserved, "Halves")
        centres, ones = np.tile(space.middle, (2, 1)), np.ones(2)
        clusters = Microclusters(centres, counts, ones, ones, deviation * ones)
        return Partition(clusters, rule=Threshold(position=space.numeric[0], value=limits.mean()))


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(PRIVATE, "halves", f"{__name__}:Halves")
    monkeypatch.setitem(RULES, "threshold", Threshold)


@pytest.mark.usefixtures("fixed_chance")
def test_a_new_method_publishes_describes_and_predicts(done, refused, people, tmp_path):
    (tmp_path / "s.toml").write_text(
        '[columns.weight]\nbounds = [0, 200]\nrole = "describe"\n[columns.age]\nbounds = [0, 100]\n'
    )
    done("cluster people.csv --schema s.toml --method halves --set offset=20 --epsilon 3 --out out")
    release, older = Release.load("out"), (people["age"] > 70).to_numpy()
    np.testing.assert_array_equal(pl.read_csv("out/confidential/labels.csv")["cluster"], older)
    np.testing.assert_array_equal(release.predict(people.select("age")), older)
    (weights,) = release.description.of("mean", "weight")
    assert weights.estimates == pytest.approx([70, 90], abs=3)
    assert "no private summary" in refused("recluster out --method kmeans --out again")


def test_a_new_rule_reaches_a_site_and_is_checked_there():
    columns = Schema(columns={"age": {}}).columns

    def sent(position):
        rule = Threshold(position=position, value=1)
        query = Recorded(positions=(0,), size=1, labeller=rule)
        return vetted(written([Question(query, 1, "Sizes")]), columns)[0].query.rule

    assert sent(0) == Threshold(position=0, value=1)
    with pytest.raises(StudyError, match="its column is not there"):
        sent(1)
