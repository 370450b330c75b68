"""Grow a list of instances from a few seeds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction import DictVectorizer
from sklearn.utils import check_scalar

from skseed._typing import Array, Matrix
from skseed.estimators._laplacian import LaplacianLabelPropagation
from skseed.estimators._pmi import PMITransformer
from skseed.estimators._suggest import listed, suggestion

# A shared pattern is some evidence even where it is no commoner than chance.
_LEAST_WEIGHT = 0.01


def harvest(
    pairs: Any,
    seeds: Iterable[Any],
    negative_seeds: Iterable[Any] = (),
    *,
    n: int | None = None,
    n_patterns: int = 3,
    beta: float = 0.01,
) -> pd.DataFrame:
    """Rank instances by how like the seeds they are, and name the patterns that found them.

    The counts are weighed by `PMITransformer`, and the seeds spread by
    `LaplacianLabelPropagation`, which does not drift away from them.

    Parameters
    ----------
    pairs : DataFrame, iterable of tuples, or mapping
        Rows of ``(instance, pattern)`` or ``(instance, pattern, count)``; repeats add up. A frame's
        columns have these names or this order. A mapping gives each instance a list of patterns,
        or a mapping from patterns to counts.
    seeds : iterable
        Instances of the class that is wanted.
    negative_seeds : iterable, default=()
        Instances that are not wanted. Their score is subtracted.
    n : int, default=None
        The most instances to return. By default, all that the seeds reach.
    n_patterns : int, default=3
        The most patterns to name for an instance.
    beta : float, default=0.01
        How far the seeds spread; see `LaplacianLabelPropagation`.

    Returns
    -------
    DataFrame
        Best first and without the seeds: ``instance``; ``score``, at most 1 in size and negative
        if the negative seeds are closer; ``patterns``, a list of those that add most to it.

    Examples
    --------
    >>> from skseed import harvest
    >>> pairs = {
    ...     "Paris": ["mayor of _", "flights to _", "_ Hilton"],
    ...     "Rome": ["mayor of _", "flights to _"],
    ...     "Spain": ["flights to _", "king of _"],
    ...     "Perez": ["_ Hilton"],
    ...     "Ada": ["_ said"],
    ... }
    >>> harvest(pairs, ["Paris"], negative_seeds=["Perez"], n=2)[["instance", "patterns"]]
      instance                    patterns
    0     Rome  [mayor of _, flights to _]
    1    Spain              [flights to _]
    """
    if n is not None:
        check_scalar(n, "n", Integral, min_val=1)
    check_scalar(n_patterns, "n_patterns", Integral, min_val=0)
    counts = _counts(pairs)
    instances = pd.Index(list(counts), tupleize_cols=False)
    y = _seed_labels(instances, seeds, negative_seeds)
    vectorizer = DictVectorizer(sort=False)
    X = vectorizer.fit_transform(counts.values())
    X = PMITransformer().fit_transform(X) + _LEAST_WEIGHT * X.sign()
    model = LaplacianLabelPropagation(beta).fit(X, y)

    per_seed = model.scores_ / [np.sum(y == label) for label in model.classes_]
    scores = per_seed[:, -1] - per_seed[:, :-1].sum(axis=1)
    found = np.flatnonzero((per_seed[:, -1] > 0) & np.isnan(y))
    scores = scores[found] / (abs(scores[found]).max(initial=0) or 1.0)
    best = np.argsort(-scores, kind="stable")[:n]
    # A pattern that one instance has to itself only echoes that instance's own score.
    leads = model._pattern_leads()[-1] * (np.bincount(X.indices, minlength=X.shape[1]) > 1)
    gains = X[found[best]].multiply(leads).tocsr()
    patterns = _largest_in_rows(gains, n_patterns, vectorizer.feature_names_)
    return pd.DataFrame(
        {"instance": instances[found[best]], "score": scores[best], "patterns": patterns}
    )


def _counts(pairs: Any) -> dict[Any, dict[Any, float]]:
    """Return how often each instance has each pattern."""
    table = _table(pairs)
    if table.iloc[:, :2].isna().to_numpy().any():
        row = table[table.iloc[:, :2].isna().any(axis=1)].iloc[0].tolist()
        raise ValueError(f"The pair {row} lacks an instance or a pattern. Fill it in or drop it.")
    given = table.iloc[:, 2] if table.shape[1] == 3 else pd.Series(1.0, table.index)
    values = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
    if len(odd := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))):
        raise ValueError(
            f"The pair {table.iloc[odd[0]].tolist()} needs a count that is a number and not "
            "negative."
        )
    counts: dict[Any, dict[Any, float]] = defaultdict(lambda: defaultdict(float))
    columns = table.iloc[:, 0].tolist(), table.iloc[:, 1].tolist(), values.tolist()
    for instance, pattern, count in zip(*columns, strict=True):
        counts[instance][pattern] += count
    return counts


def _table(pairs: Any) -> pd.DataFrame:
    if isinstance(pairs, Mapping):
        pairs = [(name, *rest) for name, value in pairs.items() for rest in _counted(value)]
    if not isinstance(pairs, pd.DataFrame):
        pairs = pd.DataFrame(list(pairs), dtype=object)
    if {"instance", "pattern"} <= set(pairs.columns):
        rest = ["count"] if "count" in pairs else pairs.columns.drop(["instance", "pattern"])
        pairs = pairs[["instance", "pattern", *rest]]
    if pairs.empty or pairs.shape[1] not in (2, 3):
        raise ValueError(
            "pairs must hold rows of instance, pattern and optionally count, but it has "
            f"{pairs.shape[1]} column(s) and {len(pairs)} row(s)."
        )
    return pairs


def _counted(patterns: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(patterns, Mapping):
        return patterns.items()
    return ((pattern, 1) for pattern in _as_list(patterns))


def _as_list(items: Any) -> list[Any]:
    if items is None:
        return []
    return [items] if isinstance(items, str) or not isinstance(items, Iterable) else list(items)


def _seed_labels(instances: pd.Index, seeds: Any, negative_seeds: Any) -> Array:
    """Return 1 for the seeds, 0 for the negative ones, and NaN for the other instances."""
    wanted, unwanted = _as_list(seeds), _as_list(negative_seeds)
    if not wanted:
        raise ValueError("seeds is empty. Name at least one instance of the class that you want.")
    if unknown := [seed for seed in wanted + unwanted if seed not in instances]:
        raise ValueError(
            f"Not among the instances: {listed(unknown)}.{suggestion(unknown[0], instances)}"
        )
    if both := [seed for seed in unwanted if seed in wanted]:
        raise ValueError(f"Both a seed and a negative seed: {listed(both)}. Keep it in one list.")
    return np.select([instances.isin(wanted), instances.isin(unwanted)], [1, 0], np.nan)


def _largest_in_rows(gains: Matrix, most: int, names: list[Any]) -> list[list[Any]]:
    """Name the columns of each row's `most` largest positive entries."""
    rows = np.repeat(np.arange(gains.shape[0]), np.diff(gains.indptr))
    order = np.lexsort((-gains.data, rows))
    kept = order[(np.arange(gains.nnz) - gains.indptr[rows] < most) & (gains.data[order] > 0)]
    named = [names[column] for column in gains.indices[kept].tolist()]
    starts = np.searchsorted(rows[kept], np.arange(gains.shape[0] + 1)).tolist()
    return [named[start:stop] for start, stop in pairwise(starts)]
