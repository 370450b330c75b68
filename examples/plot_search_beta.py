"""
Which β suits my text?
======================

β sets how far `~skseed.LaplacianLabelPropagation` spreads a label: near 0, to the rows that share
words with it; when large, along chains of such rows. A stock grid search can choose it, because
`~skseed.WithPool` keeps the unlabelled documents in the graph and out of the folds.
"""

# %%
# Five documents of each class are labelled.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skseed import (
    BetaCurveDisplay,
    LaplacianLabelPropagation,
    WithPool,
    load_scipy_docstrings,
    mean_reciprocal_rank_scorer,
)

texts, labels = load_scipy_docstrings(return_X_y=True)
texts = np.array(texts, dtype=object)
seeds = np.concatenate([np.flatnonzero(labels == name)[:5] for name in np.unique(labels)])

# %%
# The search fits 35 models, but vectorises the pool and builds its graph once.
vectorizer = TfidfVectorizer(sublinear_tf=True, stop_words="english", min_df=3, max_df=0.1)
pipeline = Pipeline([("words", vectorizer), ("model", LaplacianLabelPropagation())])
search = GridSearchCV(
    WithPool(pipeline, pool=texts),
    {"estimator__model__beta": np.logspace(-3, 3, 7)},
    scoring=mean_reciprocal_rank_scorer,
).fit(texts[seeds], labels[seeds])

BetaCurveDisplay.from_search(search)
plt.show()

# %%
# The band is one standard deviation over the folds. With ten documents a fold it is wide, so
# prefer the default, 0.01, unless another value is clearly better. Here the other labels are known,
# and can check the choice.
rest = np.setdiff1d(np.arange(len(texts)), seeds)
print(f"Cross-validated on {len(seeds)} labels: {search.best_score_:.2f}")
print(f"On the other {len(rest)} documents: {search.score(texts[rest], labels[rest]):.2f}")
