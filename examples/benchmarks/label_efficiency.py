"""Count how many times fewer labels SeedSelector() needs than the best of nine peers.

Each trial starts from one random row of each class, and asks for as many rows as there are classes
until it has 20 labels a class. Accuracy is over the whole pool, where a given label is right.
The two targets are the best peer's accuracy at 10 and at 20 labels a class, less half a point.
"""

import graphlearning as gl
import numpy as np
from _common import margins, matrix, neighbor_graph, parser
from scipy.stats import gmean
from skactiveml.pool import MaxHerding, TypiClust
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from skseed import SeedSelector, load_scipy_docstrings, text_vectorizer

BUDGET = 20


def load(name, folder):
    if name.endswith(".npz"):
        with np.load(name) as stored:
            X, labels = stored["X"], stored["y"]
    elif name == "scipy":
        texts, labels = load_scipy_docstrings(return_X_y=True)
        X = text_vectorizer().fit_transform(texts)
    else:
        X, labels = matrix(name, folder, max_rows=4000, max_classes=25)
    return X, np.unique(labels, return_inverse=True)[1]


def first_rows(truth, trial):
    rng = np.random.default_rng(trial)
    return np.array([rng.choice(np.flatnonzero(truth == k)) for k in np.unique(truth)])


def calibration_error(proba, truth):
    """Return the mean gap between confidence and accuracy, over ten bins of confidence."""
    confidence, right = proba.max(axis=1), proba.argmax(axis=1) == truth
    bins = np.minimum(10 * confidence, 9).astype(int)
    return abs(np.bincount(bins, right - confidence)).sum() / len(truth)


def our_trial(X, truth, trial, one_by_one=False):
    """Return the accuracy at each number of labels a class, and the calibration error at 10."""
    rows, accuracy = first_rows(truth, trial), []
    selector = SeedSelector(random_state=trial).fit(X).teach(rows, truth[rows])
    for per_class in range(1, BUDGET + 1):
        while selector.labelled_.sum() < per_class * len(rows):
            asked = selector.query(1 if one_by_one else len(rows))
            selector.teach(asked, truth[asked])
        accuracy.append(np.mean(selector.transduction_ == truth))
        if per_class == 10:
            rest = ~selector.labelled_
            error = calibration_error(selector.label_distributions_[rest], truth[rest])
    return [*accuracy, error]


def peer_trial(score, ask, truth, trial):
    y, rows, accuracy = np.full(len(truth), -1), first_rows(truth, trial), []
    for _ in range(BUDGET):
        y[rows] = truth[rows]
        scores = score(np.flatnonzero(y >= 0), y[y >= 0])
        predicted = scores > 0 if scores.ndim == 1 else scores.argmax(axis=1)
        accuracy.append(np.mean((predicted == truth) | (y >= 0)))
        rows = ask(scores, y, len(rows))
    return accuracy


def peers(X):
    """Return each peer's function to score the pool, and its function to choose rows."""
    lsa, wide = (normalize(TruncatedSVD(n, random_state=0).fit_transform(X)) for n in (100, 256))
    graph = neighbor_graph(X)

    def linear(model, features):
        return lambda rows, labels: model.fit(features[rows], labels).decision_function(features)

    def logistic(features, weights=None):
        model = LogisticRegression(C=10, class_weight=weights)
        return lambda rows, labels: model.fit(features[rows], labels).predict_proba(features)

    def poisson(rows, labels):
        return gl.ssl.poisson(graph).fit(rows, labels)

    def margin(scores, y, size):
        return np.argsort(np.where(y < 0, margins(scores), np.inf), kind="stable")[:size]

    def diverse(features):
        def ask(scores, y, size):
            rows = margin(scores, y, 10 * size)
            clusters = KMeans(size, n_init=1, random_state=0).fit_predict(features[rows])
            repeats = [cluster in clusters[:place] for place, cluster in enumerate(clusters)]
            return rows[np.argsort(repeats, kind="stable")[:size]]

        return ask

    def covering(strategy):
        chooser = strategy(missing_label=-1, random_state=0)
        return lambda scores, y, size: chooser.query(lsa, y, batch_size=size)

    return {
        "LogisticRegression + margin": (logistic(X), margin),
        "LinearSVC + margin": (linear(LinearSVC(), X), margin),
        "LSA + LogisticRegression + diverse margin": (logistic(lsa, "balanced"), diverse(lsa)),
        "LSA 256 + LogisticRegression + diverse margin": (
            logistic(wide, "balanced"),
            diverse(wide),
        ),
        "LSA + LogisticRegression + MaxHerding": (logistic(lsa), covering(MaxHerding)),
        "LSA + LogisticRegression + TypiClust": (logistic(lsa), covering(TypiClust)),
        "Poisson learning + margin": (poisson, margin),
        "Poisson learning + diverse margin": (poisson, diverse(lsa)),
        "Poisson learning + TypiClust": (poisson, covering(TypiClust)),
    }


def needed(curve, target):
    """Return the labels a class at which `curve` reaches `target`; twice the budget if never."""
    return 1 + np.argmax(curve >= target) if curve.max() >= target else 2 * BUDGET


def saving(ours, curves):
    targets = np.max(curves, axis=0)[[9, BUDGET - 1]] - 0.005
    return gmean([min(needed(c, t) for c in curves) / needed(ours, t) for t in targets])


def show(name, curve):
    print(f"  {name:46}" + "".join(f"{curve[k - 1]:7.3f}" for k in (3, 5, 10, 20)), flush=True)


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "corpora", nargs="*", default=["scipy", "20ng"], help="names, or .npz files of X and y"
    )
    arguments.add_argument("--trials", type=int, default=3)
    arguments.add_argument("--peers", default="", help="only the peers whose names hold this text")
    arguments.add_argument("--one-by-one", action="store_true", help="also ask with no batches")
    options = arguments.parse_args()
    trials, savings = range(options.trials), []
    for name in options.corpora:
        X, truth = load(name, options.data)
        print(f"{name}: accuracy at 3, 5, 10 and 20 labels a class")
        *ours, error = np.mean([our_trial(X, truth, trial) for trial in trials], axis=0)
        show("SeedSelector()", ours)
        if options.one_by_one:
            singly = [our_trial(X, truth, trial, one_by_one=True) for trial in trials]
            show("SeedSelector(), one row at a time", np.mean(singly, axis=0))
        curves = []
        for peer, steps in peers(X).items():
            if options.peers in peer:
                curves.append(np.mean([peer_trial(*steps, truth, t) for t in trials], axis=0))
                show(peer, curves[-1])
        savings.append(saving(np.array(ours), curves))
        print(f"  {savings[-1]:.1f}x fewer labels; calibration error {error:.3f} at 10 a class")
    print(f"Geometric mean {gmean(savings):.2f}x, lowest {min(savings):.2f}x")


if __name__ == "__main__":
    main()
