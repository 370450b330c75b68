"""A linear classifier on features smoothed over a neighbour graph."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.validation import check_is_fitted

from skseed._typing import Array, Matrix, Seed
from skseed.estimators._base import GraphClassifier
from skseed.estimators._labels import Labels
from skseed.estimators._validation import canonical
from skseed.numerics.criteria import Criterion, Fixed, top_two_gap
from skseed.numerics.neighbors import NeighborIndex
from skseed.numerics.rows import matrix_keys
from skseed.numerics.smoothed_criteria import Variance
from skseed.numerics.smoothing import SmoothedRows, neighbor_weights, smooth_rows


class GraphSmoothedClassifier(GraphClassifier):
    """Classify rows by features that are smoothed over a graph of their nearest neighbours.

    Parameters
    ----------
    n_neighbors : int, default=15
        How many similar rows each row is linked to.
    alpha : float, default=0.4
        The strength of the ridge penalty.
    graph : sparse matrix of shape (n_samples, n_samples), default=None
        Links that you already have between the fitted rows.
    random_state : int, RandomState instance or None, default=None
        Seeds the approximations. None means 0, so results always repeat.
    missing_label : int, str or None, default=-1
        The label that marks an unlabelled row, as None and NaN always do.
    """

    _criteria = ("variance", "margin", "emr")
    _graph_params = ("n_neighbors", "graph", "random_state")

    graph_: SmoothedRows

    def __init__(
        self,
        n_neighbors: int = 15,
        *,
        alpha: float = 0.4,
        graph: Any = None,
        random_state: Seed = None,
        missing_label: Any = -1,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.graph = graph
        self.random_state = random_state
        self.missing_label = missing_label

    def _check_params(self) -> None:
        pass

    def _make_graph(self) -> SmoothedRows:
        seed = int(check_random_state(self.random_state or 0).randint(2**31 - 1))
        unit = normalize(self.X_)
        links = neighbor_weights(*NeighborIndex(unit).graph(self.n_neighbors), unit.shape[0])
        if self.graph is not None:
            links = links + sp.csr_array(self.graph)
        return smooth_rows(unit, links, min(256, *unit.shape), seed)

    def _learn(self, labels: Labels, previous: Self | None) -> None:
        seeds, unit = np.flatnonzero(labels.known), normalize(self.X_)
        F, X = self.graph_.features[seeds].astype(np.float64), unit[seeds]
        kernel = 0.6 * F @ F.T + 0.4 * safe_sparse_dot(X, X.T, dense_output=True) + 0.02
        targets = np.equal.outer(labels.codes[seeds], np.arange(len(labels.classes))) * 1.0
        inverse = np.linalg.inv(kernel + self.alpha * np.eye(len(seeds)))
        dual = inverse @ (targets - 1 / max(1, len(labels.classes)))
        self._weights = 0.6 * F.T @ dual, 0.4 * X.T @ dual, 0.02 * dual.sum(axis=0)
        self._held_out = targets - dual / inverse.diagonal()[:, None]
        self._reached = np.isin(self.graph_.parts, self.graph_.parts[seeds])
        self._scores = self._score(self.graph_.features, unit, self._reached)

    def _score(self, features: Array, unit: Matrix, reached: Array) -> Array:
        dense, plain, intercept = self._weights
        return (features @ dense + unit @ plain + intercept) * reached[:, None]

    def _place(self, X: Matrix) -> tuple[Array, Matrix, Array]:
        X = canonical(X)
        unit, found = normalize(X), self._index.find(matrix_keys(X))
        near = NeighborIndex(normalize(self.X_)).query(unit, self.n_neighbors)
        links = neighbor_weights(*near, len(self._index))
        features, reached = normalize(links @ self.graph_.features), links @ self._reached > 0
        features[found >= 0] = self.graph_.features[found[found >= 0]]
        reached[found >= 0] = self._reached[found[found >= 0]]
        return features, unit, reached

    def _proba(self, X: Matrix) -> Array:
        return softmax(6 * self._score(*self._place(X)), axis=1)

    def _proba_of_fitted(self, rows: Array) -> Array:
        return softmax(6 * self._scores[rows], axis=1)

    def _held_out_proba(self) -> Array:
        return softmax(6 * self._held_out, axis=1)

    def _lacks_evidence(self, X: Matrix) -> Array:
        return ~self._place(X)[2]

    def _pattern_weights(self) -> Array:
        return (normalize(self.X_).T @ (self._scores - self._scores.mean(axis=0))).T

    def _criterion(self, name: str) -> Criterion:
        seeds, weights = np.flatnonzero(self._labels.known), np.ones(len(self._scores))
        if len(self.classes_) >= 2:
            gap = top_two_gap(*self._scores.T)
            if name == "margin":
                return Fixed(-gap, floor=-gap.max())
            weights = np.exp(-len(seeds) / len(self.classes_) / 3 * gap / (np.median(gap) + 1e-9))
        features = np.pad(self.graph_.features, [(0, 0), (0, 1)], constant_values=1)
        return Variance(features, seeds, self.alpha, weights)

    @property
    def label_distributions_(self) -> Array:
        """Class probabilities of the fitted rows."""
        check_is_fitted(self)
        return softmax(6 * self._scores, axis=1)

    @property
    def lacks_evidence_(self) -> Array:
        """Mask of the fitted rows that no label reaches."""
        check_is_fitted(self)
        return ~self._reached
