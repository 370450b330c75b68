from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import label_ranking_average_precision_score
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC

from skseed import (
    LaplacianLabelPropagation,
    WithPool,
    mean_reciprocal_rank,
    mean_reciprocal_rank_scorer,
)
from tests.reference import topics


def over_every_order(row, true):
    orders = [o for o in permutations(range(len(row))) if (np.diff(row[list(o)]) <= 0).all()]
    return np.mean([1 / (order.index(true) + 1) for order in orders])


@given(arrays(int, (5, 4), elements=st.integers(0, 2)), arrays(int, 5, elements=st.integers(0, 3)))
def test_ties_get_the_mean_over_their_orders(scores, truth):
    expected = np.mean([over_every_order(*pair) for pair in zip(scores, truth, strict=True)])
    assert mean_reciprocal_rank(truth, scores, range(4)) == pytest.approx(expected)


def test_without_ties_it_is_label_ranking_average_precision():
    rng = np.random.default_rng(0)
    scores, truth, weights = rng.normal(size=(50, 6)), np.arange(50) % 6, rng.random(50)
    expected = label_ranking_average_precision_score(
        np.eye(6)[truth], scores, sample_weight=weights
    )
    assert mean_reciprocal_rank(truth, scores, sample_weight=weights) == pytest.approx(expected)


def test_labels_name_the_columns_in_their_own_order():
    truth = pd.Series(["b", "b"], index=[7, 3], dtype="category")
    scores = [[0.0, -1.0, -np.inf]] * 2
    assert mean_reciprocal_rank(truth, scores, ["b", "c", "a"]) == 1
    assert mean_reciprocal_rank(truth, scores, ["c", "a", "b"]) == pytest.approx(1 / 3)


def test_minus_one_can_be_a_class():
    assert mean_reciprocal_rank([-1, 1], [[1, 0], [1, 0]]) == 0.75


@pytest.mark.parametrize(
    ("truth", "scores", "labels", "message"),
    [
        ([0, 1], [0.2, 0.8], None, "a column for each class"),
        ([0, 1], [[np.nan, 1], [0, 1]], None, "NaN"),
        ([0, 0], [[1, 0], [0, 1]], None, "2 columns for 1 classes"),
        (["a", None], [[1, 0], [0, 1]], ["a", "b"], "no label in row 1"),
        ([0, 2], [[1, 0], [0, 1]], [0, 1], r"holds \[2\]"),
        ([0, 0], [[1, 0], [0, 1]], [0, 0], "each column once"),
        ([0, 1, 1], [[1, 0], [0, 1]], None, "inconsistent numbers"),
    ],
)
def test_bad_input_is_named(truth, scores, labels, message):
    with pytest.raises(ValueError, match=message):
        mean_reciprocal_rank(truth, scores, labels)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("model", [LaplacianLabelPropagation(), LinearSVC(random_state=0)])
def test_scorer_ranks_the_predicted_class_first(model, n_classes):
    X, truth = topics(n_classes=n_classes, noise=0.7)
    predicted = model.fit(X[:12], truth[:12]).predict(X)
    assert mean_reciprocal_rank_scorer(model, X, predicted) > 0.99
    assert model.score(X, truth) < mean_reciprocal_rank_scorer(model, X, truth) < 1


def test_scorer_ignores_unlabelled_rows_and_gives_unseen_classes_nothing():
    model = LaplacianLabelPropagation().fit(np.eye(2), ["a", "b"])
    assert mean_reciprocal_rank_scorer(model, np.eye(2), ["b", -1]) == 0.5
    assert mean_reciprocal_rank_scorer(model, np.eye(2), ["a", "new"]) == 0.5
    with pytest.raises(ValueError, match="no labelled row"):
        mean_reciprocal_rank_scorer(model, np.eye(2), [None, -1])
    with pytest.raises(ValueError, match="one kind"):
        mean_reciprocal_rank_scorer(model, np.eye(2), [0, 1])


def test_scorer_keeps_minus_one_where_the_model_has_that_class():
    model = LinearSVC().fit(np.eye(2), [-1, 1])
    assert mean_reciprocal_rank_scorer(model, np.eye(2), [1, -1]) == 0.5
    assert mean_reciprocal_rank_scorer(model, np.eye(2), [-1, -1]) == 0.75


def test_scorer_in_a_search():
    X, truth = topics()
    model, grid = WithPool(LaplacianLabelPropagation(), X), {"estimator__beta": [0.01, 1]}
    search = GridSearchCV(model, grid, scoring=mean_reciprocal_rank_scorer, cv=3)
    assert search.fit(X[:18], truth[:18]).best_score_ > 0.8
