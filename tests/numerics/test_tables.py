import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skseed.numerics import threads
from skseed.numerics.tables import as_table, new_table, times, transposed_times


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 30), st.integers(1, 9), st.integers(0, 41), st.booleans())
def test_products_equal_numpys(dtype, form, n_rows, n_columns, width, split):
    rng = np.random.default_rng(width)
    X = (rng.standard_normal((n_rows, n_columns)) * (rng.random(n_columns) < 0.7)).astype(dtype)
    right, left = (rng.standard_normal((size, width)).astype(dtype) for size in X.shape[::-1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threads, "_WORTH_A_THREAD", 0 if split else 10**9)
        there, back = times(form(X), as_table(right)), transposed_times(form(X), as_table(left))
    for found, expected in (there, X @ right), (back, X.T @ left):
        assert found.dtype == dtype
        assert_allclose(found[:, :width], expected, atol=100 * np.finfo(dtype).eps)
        assert_array_equal(found[:, width:], 0)


def test_a_table_is_padded_and_starts_on_a_cache_line():
    tables = [new_table(rows, 9, dtype) for rows in (1, 7) for dtype in (np.float32, np.float64)]
    assert [table.shape[1] for table in tables] == [16, 12, 16, 12]
    assert {table.ctypes.data % 64 for table in tables} == {0}
