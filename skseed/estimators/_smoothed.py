"""A linear classifier on features smoothed over a neighbour graph."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from skseed._typing import Array, Matrix, Seed
from skseed.estimators._base import GraphClassifier
from skseed.estimators._labels import Labels
from skseed.estimators._parameters import check_between, check_count
from skseed.estimators._validation import canonical
from skseed.numerics.criteria import Criterion
from skseed.numerics.memory import require_memory
from skseed.numerics.rows import matrix_keys
from skseed.numerics.smoothed_criteria import Margin, Rotation, Variance
from skseed.numerics.smoothed_fit import SmoothedFit
from skseed.numerics.smoothing import SmoothedRows, smooth_rows
from skseed.numerics.threads import slices

#: New rows are placed this many at a time, which bounds the memory that they take.
_BLOCK = 32_768


class GraphSmoothedClassifier(GraphClassifier):
    """Classify rows by features that are smoothed over a graph of their nearest neighbours.

    A ridge regression on the smoothed features guesses a class for every unlabelled row. The
    guesses weigh every pattern, including those that no labelled row has, and a linear classifier
    corrects the result to fit the labels. Only the direction of a row matters, not its length:
    pass TF-IDF weights, patterns or embeddings, sparse or dense.

    Parameters
    ----------
    n_neighbors : int, default=12
        How many rows each row is linked to, by cosine similarity.
    smoothing : float, default=0.985
        How far features spread over the graph, from 0 (not at all) to 0.999.
    n_components : int, default=64
        The number of smoothed features.
    alpha : float, default=1.5
        The penalty on the weights. Lower values follow the given labels more closely. As labels
        add up, the penalty in effect falls to a fifth of this.
    graph : {array-like, sparse matrix} of shape (n_samples, n_samples), default=None
        Non-negative weights of links that you already have between the fitted rows, such as
        citations. Their direction is ignored. They count four times as much as the neighbours.
    random_state : int, RandomState instance or None, default=None
        Seeds the neighbour search and the choice of features. None means 0, so results repeat.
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
        The softmax of the scores, calibrated on the labelled rows by leaving each one out.
    transduction_ : ndarray of shape (n_samples,)
        The likeliest class of each fitted row.
    lacks_evidence_ : ndarray of shape (n_samples,)
        True for the rows that no chain of shared patterns or given links joins to a labelled row.
        Their probabilities are uniform.
    X_ : {ndarray, sparse array} of shape (n_samples, n_features)
        A copy of the fitted rows.
    graph_ : object
        The smoothed features, and all else that does not depend on the labels.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` had string column names.

    See Also
    --------
    LaplacianLabelPropagation : Fits faster and scales over Dask, but needs more labels.
    variance_sampling : Chooses the rows that this model learns most from.

    Examples
    --------
    >>> from skseed import GraphSmoothedClassifier
    >>> X = [[1, 1, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1]]
    >>> model = GraphSmoothedClassifier().fit(X, ["star", -1, "city", -1])
    >>> model.transduction_.tolist()
    ['star', 'star', 'city', 'city']
    >>> model.predict([[0, 0, 2, 0]]).tolist()
    ['city']
    """

    _criteria = ("variance", "margin", "emr")
    _graph_params = ("n_neighbors", "smoothing", "n_components", "graph", "random_state")

    graph_: SmoothedRows
    _model: SmoothedFit

    def __init__(
        self,
        n_neighbors: int = 12,
        *,
        smoothing: float = 0.985,
        n_components: int = 64,
        alpha: float = 1.5,
        graph: Any = None,
        random_state: Seed = None,
        missing_label: Any = -1,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.smoothing = smoothing
        self.n_components = n_components
        self.alpha = alpha
        self.graph = graph
        self.random_state = random_state
        self.missing_label = missing_label

    def _check_params(self) -> None:
        check_count(self.n_neighbors, "n_neighbors", 1, 1000)
        check_count(self.n_components, "n_components", 1, 2000)
        check_between(self.smoothing, "smoothing", 0, 0.999)
        check_between(self.alpha, "alpha", 0.01, 1000)

    def _given_links(self) -> Matrix | None:
        if self.graph is None:
            return None
        n_rows = self.X_.shape[0]
        if (shape := np.shape(self.graph)) != (n_rows, n_rows):
            raise ValueError(
                f"graph has shape {shape}, but {n_rows} rows are fitted. Pass a square matrix with "
                "a row and a column for each of them, in the same order."
            )
        links = sp.csr_array(check_array(self.graph, "csr", dtype=np.float64, input_name="graph"))
        if links.data.min(initial=0) < 0:
            raise ValueError(
                "graph has negative weights. Pass how strongly rows are linked, with 0 for no link."
            )
        return links / 2 + links.T / 2

    def _make_graph(self) -> SmoothedRows:
        X, given = self.X_, self._given_links()
        n_rows, width = X.shape[0], min(int(self.n_components), *X.shape) + 16
        n_neighbors = min(int(self.n_neighbors), n_rows)
        require_memory(
            n_rows * (24 * width + 50 * n_neighbors)
            + 8 * width * min(X.shape[1], X.size)
            + 16 * X.size,
            f"Smoothing {n_rows:,} rows",
            "Use fewer rows, lower n_components, or use LaplacianLabelPropagation.",
        )
        random_state = check_random_state(0 if self.random_state is None else self.random_state)
        return smooth_rows(
            X,
            self._index.firsts[self._index.groups],
            given,
            n_neighbors=n_neighbors,
            rank=int(self.n_components),
            reach=float(self.smoothing),
            seed=int(random_state.randint(2**31 - 1)),
        )

    def _bytes_per_class(self) -> int:
        return 16 * sum(self.graph_.patterns.shape)

    def _learn(self, labels: Labels, previous: Self | None) -> None:
        self.__dict__.pop("_model", None)
        if len(labels.classes):
            self._model = SmoothedFit(
                self.graph_, labels.codes, len(labels.classes), float(self.alpha)
            )

    def _criterion(self, name: str) -> Criterion:
        if name != "variance":
            return Margin(self._model) if name == "margin" else Rotation(self._model)
        known = self._labels.known
        leads = self._model.leads if known.any() else np.zeros(len(known), dtype=np.float32)
        return Variance(self.graph_.features, np.flatnonzero(known), leads, len(self.classes_))

    @property
    def _fitted(self) -> SmoothedFit:
        check_is_fitted(self, "_model")
        return self._model

    @property
    def scores_(self) -> Array:
        """The score of each fitted row for each class."""
        return self._fitted.scores.astype(np.float64)

    @property
    def label_distributions_(self) -> Array:
        """Class probabilities of the fitted rows."""
        return self._fitted.proba(self._model.scores)

    @property
    def lacks_evidence_(self) -> Array:
        """Mask of the fitted rows that no label reaches."""
        return ~self._fitted.reached

    def _predicted_codes(self) -> Array:
        return self._model.best.copy()

    def _stand_ins(self, rows: Array) -> Array:
        """Return the row that answers for each: the first unlabelled one equal to it, if any."""
        groups, firsts = self._index.groups, self._index.firsts
        if len(firsts) == len(groups):
            return rows
        free, chosen = np.flatnonzero(~self._labels.known), np.full(len(firsts), len(groups))
        np.minimum.at(chosen, groups[free], free)
        return np.where(chosen < len(groups), chosen, firsts)[groups[rows]]

    def _proba_of_fitted(self, rows: Array) -> Array:
        return self._model.proba(self._model.scores[self._stand_ins(rows)])

    def _predict_fitted(self, rows: Array) -> Array:
        return self._model.best[self._stand_ins(rows)]

    def _answer(self, X: Matrix, fitted: Array, for_new: Callable[[Matrix], Array]) -> Array:
        """Look up the rows of `X` that were fitted, and answer for the others by their patterns."""
        X = canonical(X, sort=False)
        found = self._index.find(matrix_keys(X, distinct_columns=True))
        new, known = np.flatnonzero(found < 0), found >= 0
        if len(new) == len(found) <= _BLOCK:  # spares a copy of the rows
            return for_new(self.graph_.patterns_of(X))
        answers = np.empty((len(found), *fitted.shape[1:]), fitted.dtype)
        answers[known] = fitted[self._stand_ins(found[known])]
        for block in slices(0, len(new), _BLOCK):
            answers[new[block]] = for_new(self.graph_.patterns_of(X[new[block]]))
        return answers

    def _proba(self, X: Matrix) -> Array:
        return self._model.proba(self._answer(X, self._model.scores, self._model.score))

    def _predict(self, X: Matrix) -> Array:
        model = self._model
        return self._answer(X, model.best, lambda rows: model.score(rows).argmax(axis=1))

    def _lacks_evidence(self, X: Matrix) -> Array:
        return ~self._answer(X, self._model.reached, self._model.reaches)

    def _pattern_weights(self) -> Array:
        used = self._model.pattern_weights[:, : len(self.classes_)]
        if len(used) == self.X_.shape[1]:
            return used.T
        weights = np.zeros((self.X_.shape[1], used.shape[1]), dtype=np.float32)
        weights[self.graph_.columns] = used
        return weights.T
