"""
Co-training from three rules
============================

A mention of a name has two views: its spelling and its context. A rule on one labels rows that
teach rules on the other, so three rules and no labelled row are enough to start.
"""

# %%
# The mentions are made up. Each class has its own names and contexts, a few of them common and
# most rare, and one context in five says nothing about the class.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.feature_extraction import DictVectorizer

from skseed import BootstrappingDisplay, CoTrainingClassifier, GreedyAgreementClassifier, agreement

rng = np.random.default_rng(0)
truth = rng.choice(["person", "place", "firm"], 6000, p=[0.4, 0.25, 0.35])
topics = np.where(rng.random(6000) < 0.2, "any", truth)
names, contexts = (150 ** rng.random((2, 6000))).astype(int)
mentions = [
    {"name": f"{label}{name}", "context": f"{topic}{context}"}
    for label, name, topic, context in zip(truth, names, topics, contexts, strict=True)
]
train, test, answers = mentions[:5000], mentions[5000:], truth[5000:]

settings = {
    "seed_rules": {"name=person3": "person", "name=place3": "place", "name=firm3": "firm"},
    "views": ("name=*", "context=*"),
    "vectorizer": DictVectorizer(),
}
models = {
    "Co-training": CoTrainingClassifier(**settings).fit(train),
    "Greedy Agreement": GreedyAgreementClassifier(**settings).fit(train),
}
print(models["Co-training"].rules_.head(8))

# %%
# Recall grows round by round while precision holds. Greedy Agreement adds one rule a round, and
# measures its own progress, the cost, without any label.
_, axes = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
for ax, (title, model) in zip(axes, models.items(), strict=True):
    BootstrappingDisplay.from_estimator(model, test, answers, ax=ax)
    ax.set_title(title, loc="left", pad=28)
plt.show()

# %%
# The agreement of the two views also needs no label, and is a sign of how good they are.
for title, model in models.items():
    rate = agreement.agreement_rate(*model.predict_views(test))
    print(f"{title}: the views agree on {rate:.0%}; accuracy {model.score(test, answers):.0%}")
