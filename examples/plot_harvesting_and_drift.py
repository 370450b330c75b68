"""
Harvesting, and semantic drift
==============================

Given a few instances of a class, which others belong to it? Here the instances are SciPy's
functions, their patterns are the words of their docstrings, and the seeds are three filter designs.
"""

# %%
from collections import Counter

import matplotlib.pyplot as plt
import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer

from skseed import (
    LaplacianLabelPropagation,
    PMITransformer,
    SimpleBootstrapping,
    harvest,
    load_scipy_docstrings,
)

corpus = load_scipy_docstrings()
words = CountVectorizer(stop_words="english").build_analyzer()
counts = {name: Counter(words(text)) for name, text in zip(corpus.names, corpus.data, strict=True)}
seeds = {
    "signal": ["scipy.signal.butter", "scipy.signal.firwin", "scipy.signal.iirnotch"],
    "linalg": ["scipy.linalg.lu", "scipy.linalg.eigh", "scipy.linalg.inv"],
    "ndimage": ["scipy.ndimage.zoom", "scipy.ndimage.sobel", "scipy.ndimage.binary_erosion"],
}
print(harvest(counts, seeds["signal"], n=8).round(2).to_string())

# %%
# Simplified Espresso lets instances score patterns and patterns score instances, round after
# round. Whatever the seeds, its ranking ends as the same one. `harvest` uses label propagation
# instead, which adds up all the rounds with falling weights, and so keeps hold of the seeds.
X = PMITransformer().fit_transform(DictVectorizer().fit_transform(counts.values()))
label_of = {name: label for label, names in seeds.items() for name in names}
y = [label_of.get(name) for name in counts]
unlabelled = np.equal(y, None)


def precisions(model):
    """Return, for each class, how many of its 30 best new instances are in its subpackage."""
    best = np.argsort(-model.fit(X, y).scores_[unlabelled], axis=0)[:30]
    return (corpus.target[unlabelled][best] == model.classes_).mean(axis=0)


rounds, betas = [1, 2, 3, 5, 8, 12, 20, 50], [0.01, 0.1, 1, 10]
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")
left.semilogx(rounds, [precisions(SimpleBootstrapping(max_iter=n)) for n in rounds], "o-")
right.semilogx(betas, [precisions(LaplacianLabelPropagation(beta)) for beta in betas], "o-")
left.set(title="Simplified Espresso", xlabel="Rounds", ylabel="Precision of the best 30")
left.set_xticks(rounds, rounds)
right.set(title="Laplacian label propagation", xlabel="beta", ylim=(-0.03, 1.03))
right.legend(sorted(seeds), title="Seeds from", loc="lower right")
plt.show()
