import pickle
import threading

import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from skseed import GraphSmoothedClassifier, LaplacianLabelPropagation
from skseed.numerics.cache import Cache
from skseed.numerics.threads import n_threads, serial_blas, thread_map
from tests.reference import first_labels, topics


def test_cache_drops_the_least_recent_beyond_its_capacity():
    cache = Cache(2)
    for key in "abac":
        cache.get(key, key.upper)
    assert [cache.get(key, lambda: "new") for key in "acb"] == ["A", "C", "new"]
    assert cache.get("heavy", lambda: 1, weight=9) == cache.get("heavy", lambda: 2) == 1
    assert pickle.loads(pickle.dumps(cache)).get("heavy", lambda: 2) == 2


def test_a_thread_limit_is_respected():
    with threadpool_limits(1):
        assert set(thread_map(lambda _: threading.get_ident(), range(8))) == {threading.get_ident()}


def blas_limits():
    return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}


def test_blas_gets_its_threads_back_when_the_last_holder_leaves():
    with threadpool_limits(2):
        first, second = serial_blas(), serial_blas()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert (blas_limits(), n_threads()) == ({1}, 2)
        second.__exit__(None, None, None)
        assert blas_limits() == {2}
        with pytest.raises(KeyboardInterrupt), serial_blas():
            raise KeyboardInterrupt
        assert blas_limits() == {2}


@pytest.mark.parametrize("model", [LaplacianLabelPropagation(), GraphSmoothedClassifier()])
def test_results_do_not_depend_on_the_number_of_threads(model):
    X, truth = topics(3000, 9000, 3, 200)
    results = []
    for count in (1, 3):
        with threadpool_limits(count):
            model.fit(X[50:], first_labels(truth[50:], 6))
            results.append([model.label_distributions_, model.predict_proba(X[:50])])
    for ours, theirs in zip(*results, strict=True):
        assert_array_equal(ours, theirs)
