"""
Can I use sentence embeddings?
==============================

Yes: `~skseed.GraphSmoothedClassifier`, the default, takes any dense matrix, with negative values
too. Embed the texts once, and pass the vectors in their place.

.. note::

   This manual is built offline, so the picture below uses **latent semantic analysis, not a neural
   encoder**. For real sentence embeddings, install ``sentence-transformers`` and name a model::

       python examples/plot_sentence_embeddings.py sentence-transformers/all-MiniLM-L6-v2
"""

# %%
import sys

import matplotlib.pyplot as plt
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from skseed import SeedSelector, load_scipy_docstrings, random_sampling, simulate, text_vectorizer

texts, labels = load_scipy_docstrings(return_X_y=True)

if len(sys.argv) > 1:
    from sentence_transformers import SentenceTransformer

    source = sys.argv[1]
    vectors = SentenceTransformer(source).encode(texts)
else:
    source = "Latent semantic analysis"
    vectors = TruncatedSVD(100, random_state=0).fit_transform(
        text_vectorizer().fit_transform(texts)
    )
vectors = normalize(vectors)

# %%
# From here on, nothing differs from working with raw text.
selector = SeedSelector().fit(vectors)
print("Label these first:", selector.query(5))

# %%
# The usual way to use embeddings is a logistic regression on labels picked at random.
logistic = LogisticRegression(C=10, class_weight="balanced")
selectors = {
    "skseed's default": SeedSelector(),
    "Logistic regression, random": SeedSelector(logistic, random_sampling),
}
result = simulate(vectors, labels, selectors, budgets=70, n_trials=6, batch_size=5, random_state=0)
print(result.curves()["mean"].unstack().round(2))
result.plot().ax_.set_title(source)
plt.show()
