import pickle
import threading

from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

from skseed import LaplacianLabelPropagation
from skseed.numerics.cache import Cache
from skseed.numerics.threads import thread_map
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


def test_results_do_not_depend_on_the_number_of_threads(monkeypatch):
    X, truth = topics(3000, 9000, 3, 200)
    scores = []
    for count in (1, 3):
        monkeypatch.setattr("skseed.numerics.threads.n_threads", lambda count=count: count)
        scores.append(LaplacianLabelPropagation().fit(X, first_labels(truth, 6)).scores_)
    assert_array_equal(*scores)
