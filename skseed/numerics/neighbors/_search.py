"""The steps of a search, which are the same for sparse and dense rows."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from skseed._typing import Array, Matrix
from skseed.numerics.density import is_full
from skseed.numerics.neighbors._cells import Cells
from skseed.numerics.neighbors._copies import Copies, hash_rows
from skseed.numerics.neighbors._cosines import cosines_of
from skseed.numerics.neighbors._descent import links_both_ways, two_steps_away
from skseed.numerics.neighbors._postings import Postings
from skseed.numerics.neighbors._ranking import LOW_HALF, best_first, no_neighbors

# A descent that keeps a few more neighbours than it needs is caught in fewer local optima.
_SPARE = 8
# A descent runs if it raises the similarities of a sample of rows by this share. For 1.4%, on a
# million rows, it added half to the time of a fit and a tenth of a point to the accuracy.
_WORTHWHILE = 0.02
_SAMPLE = 512
_ROUNDS = 5


class NeighborIndex:
    """Rows prepared once for any number of searches.

    A search returns two arrays with a row for each query and `k` columns: the int32 positions of
    rows of positive cosine, best first and padded with -1, and those cosines, padded with 0.

    Parameters
    ----------
    X : ndarray or CSR matrix of shape (n_rows, n_features)
        Finite rows that have unit length or are empty; sparse ones may be shorter. Dense float32
        rows may be kept without a copy, and must not be changed while the index is used.
    seed : int, default=0
        Decides ties. Results do not depend on the number of threads.

    Examples
    --------
    >>> index = NeighborIndex(np.array([[1, 0], [0.8, 0.6], [0, 1]]))
    >>> index.graph(2)[0].tolist()
    [[1, -1], [0, 2], [1, -1]]
    >>> index.query(np.array([[0.6, 0.8]]), 2)[0].tolist()
    [[1, 2]]
    """

    def __init__(self, X: Matrix, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self.shape = X.shape
        self._key = rng.integers(LOW_HALF)
        full = is_full(X)
        self._dense = full and not sparse.issparse(X)
        rows = self._stored(X)
        self._copies = Copies(rows, rng)
        if len(self._copies.firsts) < rows.shape[0]:
            rows = rows[self._copies.firsts]
        # In full rows no few columns decide, so reading parts of columns would miss the nearest.
        self._index = Cells(rows, rng) if full else Postings(rows)

    def _stored(self, X: Matrix) -> Matrix:
        """Return rows in single precision and the index's form, with equal ones stored alike."""
        if self._dense:
            return np.ascontiguousarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float32)
        X = sparse.csr_array(X, dtype=np.float32, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        return X

    def graph(self, k: int) -> tuple[Array, Array]:
        """Return the `k` nearest other rows of each indexed row."""
        index = self._index
        salts = self._salts(index.rows)
        needed = k + 1  # A row finds itself too.
        found = no_neighbors(len(salts), needed if index.exact else needed + _SPARE)
        self._rank(
            index.rows,
            salts,
            index.order,
            lambda block, rows: index.shortlist(rows, salts[block], needed),
            found,
        )
        if not index.exact:
            self._descend(found, salts, needed)
        return self._copies.expand_graph(found, self.shape[0], k)

    def query(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        """Return the `k` nearest indexed rows of each query, whatever the other queries are."""
        if queries.shape[1] != self.shape[1]:
            raise ValueError(
                f"The queries have {queries.shape[1]} features, but the indexed rows have "
                f"{self.shape[1]}. Transform both with the same vectorizer."
            )
        index = self._index
        queries = self._stored(queries)
        salts = self._salts(queries)
        found = no_neighbors(len(salts), k)
        self._rank(
            queries,
            salts,
            np.arange(len(salts)),
            lambda block, rows: index.shortlist(rows, salts[block], k),
            found,
        )
        return self._copies.expand_queries(found, salts)

    def _salts(self, rows: Matrix) -> Array:
        # Coarse, so that rounding errors in a row do not change how it breaks ties.
        return (hash_rows(rows, resolution=61.7) ^ self._key) & LOW_HALF

    def _rank(
        self,
        queries: Matrix,
        salts: Array,
        which: Array,
        propose: Callable[[Array, Matrix], Array],
        found: tuple[Array, Array],
    ) -> None:
        """Write into `found` the best of the candidates proposed for the queries in `which`."""
        indices, similarities = found

        def rank(block: Array) -> None:
            rows = queries[block]
            candidates = propose(block, rows)
            cosines = cosines_of(rows, self._index.rows, candidates)
            best = best_first(candidates, cosines, salts[block], indices.shape[1])
            indices[block], similarities[block] = best

        self._index.for_blocks(rank, which)

    def _descend(self, found: tuple[Array, Array], salts: Array, k: int) -> None:
        """Improve `found` in place with the neighbours of each row's neighbours."""
        rows, which = self._index.rows, self._index.order
        indices, similarities = found

        def improve(which: Array, links: Array) -> Array:
            """Return how much each row adds to the sum of its first `k` similarities."""
            before = similarities[which, :k]
            self._rank(rows, salts, which, lambda block, _: two_steps_away(links, block), found)
            return (similarities[which, :k] - before).sum(axis=1)

        links = links_both_ways(indices)
        sample = which[:: max(1, len(which) // _SAMPLE)]
        # Where all rows are alike, a small gain is a large share of the distance that is left.
        scale = np.minimum(similarities[sample, :k], 1 - similarities[sample, :k]).sum()
        if improve(sample, links).sum() <= _WORTHWHILE * scale:
            return
        for _ in range(_ROUNDS):
            which = which[improve(which, links) > 0]
            if len(which) < _SAMPLE:
                break
            links = links_both_ways(indices)
