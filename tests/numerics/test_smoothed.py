"""The smoothed model's parts, each against its equations written out densely."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls
from scipy.special import softmax
from sklearn.preprocessing import normalize

from skseed.numerics import linear_models, new_rows, smoothed_criteria, smoothing
from skseed.numerics.class_profiles import Profiles
from skseed.numerics.diffusion import Smoother
from skseed.numerics.linear_models import PATTERN_SHARE, SquaredHinge
from skseed.numerics.row_scaling import SearchRows, pattern_rows, unit_rows
from skseed.numerics.smoothed_criteria import Margin, Rotation, Variance
from skseed.numerics.smoothed_fit import SHARPNESS, SmoothedFit, best_two, evenly
from skseed.numerics.smoothing import smooth_rows
from skseed.numerics.tables import new_table
from tests.reference import first_labels, topics

COUNTS, TRUTH = topics(90, 60, length=12, noise=0.5)
SEEDS = np.arange(12)
quick = settings(max_examples=20, deadline=None, derandomize=True)


def smoothed(X, n_neighbors=8, rank=10):
    twins = np.arange(X.shape[0])
    return smooth_rows(X, twins, None, n_neighbors=n_neighbors, rank=rank, reach=0.9, seed=0)


@pytest.fixture(scope="module")
def pool():
    return smoothed(sp.csr_array(COUNTS))


@pytest.fixture(scope="module")
def fit(pool):
    return SmoothedFit(pool, first_labels(TRUTH, 12), 3, 0.7)


def smoothing_matrix(links, reach):
    roots = np.sqrt(links.sum(axis=1))
    trivial = np.outer(roots, roots) / (roots @ roots)
    identity = np.eye(len(links))
    return np.linalg.inv(identity - reach * links / np.outer(roots, roots)) @ (identity - trivial)


@quick
@given(st.integers(0, 999), st.floats(0, 0.999), st.booleans())
def test_smoothing_meets_its_tolerance(seed, reach, bipartite):
    rng = np.random.default_rng(seed)
    links = rng.random((20, 20)) ** 8
    if bipartite:  # the eigenvalue -1 is the hardest case
        links[:10, :10] = links[10:, 10:] = 0
    links += links.T
    B = rng.standard_normal((20, 3)).astype(np.float32)
    expected = smoothing_matrix(links, reach) @ B
    found = Smoother(sp.csr_array(links), reach)(B.copy(), 0.01)
    assert np.linalg.norm(found - expected) <= 0.01 * np.linalg.norm(expected)


def test_at_full_rank_the_features_are_the_smoothed_centred_rows():
    X = normalize(np.random.default_rng(0).standard_normal((50, 6)))
    cosines = X @ X.T - 2 * np.eye(50)
    links = np.where(cosines >= np.sort(cosines)[:, [-5]], cosines**2, 0)
    links += links.T
    links /= np.outer(links.sum(axis=1), links.sum(axis=1))
    expected = normalize(smoothing_matrix(links, 0.9) @ (X - X.mean(axis=0)))
    found = normalize(smoothed(X, n_neighbors=5).features[:, 1:7])
    assert_allclose(found @ found.T, expected @ expected.T, atol=0.05)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_rows_of_any_size_get_length_one(form):
    unit = unit_rows(form(np.array([[3e200, -4e200], [0, 0], [3e-200, 4e-200]])))
    assert_allclose(sp.csr_array(unit).toarray(), [[0.6, -0.8], [0, 0], [0.6, 0.8]], rtol=1e-6)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_patterns_are_the_signed_roots_of_the_kept_columns(form):
    X = np.array([[9e200, 5, -16e200], [0, 7, 0], [0, 0, 0], [9e-200, 0, 16e-200]])
    found = pattern_rows(form(X), np.array([0, 2]), np.array([0, -1, 1]))
    expected = [[0.6, -0.8], [0, 0], [0, 0], [0.6, 0.8]]
    assert_allclose(sp.csr_array(found).toarray(), expected, rtol=1e-6)


def test_only_short_rows_are_linked_by_their_rare_patterns():
    rows = [unit_rows(sp.csr_array(topics(90, 120, length=n)[0])) for n in (4, 30)]
    short, long = map(SearchRows, rows)
    assert (short.shortness, long.shortness) == (1, 0)
    uses = np.bincount(rows[0].indices)
    assert short.emphasis[uses.argmin()] > short.emphasis[uses.argmax()]
    assert_array_equal(long.emphasis, 1)


def test_the_principal_axes_are_the_best_cut_of_the_features(monkeypatch):
    whole = smoothed(sp.csr_array(COUNTS)).features
    monkeypatch.setattr(smoothing, "_AXES", 16)
    cut = smoothed(sp.csr_array(COUNTS)).features
    U, values, _ = np.linalg.svd(whole)
    assert cut.shape[1] == 16 < np.linalg.matrix_rank(whole)
    assert_allclose(cut @ cut.T, U[:, :16] * values[:16] ** 2 @ U[:, :16].T, atol=1e-4)


def test_the_linear_map_tends_to_the_ridge_regression(pool, monkeypatch):
    monkeypatch.setattr(new_rows, "_STEPS", 200)
    X, F = pool.patterns.toarray(), pool.features - pool.features.mean(axis=0)
    expected = np.linalg.solve(X.T @ X + 0.1 * np.eye(X.shape[1]), X.T @ F)
    assert_allclose(new_rows.LinearMap(pool.patterns, pool.features).weights, expected, atol=1e-3)


def kernel_of(pool, rows):
    F, X = pool.features.astype(float), pool.patterns.toarray().astype(float)
    return F @ F[rows].T + PATTERN_SHARE * X @ X[rows].T


def literal_hinge(kernel, targets, codes, penalty):
    """Return the dual coefficients, by non-negative least squares for each class."""
    root, dual = np.linalg.cholesky(kernel + penalty * np.eye(len(codes))), np.empty(targets.shape)
    for k, target in enumerate(targets.T):
        sign = np.where(codes == k, 1, -1)
        dual[:, k] = sign * nnls(root.T * sign, np.linalg.solve(root, target))[0]
    return dual


def test_the_hinge_reaches_its_optimum_and_leaves_rows_out(pool, monkeypatch):
    rows, codes = np.arange(40), TRUTH[:40]
    kernel, targets = kernel_of(pool, rows)[rows], np.float32(np.eye(3)[codes] - 1 / 3)
    hinge = SquaredHinge(pool.features, pool.patterns, rows, codes, 0.3)
    expected = literal_hinge(kernel, targets, codes, 0.3)
    assert (expected == 0).any()
    assert_allclose(hinge.solve(targets, new_table(60, 3))[0], expected, atol=0.01)
    left_out = []
    for row in rows:
        rest = np.delete(rows, row)
        dual = literal_hinge(kernel[np.ix_(rest, rest)], targets[rest], codes[rest], 0.3)
        left_out.append(kernel[row, rest] @ dual)
    change = np.linalg.norm(kernel @ expected - left_out)
    # An approximation: it accounts for most of the change that leaving a row out makes.
    assert np.linalg.norm(hinge.held_out(targets) - left_out) < 0.4 * change
    monkeypatch.setattr(linear_models, "_BLOCK", 20)
    assert np.linalg.norm(hinge.held_out(targets) - left_out) < 0.5 * change


def literal_profile_scores(X, codes, n_classes):
    sums = np.array([X[codes == k].sum(axis=0) for k in range(n_classes)])
    totals = abs(sums).sum(axis=1, keepdims=True)
    mean = abs(sums / totals).mean(axis=0) + 1 / totals.mean()
    own = [np.outer(np.arange(n_classes) == code, x) for x, code in zip(X, codes, strict=True)]
    return np.array([(sums - part) / totals / mean @ x for x, part in zip(X, own, strict=True)])


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("rows", [slice(5, 90), np.array([80, 3, 3])])
def test_profiles_score_each_row_without_itself(form, rows):
    X = COUNTS.toarray().astype(np.float32) * np.resize(np.float32([1, 1, -1]), 60)
    codes = first_labels(TRUTH, 70)
    expected = literal_profile_scores(X, codes, 3)[rows]
    found = new_table(*expected.shape)
    Profiles(form(X), codes, 3).add_scores(rows, found)
    assert_allclose(found[:, :3], expected, atol=1e-4)


def test_the_scores_are_the_profiles_corrected_to_fit_the_labels(pool, fit):
    F, targets = pool.features.astype(float), np.eye(3)[TRUTH[SEEDS]] - 1 / 3
    first = F @ F[SEEDS].T @ np.linalg.solve(F[SEEDS] @ F[SEEDS].T + np.eye(12), targets)
    guesses = np.append(TRUTH[SEEDS], first.argmax(axis=1)[12:])
    prior = literal_profile_scores(pool.patterns.toarray(), guesses, 3)
    prior -= prior.mean(axis=1, keepdims=True)
    prior *= first.std() / prior.std()
    kernel = kernel_of(pool, SEEDS)
    dual = literal_hinge(kernel[SEEDS], targets - prior[SEEDS], TRUTH[SEEDS], 0.7 * (1 - 9.6 / 212))
    assert_allclose(np.diff(fit.scores), np.diff(prior + kernel @ dual), atol=3e-3)


def posterior(F, rows):
    """Return the covariance of all rows' scores, and of the weights, given labels at `rows`."""
    C = np.linalg.inv(np.eye(F.shape[1]) + F[rows].T @ F[rows] / smoothed_criteria._NOISE)
    return F @ C @ F.T, C


@pytest.mark.parametrize("picked", [[], [30, 31, 50]])
def test_variance_is_the_fall_in_the_doubtful_rows_variance(pool, fit, picked):
    criterion, F = Variance(pool.features, SEEDS, fit.leads, 3), pool.features.astype(float)
    for row in picked:
        criterion.assume(row)
    doubt = np.exp(-smoothed_criteria._DOUBT * fit.leads) * (np.arange(90) >= 12)
    left = [doubt @ posterior(F, [*SEEDS, *picked, row])[0].diagonal() for row in range(90)]
    fall = doubt @ posterior(F, [*SEEDS, *picked])[0].diagonal() - left
    assert_allclose(criterion.values(), (fall + 0.2 * 12 / 42 * doubt) / 90, rtol=1e-3)


@pytest.mark.parametrize("picked", [[], [30, 31, 50]])
def test_rotation_is_the_expected_angle_of_the_weights(pool, fit, picked):
    criterion, F, W = Rotation(fit), pool.features.astype(float), fit.feature_weights[:, :3]
    for row in picked:
        criterion.assume(row)
    expected, proba = np.zeros(90), softmax(SHARPNESS * fit.scores, axis=1)
    for row, k in np.ndindex(90, 3):
        gain = posterior(F, [*SEEDS, *picked, row])[1] @ F[row] / smoothed_criteria._NOISE
        error = np.eye(3)[k] - fit.scores[row]
        turned = W + np.outer(gain, error - error.mean())
        cosine = np.vdot(W, turned) / np.linalg.norm(W) / np.linalg.norm(turned)
        expected[row] += proba[row, k] * (1 - abs(cosine))
    assert_allclose(criterion.values(), expected, rtol=2e-3)


def test_margin_is_the_lead_plus_the_share_of_variance_that_the_batch_explains(pool, fit):
    criterion, F = Margin(fit), pool.features.astype(float)
    lead = np.diff(np.sort(fit.scores)[:, -2:])[:, 0]
    assert_allclose(criterion.values(), -lead)
    criterion.assume(40)
    before, after = (posterior(F, rows)[0].diagonal() for rows in (SEEDS, [*SEEDS, 40]))
    assert_allclose(criterion.values(), after / before - 1 - lead, atol=1e-5)
    assert criterion.values().min() > criterion.floor


@pytest.mark.parametrize("kind", [Variance, Margin, Rotation])
def test_a_criterion_on_some_rows_keeps_their_values(pool, fit, kind):
    whole = kind(pool.features, SEEDS, fit.leads, 3) if kind is Variance else kind(fit)
    rows = np.array([70, 20, 33, 41])
    part = whole.narrowed(rows)
    part.assume(1)
    for row in 41, 20:
        whole.assume(row)
    assert_allclose(part.values(), whole.values()[rows], rtol=1e-4)


def test_the_forms_of_many_rows_equal_those_of_few(pool):
    F, metric = pool.features, np.cov(pool.features.T)
    few, many = (smoothed_criteria.Posterior(A, F[SEEDS], metric) for A in (F, np.tile(F, (50, 1))))
    assert_allclose(many.variances[-90:], few.variances, rtol=1e-4)
    assert_allclose(many.effects[-90:], few.effects, rtol=1e-4)


@quick
@given(st.lists(st.lists(st.integers(-2, 2), min_size=4, max_size=4), min_size=1))
def test_best_two_agrees_with_sorting(rows):
    scores = np.array(rows, dtype=np.float32)
    best, leads = best_two(scores, 4)
    assert_array_equal(best, scores.argmax(axis=1))
    assert_array_equal(leads, np.diff(np.sort(scores)[:, -2:])[:, 0])


def test_an_even_sample_is_not_in_step_with_alternating_classes():
    assert_allclose(np.bincount(evenly(np.arange(4000), 1000) % 4), 250, atol=10)
