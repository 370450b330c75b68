import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from skseed import PMITransformer, harvest

COUNTS = {
    "Paris": {"mayor of _": 3, "flights to _": 2, "_ Hilton": 4},
    "Rome": {"mayor of _": 2, "flights to _": 1},
    "Oslo": {"flights to _": 2, "fjords of _": 1},
    "Perez": {"_ Hilton": 3, "_ said": 1},
    "Conrad": {"_ Hilton": 5},
    "Ada": {"_ said": 2},
    "zinc": {"_ oxide": 1},
}
TRIPLES = [(name, *item) for name, counts in COUNTS.items() for item in counts.items()]


@given(arrays(int, (4, 5), elements=st.integers(0, 4)), st.booleans())
def test_pmi_follows_its_definition(counts, positive):
    expected = np.zeros(counts.shape)
    for i, j in np.argwhere(counts):
        expected[i, j] = np.log(counts[i, j] * counts.sum() / counts[i].sum() / counts[:, j].sum())
    expected /= expected.max() if expected.max() > 1e-9 else 1
    expected = expected.clip(min=0) if positive else expected
    transformer = PMITransformer(positive=positive)
    assert_allclose(transformer.fit_transform(counts), expected, atol=1e-9)
    assert_allclose(transformer.fit_transform(sp.coo_array(counts)).toarray(), expected, atol=1e-9)


def test_pmi_ignores_unseen_patterns_and_leaves_its_input_alone():
    transformer, new = PMITransformer().fit([[1, 0, 0], [0, 1, 0]]), sp.csr_matrix([[9.0, 0, 1]])
    weights = transformer.transform(new)
    assert isinstance(weights, sp.csr_matrix)
    assert weights.indices.tolist() == [0]
    assert_array_equal(new.toarray(), [[9, 0, 1]])


def test_the_ranking_is_the_difference_of_the_propagated_seeds():
    X = pd.DataFrame(COUNTS).T.fillna(0).loc[list(COUNTS)]
    weights = PMITransformer().fit_transform(X) + 0.01 * (X.to_numpy() > 0)
    graph = weights @ weights.T
    root = np.sqrt(graph.sum(axis=1))
    laplacian = np.eye(len(X)) - graph / np.outer(root, root)
    y = X.index.isin(["Paris", "Rome"]) / 2 - X.index.isin(["Perez"])
    scores = pd.Series(np.linalg.solve(np.eye(len(X)) + 0.5 * laplacian, y), X.index)
    expected = scores[["Oslo", "Conrad", "Ada"]].sort_values(ascending=False)
    found = harvest(COUNTS, ["Paris", "Rome"], ["Perez"], beta=0.5)
    assert found["instance"].tolist() == expected.index.tolist()
    assert_allclose(found["score"], expected / expected.abs().max())


def test_negative_seeds_push_their_neighbours_down():
    alone, opposed = (harvest(COUNTS, "Paris", no).set_index("instance") for no in ([], ["Perez"]))
    assert alone.loc["Conrad", "score"] > 0 > opposed.loc["Conrad", "score"]
    assert alone.loc["Conrad", "patterns"] == ["_ Hilton"]
    assert opposed.loc["Conrad", "patterns"] == []
    assert opposed.loc["Rome", "patterns"] == ["mayor of _", "flights to _"]
    assert not {"Paris", "zinc"} & set(alone.index)


@pytest.mark.parametrize(
    "pairs",
    [
        TRIPLES,
        [(name, pattern) for name, pattern, count in TRIPLES for _ in range(count)],
        pd.DataFrame(TRIPLES, index=[7] * len(TRIPLES)),
        pd.DataFrame(TRIPLES, columns=["instance", "pattern", "count"]).iloc[:, ::-1].assign(x=1),
    ],
)
def test_the_form_of_the_pairs_changes_nothing(pairs):
    expected = harvest(COUNTS, ["Paris"]).head(2)
    assert_frame_equal(harvest(pairs, ["Paris"], n=2), expected)


def test_a_pattern_that_all_share_still_links_them_and_a_lone_seed_finds_nothing():
    assert harvest({"a": ["p"], "b": ["p"]}, ["a"]).to_numpy().tolist() == [["b", 1.0, ["p"]]]
    nothing = harvest(COUNTS, ["zinc"])
    assert nothing.empty
    assert nothing.columns.tolist() == ["instance", "score", "patterns"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((COUNTS, ["pariss"]), "'pariss'. Did you mean 'Paris'"),
        ((COUNTS, []), "seeds is empty"),
        ((COUNTS, ["Rome"], ["Rome"]), "Both a seed and a negative seed: 'Rome'"),
        (([("a", "p", -1)], ["a"]), "'p', -1.*not negative"),
        (([("a", "p", "many")], ["a"]), "'many'.*is a number"),
        (([("a", "p"), ("b", None)], ["a"]), "'b'.*lacks"),
        (([], ["a"]), "0 row"),
        ((["a", "b"], ["a"]), "1 column"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        harvest(*arguments)
