"""What a coordinator gets from real sites, be it honest or not."""

import json
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pytest
from scipy import stats

from privclust import Ledger, PrivateKMeans
from privclust.clustering.sample import Sample
from privclust.curator import queries
from privclust.curator.curator import Question
from privclust.curator.table import TableCurator
from privclust.curator.wire import written
from privclust.errors import BudgetError, StudyError
from privclust.model.rules import Nearest
from privclust.model.space import Axis, Category, Space
from privclust.privacy.conversion import largest_rho
from privclust.sites import SiteKey, Study
from privclust.sites.coordinator import SitesCurator
from privclust.sites.journal import Journal
from privclust.sites.messages import RoundRequest
from privclust.sites.progress import StudyProgress
from privclust.sites.site import Site

COUNT = Question(queries.Count(), 1, "Count")
SPACE = Space((0, 1), (Axis(0, 100), Axis(30, 130)), ())


def histogram(bins=4000, share=0.1, upper=100):
    query = queries.Histogram(positions=(0,), limits=[[0], [upper]], bins=bins)
    return Question(query, share, "Ages")


class Coordinator:
    def __init__(self, path, tables):
        self.study, self.folder, self.tables = Study.load(path), path.parent, tables
        self.ledgers = {n: Ledger.create(self.folder / f"{n}.ledger", 1e4, 1e-4) for n in tables}
        self.sites = {name: self.start(name) for name in tables}
        self.roster = {name: site.hello for name, site in self.sites.items()}

    def start(self, name, folder="record", study=None):
        study, record = study or self.study, self.folder / folder / name
        curator = TableCurator(self.tables[name], None, study.terms, schema=study.schema)
        key = SiteKey.load(self.folder / f"{name}.key")
        return Site(study, name, key, curator, Journal(record), self.ledgers[name])

    def ask(self, name, number, *questions, text=None, roster=None):
        text = text or written(questions)
        request = RoundRequest(roster=roster or self.roster, number=number, questions=text)
        return np.frombuffer(self.sites[name].answer(request).masked, "<i8")

    def total(self, number, *questions, text=None):
        return sum(self.ask(name, number, *questions, text=text) for name in self.sites)

    def curator(self, before=lambda: None):
        def collect(number, text, size):
            before()
            return self.total(number, text=text)

        progress = StudyProgress(len, self.study, Journal(self.folder))
        return SitesCurator(self.study, collect, progress, 0)

    @property
    def charges(self):
        return [len(ledger.account().entries) for ledger in self.ledgers.values()]


@pytest.fixture
def fresh(agree, tables):
    return Coordinator(agree(), tables)


@pytest.fixture
def counted(fresh):
    fresh.total(0, COUNT)
    return fresh


def test_a_tight_ledger_is_charged_all_that_a_site_can_be_asked(fresh):
    name = next(iter(fresh.sites))
    ledger = fresh.ledgers[name] = Ledger.create(fresh.folder / "tight", 1e4, 1e-4, tight=True)
    site = fresh.sites[name] = fresh.start(name)
    fresh.total(0, COUNT)
    fresh.total(1, histogram(bins=4, share=1))
    (entry,) = ledger.account().entries
    assert 0.999 < sum(draw.cost for draw in site.curator.draws) / float(entry.cost.rho) <= 1


def test_sites_whose_rows_come_in_another_order_each_time_give_true_means(agree, tables):
    def reshuffled(frame):
        parts = dd.from_pandas(frame := frame.to_pandas(), npartitions=2)
        return parts.map_partitions(lambda part: part.sample(frac=1), meta=frame.head(0))

    lazy = {name: reshuffled(frame) for name, frame in tables.items()}
    curator = Coordinator(agree("epsilon = 100.0"), lazy).curator()
    (ages,) = PrivateKMeans(3)._publish(curator).description.of("mean", "age")
    assert sorted(ages.estimates) == pytest.approx([25, 50, 75], abs=1)


def is_uniform(words):
    """Wrong once in 1e9."""
    return stats.chisquare(np.bincount(words.view(np.uint8), minlength=256)).pvalue > 1e-9


def test_one_sites_reply_is_uniform_and_so_is_any_sum_short_of_all(counted):
    north, south, east = (counted.ask(name, 1, histogram()) for name in counted.sites)
    assert all(map(is_uniform, (north, south, east, north + south, north - south)))
    assert not is_uniform(north + south + east)


@pytest.mark.parametrize(
    ("fields", "epsilon", "excess"),
    [("", 1, 3 / 2), ("colluding = 2", 1, 3), ("sites_per_person = 2", 1, 6), ("", 500, 3 / 2)],
)
def test_the_summed_noise_has_the_stated_variance(agree, tables, fields, epsilon, excess):
    curator = Coordinator(agree(f"epsilon = {epsilon}\n{fields}"), tables).curator()
    curator.ask(*COUNT)
    curator.settle(*curator.allowances)
    answer = curator.ask(*histogram(8000))
    ages = np.concatenate([table["age"] for table in tables.values()])
    noise = answer.values[0] - np.histogram(ages, 8000, (0, 100))[0]
    variance = excess / (2 * 0.1 * 0.99 * largest_rho(epsilon, 1e-6))
    assert answer.deviation**2 == pytest.approx(variance)
    assert curator.draws[-1].scale ** 2 == pytest.approx(variance)
    assert np.mean(noise**2) == pytest.approx(variance, rel=0.11)  # seven standard errors


def test_overspending_is_refused_and_a_restart_forgets_nothing(counted):
    counted.total(1, histogram(10, 0.6))
    with pytest.raises(BudgetError):
        counted.ask("north", 2, histogram(10, 0.3), histogram(10, 0.3))
    counted.sites["north"] = counted.start("north")
    with pytest.raises(BudgetError):
        counted.ask("north", 2, histogram(10, 0.5))
    assert len(counted.ask("north", 2, histogram(10, 0.39))) == 10


def test_a_repeated_round_gets_the_same_bytes_or_nothing(counted):
    first = counted.ask("north", 1, histogram())
    counted.sites["north"] = counted.start("north")
    np.testing.assert_array_equal(counted.ask("north", 1, histogram()), first)
    with pytest.raises(StudyError, match="a round again"):
        counted.ask("north", 1, histogram(upper=90))
    with pytest.raises(StudyError, match="skipped"):
        counted.ask("north", 3, histogram())


def test_unequal_questions_sum_to_random_numbers(counted):
    """Or else the others could be asked something that leaves one site's tally bare."""
    uppers = {"north": 100, "south": 1e9, "east": 1e9}
    assert is_uniform(sum(counted.ask(n, 1, histogram(upper=u)) for n, u in uppers.items()))


def test_a_nonce_replayed_from_another_run_gives_random_numbers(fresh):
    replayed = fresh.roster | {"east": fresh.start("east", "earlier").hello}
    question = histogram(share=1)
    north, south = (fresh.ask(name, 0, question, roster=replayed) for name in ("north", "south"))
    assert is_uniform(north + south + fresh.ask("east", 0, question))


def test_a_dropped_invented_or_forged_site_is_refused_at_no_cost(fresh, agree):
    north, south, _ = fresh.roster.values()
    other = Study.load(agree("epsilon = 50.0", name="other"))
    for roster in (
        {"north": north, "south": south},
        fresh.roster | {"west": south},
        fresh.roster | {"east": south},
        fresh.roster | {"east": fresh.start("east", "other", other).hello},
        fresh.roster | {"north": fresh.start("north", "earlier").hello},
    ):
        with pytest.raises(StudyError, match="The coordinator"):
            fresh.ask("north", 0, COUNT, roster=roster)
    assert fresh.charges == [0, 0, 0]


def test_the_sites_cannot_change_after_the_first_round(counted):
    roster = counted.roster | {"east": counted.start("east", "later").hello}
    with pytest.raises(StudyError, match="changed the list"):
        counted.ask("north", 1, histogram(), roster=roster)


def grid(**changes):
    return queries.Grid(space=replace(SPACE, **changes), side=4)


@pytest.mark.parametrize(
    "query",
    [
        histogram(10**15).query,
        queries.Recorded(
            positions=(0,),
            size=1,
            labeller=Nearest(space=SPACE, anchors=[[0, 0]], labels=(0,), segments=10**12),
        ),
        queries.Magnitudes(positions=(3,)),
        queries.Magnitudes(positions=()),
        queries.Magnitudes(positions=(0, 0)),
        queries.Levels(categories=(Category("age", 0, 100, 0.0),)),
        grid(sample=Sample(1e-6, 1)),
        grid(numeric=(0, 7)),
        grid(axes=(Axis(0, 1),) * 3),
        grid(axes=(Axis(0, np.inf), Axis(0, 1))),
        grid(axes=(Axis(0, 0),) * 2),
        grid(weighted=(Category("sex", 2, 2, 0.0, (5,)),)),
    ],
)
def test_a_huge_or_misplaced_question_is_refused_at_no_cost(fresh, query):
    with pytest.raises(StudyError, match="may not answer"):
        fresh.ask("north", 0, Question(query, 0.1, "Probe"))
    assert fresh.charges == [0, 0, 0]


def test_malformed_questions_are_refused(fresh):
    (good,) = json.loads(written([COUNT]))
    changes = [{"kind": "Query"}, {"share": -1}, {"share": float("nan")}, {"query": {"a": 1}}]
    for text in ("[]", "{", "[" * 10**5, *(json.dumps([good | change]) for change in changes)):
        with pytest.raises(StudyError, match="may not answer"):
            fresh.ask("north", 0, text=text)


@pytest.mark.usefixtures("fixed_chance")
def test_sites_that_restart_before_every_round_finish_with_one_charge(fresh):
    def restart():
        fresh.sites = {name: fresh.start(name) for name in fresh.sites}

    release = PrivateKMeans(3)._publish(fresh.curator(restart))
    assert release.sizes == pytest.approx([2000] * 3, abs=250)
    assert fresh.charges == [1, 1, 1]
    assert sum(draw.cost for draw in release.guarantee.draws) <= largest_rho(1, 1e-6)
    assert fresh.sites["north"].accept(release.model_dump_json()).digest == release.digest


def test_a_site_states_its_own_guarantee_and_takes_no_other_studys_release(fresh):
    release = PrivateKMeans(3)._publish(fresh.curator())
    boast = release.guarantee.model_copy(update={"epsilon": 0.001, "trust": "Perfect."})
    boasting = release.model_copy(update={"guarantee": boast}).model_dump_json()
    assert fresh.sites["north"].accept(boasting).guarantee == release.guarantee
    with pytest.raises(StudyError, match="another study"):
        fresh.sites["north"].accept(boasting.replace('"F"', '"f"'))


def test_a_release_needs_answers_behind_it_and_a_plain_date(fresh):
    release = PrivateKMeans(3)._publish(fresh.curator())
    text = release.model_dump_json()
    with pytest.raises(StudyError, match="before asking"):
        fresh.start("north", "later").accept(text)
    with pytest.raises(StudyError, match="damaged"):
        fresh.sites["north"].accept(text.replace(release.guarantee.runs[0].date, "Certified."))


def test_the_sites_spelling_of_the_person_column_leaves_the_release_as_it_is(agree, tables):
    tables["north"] = tables["north"].rename({"patient": "PATIENT"})
    coordinator = Coordinator(agree(schema='person = "patient"\n[columns.age]'), tables)
    release = PrivateKMeans(3)._publish(coordinator.curator())
    assert coordinator.sites["north"].accept(release.model_dump_json()).digest == release.digest


def test_a_changed_table_or_study_cannot_resume(counted, agree):
    with pytest.raises(StudyError, match="record of another study"):
        counted.start("north", study=Study.load(agree("epsilon = 2.0", name="other")))
    counted.tables["north"] = counted.tables["north"].reverse()
    counted.start("north")
    counted.tables["north"] = counted.tables["north"].head(-1)
    with pytest.raises(StudyError, match="values have changed"):
        counted.start("north")
