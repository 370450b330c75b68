"""Each learner against its literal version, and against the published results."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction import DictVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import ExtraTreeClassifier

from skseed import (
    CoTrainingClassifier,
    GreedyAgreementClassifier,
    LaplacianLabelPropagation,
    PMITransformer,
    SimpleBootstrapping,
    YarowskyClassifier,
    agreement,
)
from skseed.numerics.cheapest_rule import Memory, Tally
from skseed.numerics.decision_lists import Counts, Incidence
from tests.estimators import literal_rules as literal

SEEDS = {0: 0, 8: 1, 16: 2}
FIRST = np.arange(48) < 24
some_data = pytest.mark.parametrize("seed", range(3))


def rules_of(model):
    return list(zip(model.rules_["feature"], model.rules_["label"], strict=True))


@given(st.integers(0, 999), st.integers(1, 6))
def test_counts_follow_any_changes_of_labels(seed, n_classes):
    rng = np.random.default_rng(seed)
    X = 1.0 * (rng.random((12, 8)) < 0.3)
    counts = Counts(Incidence(X), n_classes)
    for labels in rng.integers(-1, n_classes, size=(4, 12)):
        counts.update(labels)
        table = literal.count(X, labels, n_classes)
        assert_array_equal(counts.table(np.arange(8)).toarray(), table)
        assert_array_equal([counts.label, counts.hits], [table.argmax(axis=1), table.max(axis=1)])


@some_data
@pytest.mark.parametrize(
    ("variant", "ranking"),
    [
        ("cautious", "log_likelihood"),
        *((v, "precision") for v in ("cautious", "plain", "propagated")),
    ],
)
def test_yarowsky_is_the_literal_algorithm(variant, ranking, seed):
    X, _ = literal.two_views(noise=0.2, seed=seed)
    settings = {"variant": variant, "threshold": 0.8, "ranking": ranking}
    model = YarowskyClassifier(SEEDS, rules_per_round=1, max_iter=5, **settings).fit(X)
    _, rules = literal.yarowsky(X, SEEDS, model.n_iter_ - 1, **settings)
    assert rules_of(model) == rules
    assert_array_equal(model.transduction_, literal.apply(X, rules))


@some_data
def test_voting_is_the_mean_of_smoothed_distributions(seed):
    X, _ = literal.two_views(noise=0.2, seed=seed)
    settings = {"variant": "voting", "threshold": 0.8}
    model = YarowskyClassifier(SEEDS, rules_per_round=1, max_iter=4, **settings).fit(X)
    labels, _ = literal.yarowsky(X, SEEDS, 4, **settings)
    free = X[literal.apply(X, SEEDS.items()) < 0]
    expected = free @ literal.voting_distributions(X, labels, 3) / free.sum(axis=1, keepdims=True)
    assert_allclose(model.predict_proba(free), expected)


@some_data
def test_abneys_variant_is_the_literal_algorithm(seed):
    X, _ = literal.two_views(noise=0.2, seed=seed)
    model = YarowskyClassifier(SEEDS, variant="abney", threshold=0.7).fit(X)
    assert rules_of(model) == literal.abney(X, SEEDS, 0.7)
    assert model.stop_reason_ == "no_rule_left"
    coverage = [np.not_equal(stage, None).mean() for stage in model.staged_predict(X)]
    assert_allclose(model.history_["coverage"], coverage)
    assert len(model.set_params(max_iter=2).fit(X).rules_) == 5


@some_data
def test_co_training_is_the_literal_algorithm(seed):
    X, _ = literal.two_views(noise=0.2, seed=seed)
    settings = {"threshold": 0.8, "rules_per_round": 1, "max_iter": 5}
    model = CoTrainingClassifier(SEEDS, views=(FIRST, ~FIRST), **settings).fit(X)
    assert rules_of(model) == literal.co_train(X, SEEDS, FIRST, model.n_iter_ - 1, 0.8)


@pytest.mark.parametrize("n_classes", [2, 3])
@some_data
def test_greedy_agreement_takes_the_cheapest_rule_each_round(n_classes, seed):
    X, _ = literal.two_views(200, n_classes, noise=0.08, seed=seed)
    first = np.arange(X.shape[1]) < 8 * n_classes
    seeds = {8 * k + extra: k % n_classes for k in range(2 * n_classes) for extra in (0, 1, 2)}
    model = GreedyAgreementClassifier(seeds, views=(first, ~first)).fit(X)
    rules, costs = literal.greedy_agreement(X, seeds.items(), (first, ~first), n_classes)
    assert len(costs) > 10
    assert rules_of(model) == rules
    assert_allclose(model.history_["cost"], costs)
    assert_array_equal(model.abstains(X), literal.vote(X, rules, n_classes) < 0)
    assert model.stop_reason_ == "no_improvement"
    if n_classes == 2:
        f, g = model.predict_views(X)
        bounds = [agreement.partial_error_bound(*pair).value for pair in ((f, g), (g, f))]
        assert model.history_["error_bound"].iloc[-1] == pytest.approx(np.mean(bounds))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("n_classes", "noise"), [(3, 0.5), (4, 0.7), (5, 0.3)])
@some_data
def test_greedy_agreement_heads_for_a_bound_while_there_is_none(n_classes, noise, seed):
    X, _ = literal.two_views(150, n_classes, width=4, noise=noise, seed=seed)
    first = np.arange(X.shape[1]) < 4 * n_classes
    seeds = {4 * k: k % n_classes for k in range(2 * n_classes)}
    model = GreedyAgreementClassifier(seeds, views=(first, ~first)).fit(X)
    rules, costs = literal.greedy_agreement(X, seeds.items(), (first, ~first), n_classes)
    assert np.isinf(costs[:2]).all()
    assert rules_of(model) == rules
    assert_allclose(model.history_["cost"], costs)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("n_classes", [2, 3, 4])
@some_data
def test_remembered_effects_rule_out_no_cheapest_rule(n_classes, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    X = 1.0 * (rng.random((2000, 60)) < rng.uniform(0.005, 0.08, 60))
    seeds, first = {k: k // 2 for k in range(2 * n_classes)}, np.arange(60) % 2 == 0
    model = GreedyAgreementClassifier(seeds, views=(first, ~first), max_iter=100)
    rules = rules_of(model.fit(X))

    def forget(memory, data, columns):
        memory.used[:], memory.drift[:] = 0, 1

    monkeypatch.setattr(Memory, "note", forget)
    assert rules == rules_of(model.fit(X))


def test_the_cost_of_a_known_pair():
    f, g = (np.array([".-+".index(c) - 1 for c in s]) for s in ("+++++----...", "++++----.-.."))
    assert Tally.of(f, g, 2).figures()["cost"] == pytest.approx(6.75)


def test_simple_bootstrapping_is_the_power_of_the_graph():
    X, truth = literal.two_views(noise=0.2)
    model = SimpleBootstrapping(max_iter=3).fit(X, np.where(np.arange(120) < 6, truth, -1))
    expected = np.linalg.matrix_power(X @ X.T, 3)[:, :6] @ np.eye(3)[truth[:6]]
    assert_allclose(model.scores_, expected / expected.sum(axis=0))
    assert_allclose(X @ model.pattern_scores_, model.scores_)


def test_espresso_forgets_its_seeds_and_the_laplacian_does_not():
    counts, truth = literal.two_views(noise=0.3)
    X, y = PMITransformer().fit_transform(counts), np.where(np.arange(120) < 9, truth, -1)

    def overlap(model):
        tops = np.argsort(-model.fit(X, y).scores_, axis=0)[:20]
        return len(np.intersect1d(tops[:, 0], tops[:, 1])) / 20

    drifted = SimpleBootstrapping(max_iter=1000)
    assert overlap(SimpleBootstrapping()) < 0.2
    assert overlap(drifted) == 1
    assert drifted.stop_reason_ == "converged"
    assert max(overlap(LaplacianLabelPropagation(beta)) for beta in (0.01, 1)) < 0.2


def test_classifiers_label_rows_in_the_seeds_proportions_and_multiply_their_probabilities():
    X, truth = literal.two_views(300, 2)
    y, first = np.full(300, -1), np.arange(32) < 16
    y[[0, 1, 3, 5]] = truth[[0, 1, 3, 5]]
    model = CoTrainingClassifier(views=(first, ~first), estimator=MultinomialNB(), max_iter=5)
    one, two = model.set_params(random_state=0).fit(sp.csr_array(X), y).estimators_
    assert one.class_count_.tolist() == [1 + 5 * 2, 3 + 5 * 6]
    product = one.predict_proba(X[:, first]) * two.predict_proba(X[:, ~first])
    assert_allclose(model.predict_proba(X), product / product.sum(axis=1, keepdims=True))
    start, *_, end = (np.mean(stage == truth) for stage in model.staged_predict(X))
    assert end > max(start, 0.95)


def test_the_short_cut_for_naive_bayes_labels_the_same_rows():
    X, _ = literal.two_views(300, noise=0.2)
    X = sp.csr_array(X * np.random.default_rng(0).uniform(1, 2, X.shape))
    models = (
        CoTrainingClassifier(SEEDS, estimator=bayes, max_iter=8, random_state=0).fit(X)
        for bayes in (MultinomialNB(alpha=0.5), make_pipeline(MultinomialNB(alpha=0.5)))
    )
    assert_allclose(*(model.label_distributions_ for model in models))


def test_any_two_classifiers_co_train_repeatably_until_no_row_is_left():
    X, truth = literal.two_views(45)
    pair = {"estimator": LinearSVC(), "second_estimator": ExtraTreeClassifier()}
    model = CoTrainingClassifier(SEEDS, views=(FIRST, ~FIRST), random_state=0, **pair)
    proba = model.fit(X).predict_proba(X)
    assert model.stop_reason_ == "all_labelled"
    assert isinstance(model.estimators_[1], ExtraTreeClassifier)
    assert_array_equal(model.fit(X).predict_proba(X), proba)
    assert model.score(X, truth) > 0.6


@pytest.fixture(scope="module")
def names(corpus):
    """Collins and Singer's training rows, their clean test rows, and the classes of those."""
    rows, vectorizer = corpus("collins_singer"), DictVectorizer()
    X = vectorizer.fit_transform(
        dict.fromkeys(row["view1"], 1) | {f"context {name}": 1 for name in row["view2"]}
        for row in rows
    )
    test = [i for i, row in enumerate(rows) if row["label"] not in (None, "noise")]
    train = [i for i, row in enumerate(rows) if row["split"] == "train"]
    return X[train], X[test], [rows[i]["label"] for i in test], vectorizer.feature_names_


@pytest.mark.parametrize(
    "model", [YarowskyClassifier(), CoTrainingClassifier(views=("X*", "context *"))]
)
def test_seven_rules_reach_the_published_accuracy(model, names):
    train, test, truth, feature_names = names
    seeds = dict.fromkeys(["X0_New-York", "X0_U.S.", "X0_California"], "location")
    seeds |= dict.fromkeys(["X2_Incorporated", "X0_Microsoft", "X0_I.B.M."], "organization")
    model.set_params(seed_rules={"X2_Mr.": "person"} | seeds, feature_names=feature_names)
    assert model.fit(train).score(test, truth) >= 0.91
