"""Pointwise mutual information between instances and patterns."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_non_negative

from skseed._typing import Array, Data, Matrix
from skseed.estimators._validation import read_matrix

# The PMI of independent counts comes out as rounding error, which scaling would blow up.
_ROUNDING = 1e-12


class PMITransformer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Turn counts into pointwise mutual information, scaled so that the largest is 1.

    An entry becomes ``log(P(pattern | instance) / P(pattern))``, divided by the largest such value
    seen in `fit`. Zeros stay zero, as do the patterns that `fit` never saw.

    Parameters
    ----------
    positive : bool, default=True
        Clip negative values at zero, as `LaplacianLabelPropagation` requires.

    Attributes
    ----------
    pattern_probabilities_ : ndarray of shape (n_features,)
        Each pattern's share of all the counts.
    max_pmi_ : float
        The largest PMI seen in `fit`; 1 if none was positive.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` had string column names.

    See Also
    --------
    SimpleBootstrapping : After this transformer, it is Simplified Espresso.

    Examples
    --------
    >>> from skseed import PMITransformer
    >>> PMITransformer().fit_transform([[4, 0, 4], [0, 2, 6]]).round(2)
    array([[1.  , 0.  , 0.  ],
           [0.  , 1.  , 0.26]])
    """

    def __init__(self, *, positive: bool = True) -> None:
        self.positive = positive

    def fit(self, X: Data, y: Any = None) -> Self:
        """Learn how common each pattern is.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            How often each instance occurs with each pattern.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted transformer.
        """
        counts = sp.csr_array(self._read(X, reset=True))
        sums = counts.sum(axis=0)
        self.pattern_probabilities_ = sums / (sums.sum() or 1.0)
        self.max_pmi_ = float(self._pmi(counts).max(initial=0)) or 1.0
        return self

    def transform(self, X: Data) -> Matrix:
        """Weigh counts. A row's result does not depend on the other rows given.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            How often each instance occurs with each pattern.

        Returns
        -------
        {ndarray, sparse matrix} of shape (n_samples, n_features)
            The weights; sparse if `X` is.
        """
        check_is_fitted(self)
        checked = self._read(X, reset=False)
        weights = (sp.csr_matrix if sp.isspmatrix(X) else sp.csr_array)(checked, copy=True)
        weights.data = self._pmi(weights) / self.max_pmi_
        if self.positive:
            weights.data = weights.data.clip(min=0)
        weights.eliminate_zeros()
        return weights if sp.issparse(checked) else weights.toarray()

    def _read(self, X: Data, reset: bool) -> Matrix:
        if not isinstance(self.positive, bool | np.bool_):
            raise ValueError(f"positive must be True or False, not {self.positive!r}.")
        counts = read_matrix(self, X, reset=reset)
        check_non_negative(counts, "PMITransformer, which takes counts")
        return counts

    def _pmi(self, counts: Matrix) -> Array:
        """Return the PMI of each stored entry."""
        row_sums = np.repeat(counts @ np.ones(counts.shape[1]), np.diff(counts.indptr))
        expected = row_sums * self.pattern_probabilities_[counts.indices]
        pmi = np.log(counts.data) - np.log(np.where(expected > 0, expected, counts.data))
        return np.where(abs(pmi) > _ROUNDING, pmi, 0.0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags
