"""A statistic added from outside. Only the two registries learn of it."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from privclust import PrivateKMeans, Release
from privclust.curator.curator import Curator, Question
from privclust.curator.queries.counts import Ranks
from privclust.errors import PrivclustError
from privclust.model.figures import FIGURE_KINDS, FigureKind, Quantity
from privclust.publish.statistics.base import Ask, Measured, Statistic
from privclust.publish.statistics.intervals import Noisy, ratio
from privclust.publish.statistics.registry import STATISTICS
from privclust.schema.columns import NumberColumn

pytestmark = pytest.mark.usefixtures("fixed_chance")

KIND = FigureKind(
    "in the upper half",
    Quantity.SHARE,
    lambda column, bounds: isinstance(column, NumberColumn),
    "The upper half is that of the range, among the {units} with a value.",
)
SCHEMA = {
    "columns": {"age": {"bounds": (0, 100)}, "pulse": {"bounds": (0, 200), "quartiles": True}}
}


class UpperHalf(Statistic):
    def weights(self):
        return {"Upper halves": 0.5 * len(self.context.described_by("upper_half"))}

    def measure(self, budgets):
        context, numbers = self.context, self.context.numbers
        edges = np.tile(numbers.edges(3)[:, 1:2], (context.rule.segments, 1, 1))
        query = Ranks(labeller=context.rule, positions=numbers.positions, edges=edges)
        ((counts, noise),) = yield Ask([Question(query, budgets["Upper halves"], "Upper halves")])
        figures = []
        for at, name in enumerate(numbers.names):
            above, recorded = Noisy(counts[:, at, 1], noise), context.counts.recorded(at)
            share = ratio(above, recorded, context.z, context.threshold)
            figures.append(share.share_figures(statistic="upper_half", column=name))
        return Measured(figures)


@pytest.fixture
def people():
    random = np.random.default_rng(0)
    ages = np.repeat([20.0, 80.0], [4000, 2000]) + random.normal(0, 3, 6000)
    return pl.DataFrame({"age": ages, "pulse": random.normal(90 + ages / 8, 8)})


@pytest.fixture
def register(monkeypatch):
    before = list(STATISTICS)

    def register():
        monkeypatch.setitem(FIGURE_KINDS, "upper_half", KIND)
        STATISTICS.append(UpperHalf)

    yield register
    STATISTICS[:] = before


def test_a_new_statistic_reaches_every_output(register, done, people, tmp_path):
    register()
    people.write_csv(tmp_path / "people.csv")
    (tmp_path / "s.toml").write_text(
        "[columns.age]\nbounds = [0, 100]\n[columns.pulse]\nbounds = [0, 200]\n"
    )
    done("cluster people.csv --schema s.toml -k 2 --epsilon 3 --out out")
    labels = pl.read_csv("out/confidential/labels.csv")["cluster"]
    truth = [(people["pulse"].filter(labels == segment) > 100).mean() for segment in (0, 1)]

    (figures,) = Release.load("out").description.of("upper_half", "pulse")
    assert figures.estimates == pytest.approx(truth, abs=0.02)
    lines = pl.read_csv(next(Path("out").rglob("segments.csv")))
    lines = lines.filter(statistic="upper_half", column="pulse")
    assert lines["estimate"].to_list() == pytest.approx(truth, abs=0.02)
    page = next(Path("out").rglob("report.html")).read_text(encoding="utf-8")
    assert ", in the upper half" in page
    assert "among the rows with a value" in page


def test_a_new_statistic_shares_the_pass_and_the_budget(register, people, monkeypatch):
    passes, ask_together = [], Curator.ask_together

    def listen(curator, questions):
        passes.append({question.purpose for question in questions})
        return ask_together(curator, questions)

    def cost():
        draws = PrivateKMeans(2, schema=SCHEMA, random_state=0).publish(people).guarantee.draws
        return sum(draw.cost for draw in draws)

    before = cost()
    register()
    monkeypatch.setattr(Curator, "ask_together", listen)
    assert cost() == pytest.approx(before)
    assert any({"Sizes", "Means", "Upper halves"} <= purposes for purposes in passes)


def test_a_release_from_before_the_statistic_still_opens(register, people, tmp_path):
    release = PrivateKMeans(2, schema=SCHEMA).publish(people)
    release.save(tmp_path / "release.json")
    register()
    assert Release.load(tmp_path / "release.json").description == release.description


@pytest.mark.parametrize("damage", [{"statistic": "mode"}, {"column": "height"}, {"column": "age"}])
def test_a_figure_that_is_unknown_misplaced_or_doubled_is_refused(
    register, people, tmp_path, damage
):
    register()
    path = tmp_path / "release.json"
    PrivateKMeans(2, schema=SCHEMA).publish(people).save(path)
    stored = json.loads(path.read_text(encoding="utf-8"))
    stored["description"]["figures"][-1] |= damage
    path.write_text(json.dumps(stored))
    with pytest.raises(PrivclustError, match=r"known statistic|schema's columns"):
        Release.load(path)
