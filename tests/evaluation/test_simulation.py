import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.svm import LinearSVC

from skseed import (
    LaplacianLabelPropagation,
    SeedSelector,
    emr_sampling,
    margin_sampling,
    mean_reciprocal_rank,
    random_sampling,
    simulate,
)
from tests.reference import Paper, documents, topics

X, TRUTH = topics(noise=0.6)
MODEL = LaplacianLabelPropagation()
SELECTORS = {
    "Random": SeedSelector(MODEL, random_sampling),
    "Margin": SeedSelector(MODEL, margin_sampling),
    "EMR": SeedSelector(MODEL, emr_sampling),
}


def run(rows=X, y=TRUTH, selectors=SELECTORS, **options):
    options = {"budgets": [3, 7, 12], "n_trials": 2, "random_state": 0} | options
    return simulate(rows, y, selectors, **options)


def labelled(rows):
    return np.where(np.isin(np.arange(len(TRUTH)), rows), TRUTH, -1)


def run_and_find_test_rows(**options):
    """The rows that are never asked for, when the budget is the whole pool, are the test rows."""
    result = run(budgets=[3, 7, 12, 60], test=1 / 3, **options)
    return result, [np.setdiff1d(np.arange(90), order) for order in result.queries["Random"]]


def test_picks_and_scores_follow_the_papers_equations():
    result, tests = run_and_find_test_rows()
    for name, orders in result.queries.items():
        for trial, (order, test) in enumerate(zip(orders, tests, strict=True)):
            assert_array_equal(np.bincount(TRUTH[test]), [10, 10, 10])
            assert not np.isin(order, test).any()
            for budget in 3, 7, 12, 60:
                paper = Paper(X, labelled(order[:budget]), beta=0.01)
                accuracy = np.mean(paper.proba[test].argmax(axis=1) == TRUTH[test])
                expected = accuracy, mean_reciprocal_rank(TRUTH[test], paper.proba[test])
                assert_allclose(result.scores.loc[name, budget, trial], expected)
                if name != "Random" and budget < 60:
                    goodness = paper.emr() if name == "EMR" else paper.margin()
                    assert goodness[order[budget]] >= goodness[order[budget:]].max() - 1e-7
            assert_allclose(result.all_used.loc[name, trial], expected)


def test_all_used_does_not_depend_on_the_budget():
    assert_allclose(run(test=1 / 3).all_used, run_and_find_test_rows()[0].all_used)
    assert run(all_used=False).all_used.isna().all(axis=None)


def test_selectors_share_seeds_and_trials_do_not():
    seeds = [orders[:, :6] for orders in run(n_seeds=2, budgets=8).queries.values()]
    assert_array_equal(seeds[1:], seeds[:-1])
    assert_array_equal(TRUTH[seeds[0]], [[0, 0, 1, 1, 2, 2]] * 2)
    assert set(seeds[0][0]) != set(seeds[0][1])


def test_random_picks_differ_between_trials():
    first, second = run(n_seeds=0, test="pool").queries["Random"]
    assert len(np.intersect1d(first, second)) < 6


@pytest.mark.parametrize("batch_size", [1, 4])
def test_picks_do_not_depend_on_the_budgets_scored(batch_size):
    few, many = (run(budgets=b, batch_size=batch_size) for b in ([13], range(3, 14)))
    for name in SELECTORS:
        assert_array_equal(few.queries[name], many.queries[name])
        assert len(set(few.queries[name][0])) == 13
    assert_allclose(few.scores, many.scores.xs(13, level="n_labels"))


def test_any_number_of_jobs_gives_one_result():
    selectors = SELECTORS | {"Forest": RandomForestClassifier(3), "Default": SeedSelector()}
    serial, parallel = (run(selectors=selectors, n_jobs=n, budgets=[3, 7]) for n in (1, 2))
    pd.testing.assert_frame_equal(serial.scores, parallel.scores, check_exact=True)
    for name in selectors:
        assert_array_equal(serial.queries[name], parallel.queries[name])
    assert selectors["Forest"].random_state is None


def test_one_graph_serves_every_strategy_and_trial(monkeypatch):
    built, make = [], LaplacianLabelPropagation._make_graph
    monkeypatch.setattr(type(MODEL), "_make_graph", lambda self: built.append(self) or make(self))
    run(documents(X), selectors=SELECTORS | {"Far": LaplacianLabelPropagation(beta=10)})
    assert [model.beta for model in built] == [0.01, 10]


def test_the_pool_is_scored_with_its_given_labels():
    result = run(test="pool", budgets=[5, 90])
    given = labelled(result.queries["EMR"][0, :5])
    predicted = np.where(given < 0, Paper(X, given, 0.01).proba.argmax(axis=1), given)
    assert result.scores.loc[("EMR", 5, 0), "accuracy"] == np.mean(predicted == TRUTH)
    assert (result.scores.xs(90, level="n_labels") == 1).all(axis=None)


def test_new_rows_and_any_scorer():
    X_test, y_test = topics(40, noise=0.6, seed=1)

    def first_rows(model, rows, y):
        return model.score(rows[:10], y[:10])

    result = run(test=(X_test, y_test), scoring=["f1_macro", first_rows])
    model = LaplacianLabelPropagation().fit(X, labelled(result.queries["EMR"][1, :7]))
    expected = f1_score(y_test, model.predict(X_test), average="macro")
    assert result.scores.loc["EMR", 7, 1].to_dict() == pytest.approx(
        {"f1_macro": expected, "first_rows": first_rows(model, X_test, y_test)}
    )


def test_a_cold_start_is_scored_before_every_class_is_found():
    svm = SeedSelector(LinearSVC(), random_sampling)
    scoring = {"right": "accuracy", "rank": "mrr"}
    result = run(selectors=SELECTORS | {"SVM": svm}, n_seeds=0, budgets=[1, 2, 40], scoring=scoring)
    first = result.scores.xs(1, level="n_labels")
    assert_allclose(first, [[1 / 3, (1 + 2 * (1 / 2 + 1 / 3) / 2) / 3]] * 8)
    assert (result.scores.xs(40, level="n_labels") > first).all(axis=None)


def test_binary_scorers_and_minus_one_as_a_class():
    rows, truth = topics(n_classes=2)
    selectors = {"EMR": MODEL, "SVM": SeedSelector(LinearSVC(), random_sampling)}
    result = run(rows, 2 * truth - 1, selectors, scoring=["roc_auc", "mrr"], missing_label=None)
    assert (result.all_used > 0.9).all(axis=None)


def test_text_in_a_shuffled_series_is_read_by_position():
    texts, names, index = documents(X), np.array(["a", "b", "c"])[TRUTH], np.arange(90)[::-1]
    result = run(pd.Series(texts, index), pd.Series(names, index))
    pd.testing.assert_frame_equal(result.scores, run(texts, TRUTH).scores)


@pytest.mark.parametrize(
    ("budget", "scored"), [(3, [3]), (10, [3, 5, 7, 10]), (33, [3, 5, 7, 10, 15, 20, 30, 33])]
)
def test_one_budget_stands_for_round_numbers_up_to_it(budget, scored):
    result = run(selectors={"Random": SELECTORS["Random"]}, budgets=budget, n_trials=1)
    assert result.scores.index.unique("n_labels").tolist() == scored


def test_defaults_fit_a_small_pool():
    result = simulate(documents(X[:24]), TRUTH[:24], n_trials=1)
    assert result.scores.index.unique("selector").tolist() == ["Default", "Random"]
    assert result.scores.index.unique("n_labels")[[0, -1]].tolist() == [3, 18]


@pytest.mark.parametrize(("terminal", "progress"), [("1", True), ("1", False), ("0", True)])
def test_progress_goes_to_a_terminal_only(terminal, progress, monkeypatch, capsys):
    monkeypatch.setattr("rich.console.Console.is_terminal", terminal == "1")
    monkeypatch.setenv("TERM", "xterm")
    run(progress=progress, n_trials=1)
    out, err = capsys.readouterr()
    assert (out, "Simulating" in err) == ("", terminal == "1" and progress)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budgets": 67}, "67 labels is larger than the pool: 66 rows"),
        ({"budgets": [2, 10]}, "the least is 3"),
        ({"budgets": 0.5}, "whole numbers"),
        ({"budgets": []}, "whole numbers"),
        ({"y": [*TRUTH[:-1], 7]}, "class 7 has only one member"),
        ({"n_seeds": 30}, "only 30 members, and 2 more"),
        ({"y": [*TRUTH[:-1], -1]}, "unlabelled row.* position 89"),
        ({"y": [None, *TRUTH[1:]]}, "unlabelled row.* position 0"),
        ({"y": None}, "true label of every row"),
        ({"y": TRUTH * 0}, "two or more classes"),
        ({"y": TRUTH[1:]}, "inconsistent numbers"),
        ({"test": 1.0}, "test must be"),
        ({"test": (X[:2], [0, None])}, "y_test has 1 unlabelled"),
        ({"test": (X[:2], ["a", "b"])}, "mix strings and numbers"),
        ({"test": (X[:0], [])}, "no rows"),
        ({"test": (X[:2, :5], [0, 1])}, "5 features"),
        ({"scoring": "luck"}, "luck"),
        ({"scoring": []}, "one or more scorers"),
        ({"scoring": ["mrr", "mrr"]}, "repeats a name"),
        ({"n_trials": 0}, "n_trials"),
        ({"batch_size": 0}, "batch_size"),
        ({"selectors": [MODEL]}, "dict of names"),
        ({"selectors": {"A": MODEL, "B": SeedSelector(LinearSVC(), emr_sampling)}}, "LinearSVC"),
    ],
)
def test_bad_input_is_refused_before_any_work(options, message, monkeypatch):
    monkeypatch.setattr(SeedSelector, "fit", lambda *_: pytest.fail("work had started"))
    with pytest.raises((ValueError, TypeError), match=message):
        run(**options)
