from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.semi_supervised import LabelSpreading

from skseed import LaplacianLabelPropagation, SeedKFold, WithPool
from tests.reference import Paper, documents, first_labels, topics

X, TRUTH = topics()
DOCUMENTS = documents(X)
BETA = "estimator__laplacianlabelpropagation__beta"


def text_model(pool=DOCUMENTS, *middle):
    return WithPool(make_pipeline(TfidfVectorizer(), *middle, LaplacianLabelPropagation()), pool)


def spy(owner, name):
    return mock.patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


@pytest.mark.parametrize("container", [list, tuple, np.array, pd.Series, pd.array])
def test_text_in_any_container_equals_a_fit_on_the_whole_pool(container):
    model = text_model(container(DOCUMENTS[3:])).fit(container(DOCUMENTS[:6]), TRUTH[:6])
    paper = Paper(TfidfVectorizer().fit_transform(DOCUMENTS), first_labels(TRUTH, 6), 0.01)
    assert_allclose(model.predict_proba(container(DOCUMENTS[6:])), paper.proba[6:])
    mixed = [DOCUMENTS[7], "w1 w2 unseen", "", DOCUMENTS[0]]
    assert_allclose(model.predict_proba(mixed), model.estimator_.predict_proba(mixed))


def test_frames_and_dictionaries():
    frame = pd.DataFrame({"text": DOCUMENTS, "size": 1}, index=np.arange(90)[::-1])
    columns = make_column_transformer((TfidfVectorizer(), "text"))
    model = WithPool(make_pipeline(columns, LaplacianLabelPropagation()), frame)
    model.fit(frame.iloc[:6, ::-1], TRUTH[:6])
    assert_array_equal(
        model.transduction_, text_model().fit(DOCUMENTS[:6], TRUTH[:6]).transduction_
    )
    rows = [dict(zip(map(str, row.indices), row.data, strict=True)) for row in X]
    model = WithPool(make_pipeline(DictVectorizer(), LaplacianLabelPropagation()), rows)
    model.fit([dict(reversed(row.items())) for row in rows[:6]], TRUTH[:6])
    assert_allclose(model.label_distributions_, Paper(X, first_labels(TRUTH, 6), 0.01).proba)


def test_rows_match_as_a_multiset():
    model = text_model(["aa bb", "aa bb", "cc"]).fit(["aa bb"] * 3 + ["cc"], [0, 0, 0, 1])
    assert model.transduction_.tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_rows_match_despite_rounding(dtype):
    vectorizer = TfidfVectorizer(dtype=dtype)
    model = WithPool(LaplacianLabelPropagation(), vectorizer.fit_transform(DOCUMENTS))
    assert len(model.fit(vectorizer.transform(DOCUMENTS), TRUTH).transduction_) == 90


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_search_scores_equal_hiding_each_folds_labels(n_jobs):
    betas, features = [0.01, 10], TfidfVectorizer().fit_transform(DOCUMENTS)
    search = GridSearchCV(
        text_model(), {BETA: betas}, cv=3, scoring=["accuracy", "neg_log_loss"], refit=False
    )
    results = search.set_params(n_jobs=n_jobs).fit(DOCUMENTS[:18], TRUTH[:18]).cv_results_
    for fold, (_, test) in enumerate(StratifiedKFold(3).split(X[:18], TRUTH[:18])):
        y = first_labels(TRUTH, 18)
        y[test] = -1
        for i, beta in enumerate(betas):
            proba = Paper(features, y, beta).proba[test]
            loss, accuracy = log_loss(TRUTH[test], proba), np.mean(proba.argmax(1) == TRUTH[test])
            assert results[f"split{fold}_test_neg_log_loss"][i] == pytest.approx(-loss)
            assert results[f"split{fold}_test_accuracy"][i] == accuracy


def test_a_search_vectorises_once_and_builds_one_graph():
    with (
        spy(TfidfVectorizer, "fit_transform") as fits,
        spy(TfidfVectorizer, "transform") as transforms,
        spy(LaplacianLabelPropagation, "_make_graph") as graphs,
    ):
        GridSearchCV(text_model(), {BETA: np.logspace(-3, 3, 10)}).fit(DOCUMENTS[:15], TRUTH[:15])
    assert (fits.call_count, transforms.call_count, graphs.call_count) == (1, 0, 1)


def test_nothing_stale_after_the_pool_or_a_parameter_changes():
    pool = X.copy()
    model = WithPool(LaplacianLabelPropagation(), pool).fit(X[:6], TRUTH[:6])
    before = model.label_distributions_
    pool.data[-50:] *= 3
    assert_array_equal(model.label_distributions_, before)
    for beta in (0.01, 5):
        model.set_params(estimator__beta=beta).fit(X[:6], TRUTH[:6])
        assert_allclose(model.label_distributions_, Paper(pool, first_labels(TRUTH, 6), beta).proba)
    model = text_model(DOCUMENTS, FunctionTransformer())
    for width in (30, 20):
        model.set_params(estimator__functiontransformer__func=lambda X, width=width: X[:, :width])
        assert model.fit(DOCUMENTS[:6], TRUTH[:6]).estimator_[-1].n_features_in_ == width


def test_clones_share_the_pool_and_fit_safely_in_threads():
    model = text_model()
    assert clone(model).pool is model.pool

    def fit(model, count):
        return model.fit(DOCUMENTS[:count], TRUTH[:count]).label_distributions_

    with ThreadPoolExecutor(4) as threads:
        results = threads.map(fit, [clone(model) for _ in range(12)], range(3, 15))
    for count, result in enumerate(results, 3):
        assert_allclose(result, fit(text_model(), count))


def test_a_supervised_step_sees_only_the_training_labels():
    seen = []

    def record(features, y):
        seen.append(len(y))
        assert -1 not in y
        return chi2(features, y)

    model = text_model(DOCUMENTS, SelectKBest(record, k=20))
    cross_val_score(model, DOCUMENTS[:18], TRUTH[:18], cv=3, error_score="raise")
    assert seen == [12, 12, 12]


def test_random_labels_score_at_chance():
    y = np.random.default_rng(0).permutation(TRUTH)
    assert cross_val_score(text_model(), DOCUMENTS, y).mean() < 0.5


def test_meta_estimators():
    model = WithPool(LaplacianLabelPropagation(), X)
    rest = OneVsRestClassifier(model).fit(X[:18], TRUTH[:18])
    y = np.where(np.arange(90) < 18, TRUTH == 2, -1)
    assert_allclose(rest.estimators_[2].predict_proba(X[18:]), Paper(X, y, 0.01).proba[18:])
    calibrated = CalibratedClassifierCV(text_model(), cv=3).fit(DOCUMENTS[:18], TRUTH[:18])
    assert calibrated.score(DOCUMENTS[18:], TRUTH[18:]) > 0.8


def test_other_classifiers_get_the_rows_they_can_use():
    names = np.array(["a", "b", "c"])[TRUTH]
    supervised = WithPool(LogisticRegression(), X).fit(X[:9], names[:9])
    assert_array_equal(supervised.predict(X), LogisticRegression().fit(X[:9], names[:9]).predict(X))
    spreading = WithPool(LabelSpreading("knn"), X).fit(X[:9], names[:9])
    expected = LabelSpreading("knn").fit(X, first_labels(TRUTH, 9)).predict(X)
    assert_array_equal(spreading.predict(X), names[expected])


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (WithPool(LaplacianLabelPropagation(), X[:, :5]), "60 features, but the pool has 5"),
        (WithPool(LaplacianLabelPropagation(), X[:0]), "pool is empty"),
        (WithPool(LaplacianLabelPropagation(), "file.csv"), "list of rows"),
        (WithPool(LaplacianLabelPropagation(), sp.vstack([X, -X])), "Negative"),
        (WithPool(OneVsRestClassifier(LaplacianLabelPropagation()), X), "would hide"),
    ],
)
def test_bad_set_ups_name_the_cause(model, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        model.fit(X[:6], TRUTH[:6])


def test_seed_folds_test_each_seed_once_and_train_on_the_rest():
    y = first_labels(TRUTH, 13)
    y[20] = 3
    folds = list(SeedKFold(4, shuffle=True, random_state=0).split(X, y))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(13))
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(90))
        assert set(y[train]) == {-1, 0, 1, 2, 3}


def test_one_seed_a_class_cannot_be_cross_validated():
    with pytest.raises(ValueError, match="One seed per class"):
        cross_val_score(LaplacianLabelPropagation(), X, first_labels(TRUTH, 3), cv=SeedKFold())


@pytest.mark.parametrize("cv", [None, SeedKFold()])
def test_only_labelled_rows_are_scored(cv):
    features, truth = topics(40, 8, 2, noise=0)
    scores = cross_val_score(LaplacianLabelPropagation(), features, first_labels(truth, 10), cv=cv)
    assert scores.tolist() == [1] * 5
