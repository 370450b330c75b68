import subprocess
import sys
from unittest import mock

import modAL
import numpy as np
import pandas as pd
import pytest
from modAL.models import ActiveLearner, Committee
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skseed import LaplacianLabelPropagation, WithPool, emr_goodness, emr_sampling, margin_sampling
from skseed.selection._data import as_rows, take
from skseed.selection._modal import repair
from tests.reference import Paper, documents, first_labels, topics

pytestmark = pytest.mark.filterwarnings("error")

COUNTS, TRUTH = topics(60, 30)
TEXTS = documents(COUNTS)
X = TfidfVectorizer().fit_transform(TEXTS)
NAMES = np.array(["cat", "dog", "anteater"])[TRUTH]
SHUFFLED = np.random.default_rng(0).permutation(60)

FORMS = {
    "sparse": (X, []),
    "dense": (X.toarray(), []),
    "nested lists": (X.toarray().tolist(), []),
    "frame with integer columns": (pd.DataFrame(X.toarray(), index=SHUFFLED), []),
    "frame with named columns": (pd.DataFrame(X.toarray()).add_prefix("w"), []),
    "list": (TEXTS, [TfidfVectorizer()]),
    "string array": (np.array(TEXTS), [TfidfVectorizer()]),
    "series": (pd.Series(TEXTS, index=SHUFFLED), [TfidfVectorizer()]),
    "pandas array": (pd.array(TEXTS, dtype="string"), [TfidfVectorizer()]),
    "text frame": (
        pd.DataFrame({"text": TEXTS, "n": 1}, index=SHUFFLED),
        [make_column_transformer((TfidfVectorizer(), "text"))],
    ),
}


def rows_of(data, positions):
    return (
        data[positions]
        if hasattr(data, "isna") and not hasattr(data, "iloc")
        else take(data, positions)
    )


@pytest.mark.parametrize("wrapper", ["bare", "pool", "search", "committee"])
@pytest.mark.parametrize("form", FORMS)
def test_the_textbook_loop_asks_what_the_paper_would(form, wrapper):
    data, steps = FORMS[form]
    seeds, left, y = np.arange(6), np.arange(6, 60), first_labels(TRUTH, 6)

    def make_learner():
        model = LaplacianLabelPropagation()
        model = clone(make_pipeline(*steps, model)) if steps else model
        model = model if wrapper == "bare" else WithPool(model, data)
        model = GridSearchCV(model, {}, cv=2) if wrapper == "search" else model
        return ActiveLearner(model, emr_sampling, rows_of(data, seeds), pd.Series(NAMES[seeds]))

    learner = make_learner()
    if wrapper == "committee":
        learner = Committee([learner, make_learner()], emr_sampling)
    for _ in range(3):
        positions, rows = learner.query(rows_of(data, left), n_instances=2)
        assert positions[0] == Paper(X, y, 0.01).emr()[left].argmax()
        asked, left = left[positions], np.delete(left, positions)
        assert repr(rows) == repr(rows_of(data, asked))
        learner.teach(rows, NAMES[asked])
        y[asked] = TRUTH[asked]
    predicted = learner.predict(rows_of(data, left))
    if wrapper == "bare":
        assert set(predicted) == set(NAMES)
    else:
        assert_array_equal(predicted, NAMES[Paper(X, y, 0.01).proba[left].argmax(axis=1)])


def test_a_learner_without_labels_starts_cold_and_vectorises_once():
    pipeline = make_pipeline(TfidfVectorizer(), LaplacianLabelPropagation())
    for model in (pipeline, WithPool(clone(pipeline), TEXTS)):
        learner, pool, truth = ActiveLearner(model, margin_sampling), TEXTS, NAMES
        original = TfidfVectorizer.fit_transform
        with mock.patch.object(TfidfVectorizer, "fit_transform", autospec=True) as fits:
            fits.side_effect = original
            for _ in range(3):
                positions, rows = learner.query(pool, n_instances=3)
                learner.teach(rows, truth[positions].tolist())
                pool, truth = (modAL.utils.data.drop_rows(d, positions) for d in (pool, truth))
        assert set(learner.y_training[:3]) == set(NAMES)
        assert sum(len(call.args[1]) == 60 for call in fits.call_args_list) == 1


def test_a_class_taught_midway_equals_a_fresh_fit():
    learner = ActiveLearner(
        WithPool(LaplacianLabelPropagation(), X), emr_sampling, X[:2], NAMES[:2].astype("U3")
    )
    learner.teach(X[2], ["anteater"])
    fresh = WithPool(LaplacianLabelPropagation(), X).fit(X[:3], NAMES[:3])
    assert learner.estimator.classes_.tolist() == ["anteater", "cat", "dog"]
    assert_allclose(learner.predict_proba(X), fresh.predict_proba(X))


def test_a_failed_teach_changes_nothing():
    pipeline = make_pipeline(TfidfVectorizer(), LaplacianLabelPropagation())
    learner = ActiveLearner(pipeline, emr_sampling, TEXTS[:3], NAMES[:3].tolist())
    before = learner.predict_proba(TEXTS), emr_goodness(learner, TEXTS[3:])
    with pytest.raises(ValueError, match="mix strings and numbers"):
        learner.teach(["other words"], [5])
    assert learner.X_training == TEXTS[:3]
    assert_array_equal(learner.predict_proba(TEXTS), before[0])
    assert_array_equal(emr_goodness(learner, TEXTS[3:]), before[1])


def test_a_committee_votes_on_text_with_named_classes():
    def member(beta):
        pipeline = make_pipeline(TfidfVectorizer(), LaplacianLabelPropagation(beta))
        return ActiveLearner(WithPool(pipeline, TEXTS), X_training=TEXTS[:3], y_training=NAMES[:3])

    committee = Committee([member(0.01), member(1000)])
    positions, rows = committee.query(TEXTS[3:])
    assert len(set(committee.vote(rows)[0])) == 2
    committee.teach(rows, NAMES[3:][positions])
    assert [len(learner.X_training) for learner in committee] == [4, 4]


def test_learners_print_clone_and_resample():
    data = pd.DataFrame(X.toarray(), index=SHUFFLED)
    learner = ActiveLearner(LaplacianLabelPropagation(), emr_sampling, data, list(NAMES), True)
    assert repr(learner).startswith("ActiveLearner(")
    assert clone(learner).get_params()["bootstrap_init"] is True
    assert len(learner.estimator._index.distinct) < 60


def test_results_that_were_right_are_unchanged():
    tools = modAL.utils.data
    for data in (np.eye(3), np.eye(3).tolist(), ["a", "bb", "c"], [1, 2, 3]):
        for tool, argument in [
            (tools.retrieve_rows, [2, 0]),
            (tools.retrieve_rows, 1),
            (tools.drop_rows, [1]),
        ]:
            assert repr(tool(data, argument)) == repr(tool.__wrapped__(data, argument))
        assert repr(tools.data_vstack((data, data))) == repr(
            tools.data_vstack.__wrapped__((data, data))
        )
    assert as_rows(tools.retrieve_rows(X.tocoo(), [1])).shape == (1, 30)


def test_nothing_is_repaired_where_no_defect_shows():
    assert repair(modAL) == []


@pytest.mark.parametrize("first", ["skseed", "modAL"])
def test_either_import_order_works(first):
    program = f"""import {first}
from modAL.models import ActiveLearner
import skseed
from sklearn.dummy import DummyClassifier
ActiveLearner(DummyClassifier()).teach([[0], [1]], [0, 1])"""
    result = subprocess.run([sys.executable, "-W", "error", "-c", program], capture_output=True)
    assert result.returncode == 0, result.stderr
