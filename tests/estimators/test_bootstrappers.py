"""What every bootstrapping classifier owes its users."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from modAL.models import ActiveLearner
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skseed import (
    CoTrainingClassifier,
    GreedyAgreementClassifier,
    SeedSelector,
    SimpleBootstrapping,
    WithPool,
    YarowskyClassifier,
    margin_sampling,
)
from tests.estimators.literal_rules import two_views
from tests.test_common import FORMS, stored

VIEWS = slice(24), slice(24, None)
MODELS = {
    "simple": SimpleBootstrapping(),
    **{v: YarowskyClassifier(variant=v) for v in ("cautious", "abney", "propagated", "voting")},
    "lists": CoTrainingClassifier(views=VIEWS),
    "bayes": CoTrainingClassifier(
        views=VIEWS, estimator=MultinomialNB(), max_iter=3, random_state=0
    ),
    "greedy": GreedyAgreementClassifier(views=VIEWS),
}
X, CODES = two_views()
TRUTH = np.array(["city", "person", "star"])[CODES]
Y = np.where(np.arange(120) < 9, TRUTH, None)
SEEDS = {0: "city", 8: "person", 16: "star"}
NAMES = [f"{view}={i}" for view in ("word", "next") for i in range(24)]
DICTS = [{NAMES[column]: 1 for column in np.flatnonzero(row)} for row in X]
NAMED_SEEDS = {NAMES[column]: label for column, label in SEEDS.items()}


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


@pytest.mark.parametrize(
    ("seed_rules", "y"),
    [(SEEDS, None), (None, Y), ({16: "star"}, np.where(Y == "star", -1, Y))],
    ids=["rules", "rows", "both"],
)
def test_seeds_are_rules_rows_or_both(model, seed_rules, y):
    model.set_params(seed_rules=seed_rules).fit(X, y)
    assert model.classes_.tolist() == ["city", "person", "star"]
    assert model.score(X, TRUTH) > 0.85
    stages = list(model.staged_predict(X))
    assert len(stages) == len(model.history_) > 1
    answered = ~model.abstains(X)
    assert_array_equal(stages[-1], np.where(answered, model.predict(X), None))
    assert {"feature", "label"} <= set(model.rules_)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_given_labels_are_kept_and_unmatched_rows_get_the_prior(model):
    y = Y.copy()
    y[9] = "star"
    model.fit(np.vstack([X, np.zeros(48)]), [*y, None])
    assert model.transduction_[9] == "star"
    assert model.abstained_[-1]
    assert model.abstains(np.zeros((1, 48))).all()
    assert_allclose(model.predict_proba(np.zeros((1, 48))), [model.class_prior_])
    assert_allclose(model.label_distributions_.sum(axis=1), 1)


def test_the_form_of_a_matrix_changes_nothing_and_is_not_changed(model):
    expected = clone(model).fit(X, Y).predict_proba(X)
    for form in ("coo_array", "bool", "frame", "long indices", "read-only and untidy"):
        data = FORMS[form](sp.csr_matrix(X))
        before = stored(data)
        assert_allclose(model.fit(data, Y).predict_proba(data), expected)
        assert stored(data) == before


def test_a_search_and_a_modal_loop_work_with_a_pool(model):
    pooled = WithPool(model, pool=X)
    search = GridSearchCV(pooled, {"estimator__max_iter": [1, 40]}, cv=2, error_score="raise")
    assert search.fit(X[:24], TRUTH[:24]).best_score_ > 0.8
    learner = ActiveLearner(pooled, margin_sampling, X_training=X[:3], y_training=TRUTH[:3])
    left = np.arange(3, 120)
    for _ in range(3):
        positions, rows = learner.query(X[left], n_instances=2)
        learner.teach(rows, TRUTH[left[positions]])
        left = np.delete(left, positions)
    assert len(learner.y_training) == 9
    assert learner.score(X, TRUTH) > 0.75


def test_a_selector_starts_from_rules_alone(model):
    selector = SeedSelector(model.set_params(seed_rules=SEEDS), margin_sampling).fit(X)
    rows = selector.query(2)
    assert np.mean(selector.teach(rows, TRUTH[rows]).transduction_ == TRUTH) > 0.85


@pytest.mark.parametrize("kind", [CoTrainingClassifier, GreedyAgreementClassifier])
def test_names_come_from_a_vectorizer_a_frame_or_a_list(kind):
    named = kind(NAMED_SEEDS, views=("word=*", "next=*"))
    frames = make_pipeline(DictVectorizer(sparse=False), clone(named))
    for model, data in [
        (clone(named).set_params(vectorizer=DictVectorizer()), DICTS),
        (frames.set_output(transform="pandas"), DICTS),
        (clone(named), pd.DataFrame(X, columns=NAMES)),
        (clone(named).set_params(feature_names=NAMES), sp.csr_array(X)),
    ]:
        assert clone(model).fit(data).score(data, TRUTH) == 1
    rules = model.fit(data).rules_
    assert rules["feature"][:3].tolist() == list(NAMED_SEEDS)
    assert_array_equal(rules["view"], rules["feature"].str.startswith("next"))


def test_a_pool_passes_a_pipelines_names_on():
    model = WithPool(make_pipeline(DictVectorizer(), YarowskyClassifier(NAMED_SEEDS)), DICTS)
    assert model.fit(DICTS[:1], TRUTH[:1]).score(DICTS, TRUTH) == 1


def test_a_column_transformer_names_the_views():
    table = pd.DataFrame({"name": [*"aabcd"], "verb": [*"xyyzz"]})
    parts = ColumnTransformer([(column, OneHotEncoder(), [column]) for column in table])
    seeds, views = {"name__name_a": 7, "verb__verb_z": 9}, ("name__*", "verb__*")
    model = CoTrainingClassifier(seeds, views=views, vectorizer=parts).fit(table)
    assert model.predict(table).tolist() == [7, 7, 7, 9, 9]


@pytest.mark.parametrize(
    "first",
    [range(24), np.arange(48) < 24, NAMES[:24], ["word=1*", *range(24)], lambda n: "word" in n],
)
def test_a_view_can_be_given_in_many_ways(first):
    model = CoTrainingClassifier(SEEDS, views=(first, "next=*"), feature_names=NAMES, max_iter=0)
    assert_array_equal(model.fit(X).views_[0], np.arange(48) < 24)


def test_a_seed_rule_may_have_exceptions():
    rows = [[1, 1, 0], [1, 0, 0], [1, 0, 0], [1, 0, 0], [1, 0, 1]]
    model = YarowskyClassifier({1: "paper", 0: "city"}).fit(rows, [-1, "city", "city", -1, "team"])
    assert model.transduction_.tolist() == ["paper", "city", "city", "city", "team"]


WIDE = pd.DataFrame(np.c_[X, X[:, 0], np.zeros(120)], columns=[*NAMES, "twin", "never"])
CITY = np.where(X[:, 0] > 0, "city", None)


@pytest.mark.parametrize(
    ("settings", "y", "cause"),
    [
        ({"seed_rules": {"wrod=10": "a"}}, None, "'wrod=10', not among.*Did you mean 'word=10'"),
        ({"seed_rules": {50: "a"}}, None, "has 50, not among the 50 features"),
        ({"seed_rules": {"never": "a"}}, None, "'never' covers no row"),
        ({"seed_rules": {0: "a", "word=0": "b"}}, None, "0: 'a' and 'word=0': 'b' contradict"),
        ({"seed_rules": {0: "a", "twin": "b"}}, None, "0: 'a' and 'twin': 'b' contradict"),
        ({"seed_rules": {"twin": "star"}}, CITY, r"'twin': 'star' contradicts.*labelled 'city'"),
        ({"seed_rules": {0: -1}}, None, "missing_label=None"),
        ({"seed_rules": {0: 1}}, Y, "mix strings and numbers"),
        ({"seed_rules": [0]}, None, "must be a dict"),
        ({"seed_rules": SEEDS}, Y[1:], "120 rows, but y has 119"),
        ({}, None, "set seed_rules"),
        ({}, [None] * 120, "no labelled row"),
        ({"views": ("word=*", ["word=3", "twin"])}, Y, "overlap in 'word=3'"),
        ({"views": ("word=*", [])}, Y, r"views\[1\] is empty"),
        ({"views": ("word=*", "never")}, Y, "no row has 'never'"),
        ({"views": ("verb=*", "next=*")}, Y, "no feature starts so"),
        ({"views": "word=*"}, Y, "must be a pair"),
        ({"views": ("word=*", "next=*"), "seed_rules": {"twin": "a"}}, None, "in neither view"),
        ({"feature_names": NAMES}, Y, "each of the 50 columns"),
        ({"threshold": 95}, Y, r"threshold must be a number in \[0, 1\)"),
        ({"ranking": "odds"}, Y, "ranking must be one of"),
        ({"max_iter": 1.5}, Y, "max_iter must be an integer"),
        ({"estimator": (MultinomialNB(),) * 2}, Y, "each take one classifier"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(settings, y, cause):
    model = CoTrainingClassifier().fit(X, Y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=cause):
        model.set_params(**settings).fit(WIDE, y)
    assert_array_equal(model.predict_proba(X), before)


def test_mistakes_in_the_matrix_are_named():
    with pytest.raises(ValueError, match=r"no column names.*vectorizer="):
        make_pipeline(DictVectorizer(), YarowskyClassifier(NAMED_SEEDS)).fit(DICTS)
    with pytest.raises(ValueError, match="cover no row: the labelled rows 0, 1 have no feature"):
        YarowskyClassifier().fit([[0], [0], [1]], [0, 1, None])
    with pytest.warns(UserWarning, match="Discretise X"):
        YarowskyClassifier().fit(X[:30] + 1, Y[:30])


def test_a_class_that_swallows_the_others_is_reported():
    rows = [[1, 0, 1], [0, 1, 0], *[[0, 0, 1]] * 100]
    with pytest.warns(ConvergenceWarning, match="'a' took over 95%"):
        YarowskyClassifier({0: "a", 1: "b"}).fit(rows)


def test_an_undecided_classifier_labels_nothing():
    rows = [[1, 0, 0, 1, 0, 0], [0, 1, 0, 0, 1, 0], [0, 0, 1, 0, 1, 0], [0, 0, 1, 0, 0, 1]]
    model = CoTrainingClassifier(views=(range(3), range(3, 6)), estimator=MultinomialNB())
    assert model.fit(rows[:3], [0, 1, -1]).transduction_.tolist() == [0, 1, 1]
    assert model.fit([*rows[:2], rows[3]], [0, 1, -1]).stop_reason_ == "undecided"


@pytest.mark.filterwarnings("ignore:The class")
def test_memory_follows_the_non_zeros(model):
    n_rows, rng = 20_000, np.random.default_rng(0)
    columns = np.c_[rng.integers(24, size=n_rows), rng.integers(24, n_rows, size=(n_rows, 4))]
    parts = np.ones(columns.size), columns.ravel(), np.arange(0, columns.size + 1, 5)
    large = sp.csr_array(parts, shape=(n_rows, n_rows))
    model.set_params(seed_rules=SEEDS, max_iter=2).fit(X)
    tracemalloc.start()
    try:
        model.fit(large)
        assert tracemalloc.get_traced_memory()[1] < 200 * large.nnz
    finally:
        tracemalloc.stop()
