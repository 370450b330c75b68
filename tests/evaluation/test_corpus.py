import re
from collections import Counter

import pytest

from skseed import load_scipy_docstrings
from skseed.evaluation import _corpus


def test_the_corpus_is_imbalanced_and_gives_no_label_away():
    corpus = load_scipy_docstrings()
    sizes = Counter(corpus.target)
    assert len(sizes) == 10
    assert max(sizes.values()) > 5 * min(sizes.values()) > 50
    assert len(set(corpus.data)) == len(corpus.names) > 900
    for text, label, name in zip(corpus.data, corpus.target, corpus.names, strict=True):
        assert name.startswith(f"scipy.{label}.")
        assert not re.search(rf"\b{label}\b|Examples\n\s*---", text, re.IGNORECASE), name
    assert load_scipy_docstrings(return_X_y=True)[0] == corpus.data


def test_stripped_docstrings_are_reported(monkeypatch):
    monkeypatch.setattr(_corpus, "_docstrings", lambda subpackage: {"name": ""})
    with pytest.raises(RuntimeError, match="-OO"):
        load_scipy_docstrings()
