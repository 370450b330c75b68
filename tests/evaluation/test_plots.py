import io
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import skseed
from skseed import BetaCurveDisplay, BootstrappingDisplay, LaplacianLabelPropagation, WithPool
from tests.reference import documents, first_labels, topics

pyplot = pytest.importorskip("matplotlib.pyplot")
X, TRUTH = topics(noise=0.6)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def legend(display):
    return [text.get_text() for text in display.ax_.get_legend().get_texts()]


def test_learning_curves_show_means_intervals_and_one_shared_ceiling(simulation):
    ax = pyplot.subplots()[1]
    display = simulation.plot(ax=ax, confidence=0.5, linewidth=3)
    assert display.ax_ is ax
    assert legend(display) == ["slow", "fast", "All used"]
    assert_allclose(display.lines_[1].get_xydata(), [[10, 0.5], [20, 0.7], [40, 0.9]])
    assert display.lines_[1].get_linewidth() == 3
    top = display.fill_between_[1].get_paths()[0].vertices[:, 1].max()
    assert top == simulation.curves(confidence=0.5).loc[("fast", 40), "high"]
    assert_allclose(display.all_used_lines_[0].get_ydata(), 0.85)


def test_each_estimator_has_its_own_ceiling_or_none(simulation):
    ceilings = simulation.all_used.copy()
    ceilings.loc[["fast"], "accuracy"] = 0.95
    display = replace(simulation, all_used=ceilings).plot()
    assert legend(display)[2:] == ["All used (slow)", "All used (fast)"]
    assert legend(replace(simulation, all_used=ceilings * np.nan).plot()) == ["slow", "fast"]


def test_a_name_is_not_read_as_a_formula(simulation):
    names = {"slow": r"$\oops$", "fast": "_fast"}
    tables = {key: getattr(simulation, key).rename(names) for key in ("scores", "all_used")}
    display = replace(simulation, **tables).plot()
    display.figure_.savefig(io.BytesIO())
    assert legend(display)[:2] == [r"\$\oops\$", "_fast"]


def test_beta_curve_takes_the_best_of_the_other_parameters():
    model = WithPool(make_pipeline(CountVectorizer(), LaplacianLabelPropagation()), documents(X))
    beta = "estimator__laplacianlabelpropagation__beta"
    grid = {beta: [100, 0.01, 1], "estimator__countvectorizer__max_features": [10, None]}
    search = GridSearchCV(model, grid, cv=2, scoring=["accuracy", "neg_log_loss"], refit=False)
    results = search.fit(documents(X[:18]), TRUTH[:18]).cv_results_
    display = BetaCurveDisplay.from_search(search, "neg_log_loss")
    scores = results["mean_test_neg_log_loss"]
    best = [[b, scores[results[f"param_{beta}"] == b].max()] for b in (0.01, 1, 100)]
    assert_allclose(display.line_.get_xydata(), best)
    assert display.best_.get_xdata()[0] == results[f"param_{beta}"][scores.argmax()]
    with pytest.raises(ValueError, match="no scorer 'f1'"):
        BetaCurveDisplay.from_search(search, "f1")


def test_beta_curve_needs_a_fitted_search_over_beta():
    search = GridSearchCV(LaplacianLabelPropagation(), {"missing_label": [-1]}, cv=2)
    with pytest.raises(NotFittedError):
        BetaCurveDisplay.from_search(search)
    with pytest.raises(ValueError, match="one parameter named beta"):
        BetaCurveDisplay.from_search(search.fit(X, TRUTH))


def test_rounds_are_scored_on_labelled_rows_through_a_pipeline():
    texts = documents(X)
    model = make_pipeline(CountVectorizer(), skseed.YarowskyClassifier())
    model.fit(texts, first_labels(TRUTH, 6))
    display = BootstrappingDisplay.from_estimator(model, texts, first_labels(TRUTH, 60))
    rounds = list(model[-1].staged_predict(model[0].transform(texts[:60])))
    right = np.array([sum(map(np.equal, answers, TRUTH)) for answers in rounds])
    answered = [sum(answer in (0, 1, 2) for answer in answers) or np.nan for answers in rounds]
    assert len(rounds) > 1
    assert_allclose(display.lines_[0].get_ydata(), right / answered)
    assert_allclose(display.lines_[1].get_ydata(), right / 60)
    with pytest.raises(TypeError, match="does not learn in rounds"):
        BootstrappingDisplay.from_estimator(LaplacianLabelPropagation().fit(X, TRUTH), X, TRUTH)


def test_cost_has_its_own_axis_and_may_start_infinite():
    display = BootstrappingDisplay(precision=[1, 0.9], recall=[0, 0.5], cost=[np.inf, 7]).plot()
    assert legend(display) == ["Precision", "Recall", "Cost"]
    assert_array_equal(display.cost_ax_.lines[0].get_ydata(), [np.nan, 7])


def test_missing_matplotlib_is_explained(simulation, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        simulation.plot()
