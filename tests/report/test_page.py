import html
import re

import numpy as np
import pandas as pd
import pytest

from privclust import PrivateKMeans, Schema
from privclust.publish.statement import SEEDED
from privclust.report.segments import segments_page

TWO = [[10, 20], [70, 90]]


def text(release):
    body = segments_page(release).partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def test_the_page_gives_sizes_means_intervals_and_notes(release_of):
    page = text(release_of(TWO, sizes=[3000, 1000], notes=["Mind the gap."]))
    for part in ("3,000 2,990 to 3,010 · 75%", "70.0 69.0 to 71.0", "▼ c1 20.0 against 90.0"):
        assert part in page
    assert "Mind the gap." in page
    assert "recorded" not in page
    assert "c0 , recorded of rows 20% 19% to 21%" in text(release_of(TWO, recorded=0.2))


def test_with_no_description_the_page_has_no_interval_and_no_difference(release_of):
    page = text(release_of(TWO, description=None))
    assert re.search("privclust describe.* about 1,000 .*Reference points.* 10 70 ", page)
    assert not re.search("±|▲|▼|95%|990|clear difference", page)


def test_outcomes_are_marked():
    table = pd.DataFrame(np.random.default_rng(0).uniform(size=(3000, 2)), columns=["age", "cost"])
    cost = {"bounds": (0, 1), "role": "describe", "quartiles": True}
    schema = Schema(columns={"age": {"bounds": (0, 1)}, "cost": cost})
    page = text(PrivateKMeans(2, bounds=schema, random_state=0).publish(table))
    assert "cost , median described only" in page
    assert "age described only" not in page


def test_the_statement_quotes_the_guarantee_and_keeps_rho_apart_from_epsilon(release_of):
    release = release_of(TWO)
    page, guarantee = text(release), release.guarantee
    for sentence in (guarantee.headline, *str(guarantee).split("\n")[1:]):
        assert sentence in page
    assert "Count Laplace 1 ε = 0.03" in page
    assert "Summary Gaussian 12 ρ = 0.012" in page
    assert "add up to 0.03." in page
    assert "total, ρ = 0.02," in page
    assert "Signature" in page
    assert "NOT PRIVATE" not in page


def test_a_seeded_release_claims_nothing(release_of):
    page = text(release_of(TWO, guarantee=SEEDED))
    assert page.startswith("NOT PRIVATE")
    assert not re.search("ε|Signature|protected|[Dd]ifferential", page)


def test_aggregates_are_named_only_for_people(release_of):
    columns = {"c0": {"aggregate": "sum"}, "c1": {"aggregate": "count"}}
    page = text(release_of(TWO, schema={"person": "id", "columns": columns}))
    assert re.search("2,000 people.* c0 .*sum of a person's rows.* c1 .*number of a person's", page)
    assert "person's" not in text(release_of(TWO))


def test_a_column_with_unknown_bounds_shows_no_values(release_of):
    bounds = [{"lower": 0, "upper": 100, "source": source} for source in ("declared", "unknown")]
    page = text(release_of([[11, 37], [73, 59]], bounds=bounds, description=None))
    assert "took no part, for want of bounds: c1" in page
    assert not re.search(r"\b(37|59)\b", page)


@pytest.mark.usefixtures("fixed_chance")
def test_categories_alone_make_a_page():
    table = pd.DataFrame({"ward": ["east"] * 3000 + ["west"] * 1000})
    schema = Schema(columns={"ward": {"categories": ["west", "east"]}})
    page = text(PrivateKMeans(2, epsilon=1000, bounds=schema).fit(table).release_)
    assert re.search(r"▲ ward = east (100|99\.\d|100\.0)% against 0(\.\d)?%", page)
    assert "▼" not in page


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (3, 1), (1, 3), (2, 3), (1000, 2), (3, 5000)])
def test_any_shape_makes_a_page_of_modest_size(release_of, shape):
    page = segments_page(release_of(np.random.default_rng(0).uniform(0, 100, shape)))
    assert len(page) < 2e6
    assert not re.search(r"\b(nan|inf)\b", page)
