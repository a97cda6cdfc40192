"""With rules, the segments are what `rules.txt` says, and the figures are about exactly them."""

import operator
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from privclust import PrivateKMeans, Release
from privclust.errors import ParameterError
from privclust.runs.registry import PRIVATE

SIGNS = {"<": operator.lt, "≤": operator.le, ">": operator.gt, "≥": operator.ge}


def by_the_text(text, rows):
    """How many lines each row meets, and the segment of the last."""
    labels, lines = np.full(len(rows), -1), np.zeros(len(rows))
    for number, block in re.findall(r"^Segment (\d+).*\n((?:  - .*\n)+)", text, re.M):
        for line in block.splitlines():
            met = np.ones(len(rows), bool)
            for part in line.removeprefix("  - ").split("; "):
                cells = rows[part.split()[0]].to_numpy()
                sides = [
                    SIGNS[s](cells, float(v)) for s, v in re.findall(r"([<≤>≥]) ([-\d.]+)", part)
                ]
                met &= np.all(sides, axis=0) | (np.isnan(cells) & part.endswith("or missing"))
            labels[met], lines = int(number), lines + met
    return lines, labels


@pytest.mark.parametrize("method", PRIVATE)
def test_the_text_gives_the_labels_and_the_figures(done, people, method):
    rows = people.with_columns(pl.when(pl.int_range(pl.len()) % 7 > 0).then("age"))
    rows.write_csv("people.csv")
    done(f"cluster people.csv --method {method} --epsilon 20 --bounds 0:120 --rules 6 --out out")
    lines, labels = by_the_text(Path("out/rules.txt").read_text(), rows)
    assert (lines == 1).all()
    assert labels.tolist() == pl.read_csv("out/confidential/labels.csv")["cluster"].to_list()
    release = Release.load("out")
    assert release.sizes == pytest.approx(np.bincount(labels, minlength=len(release.sizes)), abs=25)
    assert 'id="rules"' in Path("out/report.html").read_text()


def test_rules_come_free_with_recluster(done, people):
    done("cluster people.csv -k 3 --epsilon 5 --out out")
    done("recluster out -k 2 --rules 2 --out two")
    labels = Release.load("two").predict(people)
    assert (
        max(np.mean(labels == np.arange(3000) % 2), np.mean(labels != np.arange(3000) % 2)) > 0.99
    )


def test_too_few_rules_are_refused_before_the_charge(refused, people):
    assert "at least 4 rules" in refused("cluster people.csv -k 4 --rules 3 --epsilon 1 --out out")


def test_no_rule_is_made_of_vectors():
    model = PrivateKMeans(2, rules=4, schema={"columns": {"x": {"vector": 2}}})
    with pytest.raises(ParameterError, match="vectors of 'x'"):
        model.fit(pl.DataFrame({"x": [[1.0, 2.0]] * 9}))
