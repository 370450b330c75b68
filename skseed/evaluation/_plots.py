"""Displays in scikit-learn's style. Only drawing needs Matplotlib."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skseed._typing import Data
from skseed.estimators._labels import read_seeds
from skseed.evaluation._results import Simulation
from skseed.selection._pool_fit import missing_label_of, split_pipeline


def require_pyplot() -> Any:
    """Return `matplotlib.pyplot`, or say how to get it."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need Matplotlib: pip install matplotlib") from error
    return pyplot


def _axes(ax: Any) -> Any:
    return require_pyplot().subplots(layout="constrained")[1] if ax is None else ax


def _literal(text: Any) -> str:
    """Keep Matplotlib from reading a name with dollar signs as a formula."""
    return str(text).replace("$", r"\$")


def _score_label(name: str) -> str:
    if name in ("mrr", "mean_reciprocal_rank_scorer"):
        return "Mean reciprocal rank"
    return _literal(name.replace("_", " ").capitalize())


def _count_on_x(ax: Any, label: str) -> None:
    ax.set_xlabel(label)
    ax.locator_params(axis="x", integer=True)


class LabelCurveDisplay:
    """Learning curves: the score of each selector against the labels spent.

    Create it with `from_simulation` or `Simulation.plot`.

    Parameters
    ----------
    curves : DataFrame
        As `Simulation.curves` returns it.
    all_used : Series, default=None
        Each selector's score with all the labels, drawn as a dashed line.
    score_name : str, default="score"
        The name of the metric.

    Attributes
    ----------
    ax_, figure_ : Axes, Figure
        Where the curves were drawn.
    lines_, fill_between_, all_used_lines_ : list
        The artists of the means, the confidence intervals and the dashed lines.

    Examples
    --------
    >>> from skseed import LabelCurveDisplay, LaplacianLabelPropagation, simulate
    >>> X, y = [[2, 0], [1, 0], [3, 1], [0, 1], [0, 2], [1, 3]], [0, 0, 0, 1, 1, 1]
    >>> result = simulate(X, y, {"EMR": LaplacianLabelPropagation()}, n_trials=2)
    >>> LabelCurveDisplay.from_simulation(result, "mrr").ax_.get_ylabel()
    'Mean reciprocal rank'
    """

    def __init__(
        self, *, curves: pd.DataFrame, all_used: pd.Series | None = None, score_name: str = "score"
    ) -> None:
        self.curves = curves
        self.all_used = all_used
        self.score_name = score_name

    @classmethod
    def from_simulation(
        cls,
        simulation: Simulation,
        metric: str | None = None,
        *,
        confidence: float = 0.95,
        ax: Any = None,
        **line_kw: Any,
    ) -> Self:
        """Draw the curves of a simulation.

        Parameters
        ----------
        simulation : Simulation
            What `simulate` returned.
        metric : str, default=None
            One of its metrics; by default the first.
        confidence : float, default=0.95
            The level of the shaded intervals.
        ax : Axes, default=None
            Where to draw; by default a new figure.
        **line_kw : dict
            Passed to ``Axes.plot``.

        Returns
        -------
        LabelCurveDisplay
            Holds the figure and the values drawn.
        """
        return cls(
            curves=simulation.curves(metric, confidence=confidence),
            all_used=simulation._ceilings(metric).dropna(),
            score_name=simulation._metric(metric),
        ).plot(ax, **line_kw)

    def plot(self, ax: Any = None, **line_kw: Any) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : Axes, default=None
            Where to draw; by default a new figure.
        **line_kw : dict
            Passed to ``Axes.plot``.

        Returns
        -------
        LabelCurveDisplay
            This display.
        """
        ax, lines, self.fill_between_ = _axes(ax), {}, []
        for name, curve in self.curves.groupby("selector", sort=False):
            budgets = curve.index.get_level_values("n_labels")
            style = {"marker": ".", "label": _literal(name)} | line_kw
            (lines[name],) = ax.plot(budgets, curve["mean"], **style)
            band = {"color": lines[name].get_color(), "alpha": 0.15, "linewidth": 0}
            self.fill_between_.append(ax.fill_between(budgets, curve["low"], curve["high"], **band))
        self.lines_, self.all_used_lines_ = list(lines.values()), []
        # Selectors with one estimator share a line, which is named after the first.
        levels = [] if self.all_used is None else self.all_used.groupby(self.all_used, sort=False)
        for level, group in levels:
            label, color = "All used", "0.3"
            if len(levels) > 1:
                label += f" ({_literal(group.index[0])})"
                color = lines[group.index[0]].get_color()
            self.all_used_lines_.append(ax.axhline(level, ls="--", lw=1, c=color, label=label))
        _count_on_x(ax, "Labels")
        ax.set_ylabel(_score_label(self.score_name))
        handles = self.lines_ + self.all_used_lines_
        beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        ax.legend(handles=handles, **(beside if len(handles) > 5 else {}))
        self.ax_, self.figure_ = ax, ax.figure
        return self


class BetaCurveDisplay:
    """The cross-validated score against β, with a band of one standard deviation over the folds.

    Create it with `from_search`.

    Parameters
    ----------
    betas : array-like of shape (n_betas,)
        The values tried, ascending.
    scores : array-like of shape (n_betas, n_folds)
        The score of each in each fold.
    score_name : str, default="score"
        The name of the metric.

    Attributes
    ----------
    ax_, figure_ : Axes, Figure
        Where the curve was drawn.
    line_, fill_between_, best_ : Artist
        The means, the band, and the line that marks the best β.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from skseed import BetaCurveDisplay, LaplacianLabelPropagation
    >>> X, y = [[2, 0], [3, 1], [0, 1], [1, 3]], [0, 0, 1, 1]
    >>> search = GridSearchCV(LaplacianLabelPropagation(), {"beta": [0.01, 1, 100]}, cv=2)
    >>> BetaCurveDisplay.from_search(search.fit(X, y)).scores.shape
    (3, 2)
    """

    def __init__(self, *, betas: Any, scores: Any, score_name: str = "score") -> None:
        self.betas = betas
        self.scores = scores
        self.score_name = score_name

    @classmethod
    def from_search(
        cls, search: Any, metric: str | None = None, *, ax: Any = None, **line_kw: Any
    ) -> Self:
        """Draw the results of a search over β.

        Parameters
        ----------
        search : GridSearchCV or RandomizedSearchCV
            Fitted, with one parameter named ``beta`` at any depth. If others were varied too,
            each β is shown with the values that suit it best.
        metric : str, default=None
            The scorer to show, if the search had several; by default the first.
        ax : Axes, default=None
            Where to draw; by default a new figure.
        **line_kw : dict
            Passed to ``Axes.plot``.

        Returns
        -------
        BetaCurveDisplay
            Holds the figure and the values drawn.
        """
        check_is_fitted(search, "cv_results_")
        results = pd.DataFrame(search.cv_results_)
        found = [key for key in results if key == "param_beta" or key.endswith("__beta")]
        if len(found) != 1:
            raise ValueError(f"The search must vary one parameter named beta, not {len(found)}.")
        metrics = [
            key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")
        ]
        if (metric := metric or metrics[0]) not in metrics:
            raise ValueError(f"The search has no scorer {metric!r}. Choose from {metrics}.")
        results = results.sort_values(f"mean_test_{metric}", ascending=False, kind="stable")
        best = results.dropna(subset=found).drop_duplicates(found).sort_values(found)
        folds = [f"split{i}_test_{metric}" for i in range(search.n_splits_)]
        if not search.multimetric_:
            scoring = search.scoring or "accuracy"
            metric = scoring if isinstance(scoring, str) else getattr(scoring, "__name__", metric)
        return cls(
            betas=best[found[0]].to_numpy(float), scores=best[folds].to_numpy(), score_name=metric
        ).plot(ax, **line_kw)

    def plot(self, ax: Any = None, **line_kw: Any) -> Self:
        """Draw the curve.

        Parameters
        ----------
        ax : Axes, default=None
            Where to draw; by default a new figure.
        **line_kw : dict
            Passed to ``Axes.plot``.

        Returns
        -------
        BetaCurveDisplay
            This display.
        """
        ax, mean, spread = _axes(ax), np.mean(self.scores, axis=1), np.std(self.scores, axis=1)
        (self.line_,) = ax.plot(self.betas, mean, **{"marker": "."} | line_kw)
        color, best = self.line_.get_color(), self.betas[np.nanargmax(mean)]
        self.fill_between_ = ax.fill_between(
            self.betas, mean - spread, mean + spread, color=color, alpha=0.15, linewidth=0
        )
        self.best_ = ax.axvline(best, ls="--", lw=1, c=color, label=f"Best β = {best:.3g}")
        ax.set(xscale="log", xlabel="β", ylabel=_score_label(self.score_name))
        ax.legend()
        self.ax_, self.figure_ = ax, ax.figure
        return self


class BootstrappingDisplay:
    """Precision, recall and cost in each round of bootstrapping.

    Precision is the share of right answers among the rows answered, and recall among all rows.
    Create it with `from_estimator`.

    Parameters
    ----------
    precision, recall : array-like of shape (n_rounds,)
        From round 0, the seeds, on. Precision is NaN while no row is answered.
    cost : array-like of shape (n_rounds,), default=None
        The cost that the algorithm lowers, if it has one. It gets an axis of its own.

    Attributes
    ----------
    ax_, cost_ax_, figure_ : Axes, Axes or None, Figure
        Where the curves were drawn.
    lines_ : list
        The lines of precision, recall and any cost.

    Examples
    --------
    >>> from skseed import BootstrappingDisplay
    >>> display = BootstrappingDisplay(precision=[1, 0.9, 0.8], recall=[0.1, 0.5, 0.7]).plot()
    >>> [line.get_label() for line in display.lines_]
    ['Precision', 'Recall']
    """

    def __init__(self, *, precision: Any, recall: Any, cost: Any = None) -> None:
        self.precision = precision
        self.recall = recall
        self.cost = cost

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Data, y: Any, *, ax: Any = None, **line_kw: Any
    ) -> Self:
        """Score every round of a fitted estimator on labelled rows, and draw the result.

        Parameters
        ----------
        estimator : estimator
            A fitted classifier with ``staged_predict`` and ``history_``, such as
            `YarowskyClassifier`, or a pipeline that ends in one.
        X : array-like of length n_samples
            Rows to test on.
        y : array-like of shape (n_samples,)
            Their labels. Unlabelled rows are ignored.
        ax : Axes, default=None
            Where to draw; by default a new figure.
        **line_kw : dict
            Passed to ``Axes.plot``.

        Returns
        -------
        BootstrappingDisplay
            Holds the figure and the values drawn.
        """
        truth = read_seeds(X, y, missing_label_of(estimator))
        steps, final = split_pipeline(estimator)
        if not hasattr(final, "staged_predict"):
            raise TypeError(
                f"{type(final).__name__} does not learn in rounds: it has no staged_predict. Pass "
                "a bootstrapping classifier such as YarowskyClassifier."
            )
        for step in steps:
            X = step.transform(X)
        labels = truth.decode()[truth.known]
        rounds = (np.asarray(p, dtype=object)[truth.known] for p in final.staged_predict(X))
        right, answered = np.array([((p == labels).sum(), pd.notna(p).sum()) for p in rounds]).T
        history = getattr(final, "history_", {})
        return cls(
            precision=right / np.where(answered, answered, np.nan),
            recall=right / len(labels),
            cost=np.asarray(history["cost"]) if "cost" in history else None,
        ).plot(ax, **line_kw)

    def plot(self, ax: Any = None, **line_kw: Any) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : Axes, default=None
            Where to draw; by default a new figure.
        **line_kw : dict
            Passed to ``Axes.plot``.

        Returns
        -------
        BootstrappingDisplay
            This display.
        """
        ax, self.cost_ax_ = _axes(ax), None
        style = {"marker": "." if len(self.recall) <= 50 else ""} | line_kw
        self.lines_ = [
            *ax.plot(self.precision, **{"label": "Precision"} | style),
            *ax.plot(self.recall, **{"label": "Recall"} | style),
        ]
        _count_on_x(ax, "Round")
        ax.set(ylabel="Precision and recall", ylim=(0, 1.02))
        if self.cost is not None:
            self.cost_ax_ = ax.twinx()
            cost = np.where(np.isfinite(self.cost), self.cost, np.nan)
            self.lines_ += self.cost_ax_.plot(cost, **{"label": "Cost", "color": "0.4"} | style)
            self.cost_ax_.set(ylabel="Cost", ylim=(0, None))
        # Above the axes, since the curves of two scales leave no place that is surely free.
        ax.legend(
            handles=self.lines_, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False
        )
        self.ax_, self.figure_ = ax, ax.figure
        return self
