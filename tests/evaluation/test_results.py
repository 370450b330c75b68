from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats


def test_curves_have_students_intervals(simulation):
    trials = simulation.scores["accuracy"].to_numpy()[-5:]
    interval = stats.ttest_1samp(trials, 0).confidence_interval(0.9)
    assert_allclose(simulation.curves(confidence=0.9).loc["fast", 40], [0.9, *interval])


def test_one_trial_has_no_interval(simulation):
    curves = replace(simulation, scores=simulation.scores.query("trial == 0")).curves()
    assert curves.isna().all().tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("target", "needed"),
    [
        (0.1, [10, 10]),
        (0.6, [20, 15]),
        (0.655, [26, 18]),
        (0.9, [np.nan, 40]),
        (None, [np.nan, 35]),
    ],
)
def test_labels_needed(simulation, target, needed):
    assert_array_equal(simulation.labels_needed(target)[["slow", "fast"]], needed)


def test_compare_names_the_better_selector(simulation):
    tie, win = simulation.compare([10, 40]).itertuples(index=False)
    assert (tie.difference, tie.p_value) == (0, 1)
    # Of the 252 ways to rank five against five, two separate them completely.
    assert win == (40, "fast", "slow", pytest.approx(0.1), pytest.approx(2 / 252))
    assert simulation.compare(metric="mrr")[["n_labels", "p_value"]].values.tolist() == [[40, 1]]


def test_what_was_not_scored_is_refused(simulation):
    with pytest.raises(ValueError, match=r"Choose from \[10, 20, 40\]"):
        simulation.compare(30)
    with pytest.raises(ValueError, match="'f1' was not scored"):
        simulation.curves("f1")
    with pytest.raises(ValueError, match="confidence"):
        simulation.curves(confidence=95)
    with pytest.raises(ValueError, match="all_used=True"):
        replace(simulation, all_used=simulation.all_used * np.nan).labels_needed()
