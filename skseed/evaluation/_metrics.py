"""Mean reciprocal rank, as a metric and as a scorer."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array, check_consistent_length

from skseed._typing import Array, Data
from skseed.estimators._labels import Labels, read_labels
from skseed.selection._pool_fit import missing_label_of


def _reciprocal_ranks(scores: Array, columns: Array) -> Array:
    """Return 1/rank of each row's given column, averaged over the ranks that it is tied for."""
    own = np.take_along_axis(scores, columns[:, None], axis=1)
    above, tied = (scores > own).sum(axis=1), (scores == own).sum(axis=1)
    harmonic = np.append(0, np.cumsum(1 / np.arange(1, scores.shape[1] + 1)))
    return (harmonic[above + tied] - harmonic[above]) / tied


def _read_scores(y_score: Any) -> Array:
    if np.ndim(y_score) == 1:
        raise ValueError(
            "y_score needs a column for each class, also when there are two. In a search or in "
            "cross-validation, pass scoring=mean_reciprocal_rank_scorer."
        )
    # Log probabilities may be infinite, and still have an order.
    scores = check_array(y_score, ensure_all_finite=False, input_name="y_score")
    if np.isnan(scores).any():
        raise ValueError("y_score contains NaN, which has no rank.")
    return scores


def _columns_of(truth: Labels, labels: Any) -> Array:
    """Return the place of each of the true classes in `labels`, or -1."""
    index = pd.Index(labels, dtype=object)
    if not index.is_unique:
        raise ValueError(
            f"labels must name each column once; it repeats {index.value_counts().idxmax()!r}."
        )
    return index.get_indexer(truth.classes.astype(object))


def mean_reciprocal_rank(
    y_true: Any, y_score: Any, labels: Any = None, *, sample_weight: Any = None
) -> float:
    """Return the mean of 1/rank of the true class, when classes are ranked by score.

    A class that is tied with others gets the mean over their possible orders, so equal scores
    earn what a guess would.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true class of every row.
    y_score : array-like of shape (n_samples, n_classes)
        Probabilities or other scores; higher means likelier.
    labels : array-like of shape (n_classes,), default=None
        The class of each column of `y_score`. By default the classes in `y_true`, sorted.
    sample_weight : array-like of shape (n_samples,), default=None
        Weight of each row.

    Returns
    -------
    float
        Between 1/n_classes, if the true class is always last, and 1.

    See Also
    --------
    mean_reciprocal_rank_scorer : The same measure of a fitted classifier.

    Examples
    --------
    >>> from skseed import mean_reciprocal_rank
    >>> mean_reciprocal_rank(["cat", "dog"], [[0.9, 0.1], [0.6, 0.4]])
    0.75
    >>> mean_reciprocal_rank(["cat"], [[0.5, 0.5]], labels=["cat", "dog"])
    0.75
    """
    truth, scores = read_labels(y_true, None), _read_scores(y_score)
    check_consistent_length(truth.codes, scores, sample_weight)
    if not truth.known.all():
        raise ValueError(f"y_true has no label in row {truth.known.argmin()}. Leave such rows out.")
    labels = truth.classes if labels is None else labels
    if len(labels) != scores.shape[1]:
        raise ValueError(
            f"y_score has {scores.shape[1]} columns for {len(labels)} classes. Pass "
            "labels=model.classes_, and leave any unlabelled rows out of y_true."
        )
    columns = _columns_of(truth, labels)
    if (columns < 0).any():
        raise ValueError(
            f"y_true holds {truth.classes[columns < 0].tolist()[:10]}, which labels lacks. Give "
            "every class a column, or use mean_reciprocal_rank_scorer."
        )
    return float(np.average(_reciprocal_ranks(scores, columns[truth.codes]), weights=sample_weight))


def mean_reciprocal_rank_scorer(estimator: Any, X: Data, y: Any) -> float:
    """Return a classifier's mean reciprocal rank. Pass this function as ``scoring``.

    Unlabelled rows are ignored. A row of a class that the classifier has never seen counts as 0.

    Parameters
    ----------
    estimator : estimator
        A fitted classifier with ``predict_proba`` or ``decision_function``.
    X : array-like of length n_samples
        Rows to predict.
    y : array-like of shape (n_samples,)
        Their labels.

    Returns
    -------
    float
        Between 0 and 1; higher is better.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from skseed import LaplacianLabelPropagation, mean_reciprocal_rank_scorer
    >>> X, y = [[2, 0], [1, 0], [0, 1], [0, 2]], ["a", "a", "b", "b"]
    >>> model = LaplacianLabelPropagation()
    >>> cross_val_score(model, X, y, cv=2, scoring=mean_reciprocal_rank_scorer).tolist()
    [1.0, 1.0]
    """
    if hasattr(estimator, "predict_proba"):
        scores = estimator.predict_proba(X)
    elif (scores := estimator.decision_function(X)).ndim == 1:
        scores = np.column_stack([-scores, scores])
    classes = np.asarray(estimator.classes_).tolist()
    marker = missing_label_of(estimator)
    truth = read_labels(y, None if marker in classes else marker, warn=False)
    check_consistent_length(truth.codes, scores)
    if not truth.known.any():
        raise ValueError("y has no labelled row to score on. Use SeedKFold or WithPool.")
    if (truth.classes.dtype.kind == "U") != isinstance(classes[0], str):
        raise ValueError(
            f"y holds labels like {truth.classes.tolist()[0]!r}, but the classifier's are like "
            f"{classes[0]!r}. Use one kind for both."
        )
    columns = _columns_of(truth, classes)[truth.codes[truth.known]]
    ranks = _reciprocal_ranks(_read_scores(scores)[truth.known], columns)
    return float(np.mean(ranks * (columns >= 0)))
