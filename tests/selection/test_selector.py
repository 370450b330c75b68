import pickle
import subprocess
import sys
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from skseed import (
    LaplacianLabelPropagation,
    SeedSelector,
    emr_sampling,
    margin_sampling,
    random_sampling,
)
from tests.reference import Paper, documents, first_labels, topics

X, TRUTH = topics(90, 300, length=20)


def paper_selector(strategy=None, beta=0.01):
    return SeedSelector(LaplacianLabelPropagation(beta), strategy, random_state=0)


def run(selector, rounds, size=2):
    asked = []
    for _ in range(rounds):
        asked += selector.query(size).tolist()
        selector.teach(asked[-size:], TRUTH[asked[-size:]])
    return asked


@pytest.mark.usefixtures("solver_path")
@pytest.mark.parametrize("beta", [0.01, 100])
@pytest.mark.parametrize(
    ("strategy", "literal"), [(emr_sampling, Paper.emr), (margin_sampling, Paper.margin)]
)
def test_rounds_follow_the_papers_algorithm(beta, strategy, literal):
    y = first_labels(TRUTH, 3)
    selector = paper_selector(strategy, beta).fit(X, y)
    for _ in range(8):
        (row,), expected = selector.query(), literal(Paper(X, y, beta))
        assert expected[row] > expected[y < 0].max() - 1e-7
        y[row] = TRUTH[row]
        selector.teach(row, y[row])
    assert_allclose(selector.estimator_.scores_, Paper(X, y, beta).scores, rtol=1e-8)


@given(
    st.lists(
        st.tuples(st.integers(0, 7), st.sampled_from(["cat", "dog", "anteater", "skip", "undo"]))
    )
)
def test_any_history_equals_a_fresh_fit(actions):
    selector, states = paper_selector().fit(X), [{}]
    for row, action in actions:
        if action == "undo" and len(states) > 1:
            selector.undo()
            states.pop()
        elif action == "skip" and not selector.labelled_[row]:
            selector.skip(row)
            states.append({**states[-1], row: None})
        elif action not in ("skip", "undo"):
            selector.teach(row, action)
            states.append({**states[-1], row: action})
    fresh = paper_selector().fit(X, [states[-1].get(row) for row in range(90)])
    fresh.skip([row for row, label in states[-1].items() if label is None])
    assert_array_equal(selector.transduction_, fresh.transduction_)
    assert_allclose(selector.label_distributions_, fresh.label_distributions_, rtol=1e-9)
    assert_array_equal(selector.skipped_, fresh.skipped_)
    assert_array_equal(selector.query(3), fresh.query(3))


def test_given_labels_are_kept_against_the_graph():
    y = TRUTH.copy()
    y[0] = 1
    selector = paper_selector(beta=1000).fit(X, y)
    assert_array_equal(selector.transduction_, y)
    assert selector.label_distributions_[0].tolist() == [0, 1, 0]


@pytest.mark.parametrize("strategy", [emr_sampling, margin_sampling, random_sampling])
def test_each_row_is_asked_once_and_skipped_rows_never(strategy):
    selector = paper_selector(strategy).fit(X).skip(range(10))
    assert_array_equal(selector.query(3), selector.query(3))
    assert sorted(run(selector, 8, 10)) == list(range(10, 90))
    with pytest.raises(ValueError, match="0 that are left"):
        selector.query()


def test_a_topic_without_a_seed_is_asked_about_first():
    features, truth = topics(noise=0)
    features = sp.block_diag([features, np.eye(2)], format="csr")
    selector = paper_selector().fit(features, np.append(first_labels(truth, 2), [-1, -1]))
    for _ in range(3):
        (row,) = selector.query()
        assert truth[row] == 2
        selector.skip(row)
    assert truth[selector.query()] != 2


@pytest.mark.parametrize(
    ("positions", "labels", "cause"),
    [
        ([5, 90], [0, 1], "Position 90 is out of range"),
        ([-1], [0], "Position -1 is out of range"),
        ([5.0], [0], "must be integers"),
        ([5, 6], [0], "2 positions but 1 labels"),
        ([5, 5], [0, 1], "two different labels"),
        ([5], [None], "Use skip"),
        ([5], ["cat"], "mix strings and numbers"),
    ],
)
def test_a_failed_teach_changes_nothing(positions, labels, cause):
    selector = paper_selector().fit(X, first_labels(TRUTH, 3))
    state = selector.state_
    with pytest.raises((TypeError, ValueError), match=cause):
        selector.teach(positions, labels)
    assert selector.state_ is state
    assert selector.labelled_.sum() == 3


@pytest.mark.parametrize(
    "action",
    [
        lambda selector: selector.teach([7, 8], [3, 1]),
        lambda selector: selector.query(3),
        lambda selector: selector.fit(X[:50], TRUTH[:50]),
    ],
)
def test_an_interrupt_leaves_the_selector_as_it_was(action):
    selector, twin = (paper_selector().fit(X, first_labels(TRUTH, 3)) for _ in range(2))
    interrupt = mock.patch("skseed.numerics.solvers._step", side_effect=KeyboardInterrupt)
    with interrupt, pytest.raises(KeyboardInterrupt):
        action(selector)
    assert run(selector, 3) == run(twin, 3)


def test_a_pickle_resumes_in_another_process(tmp_path):
    selectors = [paper_selector(s).fit(documents(X)) for s in (emr_sampling, random_sampling)]
    for selector in selectors:
        run(selector, 3)
    (tmp_path / "saved").write_bytes(pickle.dumps((selectors, TRUTH)))
    program = """import pickle, sys
selectors, truth = pickle.load(open(sys.argv[1], "rb"))
for selector in selectors:
    for _ in range(3):
        rows = selector.query(2)
        selector.teach(rows, truth[rows])
        print(*rows)"""
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path / "saved"])
    assert list(map(int, output.split())) == [row for s in selectors for row in run(s, 3)]


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_raw_text_is_vectorised_and_explained(container):
    texts = container(["red star", "star cluster", "old town", "town hall", ""])
    selector = paper_selector().fit(texts)
    assert selector.transduction_.tolist() == [-1] * 5
    with pytest.raises(NotFittedError, match="teach"):
        selector.predict(texts)
    selector.teach([0, 2], ["sky", "city"])
    assert selector.predict(["cluster", "hall"]).tolist() == ["sky", "city"]
    assert selector.explain(1, 1)[0][0] == "star"
    assert {word for word, _ in selector.top_patterns(2)["city"]} == {"old", "town"}


def test_a_missing_text_is_named():
    with pytest.raises(ValueError, match="Row 1 is None"):
        paper_selector().fit(["a text", None])
    with pytest.raises(ValueError, match="Row 1 is nan"):
        paper_selector().fit(["a text"], ["a"]).predict(["more text", np.nan])


def test_any_classifier_and_strategy_can_start_from_nothing():
    selector = SeedSelector(LogisticRegression()).fit(X)
    run(selector, 15, 1)
    assert np.mean(selector.transduction_ == TRUTH) > 0.8
    own, built_in = (paper_selector(s).fit(X) for s in (partial(emr_sampling), emr_sampling))
    assert run(own, 4) == run(built_in, 4)


def test_minus_one_can_be_a_class():
    selector = SeedSelector(LaplacianLabelPropagation(missing_label=None)).fit(X)
    assert set(selector.teach([0, 1], [-1, 1]).transduction_) == {-1, 1}
