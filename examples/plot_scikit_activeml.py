"""
How do I use skseed from scikit-activeml?
=========================================

scikit-activeml has many more query strategies than skseed, and they can drive skseed's estimators.
Two things need care: it refuses sparse matrices, and its wrapper drops the unlabelled rows unless
it is told to keep them.
"""

# %%
# Latent semantic analysis turns the documents into a small dense matrix.
import matplotlib.pyplot as plt
import numpy as np
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import UncertaintySampling
from sklearn.decomposition import TruncatedSVD

from skseed import GraphSmoothedClassifier, WithPool, load_scipy_docstrings, text_vectorizer

texts, names = load_scipy_docstrings(return_X_y=True)
X = TruncatedSVD(100, random_state=0).fit_transform(text_vectorizer().fit_transform(texts))
_, seeds, truth = np.unique(names, return_index=True, return_inverse=True)

# %%
# `~skseed.WithPool` holds the unlabelled rows, and keeps their graph from one round to the next.
# A bare estimator needs ``include_unlabeled_samples=True`` instead, and builds its graph anew in
# every round.
classifier = SklearnClassifier(
    WithPool(GraphSmoothedClassifier(), pool=X), classes=np.unique(truth), missing_label=-1
)
strategy = UncertaintySampling("margin_sampling", missing_label=-1, random_state=0)

y, accuracy = np.full(len(X), -1), {}
asked = seeds
for _ in range(11):
    y[asked] = truth[asked]
    classifier.fit(X, y)
    accuracy[(y >= 0).sum()] = classifier.score(X[y < 0], truth[y < 0])
    asked = strategy.query(X, y, classifier, fit_clf=False, batch_size=5)

_, ax = plt.subplots(layout="constrained")
ax.plot(list(accuracy), list(accuracy.values()), marker="o")
ax.set(xlabel="Labels", ylabel="Accuracy on the unlabelled rows")
plt.show()
