"""Accuracy and speed of the bootstrapping classifiers.

names: Collins and Singer's named entities, from seven rules, against plain versions that recount
everything each round. pages: co-training on WebKB from 12 labelled pages, against naive Bayes and
sslearn. small: every learner on small pools, from three rules a class.
"""

import json
import time
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import scipy.sparse as sp
from _common import compare, parser, records
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from skseed import CoTrainingClassifier, GreedyAgreementClassifier, YarowskyClassifier

VARIANTS = "plain", "abney", "cautious", "propagated", "voting"


def two_views(rows, skip=(), **settings):
    """Return the counts of both views side by side, their columns, and the features' names."""

    def words(features):
        return [feature for feature in features if feature not in skip]

    vectorizers = {view: CountVectorizer(analyzer=words, **settings) for view in ("view1", "view2")}
    parts = [v.fit_transform([row[view] for row in rows]) for view, v in vectorizers.items()]
    names = np.concatenate([v.get_feature_names_out() for v in vectorizers.values()])
    split = parts[0].shape[1]
    return sp.csr_array(sp.hstack(parts)), (slice(split), slice(split, None)), names


def learners(views):
    return {
        **{f"Yarowsky, {variant}": YarowskyClassifier(variant=variant) for variant in VARIANTS},
        "Co-training": CoTrainingClassifier(views=views),
        "Greedy Agreement": GreedyAgreementClassifier(views=views),
    }


class PlainLists:
    """Cautious decision lists in NumPy and SciPy, with nothing kept between rounds.

    A list is each feature's strength, 0 if it has no rule, and its label.
    """

    def __init__(self, X, seeds):
        self.X, self.n_classes = X.sign(), max(seeds.values()) + 1
        self.seeds = np.zeros(X.shape[1]), np.zeros(X.shape[1], dtype=int)
        self.seeds[0][list(seeds)], self.seeds[1][list(seeds)] = 2, list(seeds.values())

    def learn(self, labels, quota=None, view=True):
        counts = self.X.T @ (labels[:, None] == np.arange(self.n_classes))
        label, hits, total = counts.argmax(axis=1), counts.max(axis=1), counts.sum(axis=1)
        keep = total > 0
        if quota:
            precise, keep = (hits > 0.95 * total) & view, np.zeros_like(keep)
            for k in range(self.n_classes):
                columns = np.flatnonzero(precise & (label == k))
                keep[columns[np.argsort(-total[columns], kind="stable")[:quota]]] = True
        strength = keep * (hits + 0.1) / (total + 0.1 * self.n_classes)
        return np.where((self.seeds[0] > 0) & view, self.seeds, (strength, label))

    @staticmethod
    def apply(X, rules):
        """Return the label of each row's strongest rule. No row may be empty."""
        strength, label = rules
        order = np.argsort(strength, kind="stable")
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order))
        best = order[np.maximum.reduceat(rank[X.indices], X.indptr[:-1])]
        return np.where(strength[best] > 0, label[best], -1)

    def fit(self, views):
        """Run Yarowsky's algorithm if there is one mask of columns, and co-training if two."""
        labels = self.apply(self.X, self.seeds)
        for number in range(1, 501):
            lists = []
            for view in views:
                lists.append(self.learn(labels, 5 * number, view))
                labels = self.apply(self.X, lists[-1])
        return self.learn(self.apply(self.X, np.where(views[0], lists[0], lists[-1])))


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return result, time.perf_counter() - start


def names(folder):
    rows = records("collins_singer", folder)
    seeds = json.loads((folder / "collins_singer_seeds.json").read_text())
    X, views, features = two_views(rows)
    train = X[[i for i, row in enumerate(rows) if row["split"] == "train"]]
    clean = [i for i, row in enumerate(rows) if row["label"] not in (None, "noise")]
    test, truth, times = X[clean], [rows[i]["label"] for i in clean], {}
    print(f"{train.shape[0]:,} rows, {len(seeds)} seed rules, {len(truth)} test rows")
    for name, model in learners(views).items():
        model.set_params(seed_rules=seeds, feature_names=features)
        clone(model).set_params(max_iter=2).fit(train)  # loads the compiled code
        _, times[name] = timed(model.fit, train)
        print(
            f"{name:24}accuracy {model.score(test, truth):7.2%}   abstains "
            f"{model.abstains(test).mean():6.1%}{model.n_iter_:8,} rounds{times[name]:8.2f} s",
            flush=True,
        )

    classes, codes = np.unique(truth, return_inverse=True)
    coded = {features.tolist().index(f): classes.tolist().index(k) for f, k in seeds.items()}
    plain, context = PlainLists(train, coded), np.arange(X.shape[1]) >= views[1].start
    for name, masks in ("Yarowsky, cautious", [True]), ("Co-training", [context, ~context]):
        rules, peer = timed(plain.fit, masks)
        accuracy = np.mean(plain.apply(test, rules) == codes)
        compare(name, times[name], f"plain NumPy, {accuracy:.2%}", peer)
    compare("Greedy Agreement", times["Greedy Agreement"], "plain co-training", peer)


def pages(folder):
    rows = records("webkb_course", folder)
    truth = np.array([row["label"] == "course" for row in rows], dtype=int)
    print("Counts of all words")
    co_train_pages(*two_views(rows)[:2], truth)
    print("Presence of the words in five pages or more, without stop words")
    co_train_pages(*two_views(rows, binary=True, min_df=5, skip=ENGLISH_STOP_WORDS)[:2], truth)


def co_train_pages(X, views, truth, n_trials=20):
    from sslearn.wrapper import CoTraining

    dense, scores, times = X.toarray(), [], []
    for seed in range(n_trials):
        # As Blum and Mitchell: a quarter to test on, and 3 course pages and 9 others labelled.
        test, train = np.split(
            np.random.default_rng(seed).permutation(len(truth)), [len(truth) // 4]
        )
        y = np.full(len(train), -1)
        for label, count in (0, 9), (1, 3):
            y[np.flatnonzero(truth[train] == label)[:count]] = label
        pool, parts = X[train], [dense[train][:, view] for view in views]
        ours = CoTrainingClassifier(views=views, estimator=MultinomialNB(), random_state=seed)
        peer = CoTraining(MultinomialNB(), random_state=seed)
        times.append([timed(ours.fit, pool, y)[1], timed(peer.fit, parts[0], y, parts[1])[1]])
        predicted = [
            MultinomialNB().fit(pool[y >= 0], y[y >= 0]).predict(X[test]),
            ours.predict(X[test]),
            peer.predict(*(dense[test][:, view] for view in views)),
            CoTrainingClassifier(views=views).fit(pool, y).predict(X[test]),
        ]
        scores.append([np.mean(each == truth[test]) for each in predicted])
    titles = "Naive Bayes", "Co-training, naive Bayes", "sslearn, naive Bayes", "Co-training, lists"
    for title, each in zip(titles, np.transpose(scores), strict=True):
        print(f"{title:28}accuracy {each.mean():.1%} ± {each.std(ddof=1) / n_trials**0.5:.1%}")
    ours, peer = np.median(times, axis=0)
    compare("Co-training, naive Bayes", ours, "sslearn", peer)


def small_pools(folder):
    """Yield the name and rows of each corpus, cut to its largest classes."""
    crossner = records("crossner_mentions", folder)
    for name, rows, n_classes in [
        ("wikigold", records("wikigold_mentions", folder), 3),
        ("politics", [row for row in crossner if row["domain"] == "politics"], 5),
        ("music", [row for row in crossner if row["domain"] == "music"], 5),
        ("line", records("senseval_line", folder), 6),
        ("interest", records("senseval_interest", folder), 4),
    ]:
        rows = [row for row in rows if "view1" in row and row["label"].lower() != "misc"]
        kept = dict(Counter(row["label"] for row in rows).most_common(n_classes))
        yield name, [row for row in rows if row["label"] in kept]


def draw_rules(X, truth, rng):
    """Draw three of each class's ten commonest features of precision at least 0.95."""
    counts, seeds = X.sign().T @ np.eye(truth.max() + 1)[truth], {}
    for label, hits in enumerate(counts.T):
        best = np.argsort(-hits * (hits >= 0.95 * counts.sum(axis=1)), kind="stable")[:10]
        seeds |= dict.fromkeys(rng.choice(best, 3, replace=False).tolist(), label)
    return seeds


def small(folder, n_trials=3):
    scores = []
    for corpus, rows in small_pools(folder):
        X, views, _ = two_views(rows)
        truth = np.unique([row["label"] for row in rows], return_inverse=True)[1]
        for seed in range(n_trials):
            seeds = draw_rules(X[:, views[0]], truth, np.random.default_rng(seed))
            for name, model in {
                "One round": YarowskyClassifier(max_iter=0),
                **learners(views),
            }.items():
                found = model.set_params(seed_rules=seeds).fit(X).transduction_
                scores.append((name, corpus, 100 * np.mean(found == truth)))
    table = pd.DataFrame(scores, columns=["learner", "corpus", "accuracy"])
    table = table.pivot_table("accuracy", "learner", "corpus", sort=False)
    print(table.assign(mean=table.mean(axis=1)).round(1))


if __name__ == "__main__":
    parts = {"names": names, "pages": pages, "small": small}
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=parts, help="run one part")
    options = arguments.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)  # the accuracies show any drift
    for part in [options.only] if options.only else parts:
        parts[part](options.data)
