"""Every strategy works with the default model, alike through every interface."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

import skseed
from skseed import GraphSmoothedClassifier, SeedSelector, WithPool, text_vectorizer
from tests.reference import documents, first_labels, topics

X, TRUTH = topics(120, length=12)
Y = first_labels(TRUTH, 7)


@pytest.mark.parametrize("name", ["variance", "margin", "emr"])
def test_the_interfaces_ask_for_the_same_rows(name):
    from modAL.models import ActiveLearner

    strategy, model = getattr(skseed, f"{name}_sampling"), GraphSmoothedClassifier(random_state=0)
    selector = SeedSelector(model, strategy).fit(X, Y)
    learner = ActiveLearner(WithPool(model, X), strategy, X_training=X[:7], y_training=Y[:7])
    left = np.arange(7, 120)
    best = getattr(skseed, f"{name}_goodness")(model.fit(X, Y), X[left]).argmax()
    assert selector.query()[0] == left[best]
    for _ in range(3):
        asked, (positions, rows) = selector.query(4), learner.query(X[left], n_instances=4)
        assert_array_equal(left[positions], asked)
        selector.teach(asked, TRUTH[asked])
        learner.teach(rows, TRUTH[asked])
        left = np.delete(left, positions)
    assert_allclose(learner.predict_proba(X[left]), selector.label_distributions_[left], atol=1e-4)


def test_a_learner_that_holds_only_seed_texts_finds_the_missing_topic():
    from modAL.models import ActiveLearner

    texts, model = documents(X), make_pipeline(text_vectorizer(), GraphSmoothedClassifier())
    learner = ActiveLearner(model, skseed.variance_sampling, X_training=texts[:2], y_training=Y[:2])
    assert 2 in TRUTH[2:][learner.query(texts[2:], n_instances=2)[0]]


@pytest.mark.parametrize("rows", [documents(X), X, X.toarray() - 0.2], ids=type)
def test_with_no_arguments_the_classes_are_found_as_they_are_named(rows):
    names, selector = np.array(["cat", "dog", "anteater"])[TRUTH], SeedSelector().fit(rows)
    for _ in range(9):
        asked = selector.query()
        selector.teach(asked, names[asked])
    assert selector.classes_.tolist() == ["anteater", "cat", "dog"]
    assert np.mean(selector.transduction_ == names) > 0.9
    fresh = SeedSelector().fit(rows, np.where(selector.labelled_, names, None))
    assert_allclose(fresh.label_distributions_, selector.label_distributions_, atol=1e-4)
    assert_array_equal(fresh.query(3), selector.query(3))


def test_a_first_batch_takes_one_row_from_each_sorted_topic():
    order = np.argsort(TRUTH, kind="stable")
    assert sorted(TRUTH[order][SeedSelector().fit(X[order]).query(3)]) == [0, 1, 2]


def test_a_batch_holds_no_copies():
    texts = ["red star", "old town", "blue whale", "green tea"] * 5
    assert len({texts[i] for i in SeedSelector().fit(texts).teach(0, "sky").query(4)}) == 4


@pytest.mark.parametrize("name", ["variance", "margin", "emr"])
def test_a_batch_from_a_large_pool_starts_exactly_and_holds_no_copies(name, monkeypatch):
    from modAL.models import ActiveLearner, Committee

    strategy, rows = getattr(skseed, f"{name}_sampling"), X[np.tile(np.arange(7, 120), 2)]
    model = WithPool(GraphSmoothedClassifier(), rows)
    learner = ActiveLearner(model, X_training=X[:7], y_training=Y[:7])
    exact = strategy(learner, rows, 6)
    monkeypatch.setattr("skseed.numerics.smoothed_criteria._SHORTLIST", 30)
    for asking in learner, Committee([learner, learner]):
        positions, goodness = strategy(asking, rows, 6)
        assert len(set(positions % 113)) == 6
        # Single-precision rounding may favour either copy of a row.
        assert_array_equal(positions[:2] % 113, exact[0][:2] % 113)
        assert_allclose(goodness[:2], exact[1][:2], rtol=1e-4)
