"""What the agreement of two classifiers says about their errors (Abney, "Bootstrapping", 2002).

A rule, `f` or `g`, is given by its answers: one label a row, and None, NaN or `missing_label` where
it abstains. The two must look at different views of the rows. `y` holds the true classes; rows
where it is missing are left out. With probabilities as `sample_weight`, the rows are the cells of
an exact probability table.

Examples
--------
>>> from skseed import agreement
>>> f = ["cat"] * 5 + ["dog"] * 5
>>> g = ["cat"] * 4 + ["dog"] * 6
>>> agreement.agreement_rate(f, g)
0.9
>>> agreement.error_bound(f, g)
Bound(value=0.1, failure=None)
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import check_array, check_consistent_length

from skseed._typing import Array, Data
from skseed.estimators._labels import UNLABELLED, read_labels
from skseed.numerics.rows import matrix_keys

__all__ = [
    "Bound",
    "agreement_rate",
    "conditional_dependence",
    "error_bound",
    "error_imbalance",
    "partial_error_bound",
    "precision_dependence",
    "precision_from_known",
    "recall_bound",
    "rule_dependence",
    "view_dependence",
    "weak_dependence",
]

_ROUNDING = 1e-12


class Bound(NamedTuple):
    """A bound on an error rate, or the reason why there is none.

    Attributes
    ----------
    value : float
        The bound; infinite if there is none.
    failure : str or None
        The theorem's condition that the data break, if any.
    """

    value: float
    failure: str | None = None


def _weights(sample_weight: Any, *columns: Any) -> Array:
    check_consistent_length(*columns, sample_weight)
    if sample_weight is None:
        return np.ones(np.shape(columns[0])[0])
    weights = np.asarray(sample_weight, dtype=float)
    if weights.ndim != 1 or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must hold one finite, non-negative number for each row.")
    return weights


def _read(missing_label: Any, sample_weight: Any, **labellings: Any) -> tuple[Array, pd.DataFrame]:
    """Return the classes, and a frame of the rows that count: indices into them, and weight `w`."""
    each = {name: read_labels(labels, missing_label) for name, labels in labellings.items()}
    weights = _weights(sample_weight, *(labels.codes for labels in each.values()))
    names = [name for labels in each.values() for name in labels.classes.tolist()]
    classes = read_labels(names, None).classes
    rows = pd.DataFrame({"w": weights})
    for name, (own, codes) in each.items():
        rows[name] = np.append(pd.Index(classes).get_indexer(own), UNLABELLED)[codes]
    rows = rows[(rows.w > 0) & (rows.get("y", 0) != UNLABELLED)]
    if rows.empty:
        raise ValueError("No row is left to measure on: each needs a weight, and any y a label.")
    return classes, rows


def _share(rows: pd.DataFrame, event: Any) -> float:
    """Return the probability of `event` among `rows`; NaN if there are none."""
    return float(rows.w[event].sum() / rows.w.sum()) if len(rows) else np.nan


def _answered(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[(rows.f != UNLABELLED) & (rows.g != UNLABELLED)]


def _minority(rows: pd.DataFrame, rule: str) -> float:
    """Return the probability of a binary rule's rarer answer."""
    common = rows[rule] == rows[rule].iloc[0]
    return min(_share(rows, common), _share(rows, ~common))


def agreement_rate(f: Any, g: Any, *, missing_label: Any = -1, sample_weight: Any = None) -> float:
    """Return how often two rules agree where both answer.

    Parameters
    ----------
    f, g : array-like of shape (n_samples,)
        The rules' answers.
    missing_label : int, str or None, default=-1
        Marks an abstention.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each row.

    Returns
    -------
    float
        ``P(F = G | F, G ≠ ⊥)``; NaN if they never both answer.
    """
    both = _answered(_read(missing_label, sample_weight, f=f, g=g)[1])
    return _share(both, both.f == both.g)


def _disagreement(classes: Array, rows: pd.DataFrame) -> tuple[float, float, str | None]:
    """Return δ, μ, and the condition that they fail, if any."""
    both = _answered(rows)
    if len(classes) > 2:
        return np.nan, np.nan, f"the theorem is about two classes, not {len(classes)}"
    if both.empty:
        return np.nan, np.nan, "f and g never both answer"
    delta, mu = _share(both, both.f != both.g), _minority(both, "f")
    if mu <= delta + _ROUNDING:
        cause = f"f's rarer answer ({mu:.3g}) is no commoner than disagreement ({delta:.3g})"
        return delta, mu, cause
    return delta, mu, None


def error_bound(f: Any, g: Any, *, missing_label: Any = -1, sample_weight: Any = None) -> Bound:
    """Bound the error of `f`, or of its complement, by its disagreement with `g`.

    These are Theorems 2 and 3, for binary rules that always answer. They assume rule independence
    or `weak_dependence`, which cannot be checked without labels.

    Parameters
    ----------
    f, g, missing_label, sample_weight
        As in `agreement_rate`.

    Returns
    -------
    Bound
        ``P(F ≠ G)``, provided that each of `f`'s answers is commoner than that.
    """
    classes, rows = _read(missing_label, sample_weight, f=f, g=g)
    delta, _, failure = _disagreement(classes, rows)
    if len(_answered(rows)) < len(rows):
        failure = "a rule abstains; use partial_error_bound"
    return Bound(np.inf, failure) if failure else Bound(delta)


def partial_error_bound(
    f: Any, g: Any, *, missing_label: Any = -1, sample_weight: Any = None
) -> Bound:
    """Bound the error of `f`, or of its complement, where it answers. Both rules may abstain.

    This is Theorem 4, for binary rules. It assumes that the views are independent given the class.

    Parameters
    ----------
    f, g, missing_label, sample_weight
        As in `agreement_rate`.

    Returns
    -------
    Bound
        ``δ / (μ - δ)``, provided that ``μ > δ``. Among the rows where both rules answer, δ is the
        share of disagreements and μ that of `f`'s rarer answer.

    Notes
    -----
    With μ taken over all the rows where `f` answers, the bound is false.
    """
    delta, mu, failure = _disagreement(*_read(missing_label, sample_weight, f=f, g=g))
    return Bound(np.inf, failure) if failure else Bound(delta / (mu - delta))


def _dependence(rows: pd.DataFrame) -> float:
    joint = rows.groupby(["f", "g"]).w.sum().unstack(fill_value=0).to_numpy()
    given_f = joint / joint.sum(axis=1, keepdims=True)
    return float(abs(given_f - joint.sum(axis=0) / joint.sum()).sum() / 2)


def conditional_dependence(
    f: Any, g: Any, y: Any, *, missing_label: Any = -1, sample_weight: Any = None
) -> pd.Series:
    """Measure how much one rule's answer tells of the other's, within each class.

    Parameters
    ----------
    f, g, missing_label, sample_weight
        As in `agreement_rate`. An abstention counts as one more answer.
    y : array-like of shape (n_samples,)
        The true classes.

    Returns
    -------
    Series
        By class, ``d_y = ½ Σ_uv |P(G = v | y, F = u) - P(G = v | y)|``; 0 if independent.
    """
    classes, rows = _read(missing_label, sample_weight, f=f, g=g, y=y)
    found = {classes[code]: _dependence(members) for code, members in rows.groupby("y")}
    return pd.Series(found, name="dependence")


def weak_dependence(
    f: Any, g: Any, y: Any, *, missing_label: Any = -1, sample_weight: Any = None
) -> pd.DataFrame:
    """Test Theorem 3's assumption, for binary rules that always answer.

    Parameters
    ----------
    f, g, y, missing_label, sample_weight
        As in `conditional_dependence`.

    Returns
    -------
    DataFrame
        By class: the ``dependence`` d_y; its ``limit`` ``p₂(q₁ - p₁) / (2p₁q₁)``, where p₁ and p₂
        are the shares of the rules' rarer answers and ``q₁ = 1 - p₁``; and whether it ``holds``.
    """
    classes, rows = _read(missing_label, sample_weight, f=f, g=g, y=y)
    if len(classes) > 2 or len(_answered(rows)) < len(rows):
        raise ValueError(
            "Weak dependence is defined for two classes and rules that always answer. For others, "
            "use conditional_dependence or rule_dependence."
        )
    found = {}
    for code, members in rows.groupby("y"):
        p1, p2 = _minority(members, "f"), _minority(members, "g")
        limit = p2 * (1 - 2 * p1) / (2 * p1 * (1 - p1)) if 0 < p1 < 1 else np.inf
        found[classes[code]] = _dependence(members), limit
    table = pd.DataFrame.from_dict(found, orient="index", columns=["dependence", "limit"])
    return table.assign(holds=table.dependence <= table.limit + _ROUNDING)


def _information(rows: pd.DataFrame) -> float:
    """Return I(F; G | Y) in bits, from the cells that occur."""
    y, fy, gy, fgy = (rows.groupby([*key]).w.transform("sum") for key in ("y", "fy", "gy", "fgy"))
    return max(float(np.average(np.log2(fgy / fy * (y / gy)), weights=rows.w)), 0.0)


def rule_dependence(
    f: Any, g: Any, y: Any, *, missing_label: Any = -1, sample_weight: Any = None
) -> float:
    """Measure how far two rules are from independence given the class.

    Parameters
    ----------
    f, g, y, missing_label, sample_weight
        As in `conditional_dependence`.

    Returns
    -------
    float
        The conditional mutual information ``I(F; G | Y)`` in bits; 0 under rule independence.
    """
    return _information(_read(missing_label, sample_weight, f=f, g=g, y=y)[1])


def _identities(view: Data) -> Array:
    if np.ndim(view) == 1:
        return pd.factorize(np.asarray(view))[0]
    return matrix_keys(check_array(view, accept_sparse="csr"))


def view_dependence(
    first: Data, second: Data, y: Any, *, missing_label: Any = -1, sample_weight: Any = None
) -> float:
    """Measure how far two views are from independence given the class.

    No two rules on these views have a larger `rule_dependence`, which implies Theorem 1. A sample
    in which few rows repeat overstates it; shuffle one view within each class to see by how much.

    Parameters
    ----------
    first, second : {array-like, sparse matrix} of length n_samples
        The views: one value, or one row of numbers, for each instance.
    y, missing_label, sample_weight
        As in `conditional_dependence`.

    Returns
    -------
    float
        The conditional mutual information ``I(X₁; X₂ | Y)`` in bits; 0 under view independence.
    """
    check_consistent_length(first, second, y)
    rows = _read(missing_label, sample_weight, y=y)[1]
    f, g = (_identities(view)[rows.index] for view in (first, second))
    return _information(rows.assign(f=f, g=g))


def _matches(matches: Any) -> Array:
    mask = np.asarray(matches)
    if mask.ndim != 1 or not np.isin(mask, (0, 1)).all():
        raise ValueError("Say which rows a rule matches with one True or False for each row.")
    return mask.astype(bool)


def precision_from_known(
    matches: Data, known_matches: Any, precision: float, prior: float, *, sample_weight: Any = None
) -> Any:
    """Work out rules' precisions from that of one rule on the other view, with no labels.

    This is exact under rule independence. A result outside [0, 1] shows that it does not hold.

    Parameters
    ----------
    matches : {array-like, sparse matrix} of shape (n_samples,) or (n_samples, n_rules)
        Not zero where a rule F matches.
    known_matches : array-like of shape (n_samples,)
        True where the known rule G matches.
    precision, prior : float
        ``P(Y | G)`` and ``P(Y)``, for the class Y in question.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each row.

    Returns
    -------
    float or ndarray of shape (n_rules,)
        ``P(Y | F)``; NaN for a rule that matches no row.
    """
    known = _matches(known_matches)
    weights = _weights(sample_weight, known, matches)
    if not (0 < prior < 1 and 0 <= precision <= 1 and precision != prior):
        raise ValueError(
            f"prior and precision must be different probabilities, not {prior} and {precision}."
        )
    if not weights[known].any():
        raise ValueError("The known rule matches no row.")
    F = check_array(matches, accept_sparse=True, ensure_2d=False) != 0
    total = F.T @ weights
    lift = F.T @ (weights * known) / np.where(total, total, np.nan) / np.average(known, 0, weights)
    return prior + prior * (1 - prior) * (lift - 1) / (precision - prior)


def _matched(
    matches: Any, label: Any, g: Any, y: Any, missing_label: Any, sample_weight: Any
) -> pd.DataFrame:
    """Return the rows that a rule matches, and whether each `has` and `got` its label."""
    check_consistent_length(matches, g)
    classes, rows = _read(missing_label, sample_weight, g=g, y=y)
    if label not in classes.tolist():
        raise ValueError(f"{label!r} is not among the classes {classes.tolist()}.")
    code, rows = classes.tolist().index(label), rows[_matches(matches)[rows.index]]
    return rows.assign(has=rows.y == code, got=rows.g == code)


def precision_dependence(
    matches: Any, label: Any, g: Any, y: Any, *, missing_label: Any = -1, sample_weight: Any = None
) -> float:
    """Measure how far a rule is from precision independence, Theorem 5's first assumption.

    Parameters
    ----------
    matches : array-like of shape (n_samples,)
        True where the rule F matches.
    label : int or str
        The class that it gives.
    g, y, missing_label, sample_weight
        The current classifier's answers, and the rest as in `conditional_dependence`.

    Returns
    -------
    float
        ``P(Y = label | F, G ≠ ⊥) - P(Y = label | F)``: positive if the rule is more precise on the
        rows labelled so far than on all. NaN if it matches none of them.
    """
    rows = _matched(matches, label, g, y, missing_label, sample_weight)
    labelled = rows[rows.g != UNLABELLED]
    return _share(labelled, labelled.has) - _share(rows, rows.has)


def error_imbalance(
    matches: Any, label: Any, g: Any, y: Any, *, missing_label: Any = -1, sample_weight: Any = None
) -> float:
    """Measure how far a classifier is from balanced errors, Theorem 5's second assumption.

    Parameters
    ----------
    matches, label, g, y, missing_label, sample_weight
        As in `precision_dependence`.

    Returns
    -------
    float
        ``P(Y ≠ label, G = label | F) - P(Y = label, G ∉ {label, ⊥} | F)``: positive if the
        classifier's errors flatter the rule. NaN if the rule matches no row.
    """
    rows = _matched(matches, label, g, y, missing_label, sample_weight)
    missed = rows.has & ~rows.got & (rows.g != UNLABELLED)
    return _share(rows, rows.got & ~rows.has) - _share(rows, missed)


def recall_bound(n_labelled: float, threshold: float, n_class: float) -> float:
    """Return Theorem 5's lower bound on the recall of ``YarowskyClassifier(variant="abney")``.

    Parameters
    ----------
    n_labelled : float
        How many rows the classifier has given a class.
    threshold : float
        The precision that its rules had to exceed.
    n_class : float
        How many rows truly have that class.

    Returns
    -------
    float
        ``n_labelled * threshold / n_class``. Above 1, it shows that an assumption fails.
    """
    if not (n_labelled >= 0 and n_class > 0 and 0 <= threshold <= 1):
        raise ValueError(
            "n_labelled must be at least 0, n_class above 0 and threshold in [0, 1], not "
            f"{n_labelled}, {n_class} and {threshold}."
        )
    return n_labelled * threshold / n_class
