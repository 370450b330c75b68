"""Cross-validation for a target with unlabelled rows."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state, check_scalar

from skseed._typing import Array, Data, Seed
from skseed.estimators._labels import read_seeds


class SeedKFold(BaseCrossValidator):
    """Stratified folds that test on labelled rows only and always train on the unlabelled ones.

    Every training fold has a seed of every class, so a class's only seed is never tested.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    shuffle : bool, default=False
        Whether to shuffle each class's seeds before dealing them into the folds.
    random_state : int, RandomState instance or None, default=None
        Seeds the shuffle.
    missing_label : int, str or None, default=-1
        The label that marks an unlabelled row, as None and NaN always do.

    See Also
    --------
    WithPool : Makes every splitter right, and keeps the test rows in the graph.

    Examples
    --------
    >>> from skseed import SeedKFold
    >>> y = ["a", "a", "b", "b", -1]
    >>> [(train.tolist(), test.tolist()) for train, test in SeedKFold(2).split(y, y)]
    [([1, 3, 4], [0, 2]), ([0, 2, 4], [1, 3])]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        shuffle: bool = False,
        random_state: Seed = None,
        missing_label: Any = -1,
    ) -> None:
        self.n_splits = check_scalar(n_splits, "n_splits", Integral, min_val=2)
        self.shuffle = shuffle
        self.random_state = random_state
        self.missing_label = missing_label

    def split(self, X: Data, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield the training and test positions of each fold.

        Parameters
        ----------
        X : array-like of length n_samples
            The rows.
        y : array-like of shape (n_samples,)
            Their labels, where they have one.
        groups : object, default=None
            Ignored.

        Yields
        ------
        train : ndarray
            The unlabelled rows and the other folds' seeds.
        test : ndarray
            This fold's seeds.
        """
        labels = read_seeds(X, y, self.missing_label)
        seeds = np.flatnonzero(labels.known)
        seeds = seeds[np.bincount(labels.codes[seeds])[labels.codes[seeds]] > 1]
        if not len(seeds):
            raise ValueError(
                "One seed per class cannot be cross-validated: holding it out would remove its "
                "class. Label at least two rows of each class."
            )
        if len(seeds) < self.n_splits:
            raise ValueError(
                f"n_splits={self.n_splits} is more than the {len(seeds)} labelled rows that can be "
                "held out. Use fewer folds or label more rows."
            )
        if self.shuffle:
            seeds = check_random_state(self.random_state).permutation(seeds)
        seeds = seeds[np.argsort(labels.codes[seeds], kind="stable")]
        for fold in range(self.n_splits):
            test = np.sort(seeds[fold :: self.n_splits])
            yield np.delete(np.arange(len(labels.codes)), test), test

    def get_n_splits(self, X: Data = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds.

        Parameters
        ----------
        X, y, groups : object, default=None
            Ignored.

        Returns
        -------
        int
            `n_splits`.
        """
        return self.n_splits
