import numpy as np
import pandas as pd
import pytest

from skseed.estimators._labels import read_labels, read_seeds


@pytest.mark.parametrize("missing", [-1, None, np.nan, pd.NA, ""])
@pytest.mark.parametrize("container", [list, pd.Series, lambda y: np.array(y, dtype=object)])
@pytest.mark.parametrize("classes", [["city", "person"], [3, 7]])
def test_every_spelling_of_unlabelled(missing, container, classes):
    labels = read_labels(container([classes[1], missing, classes[0]]))
    assert labels.classes.tolist() == classes
    assert labels.codes.tolist() == [1, -1, 0]


@pytest.mark.parametrize(
    "y",
    [
        np.array(["b", -1, "a"]),
        pd.Series(["b", None, "a"], dtype="category"),
        pd.array(["b", None, "a"], dtype="string"),
        pd.array([5, None, 4], dtype="Int64"),
        [True, None, False],
    ],
)
def test_typed_containers(y):
    assert read_labels(y).codes.tolist() == [1, -1, 0]


def test_signs_say_what_was_assumed_and_can_be_classes():
    with pytest.warns(UserWarning, match="missing_label=None"):
        assert read_labels([-1, 1]).classes.tolist() == [1]
    assert read_labels([-1, 1, 0], missing_label=0).codes.tolist() == [0, 1, -1]


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (["a", 1], "mix strings and numbers"),
        ([0.5, 1], "Unknown label type"),
        ([-1, None], "no labelled row"),
        ([0, 1, 2], "inconsistent numbers"),
    ],
)
def test_bad_targets_name_the_cause(y, cause):
    with pytest.raises(ValueError, match=cause):
        read_seeds([[0], [1]], y)
