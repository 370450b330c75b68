"""Blum and Mitchell's co-training, for any two classifiers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from sklearn.naive_bayes import MultinomialNB

from skseed._typing import Array, Matrix
from skseed.numerics.decision_lists import ABSTAIN, Run, agreement, heaviest
from skseed.numerics.propagation import TIE

_TINY = np.finfo(float).tiny


class ClassifierPair:
    """A classifier for each view, and the rows that they were taught, in order."""

    def __init__(
        self, estimators: list[Any], views: tuple[Array, Array], rng: np.random.RandomState
    ) -> None:
        self._templates = [_seeded(clone(estimator), rng) for estimator in estimators]
        self._views, self._rng = [np.flatnonzero(view) for view in views], rng

    def train(self, X: Matrix, labels: Array, size: int, pool_size: int, max_iter: int) -> Run:
        """Let each classifier label about `size` rows of a small random pool, each round."""
        parts, run = self._split(X), Run.of(len(labels))
        rows, waiting = np.flatnonzero(labels != ABSTAIN), np.flatnonzero(labels == ABSTAIN)
        waiting = self._rng.permutation(waiting)
        shares = np.bincount(labels[rows]) / len(rows)
        quotas = np.maximum(np.round(size * shares), 1).astype(int)
        # With many classes a fixed pool would be used up, leaving nothing to choose from.
        pool_size, self._sizes = max(pool_size, 8 * quotas.sum()), []
        while True:
            self._sizes.append(len(rows))
            pool = waiting[:pool_size]
            if not len(pool):
                run.record(labels, agreement=np.nan)
                run.stop_reason = "all_labelled"
                break
            opinions = [
                # The first round is a real fit, which checks the parameters and the data.
                _opinion_after(template, part[rows], labels[rows], part[pool], not run.history)
                for template, part in zip(self._templates, parts, strict=True)
            ]
            run.record(labels, agreement=agreement(*(each.argmax(axis=1) for each in opinions)))
            if len(run.history) > max_iter:
                break
            chosen = _nominate(opinions, quotas)
            taken = chosen != ABSTAIN
            if not taken.any():
                run.stop_reason = "undecided"
                break
            labels = labels.copy()
            labels[pool] = chosen
            rows = np.concatenate([rows, pool[taken]])
            waiting = np.concatenate([pool[~taken], waiting[pool_size:]])
        self._taught = [part[rows] for part in parts], labels[rows]
        self.estimators = self._fit(*self._taught)
        return run

    def _split(self, X: Matrix) -> list[Matrix]:
        return [X[:, view] for view in self._views]

    def _fit(self, parts: list[Matrix], labels: Array) -> list[Any]:
        pairs = zip(self._templates, parts, strict=True)
        return [clone(template).fit(part, labels) for template, part in pairs]

    def weights(self, X: Matrix) -> Array:
        """Return the product of the two classifiers' probabilities; zeros for an empty row."""
        return _product(self.estimators, self._split(X))

    def answers(self, X: Matrix, side: int) -> Array:
        """Return one classifier's classes, -1 where its view is empty."""
        return heaviest(_product([self.estimators[side]], [X[:, self._views[side]]]))

    def stages(self, X: Matrix) -> Iterator[Array]:
        """Yield each round's classes. The rounds are fitted again, as keeping them costs more."""
        parts, (taught, labels) = self._split(X), self._taught
        for size in self._sizes:
            yield heaviest(_product(self._fit([t[:size] for t in taught], labels[:size]), parts))


def _seeded(estimator: Any, rng: np.random.RandomState) -> Any:
    unset = [
        k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None
    ]
    return estimator.set_params(**{name: rng.randint(2**31 - 1) for name in unset})


def _opinion(estimator: Any, X: Matrix) -> Array:
    """Return log-probabilities, or what stands in for them."""
    if hasattr(estimator, "predict_proba"):
        return np.log(np.maximum(estimator.predict_proba(X), _TINY))
    if hasattr(estimator, "decision_function"):
        scores = estimator.decision_function(X)
        return log_softmax(np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores, 1)
    return log_softmax(np.eye(len(estimator.classes_))[estimator.predict(X)], axis=1)


def _opinion_after(template: Any, taught: Matrix, labels: Array, X: Matrix, real: bool) -> Array:
    """Return the opinion on `X` of a classifier fitted to `taught`."""
    if real or not _is_plain_bayes(template):
        return _opinion(clone(template).fit(taught, labels), X)
    # The usual choice is two products, which take far less time than the checks in its `fit`.
    members = np.eye(labels.max() + 1)[labels]
    counts = np.ascontiguousarray((taught.T @ members).T) + template.alpha
    likelihoods = np.log(counts) - np.log(counts.sum(axis=1, keepdims=True))
    scores = X @ likelihoods.T + np.log(members.sum(axis=0))
    return np.maximum(log_softmax(scores, axis=1), np.log(_TINY))


def _is_plain_bayes(estimator: Any) -> bool:
    if type(estimator) is not MultinomialNB:
        return False
    return estimator.fit_prior and estimator.class_prior is None and np.min(estimator.alpha) > 1e-10


def _product(estimators: list[Any], parts: list[Matrix]) -> Array:
    weights = softmax(sum(map(_opinion, estimators, parts)), axis=1)
    sizes = sum(np.diff(part.indptr) if sp.issparse(part) else part.any(axis=1) for part in parts)
    weights[sizes == 0] = 0
    return weights


def _nominate(opinions: list[Array], quotas: Array) -> Array:
    """Give each class the rows that each classifier is surest of; -1 to the others."""
    chosen = np.full(len(opinions[0]), ABSTAIN)
    for opinion in opinions:
        best = opinion.argmax(axis=1)
        # By the lead over the runner-up, which still tells rows apart where probabilities are 1.
        leads = np.ptp(np.sort(opinion, axis=1)[:, -2:], axis=1)
        order = np.argsort(-leads, kind="stable")
        order = order[(chosen[order] == ABSTAIN) & (leads[order] > TIE)]
        for label, quota in enumerate(quotas):
            chosen[order[best[order] == label][:quota]] = label
    return chosen
