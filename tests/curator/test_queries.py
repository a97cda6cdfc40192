"""Every kind of query keeps its sensitivity, needs all of it, and survives being written out."""

import inspect
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

from privclust.clustering.mixture import Mixture
from privclust.clustering.projection import Projection
from privclust.clustering.sample import Sample
from privclust.curator import queries
from privclust.curator.kernels.histograms import PARTS
from privclust.curator.kernels.offsets import ONE
from privclust.curator.kernels.residuals import LENGTHS
from privclust.curator.queries.base import Block, Query
from privclust.model.blanks import points_of
from privclust.model.rules import Likeliest, Nearest
from privclust.model.rules.likeliest import Number, Question
from privclust.model.space import Axis, Category, Space
from privclust.support.units import with_parts

KINDS = [
    kind
    for kind in vars(queries).values()
    if inspect.isclass(kind) and issubclass(kind, Query) and not inspect.isabstract(kind)
]
HOSTILE = st.floats() | st.sampled_from([1e308, -1e308, np.nan, np.inf]) | st.floats(-1, 3)
LEVEL = Category("level", 3, 3, 1.0)
"""A table here has three numbers and then this category."""
NUMBERS = Space((0, 1, 2), (Axis(0, 1),) * 3, ())
MIXED = Space((0, 1, 2), (Axis(0, 1, 0.1, 2), Axis(-1e308, 1e308), Axis(2, 2)), (LEVEL,))
ROWS = np.random.default_rng(0).uniform(-0.2, 2.9, (300, 4))


def mixture_of(numbers):
    """Two classes over two numbers and two questions. A model's own values are always finite."""
    means, spreads = np.nan_to_num(numbers((2, 2, 2))).clip(-1e3, 1e3)
    variances = abs(spreads).clip(1e-9, 100)
    covariances = np.array(
        [np.diag(each) + 0.9 * each.min() * (1 - np.eye(2)) for each in variances]
    )
    answers = np.array([[0.98, 0.02, 0.98, 0.01, 0.01], [0.5, 0.5, 1e-12, 0.5, 0.5]])
    mixture = Mixture(np.array([0.9, 0.1]), means, covariances, answers, np.array([2, 3]))
    questions = [Question(2, 2, -0.5), Question(3, 3)]
    return Likeliest.of(mixture, [Number(0, 0, 1), Number(1, -1e308, 1e308, 0)], questions)


def examples(numbers, space=NUMBERS):
    """Queries of each kind, whose free values come from `numbers(shape)`."""
    width, positions = len(space.extent), (0, 1, 2)
    labeller = Nearest(space=space, anchors=numbers((3, width)), labels=(0, 1, -1), segments=2)
    setting_apart = labeller.model_copy(update={"blanks_apart": True})
    around = {"space": space, "centres": numbers((3, width)), "reaches": numbers(3)}
    around["count_weight"] = 5000
    projection = Projection(tuple(numbers(width)), tuple(map(tuple, numbers((2, width)))))
    along = {"space": replace(space, projection=projection), "centres": numbers((3, 2))}
    columns, limits = {"positions": positions}, numbers((2, 3))
    residuals = {"labeller": labeller, "limits": limits, "centres": numbers((2, 3)), **columns}
    cut = {**columns, "cuts": numbers((3, 5)).tolist()}
    residuals["units"] = numbers((2, 3))
    model, items = mixture_of(numbers), {"position": 4, "items": (5, 0, 1, 2, 3)}
    scaled = {**items, "scales": np.nan_to_num(numbers(5)).clip(1e-3, 1e3).tolist()}
    rounds = {"model": model, "radii": numbers(2), "shares": (0.1, 0.2, 0.3, 0.4)}
    indicators = {"kept": (0, 5, 7, 12, 14), "centre": numbers(5), "radius": float(numbers(1)[0])}
    scores = np.nan_to_num(4 * numbers((3, 2))).clip(-1, 1)
    curves = [{"position": at, "knots": numbers(3), "scores": scores} for at in (0, 2)]
    regression = {"features": (numbers((3, 7, 2)) * np.c_[1:8]).tolist(), "radii": (0.1, 0.2)}
    regression |= {"intercepts": numbers(7), "slopes": numbers((4, 7))}
    found = {
        queries.CurveSums: [{"curves": curves}, {**cut, "curves": curves, "labeller": labeller}],
        queries.ItemSums: [*in_each_norm(scaled), *in_each_norm({**scaled, "labeller": labeller})],
        queries.Products: [cut | regression],
        queries.ItemPairs: [scaled],
        queries.ThemeSums: [{**scaled, "centres": numbers((2, 5)), "count_weight": 200}],
        queries.ItemCounts: [
            {**items, "labeller": labeller, "lists": lists, "pure": pure}
            for lists in (((0, 2, 4), (1,)), ((0, 1, 2, 3, 4),))
            for pure in (True, False)
        ],
        queries.Indicators: [cut | indicators],
        queries.Memberships: [{**rounds, "diagonal": each} for each in (True, False)],
        queries.Sharpness: [{"model": model}],
        queries.Count: [{}],
        queries.Wholes: [{**columns, "zeros": each} for each in (True, False)],
        queries.Dropped: [{"cap": 2}],
        queries.Hashes: [{"key": 3}],
        queries.Magnitudes: [columns, {**columns, "limits": limits}],
        queries.Histogram: [{**columns, "limits": limits, "bins": 8}],
        queries.Beyond: in_each_norm({**columns, "limits": limits}),
        queries.Grid: [{"space": space, "side": 4}],
        queries.Moments: [{"space": space, "centre": numbers(width)}],
        queries.Offsets: [*in_each_norm(around), *in_each_norm(around | along)],
        queries.PlacedCount: [{"space": space}],
        queries.PlacedOffsets: [*in_each_norm(around), *in_each_norm(around | along)],
        queries.Recorded: [
            {**columns, "size": 2},
            {**columns, "size": 2, "apart": True},
            {**columns, "size": 1, "labeller": labeller},
            {**columns, "size": 1, "labeller": setting_apart, "apart": True},
        ],
        queries.Levels: [
            {"labeller": each, "categories": (LEVEL,)} for each in (labeller, model, None)
        ],
        queries.Ranks: [{**columns, "labeller": labeller, "edges": numbers((2, 3, 4))}],
        queries.Places: [cut, {**cut, "labeller": labeller}],
        queries.Pairs: [{**cut, "pairs": ((0, 1), (2, 1))}],
        queries.Scores: [{**cut, "labeller": labeller, "scores": numbers((2, 21))}],
        queries.Lengths: in_each_norm(residuals),
        queries.Residuals: in_each_norm(residuals),
        queries.Tails: in_each_norm(residuals),
    }
    for kind, own in found.items():
        if "survey" in kind.model_fields:  # most of the rows' weights are at the cap
            own += [{**fields, "survey": (1, 0.2)} for fields in own]
    return found


def in_each_norm(fields):
    return [{**fields, "pure": pure} for pure in (True, False)]


def plain(kind):
    def numbers(shape):
        return np.full(shape, 0.25)

    limits = np.array([[0.25] * 3, [2] * 3])
    each = examples(numbers)[kind]
    return [kind(**fields | ({"limits": limits} if "limits" in fields else {})) for fields in each]


def tally(query, rows):
    """Each unit also has a set, of the six items that its values stand for."""
    rows = with_parts(rows, {4: csr_array(np.tile(rows[:, :3], 2) > np.arange(6) / 3)}, {})
    labeller = getattr(query, "labeller", None)
    points = points_of(getattr(query, "space", NUMBERS), rows)
    return query.tally(Block(rows, points, labeller(rows) if labeller else np.empty(0, np.int32)))


def used(query, change):
    """The parts of the L1 and L2 sensitivities that this change takes."""
    sizes, bound = abs(change.ravel()).tolist(), query.sensitivity
    return sum(sizes) / bound.l1, (sum(size**2 for size in sizes) / bound.l2_squared) ** 0.5


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", KINDS)
@settings(derandomize=True, deadline=None, max_examples=150)
@given(data=st.data())
def test_no_unit_moves_a_tally_by_more_than_its_sensitivity(kind, data):
    def numbers(shape):
        return data.draw(arrays(float, shape, elements=HOSTILE))

    rows = np.vstack([ROWS, np.full(4, np.nan), numbers((3, 4))])
    gone = data.draw(st.sampled_from([0, 255, 256, -4, -3, -2, -1]))
    for fields in examples(numbers, data.draw(st.sampled_from([NUMBERS, MIXED])))[kind]:
        if "space" in fields and data.draw(st.booleans()):
            fields["space"] = replace(fields["space"], sample=Sample(0.5, 7))
        query = kind(**fields)
        change = tally(query, rows) - tally(query, np.delete(rows, gone, axis=0))
        assert (change.dtype.kind, change.shape) == ("i", query.shape)
        assert max(used(query, change)) <= 1
        np.testing.assert_array_equal(change, tally(query, rows[[gone]]))


@pytest.mark.parametrize("kind", KINDS)
def test_some_unit_comes_near_each_sensitivity(kind):
    """So a sensitivity that was a fifth smaller would be passed."""
    units = np.vstack(
        [ROWS, [[value, value, value, 0] for value in (0, 0.25, 1, 9)], [[1, 0.25, 0.25, 0]]]
    )
    for query in plain(kind):
        most = np.max([used(query, tally(query, unit[None])) for unit in units], axis=0)
        # These get one kind of noise, which goes by one of the two sensitivities.
        is_single = kind in (queries.Indicators, queries.Memberships, queries.ItemCounts)
        needed = most[int(not getattr(query, "pure", False))] if is_single else most.min()
        assert 0.8 < needed <= most.max() <= 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_query_read_from_json_gives_the_same_tally(kind):
    for query in plain(kind):
        copy = kind.model_validate_json(query.model_dump_json())
        np.testing.assert_array_equal(tally(copy, ROWS), tally(query, ROWS))


@pytest.mark.parametrize("pure", [False, True])
def test_offsets_are_the_cut_steps_from_the_nearest_centre(pure):
    rows = np.random.default_rng(0).random((1000, 3))
    centres, reaches = np.array([[0.2, 0.2, 0.2], [0.7, 0.7, 0.7]]), np.array([0.3, 0.5])
    query = queries.Offsets(
        space=NUMBERS, centres=centres, reaches=reaches, pure=pure, count_weight=ONE
    )
    labels = ((rows[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    for label, sums in enumerate(tally(query, rows) / ONE):
        offsets = (rows[labels == label] - centres[label]) / reaches[label]
        norms = np.linalg.norm(offsets, 1 if pure else 2, axis=1)
        slack = 1 - np.minimum(norms, 1) ** (1 if pure else 2)
        expected = [*(offsets / np.maximum(norms, 1)[:, None]).sum(axis=0), slack.sum(), len(norms)]
        np.testing.assert_allclose(sums, expected, atol=0.15)


def test_the_grid_is_numpys_histogram_of_the_complete_rows():
    rows = np.random.default_rng(0).uniform(-0.2, 1.2, (1000, 3))
    rows[:50, 0], rows[50:60, 1], rows[60] = np.nan, np.nan, np.inf
    query = queries.Grid(space=Space((0, 1, 2), (Axis(0, 1), Axis(5, 5), Axis(0, 1)), ()), side=8)
    expected, _ = np.histogramdd(rows[50:, [0, 2]].clip(0, 1), 8, [(0, 1)] * 2)
    np.testing.assert_array_equal(tally(query, rows), expected)


def test_tails_are_counted_in_the_columns_that_they_lie_in():
    labeller = Nearest(space=NUMBERS, anchors=np.zeros((1, 3)), labels=(0,), segments=1)
    query = queries.Tails(
        positions=(0, 1, 2),
        labeller=labeller,
        limits=np.array([[-9.0] * 3, [9] * 3]),
        centres=np.zeros((1, 3)),
        units=np.ones((1, 3)),
        pure=True,
    )
    rows = [[0.3, np.nan, 0.3, 0], [0, -3, 0.5, 0], [2, 3, 0, 0], [0.9, 0.9, 50, 0]]
    expected = np.zeros(query.shape)
    # Each is a histogram, a length and a share of a unit.
    for row, length, part in [
        (3, 0.6, 1), (1, 3.5, 1), (0, 5, 0.5), (1, 5, 0.5), (2, 10.8, 0.5), (3, 1.8, 0.5),
    ]:  # fmt: skip
        expected[row, np.searchsorted(LENGTHS, length)] += part * PARTS
    np.testing.assert_array_equal(tally(query, np.array(rows)), expected)
