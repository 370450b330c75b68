"""The scores of a simulation, and the summaries drawn from them."""

from dataclasses import dataclass
from itertools import combinations
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.utils import check_scalar

from skseed._typing import Array

if TYPE_CHECKING:
    from skseed.evaluation._plots import LabelCurveDisplay


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """The result of `simulate`.

    Attributes
    ----------
    scores : DataFrame
        A column for each metric, indexed by ``selector``, ``n_labels`` and ``trial``.
    all_used : DataFrame
        The same, by ``selector`` and ``trial``, once every row that may be asked for is labelled.
    queries : dict
        For each selector, an array of shape (n_trials, largest budget) of the rows in the order
        labelled, starting seeds first.

    Examples
    --------
    >>> from skseed import LaplacianLabelPropagation, load_scipy_docstrings, simulate
    >>> texts, labels = load_scipy_docstrings(return_X_y=True)
    >>> selectors = {"EMR": LaplacianLabelPropagation()}
    >>> result = simulate(texts, labels, selectors, budgets=[10, 30], n_trials=3, random_state=0)
    >>> result.curves().loc["EMR", "mean"].is_monotonic_increasing
    True
    """

    scores: pd.DataFrame
    all_used: pd.DataFrame
    queries: dict[str, Array]

    def __repr__(self) -> str:
        means = self.scores.groupby(["selector", "n_labels"], sort=False).mean()
        n_trials = len(self.scores.index.unique("trial"))
        return f"Simulation, mean of {n_trials} trial(s):\n{means.round(3)}"

    def _metric(self, metric: str | None) -> str:
        names = self.scores.columns.tolist()
        if metric is not None and metric not in names:
            raise ValueError(
                f"{metric!r} was not scored. Choose from {names}, or add it to scoring."
            )
        return names[0] if metric is None else metric

    def _ceilings(self, metric: str | None) -> pd.Series:
        return self.all_used[self._metric(metric)].groupby("selector", sort=False).mean()

    def curves(self, metric: str | None = None, *, confidence: float = 0.95) -> pd.DataFrame:
        """Return the mean score at each budget, with its confidence interval.

        Parameters
        ----------
        metric : str, default=None
            A column of `scores`; by default the first.
        confidence : float, default=0.95
            The level of the interval, from Student's t over the trials.

        Returns
        -------
        DataFrame
            ``mean``, ``low`` and ``high``, indexed by ``selector`` and ``n_labels``. With a
            single trial, ``low`` and ``high`` are NaN.
        """
        check_scalar(
            confidence, "confidence", Real, min_val=0, max_val=1, include_boundaries="neither"
        )
        trials = self.scores[self._metric(metric)].groupby(["selector", "n_labels"], sort=False)
        mean = trials.mean()
        half = trials.sem() * stats.t.ppf((1 + confidence) / 2, trials.count() - 1)
        return pd.DataFrame({"mean": mean, "low": mean - half, "high": mean + half})

    def labels_needed(self, target: float | None = None, metric: str | None = None) -> pd.Series:
        """Return how many labels each selector's mean curve takes to first reach a score.

        Parameters
        ----------
        target : float, default=None
            The score to reach. By default each selector's own mean in `all_used`.
        metric : str, default=None
            A column of `scores`; by default the first.

        Returns
        -------
        Series
            For each selector the number of labels, interpolated between the budgets and rounded
            up, or NaN if the largest budget is not enough.
        """
        means, targets = self.curves(metric)["mean"], self._ceilings(metric)
        if target is not None:
            targets[:] = check_scalar(target, "target", Real)
        elif targets.isna().any():
            raise ValueError("Pass a target, or simulate with all_used=True.")
        needed = [_first_crossing(means[name], level) for name, level in targets.items()]
        return pd.Series(needed, targets.index, dtype=float, name="n_labels")

    def compare(self, budgets: Any = None, metric: str | None = None) -> pd.DataFrame:
        """Test each pair of selectors against each other, by Mann-Whitney's U over the trials.

        Parameters
        ----------
        budgets : int or array-like of int, default=None
            Some of the budgets that were scored; by default the largest.
        metric : str, default=None
            A column of `scores`; by default the first.

        Returns
        -------
        DataFrame
            A row for each budget and pair: ``n_labels``, the ``better`` and the ``worse``
            selector by mean score, the ``difference`` of their means, and the two-sided
            ``p_value``, which is not corrected for the number of tests.
        """
        table = self.scores[self._metric(metric)].unstack("trial")
        scored = self.scores.index.unique("n_labels").tolist()
        rows = []
        for budget in scored[-1:] if budgets is None else np.ravel(budgets).tolist():
            if budget not in scored:
                raise ValueError(
                    f"Nothing was scored at {budget!r} labels. Choose from {scored}, or add it to "
                    "simulate's budgets."
                )
            trials = table.xs(budget, level="n_labels")
            means = trials.mean(axis=1).sort_values(ascending=False, kind="stable")
            for better, worse in combinations(means.index, 2):
                ours, theirs = trials.loc[better], trials.loc[worse]
                all_equal = np.ptp([ours, theirs]) == 0
                p_value = 1.0 if all_equal else stats.mannwhitneyu(ours, theirs).pvalue
                rows.append((budget, better, worse, means[better] - means[worse], p_value))
        return pd.DataFrame(rows, columns=["n_labels", "better", "worse", "difference", "p_value"])

    def plot(self, metric: str | None = None, **kwargs: Any) -> "LabelCurveDisplay":
        """Draw the learning curves. This needs Matplotlib.

        Parameters
        ----------
        metric : str, default=None
            A column of `scores`; by default the first.
        **kwargs : dict
            Passed to `LabelCurveDisplay.from_simulation`.

        Returns
        -------
        LabelCurveDisplay
            Holds the figure.
        """
        from skseed.evaluation._plots import LabelCurveDisplay

        return LabelCurveDisplay.from_simulation(self, metric, **kwargs)


def _first_crossing(curve: pd.Series, target: float) -> float:
    # Equal scores may have been summed in a different order.
    reached = np.flatnonzero(curve >= target - 1e-12)
    if not len(reached):
        return np.nan
    step = curve.iloc[max(reached[0] - 1, 0) : reached[0] + 1]
    return float(np.ceil(np.interp(target, step, step.index) - 1e-9))
