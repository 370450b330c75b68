"""Set SeedSelector's advice on stopping against the truth, and count the queries to every class."""

import numpy as np
import pandas as pd
from _common import matrix, parser
from joblib import Parallel, delayed

from skseed import SeedSelector, random_sampling

CORPORA = ["20ng", "banking77", "cora", "r8", "senseval_line", "trec", "wikigold_mentions"]
PER_CLASS = 3, 10, 30


def pool(X, truth, trial, size=4000):
    """Return a random part of a corpus, so that trials differ though the defaults are fixed."""
    rows = np.random.default_rng(trial).permutation(len(truth))[: min(size, len(truth) * 9 // 10)]
    return X[rows], truth[rows]


def label(selector, truth, total):
    """Answer queries, in batches of a tenth of the labels so far, until there are `total`."""
    while (count := selector.labelled_.sum()) < total:
        rows = selector.query(min(total - count, max(1, count // 10)))
        selector.teach(rows, truth[rows])


def advice(name, X, truth, trial):
    selector, n_classes, results = SeedSelector().fit(X), len(set(truth)), []
    for per_class in PER_CLASS:
        label(selector, truth, min(per_class * n_classes, len(truth) // 3))
        accuracy = np.mean(selector.transduction_ == truth)
        estimate, low, high = selector.estimate_accuracy()
        results.append(
            {
                "corpus": name,
                "labels a class": per_class,
                "accuracy": accuracy,
                "estimate": estimate,
                "error": abs(estimate - accuracy),
                "low": low,
                "high": high,
                "covered": low <= accuracy <= high,
                "stability": selector.stability(),
                "settled": selector.has_settled(),
            }
        )
    rng, seeds = np.random.default_rng(trial), np.flatnonzero(selector.labelled_)
    wrong = rng.choice(seeds, len(seeds) // 20, replace=False)
    selector.teach(wrong, (truth[wrong] + rng.integers(1, n_classes, len(wrong))) % n_classes)
    listed = selector.suspect_labels()[0]
    found = len(np.intersect1d(listed, wrong))
    return results, {"corpus": name, "made wrong": len(wrong), "listed": len(listed), "both": found}


def queries_to_see_every_class(X, truth, strategy, trial):
    selector = SeedSelector(strategy=strategy, random_state=trial).fit(X)
    while len(selector.classes_) < len(set(truth)):
        rows = selector.query()
        selector.teach(rows, truth[rows])
    return selector.labelled_.sum()


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--trials", type=int, default=4)
    options = arguments.parse_args()
    corpora = {name: matrix(name, options.data) for name in CORPORA[: None if options.data else 1]}
    run = Parallel(-1)
    outcomes = run(
        delayed(advice)(name, *pool(*corpus, trial), trial)
        for name, corpus in corpora.items()
        for trial in range(options.trials)
    )
    table = pd.DataFrame([row for rows, _ in outcomes for row in rows])
    for keys in (["corpus", "labels a class"], ["labels a class"]):
        print(table.groupby(keys).mean(numeric_only=True).round(3).to_string(), end="\n\n")
    print(pd.DataFrame([suspects for _, suspects in outcomes]).groupby("corpus").sum(), end="\n\n")
    name = "r8" if options.data else "20ng"
    for title, strategy in [("default", None), ("random", random_sampling)]:
        counts = run(
            delayed(queries_to_see_every_class)(
                *pool(*corpora[name], trial, size=10_000), strategy, trial
            )
            for trial in range(3 * options.trials)
        )
        print(
            f"queries to see every class of {name}, {title}: mean {np.mean(counts):.0f}, ", end=""
        )
        print(f"median {np.median(counts):.0f}, most {max(counts)}")
