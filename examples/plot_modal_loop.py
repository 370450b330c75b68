"""
How do I use skseed in a modAL loop?
====================================

Give modAL's own ``ActiveLearner`` one of skseed's estimators and strategies. `~skseed.WithPool`
lets the estimator learn from the unlabelled rows, which modAL does not pass on.
"""

# %%
# The pool is SciPy's docstrings, and the true subpackage stands in for a person's answer. We start
# from one labelled document of each class.
import matplotlib.pyplot as plt
import numpy as np
from modAL.models import ActiveLearner
from sklearn.pipeline import make_pipeline

from skseed import (
    GraphSmoothedClassifier,
    WithPool,
    load_scipy_docstrings,
    text_vectorizer,
    variance_sampling,
)

texts, labels = load_scipy_docstrings(return_X_y=True)
texts = np.array(texts, dtype=object)
seeds = np.unique(labels, return_index=True)[1]

model = WithPool(make_pipeline(text_vectorizer(), GraphSmoothedClassifier()), pool=texts)
learner = ActiveLearner(model, variance_sampling, X_training=texts[seeds], y_training=labels[seeds])

# %%
# The textbook loop: query, teach, drop from the candidates. The vectoriser and the graph are not
# built again. The last 300 documents are never asked for, so that they can measure accuracy.
candidates, test = np.setdiff1d(np.arange(len(texts) - 300), seeds), slice(-300, None)
accuracy = {len(seeds): learner.score(texts[test], labels[test])}

for _ in range(10):
    positions, rows = learner.query(texts[candidates], n_instances=5)
    learner.teach(rows, labels[candidates[positions]])
    candidates = np.delete(candidates, positions)
    accuracy[len(learner.y_training)] = learner.score(texts[test], labels[test])

_, ax = plt.subplots(layout="constrained")
ax.plot(list(accuracy), list(accuracy.values()), marker="o")
ax.set(xlabel="Labels", ylabel="Accuracy", title="Ten rounds of five labels")
plt.show()

# %%
# Without modAL, `~skseed.SeedSelector` runs the same loop with positions that never shift.
