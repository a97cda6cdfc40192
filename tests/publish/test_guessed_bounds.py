"""Flags, years, durations and far values, in tables too small for close bounds."""

import numpy as np
import pandas as pd
import pytest

from privclust import PrivateKMeans, PrivateSynthesizer

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")


def patients(seed, count=3000):
    rng = np.random.default_rng(seed)
    followed = rng.gamma(3, 800, count).round() + 30
    numbers = {f"x{at}": rng.normal(50, 10, count) for at in range(6)}
    return pd.DataFrame(numbers).assign(
        died=(rng.random(count) < 0.4) * 1,
        children=rng.poisson(1, count),
        share=rng.random(count) * (rng.random(count) < 0.6),
        year=rng.integers(1978, 1994, count),
        height=rng.normal(1700, 90, count),
        followed=followed,
        relapsed=(followed * rng.random(count) ** 0.3).round(),
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_flag_is_known_by_its_magnitudes_and_nothing_else_is(seed):
    model = PrivateSynthesizer(random_state=seed).fit(patients(seed))
    copy = model.sample()
    assert set(copy.died) == {0, 1}
    assert copy.children.max() >= 2
    assert copy.share.nunique() > 100
    assert any("rough" in note for note in model.notes_)


@pytest.mark.parametrize("seed", range(4))
def test_years_are_bounded_closely_and_their_like_are_not_cut(seed):
    table = patients(seed)
    release = PrivateKMeans(2, random_state=seed).publish(table)
    bounds = dict(zip(release.columns, release.bounds, strict=True))
    assert 1930 < bounds["year"].lower <= 1978 and 1993 <= bounds["year"].upper < 2045
    assert table.height.between(bounds["height"].lower, bounds["height"].upper).mean() > 0.95
    assert (bounds["died"].lower, bounds["died"].upper) == (0, 1)


@pytest.mark.parametrize("seed", range(4))
def test_a_duration_within_another_is_not_negative_nor_piled_at_zero(seed):
    table = patients(seed)
    columns = {name: {} for name in table} | {"relapsed": {"at_most": "followed"}}
    copy = PrivateSynthesizer(schema={"columns": columns}, random_state=seed).fit(table).sample()
    assert (copy.relapsed.between(0, copy.followed)).all()
    assert (copy.relapsed == 0).mean() < 0.02


def test_a_mean_that_a_few_far_values_rule_is_open_above():
    rng, count, held = np.random.default_rng(0), 16_000, []
    gain = rng.uniform(2000, 15_000, count) * (rng.random(count) < 0.08)
    gain[:80] = 99_999
    table = pd.DataFrame(rng.normal(40, 10, (count, 3)), columns=list("abc")).assign(gain=gain)
    schema = {"columns": {"a": {}, "b": {}, "c": {}, "gain": {"role": "describe"}}}
    for seed in range(20):
        model = PrivateKMeans(4, schema=schema, random_state=seed).fit(table)
        means = model.release_.to_pandas().query("column == 'gain' and statistic == 'mean'")
        held += list(~(table.gain.groupby(model.labels_).mean().to_numpy() > means.high))
    assert np.mean(held) >= 0.75  # so few values still pass unseen in a run now and then
