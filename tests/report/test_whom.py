"""Each figure says whom it is about, in the terminal, the report and the workbook."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

from privclust import PrivateKMeans, Release
from privclust.cli.segments import show_segments
from privclust.report.segments import segments_page

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

AGE = {"age": {"bounds": (0, 100)}}
STAGED = {"person": "who", "columns": AGE | {"stage": {"categories": ["I", "II"]}}}
CAPPED = {"person": "who", "rows_per_person": 2, "columns": AGE}


@pytest.fixture(scope="module")
def patients():
    """3,000 young, all staged; 2,000 old, a quarter of them staged; and 1,000 of no age."""
    stages = ["I", "II"] * 1500 + ["II", None, "unlisted", None] * 500 + ["I"] * 1000
    ages = np.repeat([30, 70, np.nan], [3000, 2000, 1000])
    return pd.DataFrame({"who": range(6000), "age": ages, "stage": stages})


def publish(frame, schema, epsilon=5, seed=0):
    return PrivateKMeans(2, schema=schema, epsilon=epsilon, random_state=seed).publish(frame)


def stays(counts):
    who = np.repeat(np.arange(len(counts)), counts)
    return pd.DataFrame({"who": who, "age": 30 + 40 * (who % 2)})


@pytest.fixture
def views(capsys, tmp_path):
    """The terminal's words, the report's rows, and the workbook's rows by their first cell."""

    def show(release):
        show_segments(release)
        page = segments_page(release).partition('id="statement"')[0]
        rows = [re.sub("<.*?>", " ", row) for row in re.findall("(?s)<tr.*?</tr>", page)]
        release.save_workbook(tmp_path / "book.xlsx")
        sheet = {label: cells for label, *cells in pl.read_excel(tmp_path / "book.xlsx").rows()}
        return capsys.readouterr().out, [" ".join(row.split()) for row in rows], sheet

    return show


def test_a_categorys_recorded_share_holds_its_value(patients):
    release, held, widths = publish(patients, STAGED), [], []
    for seed in range(30):
        described = release.describe(patients, epsilon=1, random_state=seed)
        (recorded,) = described.description.of("recorded", "stage")
        held.append(recorded.lows[1] <= 0.25 <= recorded.highs[1])
        widths.append(recorded.highs[1] - recorded.lows[1])
        assert recorded.estimates == pytest.approx([1, 0.25], abs=0.05)
    assert sum(held) >= 26
    assert max(widths) < 0.06


def test_a_line_says_that_it_leaves_out_those_with_no_level(patients, views):
    terminal, rows, sheet = views(publish(patients, STAGED))
    assert re.search(r"\nage .*\n +of people +\d", terminal)
    assert re.search(r"\nstage = II .*\n +of people with a level ", terminal)
    assert re.search(r"\nstage, recorded +\S+ +2[456]%", terminal)
    assert any(row.startswith("stage = II share of people with a level") for row in rows)
    assert any(row.startswith("age mean of people · 0 to 100") for row in rows)
    assert (sheet["age"][-1], sheet["stage = II"][-1]) == ("of people", "of people with a level")


def test_those_with_no_clustered_value_are_shown_apart(patients, views, tmp_path):
    publish(patients, STAGED).save(tmp_path / "release.json")
    release = Release.load(tmp_path / "release.json")
    (line,) = release.to_polars().filter(segment=-1).rows(named=True)
    assert line["low"] < 1000 < line["high"] < line["low"] + 60
    size, interval = f"{line['estimate']:,.0f}", f"{line['low']:,.0f} to {line['high']:,.0f}"
    terminal, rows, sheet = views(release)
    sentence = f"No clustered value: {size} people ({interval})"
    assert sentence in terminal
    assert sentence in release._repr_html_()
    assert any(label.startswith(sentence) for label in sheet)
    assert "60% of those in a segment" in rows[1]
    assert f"-1 No clustered value {size} {interval} · 17% of all people" in rows[3]


def test_the_report_says_that_its_intervals_leave_out_sampling(patients):
    lead = segments_page(publish(patients, STAGED)).partition("</header>")[0]
    assert "about this table, and leave out sampling" in lead


def test_capped_figures_are_of_kept_rows_beside_the_share_dropped(views):
    release = publish(stays([1, 2, 7] * 3000), CAPPED)
    assert 0.47 < release.description.least_dropped < 0.51  # 5 rows of 10
    terminal, rows, sheet = views(release)
    dropped = f"at least {int(100 * release.description.least_dropped)}% of rows dropped"
    assert re.search(rf"\nage, of kept rows .*\n +{dropped} ", terminal)
    assert any(row.startswith(f"age mean of kept rows · {dropped}") for row in rows)
    assert sheet["age, of kept rows"][-1] == f"of kept rows; {dropped}"
    assert "people" not in f"{terminal} {rows} {sheet}".lower()


@pytest.mark.parametrize(
    ("counts", "least", "true"),
    [([1, 2] * 2000, 0, 0), ([1, 4] * 2000, 0.3, 0.4), ([2] * 4000 + [8002], 0, 0.5)],
    ids=["none", "many people's", "one person's"],
)
def test_the_share_dropped_is_seldom_overstated(counts, least, true):
    release = publish(frame := stays(counts), CAPPED)
    shares = [
        release.describe(frame, epsilon=1, random_state=seed).description.least_dropped
        for seed in range(15)
    ]
    assert sum(share > true for share in shares) <= 2
    assert least <= min(shares) <= max(shares) < least + 0.15
