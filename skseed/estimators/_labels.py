"""Read a partly labelled target, the same way for every estimator."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sklearn
from sklearn.base import ClassifierMixin
from sklearn.utils import check_consistent_length, column_or_1d

from skseed._typing import Array, Data

UNLABELLED = -1


class Labels(NamedTuple):
    """The sorted classes, and each row's index into them (-1 where it has no label)."""

    classes: Array
    codes: Array

    @property
    def known(self) -> Array:
        """Mask of the labelled rows."""
        return self.codes != UNLABELLED

    def decode(self) -> Array:
        """Return each row's label as an object, None where it has none."""
        return np.append(self.classes.astype(object), np.array([None]))[self.codes]

    def replace(self, rows: Array, labels: Array) -> "Labels":
        """Return a copy with new `labels`, None for none, at `rows`. Classes may come and go."""
        codes = self.codes.copy()
        codes[rows] = UNLABELLED
        seeds = np.flatnonzero(codes != UNLABELLED)
        used = np.bincount(codes[seeds], minlength=len(self.classes)) > 0
        code_of = {name: code for code, name in enumerate(self.classes.tolist())}
        if used.all() and all(label in code_of for label in labels):
            codes[rows] = [code_of[label] for label in labels]
            return Labels(self.classes, codes)
        merged = read_labels(np.concatenate([self.classes[used].astype(object), labels]), None)
        codes[seeds] = merged.codes[used.cumsum()[codes[seeds]] - 1]
        codes[rows] = merged.codes[used.sum() :]
        return Labels(merged.classes, codes)


def read_labels(y: Any, missing_label: Any = -1, *, warn: bool = True) -> Labels:
    """Encode `y`, in which None, NaN, `pd.NA`, "" and `missing_label` mark unlabelled rows."""
    # As objects, or NumPy would turn NaN beside strings into a class "nan".
    values = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if values.ndim != 1:
        values = column_or_1d(values, warn=True)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported: labels are integers or strings.")
    codes, found = pd.factorize(values)
    # NumPy stores -1 beside strings as "-1".
    markers = ("",) if pd.isna(missing_label) else ("", missing_label, str(missing_label))
    names = [name for name in found.tolist() if name not in markers]
    if warn and -1 in markers and set(found) == {-1, 1}:
        warnings.warn(
            "y holds only -1 and 1, so -1 was read as unlabelled and 1 as the only class. "
            "If -1 is a class, set missing_label=None.",
            UserWarning,
            stacklevel=4,
        )
    if len({isinstance(name, str) for name in names}) > 1:
        raise ValueError(
            f"The labels mix strings and numbers: {names[:10]}. Use one kind for every class."
        )
    classes = np.unique(names)
    if classes.dtype.kind == "f" and not np.isfinite(classes).all():
        raise ValueError("Input y contains infinity. Mark unlabelled rows with -1, None or NaN.")
    if classes.dtype.kind == "O" or (classes.dtype.kind == "f" and (classes % 1).any()):
        raise ValueError(
            f"Unknown label type: continuous or other values such as {names[0]!r}. "
            "Labels are integers or strings."
        )
    position = {name: code for code, name in enumerate(classes.tolist())}
    recode = [position.get(name, UNLABELLED) for name in found.tolist()]
    return Labels(classes, np.array([*recode, UNLABELLED], dtype=np.intp)[codes])


def read_seeds(X: Data, y: Any, missing_label: Any = -1) -> Labels:
    """Encode the `y` given to `fit`, which must match `X` and label at least one row."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    labels = read_labels(y, missing_label)
    check_consistent_length(X, labels.codes)
    if not len(labels.classes):
        raise ValueError(
            f"y has no labelled row: every entry is {missing_label!r}, None or NaN. Label at least "
            "one row, or let SeedSelector choose the first ones."
        )
    return labels


class PartlyLabelledMixin(ClassifierMixin):
    """A classifier with a `missing_label`, whose score leaves out the unlabelled rows."""

    missing_label: Any

    def score(self, X: Data, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the labelled rows.

        Parameters
        ----------
        X : array-like of length n_samples
            Rows to predict.
        y : array-like of shape (n_samples,)
            Their labels. Unlabelled rows are ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Weight of each row.

        Returns
        -------
        float
            The share of labelled rows that are predicted correctly.
        """
        predicted = self.predict(X)
        labels = read_labels(y, self.missing_label)
        check_consistent_length(predicted, labels.codes, sample_weight)
        known = labels.known
        if not known.any():
            raise ValueError(
                "y has no labelled row to score on. Cross-validate with SeedKFold or WithPool."
            )
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        truth = labels.classes[labels.codes[known]]
        return float(sklearn.metrics.accuracy_score(truth, predicted[known], sample_weight=weights))
