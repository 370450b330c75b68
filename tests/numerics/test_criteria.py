import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skseed.numerics import criteria
from skseed.numerics.coverage import Coverage
from skseed.numerics.criteria import Candidates, Fixed, pick_batch
from skseed.numerics.rows import matrix_keys


@pytest.mark.parametrize("kind", ["fixed", "coverage"])
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(2, 20), st.booleans())
def test_a_shortlist_changes_no_pick_of_a_distinct_row(kind, seed, size, shuffled):
    rng = np.random.default_rng(seed)
    X = np.vstack([np.zeros(4), rng.random((14, 4))])[rng.integers(15, size=30)]
    available, values = np.arange(30) >= 5, X[:, 0].round(1)
    rank, keys, batches = rng.permutation(30) if shuffled else None, matrix_keys(X), []
    for limit in 1, 99:
        rows = np.arange(5), np.arange(5, 30)
        criterion = Fixed(values) if kind == "fixed" else Coverage(X, *rows, size, 0)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(criteria, "EXACT_BATCH", limit)
            batches.append(pick_batch(criterion, Candidates(available, keys, rank), size))
    (short, short_goodness), (whole, goodness) = batches
    distinct = np.count_nonzero(np.unique(keys[available]))
    compared = size if kind == "fixed" else min(distinct, np.count_nonzero(goodness > 1e-6))
    assert_array_equal(short[:compared], whole[:compared])
    assert_allclose(short_goodness[:compared], goodness[:compared])
    assert len(set(short)) == size
    assert available[short].all()
