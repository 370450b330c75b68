"""What every graph learner owes its users, whatever it computes."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from skseed import GraphSmoothedClassifier, LaplacianLabelPropagation, SeedSelector
from tests.reference import first_labels, topics

MODELS = [LaplacianLabelPropagation(), GraphSmoothedClassifier(random_state=0)]
for_each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)

COUNTS, TRUTH = topics(60, 30)
X = COUNTS.sign()
Y = first_labels(TRUTH, 6)


@parametrize_with_checks(MODELS)
def test_scikit_learns_checks(estimator, check):
    if check.func.__name__ == "check_classifiers_classes":  # it uses -1 as a class
        estimator = clone(estimator).set_params(missing_label=None)
    check(estimator)


def untidy(matrix):
    """Store each entry as two halves, in falling order of column."""
    rows = [np.tile(row.indices[::-1], 2) for row in matrix]
    parts = np.full(2 * matrix.nnz, 0.5), np.concatenate(rows), 2 * matrix.indptr
    return sp.csr_matrix(parts, shape=matrix.shape)


def with_long_indices(matrix):
    matrix = sp.csr_array(matrix, copy=True)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def read_only(matrix):
    matrix = matrix.copy()
    for part in (matrix.data, matrix.indices, matrix.indptr):
        part.flags.writeable = False
    return matrix


def stored(data):
    """Return the bytes of the arrays that hold `data`."""
    names = "data", "indices", "indptr", "row", "col"
    parts = [getattr(data, n) for n in names if hasattr(data, n)] if sp.issparse(data) else [data]
    return [np.asarray(part).tobytes() for part in parts]


FORMS = {
    **{
        f"{layout}_{kind}": getattr(sp, f"{layout}_{kind}")
        for layout in ("csr", "csc", "coo")
        for kind in ("array", "matrix")
    },
    **{kind: lambda X, kind=kind: X.astype(kind) for kind in ("bool", "int", "float32")},
    "dense": lambda X: X.toarray(),
    "dense bool in columns": lambda X: X.toarray(order="F") > 0,
    "frame": lambda X: pd.DataFrame(X.toarray()),
    "unsorted": lambda X: X[:, ::-1].sorted_indices()[:, np.arange(X.shape[1])[::-1]],
    "untidy": untidy,
    "long indices": with_long_indices,
    "read-only": read_only,
    "read-only and untidy": lambda X: read_only(untidy(X)),
}


@for_each_model
@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_matrix_changes_nothing_and_is_not_changed(model, form):
    data = FORMS[form](X)
    before = stored(data)
    expected, found = (SeedSelector(model).fit(rows, Y) for rows in (X, data))
    assert_allclose(found.label_distributions_, expected.label_distributions_, atol=1e-4)
    assert_array_equal(found.query(3), expected.query(3))
    proba = clone(model).fit(data, Y).predict_proba(data)
    assert_allclose(proba, expected.predict_proba(X), atol=1e-4)
    assert stored(data) == before


@for_each_model
def test_a_memory_mapped_array_works(model, tmp_path):
    np.save(tmp_path / "rows.npy", X.toarray())
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    found, expected = (SeedSelector(model).fit(rows, Y) for rows in (mapped, X.toarray()))
    assert_array_equal(found.query(3), expected.query(3))
    assert_array_equal(clone(model).fit(mapped, Y).predict(mapped), expected.predict(X))


@for_each_model
def test_changing_the_input_later_does_not_reach_the_model(model):
    data = X.copy()
    fitted, selector = clone(model).fit(data, Y), SeedSelector(model).fit(data, Y)
    data.data[::2] = 9
    assert_allclose(fitted.predict_proba(X), clone(model).fit(X, Y).predict_proba(X))
    assert_array_equal(selector.query(3), SeedSelector(model).fit(X, Y).query(3))


@for_each_model
def test_rows_that_no_label_reaches_are_uniform_and_marked(model):
    model = clone(model).fit(np.eye(3, 4), [0, 1, -1])
    assert_allclose(model.label_distributions_[2], 0.5)
    assert model.lacks_evidence_.tolist() == [False, False, True]
    empty_and_unseen = [[0, 0, 0, 0], [0, 0, 0, 1]]
    assert_allclose(model.predict_proba(empty_and_unseen), 0.5)
    assert model.lacks_evidence(empty_and_unseen).all()


@for_each_model
@pytest.mark.parametrize("scale", [1, 100])
def test_nine_seeds_do_not_drown_one(model, scale):
    counts, truth = topics(60, 20, 2, noise=0.05)
    y = np.full(60, -1)
    y[0:18:2], y[1] = 0, 1
    assert_array_equal(clone(model).fit(counts * scale, y).transduction_, truth)


@for_each_model
@pytest.mark.parametrize(
    ("rows", "y", "cause"),
    [
        (X * np.nan, Y, "NaN"),
        (X * np.inf, Y, "infinity"),
        (pd.DataFrame({"text": ["lost card"] * 60}), Y, "holds text.*text_vectorizer"),
        (X, Y[1:], "inconsistent numbers of samples"),
        (X, np.full(60, -1), "no labelled row"),
    ],
)
def test_a_failed_fit_names_the_cause_and_changes_nothing(model, rows, y, cause):
    model = clone(model).fit(X[:30, :20], Y[:30])
    before = model.predict_proba(X[:, :20])
    with pytest.raises(ValueError, match=cause):
        model.fit(rows, y)
    assert_array_equal(model.predict_proba(X[:, :20]), before)
    with pytest.raises(ValueError, match=r"30 features.*expecting 20"):
        model.predict(X)


@for_each_model
def test_a_request_beyond_memory_is_refused_with_its_size(model, monkeypatch):
    fitted = clone(model).fit(X, np.arange(60))
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 2**27}))
    with pytest.raises(MemoryError, match=r"1,000,000 rows needs 0.4 GiB, but 0.1 GiB are free"):
        fitted.predict(sp.csr_array((1_000_000, 30)))
    with pytest.raises(MemoryError, match=r"6,000 classes needs [\d.]+ GiB.*not identifiers"):
        fitted.fit(topics(6000)[0], np.arange(6000))
    assert len(fitted.classes_) == 60


@for_each_model
def test_a_pickled_selector_goes_on_as_the_original(model):
    selector = SeedSelector(model).fit(X, Y).teach(10, 1)
    selector.query(2)
    twin = pickle.loads(pickle.dumps(selector))
    for each in (selector, twin):
        each.undo().teach([11, 12], [2, 0])
    assert_array_equal(twin.query(5), selector.query(5))
