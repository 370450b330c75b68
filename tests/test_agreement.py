"""Abney's theorems, on exact probability tables."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skseed import YarowskyClassifier, agreement

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def cells(table):
    """Return f, g and y of the cells of P(F, G, Y), and their weights. Answer 2 is abstention."""
    f, g, y = np.indices(table.shape).reshape(3, -1)
    return np.where(f == 2, -1, f), np.where(g == 2, -1, g), y, table.ravel()


def independent(rng, n_answers, accuracy=6):
    """Return P(F, G, Y) for rules that are independent given Y, and mostly right."""
    lean = 1 + accuracy * np.eye(n_answers, 2)
    f, g = (np.array([rng.dirichlet(column) for column in lean.T]).T for _ in range(2))
    return np.einsum("uy,vy,y->uvy", f, g, rng.dirichlet([4, 4]))


def least_error(f, y, weights):
    error = np.average((f != y)[f >= 0], weights=weights[f >= 0])
    return min(error, 1 - error)


@given(generators)
def test_theorem_1_rules_depend_no_more_than_their_views(rng):
    first, second, y = np.indices((4, 4, 2)).reshape(3, -1)
    f, g = rng.integers(-1, 2, size=4)[first] * 2, rng.integers(2, size=4)[second] * 2
    labels = {"y": 2 * y, "missing_label": -2}
    table = {**labels, "sample_weight": independent(rng, 4).ravel()}
    assert agreement.view_dependence(first, second, **table) < 1e-12
    assert agreement.rule_dependence(f, g, **table) < 1e-12
    assert agreement.conditional_dependence(f, g, **table).max() < 1e-12
    table["sample_weight"] = rng.random(32)
    views = agreement.view_dependence(sp.csr_array(np.eye(4)[first]), np.eye(4)[second], **table)
    assert views == pytest.approx(agreement.view_dependence(first, second, **table))
    assert agreement.rule_dependence(f, g, **table) <= views + 1e-12


@pytest.mark.parametrize(
    ("bound", "n_answers"), [(agreement.error_bound, 2), (agreement.partial_error_bound, 3)]
)
def test_theorems_2_and_4_bound_the_error_of_independent_rules(bound, n_answers):
    rng, shares = np.random.default_rng(0), []
    for accuracy in [0, 2, 6, 40] * 25:
        f, g, y, weights = cells(independent(rng, n_answers, accuracy))
        value, failure = bound(f, g, sample_weight=weights)
        assert (failure is None) == np.isfinite(value)
        shares.append(least_error(f, y, weights) / value)
    assert np.count_nonzero(shares) > 40
    # Theorem 4's bound is the looser: it divides by μ − δ, which is below a half.
    assert (0.7 if n_answers == 2 else 0.25) < max(shares) <= 1


def test_theorem_3_needs_only_weak_dependence_but_does_need_it():
    rng, held, broken = np.random.default_rng(0), 0, 0
    for _ in range(100):
        table = independent(rng, 2, 12)
        # Move mass towards or away from agreement, keeping each rule's own errors.
        shift = rng.uniform(-table[[0, 1], [0, 1]].min(axis=0), table[[0, 1], [1, 0]].min(axis=0))
        f, g, y, weights = cells(table + (2 * np.eye(2) - 1)[:, :, None] * shift)
        bound = agreement.error_bound(f, g, sample_weight=weights).value
        if agreement.weak_dependence(f, g, y, sample_weight=weights)["holds"].all():
            assert least_error(f, y, weights) <= bound
            held += bound < np.inf
        broken += least_error(f, y, weights) > bound
    assert held > 10
    assert broken > 3


def test_theorem_4_is_false_with_mu_over_all_of_fs_answers():
    f, g, y = ["+", "+", "+", "-"], ["+", "+", None, None], ["+", "+", "-", "-"]
    assert agreement.rule_dependence(f, g, y) == 0
    delta, mu = 1 - agreement.agreement_rate(f, g), f.count("-") / 4
    assert delta / (mu - delta) == 0 < np.not_equal(f, y).mean() == 0.25
    assert "rarer answer (0)" in agreement.partial_error_bound(f, g).failure


@given(generators)
def test_one_known_precision_gives_the_others(rng):
    table = independent(rng, 2)
    f, g, _, weights = cells(table)
    known, prior = table[:, 1, 1].sum() / table[:, 1].sum(), table[..., 1].sum()
    expected = table[..., 1].sum(axis=1) / table.sum(axis=(1, 2))
    rules = sp.csr_array(np.c_[1 - f, f, 0 * f])
    found = agreement.precision_from_known(rules, g, known, prior, sample_weight=weights)
    assert_allclose(found, [*expected, np.nan])


def test_a_worked_precision():
    f, g, weights = [1, 1, 0, 0], [1, 0, 1, 0], [0.08, 0.17, 0.06, 0.69]
    found = agreement.precision_from_known(f, g, 5 / 7, 0.2, sample_weight=weights)
    assert found == pytest.approx(0.6)


@given(*[st.integers(0, 12)] * 2, st.integers(0, 3), st.integers(1, 3))
def test_theorem_5_abneys_variant_keeps_its_precision(right, wrong, errors, scale):
    # Columns: a seed rule for each class, then the candidate F.
    population = [
        ([0, 1, 0], 1, 40),
        ([1, 0, 0], 0, 40),
        ([0, 1, 1], 1, 1 + right),
        ([1, 0, 1], 0, wrong // 3),
        ([0, 1, 1], 0, errors),
        ([1, 0, 1], 1, errors),
        ([0, 0, 1], 1, scale * (1 + right + errors)),
        ([0, 0, 1], 0, scale * (wrong // 3 + errors)),
    ]
    rows, classes, sizes = zip(*population, strict=True)
    X, y = np.repeat(rows, sizes, axis=0), np.repeat(classes, sizes)
    model = YarowskyClassifier({0: 0, 1: 1}, variant="abney", threshold=0.7).fit(X)
    start, *later = model.staged_predict(X)
    assert agreement.precision_dependence(X[:, 2], 1, start, y) == pytest.approx(0)
    assert agreement.error_imbalance(X[:, 2], 1, start, y) == pytest.approx(0)
    assert len(later) == (max(y[X[:, 2] > 0].mean(), (1 - y)[X[:, 2] > 0].mean()) > 0.7)
    for labels in (start, *later):
        assert y[labels == 1].mean() >= 0.7
        assert (labels[y == 1] == 1).mean() >= agreement.recall_bound(
            sum(labels == 1), 0.7, y.sum()
        )


def test_the_measures_on_a_table_worked_by_hand():
    f, g, y = [1, 1, 0, 0, 0, 0], [1, 1, 0, 0, 1, 0], [1, 1, 1, 1, 0, None]
    assert agreement.conditional_dependence(f, g, y).to_dict() == {0: 0, 1: 1}
    assert agreement.rule_dependence(f, g, y) == pytest.approx(0.8)
    table = agreement.weak_dependence([1, 1, 1, 0], [1, 1, 0, 0], [1] * 4)
    assert table.loc[1].tolist() == pytest.approx([2 / 3, 2 / 3, True])
    case = [1, 1, 1, 1, 0], "a", ["a", "a", None, None, "b"], ["a", "b", "b", "b", "a"]
    assert agreement.precision_dependence(*case) == 0.25
    assert agreement.error_imbalance(*case) == 0.25


@pytest.mark.parametrize(
    ("f", "g", "cause"),
    [
        ([0, 1, 2], [0, 1, 2], "two classes, not 3"),
        ([0, 1, None], [0, 1, 1], "use partial_error_bound"),
        ([0, 1, 1], [1, 1, 1], "no commoner than disagreement"),
    ],
)
def test_a_bound_says_which_condition_fails(f, g, cause):
    value, failure = agreement.error_bound(f, g)
    assert value == np.inf
    assert cause in failure


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (agreement.agreement_rate, ([0, 1], [0]), "inconsistent numbers"),
        (agreement.agreement_rate, (["a"], [0]), "mix strings and numbers"),
        (agreement.rule_dependence, ([0], [0], [None]), "No row is left"),
        (agreement.weak_dependence, ([0, None], [0, 1], [0, 1]), "always answer"),
        (agreement.precision_from_known, ([1], [1], 0.5, 0.5), "different probabilities"),
        (agreement.precision_from_known, ([1], [0], 0.9, 0.5), "matches no row"),
        (agreement.error_imbalance, ([1], "c", ["a"], ["b"]), "'c' is not among"),
        (agreement.recall_bound, (5, 95, 10), "threshold in"),
    ],
)
def test_bad_input_is_named(function, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        function(*arguments)
