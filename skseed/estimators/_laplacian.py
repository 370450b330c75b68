"""Laplacian label propagation on the graph of shared patterns."""

from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import scipy.sparse as sp
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from skseed._typing import Array, Data, Matrix
from skseed.estimators._base import GraphClassifier
from skseed.estimators._labels import Labels
from skseed.estimators._parameters import check_positive
from skseed.estimators._validation import canonical, is_dask
from skseed.numerics.cache import Cache
from skseed.numerics.pattern_graph import PatternGraph, PatternOperator
from skseed.numerics.propagation import (
    Propagator,
    Spread,
    all_zero,
    first_largest,
    first_largest_in_rows,
    normalise,
    seeds_by_class,
)
from skseed.numerics.propagation_criteria import (
    ExpectedRotation,
    Margin,
    PropagationCriterion,
    Rotations,
)
from skseed.numerics.tables import new_table, times

if TYPE_CHECKING:
    from skseed.numerics.dask_graph import DaskGraph


class LaplacianLabelPropagation(GraphClassifier):
    """Spread labels between rows that share patterns.

    The scores are ``(I + beta * L)⁻¹ y``, where ``L`` is the normalised Laplacian of the graph
    ``X Xᵀ`` [1]_. That graph is never formed: time and memory follow the non-zeros of `X`, which
    must not be negative. `X` may also be a Dask array of row blocks, which stay on the workers.

    Parameters
    ----------
    beta : float, default=0.01
        How far labels spread; any positive number. Small values compare a row with the seeds
        almost directly, and large ones follow long paths through the unlabelled rows.
    missing_label : int, str or None, default=-1
        The label that marks an unlabelled row, as None and NaN always do. Set it to None if -1
        is one of your classes.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels seen, sorted.
    scores_ : ndarray of shape (n_samples, n_classes)
        The score of each fitted row for each class.
    label_distributions_ : ndarray of shape (n_samples, n_classes)
        The scores divided by each class's number of seeds, then scaled to sum to 1 in each row.
    transduction_ : ndarray of shape (n_samples,)
        The likeliest class of each fitted row.
    lacks_evidence_ : ndarray of shape (n_samples,)
        True for the rows that no seed reaches. Their probabilities are uniform.
    X_ : {ndarray, sparse array} of shape (n_samples, n_features)
        A copy of the fitted rows.
    graph_ : object
        The graph, as an operator.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` had string column names.

    See Also
    --------
    GraphSmoothedClassifier : Needs fewer labels on text, and takes signed features.
    emr_sampling : Chooses the rows whose labels would change this model most.

    References
    ----------
    .. [1] Y. Ehara, I. Sato, H. Oiwa and H. Nakagawa, "Understanding seed selection in
       bootstrapping", 2013.

    Examples
    --------
    >>> from skseed import LaplacianLabelPropagation
    >>> X = [[1, 1, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1]]
    >>> model = LaplacianLabelPropagation().fit(X, ["star", -1, "city", -1])
    >>> model.transduction_.tolist()
    ['star', 'star', 'city', 'city']
    >>> model.predict([[0, 0, 2, 0]]).tolist()
    ['city']
    """

    _criteria = ("emr", "margin")
    _needs_sorted_rows = False

    graph_: PatternOperator
    n_features_in_: int
    _rotations: Rotations
    _spreads: list[Spread]

    def __init__(self, beta: float = 0.01, *, missing_label: Any = -1) -> None:
        self.beta = beta
        self.missing_label = missing_label

    def _check_params(self) -> None:
        check_positive(self.beta, "beta")

    def _read_rows(self, X: Data, shared: bool) -> None:
        if is_dask(X):
            self.X_, self.n_features_in_ = X, X.shape[-1]
            for name in ("_index", "feature_names_in_"):
                self.__dict__.pop(name, None)
        else:
            super()._read_rows(X, shared)

    def _make_graph(self) -> PatternOperator:
        if is_dask(self.X_):
            from skseed.numerics.dask_graph import DaskGraph

            return DaskGraph(self._checked_blocks(self.X_))
        return PatternGraph(_refuse_negative(self.X_), self._index)

    def _checked_blocks(self, X: Data) -> Data:
        """Return a Dask array as blocks of whole rows, each validated on its worker."""
        if X.ndim != 2 or X.shape[1] != self.n_features_in_:
            raise ValueError(f"X has shape {X.shape}, not rows of {self.n_features_in_} features.")
        return X.rechunk({1: -1}).map_blocks(_check_block, meta=X._meta)

    def _bytes_per_class(self) -> int:
        return 16 * self.n_features_in_ if is_dask(self.X_) else super()._bytes_per_class()

    def predict_proba(self, X: Data) -> Array:
        """Return class probabilities. A row's result does not depend on the other rows given.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            Rows, which need not have been fitted.

        Returns
        -------
        {ndarray, Dask array} of shape (n_samples, n_classes)
            Probabilities in the order of `classes_`; uniform for a row that lacks evidence.
            For a Dask array they are not computed yet.
        """
        if not is_dask(X):
            return super().predict_proba(X)
        from dask import delayed

        check_is_fitted(self)
        n_classes = len(self.classes_)
        chunks, empty = (X.chunks[0], (n_classes,)), np.empty((0, 0))
        return self._checked_blocks(X).map_blocks(
            _weigh, delayed(self._table()), n_classes, chunks=chunks, meta=empty
        )

    def _check_rows(self, X: Data) -> Matrix:
        return _refuse_negative(super()._check_rows(X))

    def _learn(self, labels: Labels, previous: Self | None) -> None:
        if previous is not None and previous._rotations.propagator.beta == self.beta:
            self._rotations, known = previous._rotations, previous._spreads
        else:
            self._rotations, known = Rotations(Propagator(self.graph_, float(self.beta))), []
        seeds = seeds_by_class(labels.codes, len(labels.classes))
        self._spreads = self._rotations.propagator.spread(seeds, known)
        self._weights = Cache(1)  # filled by the first prediction of new rows

    def _criterion(self, name: str) -> PropagationCriterion:
        if name == "emr":
            return ExpectedRotation(self._rotations, self._spreads)
        return Margin(self._rotations.propagator, self._spreads)

    @property
    def _keys(self) -> Any:
        return cast("DaskGraph", self.graph_).keys if is_dask(self.X_) else super()._keys

    def _over_classes(self, function: Any) -> Array:
        """Return, for each fitted row, `function` of its affinities to the classes."""
        values = self.graph_.map(function, *self._affinities())
        return np.asarray(self.graph_.by_row(values))

    def _affinities(self) -> list[Any]:
        return self._rotations.propagator.affinities(self._spreads)

    def _per_seed(self, rows: Array | None = None) -> Array:
        """Return the scores f/s of the fitted `rows`, or of all, up to a factor α(1−α)."""
        rows = np.arange(self.graph_.n_rows) if rows is None else rows
        values, codes = self._fitted_affinities(rows), self._labels.codes[rows]
        seeds = np.flatnonzero(codes >= 0)
        # The floor keeps a seed's own term finite; it outweighs the others long before.
        alpha = max(self._rotations.propagator.alpha, 1e-200)
        values[seeds, codes[seeds]] += 1 / (alpha * self._counts()[codes[seeds]])
        return values

    def _fitted_affinities(self, rows: Array) -> Array:
        return self.graph_.at_rows(rows, *self._affinities()).T

    def _counts(self) -> Array:
        return np.array([len(spread.seeds) for spread in self._spreads])

    @property
    def scores_(self) -> Array:
        """The score of each fitted row for each class."""
        check_is_fitted(self)
        scores, solver = self._per_seed(), self._rotations.propagator
        scores *= max(solver.alpha, 1e-200) * solver.damping * self._counts()
        return scores

    @property
    def label_distributions_(self) -> Array:
        """Class probabilities of the fitted rows."""
        check_is_fitted(self)
        return normalise(self._per_seed())

    @property
    def lacks_evidence_(self) -> Array:
        """Mask of the fitted rows that no seed reaches."""
        check_is_fitted(self)
        return self._over_classes(all_zero) & ~self._labels.known

    def _predicted_codes(self) -> Array:
        codes, seeds = self._over_classes(first_largest), np.flatnonzero(self._labels.known)
        codes[seeds] = normalise(self._per_seed(seeds)).argmax(axis=1)
        return codes

    def _predict_fitted(self, rows: Array) -> Array:
        return self._over_classes(first_largest)[rows]

    def _proba_of_fitted(self, rows: Array) -> Array:
        return normalise(self._fitted_affinities(rows))

    def _proba(self, X: Matrix) -> Array:
        return _weigh(X, self._table(), len(self.classes_))

    def _lacks_evidence(self, X: Matrix) -> Array:
        return X @ self._pattern_weights().any(axis=0).astype(float) == 0

    def _predict(self, X: Matrix) -> Array:
        return first_largest_in_rows(times(X, self._table()), len(self.classes_))

    def _table(self) -> Array:
        def gather() -> Array:
            weights = np.array([spread.weights / len(spread.seeds) for spread in self._spreads])
            table = new_table(self.n_features_in_, len(weights), np.float64)
            table[self.graph_.columns, : len(weights)] = weights.T
            return table

        return self._weights.get(None, gather)

    def _pattern_weights(self) -> Array:
        return self._table().T[: len(self.classes_)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        # The checks' blobs differ in length more than in direction, which this model ignores.
        tags.classifier_tags.poor_score = True
        return tags


def _weigh(X: Matrix, table: Array, n_classes: int) -> Array:
    # The factor that turns x into z is the same for every class, so it cancels.
    return normalise(np.ascontiguousarray(times(X, table)[:, :n_classes]))


def _check_block(X: Matrix) -> Matrix:
    X = check_array(X, "csr", dtype=np.float64, ensure_min_samples=0, input_name="X")
    return _refuse_negative(canonical(X))


def _refuse_negative(X: Matrix) -> Matrix:
    if (X.data if sp.issparse(X) else X).min(initial=0) < 0:
        raise ValueError(
            "Negative values in data passed to LaplacianLabelPropagation, which reads X as weights "
            "of patterns. For centred features or embeddings, use GraphSmoothedClassifier."
        )
    return X
