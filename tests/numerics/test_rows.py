from collections import Counter

import numpy as np
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from skseed.numerics.rows import EMPTY_KEY, NearRows, RowIndex, matrix_keys, repeats_a_column


@given(arrays(float, (12, 3), elements=st.sampled_from([0, -0.0, 1, -1, 2, 1e-300])))
def test_keys_are_equal_exactly_for_equal_rows(X):
    keys = matrix_keys(X)
    assert_array_equal(keys[:, None] == keys, (X[:, None] == X).all(axis=2))
    assert_array_equal(keys == EMPTY_KEY, ~X.any(axis=1))
    assert_array_equal(keys, matrix_keys(sp.csc_array(X)))


@given(st.lists(st.integers(0, 4), min_size=1), st.lists(st.integers(0, 5)))
def test_matching_is_a_multiset_intersection(pool, wanted):
    rows = RowIndex(np.array(pool, dtype=np.uint64)).match(np.array(wanted, dtype=np.uint64))
    found = rows[rows >= 0].tolist()
    assert len(set(found)) == len(found) == (Counter(pool) & Counter(wanted)).total()
    assert all(pool[row] == key for row, key in zip(rows, wanted, strict=True) if row >= 0)


def test_near_rows_forgive_rounding_but_no_real_difference():
    X = np.array([[1e9, 0.1], [1e9, 0.2], [3, 0]])
    queries = np.array([X[1].astype(np.float32), [1e9, 0.11], [3, 1e-9]])
    assert NearRows(X, np.arange(3)).find(queries).tolist() == [1, -1, -1]


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.integers(0, 4), max_size=3), min_size=1, max_size=4))
def test_a_repeated_column_is_found_in_any_order(rows):
    indices = np.array([column for row in rows for column in row], dtype=np.int32)
    parts = np.ones(len(indices)), indices, np.cumsum([0, *map(len, rows)])
    repeated = any(len(set(row)) < len(row) for row in rows)
    assert repeats_a_column(sp.csr_array(parts, (len(rows), 5))) == repeated
