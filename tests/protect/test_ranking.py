import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import mutual_info_score, normalized_mutual_info_score

from privclust.errors import TableError
from privclust.protect.mic import mic, without_redundant
from privclust.protect.ranking import rankings, symmetric_uncertainty

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=600)
X = RNG.normal(size=(600, 4)) + np.outer(Y, [4, 2, 1, 0])


def binned(values):
    return np.digitize(values, np.histogram_bin_edges(values, 10)[1:-1])


def test_su_is_normalised_mutual_information_over_the_cells_present():
    holed = X.copy()
    holed[::7, 1] = np.nan
    expected = [
        normalized_mutual_info_score(binned(column[known]), Y[known])
        for column, known in zip(holed.T, np.isfinite(holed.T), strict=True)
    ]
    assert symmetric_uncertainty(holed, Y) == pytest.approx(expected)


def test_without_a_label_su_is_the_mean_against_the_others():
    bins = [binned(column) for column in X.T]
    expected = [
        np.mean([normalized_mutual_info_score(a, b) for b in bins if b is not a]) for a in bins
    ]
    assert symmetric_uncertainty(X) == pytest.approx(expected)


def test_rows_without_a_label_are_left_out():
    labels = ["a", "a", "b", "b", None, float("nan")]
    assert symmetric_uncertainty([[0], [0], [1], [1], [0], [1]], labels) == pytest.approx([1])


def test_lda_matches_scikit_learn_and_a_constant_scores_nothing():
    weights = np.abs(LinearDiscriminantAnalysis().fit(X / X.std(axis=0), Y).coef_[0])
    scores = rankings(np.column_stack([X, np.ones(600)]), Y)
    assert scores.lda[:4] == pytest.approx(weights / weights.sum(), abs=1e-4)
    assert [score[4] for score in scores] == pytest.approx([0, 0, 0])
    assert scores.pca.argmax() == 0
    assert rankings(X).lda is None


@pytest.mark.parametrize(("labels", "cause"), [(np.ones(600), "one class"), (Y[:5], "600 rows")])
def test_a_useless_label_is_refused(labels, cause):
    with pytest.raises(TableError, match=cause):
        symmetric_uncertainty(X, labels)


def test_mic_sees_any_function_and_not_noise():
    x, other = np.random.default_rng(1).uniform(-1, 1, (2, 1000))
    assert min(mic(x, np.exp(x)), mic(x, x**2), mic(x, np.sin(9 * x))) > 0.9
    assert mic(x, other) < 0.2
    assert without_redundant(np.column_stack([x, other, x**2, np.exp(20 * other)])) == [0, 1]


def test_mic_of_two_yes_or_no_columns_is_their_information_in_bits():
    other = Y ^ (np.arange(600) % 10 == 0)
    assert mic(Y, other) == pytest.approx(mutual_info_score(Y, other) / entropy([1, 1]))
