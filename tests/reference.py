"""The paper's equations written out densely, and small data sets to compare on."""

import numpy as np
import scipy.sparse as sp


def laplacian(X):
    X = X.toarray() if sp.issparse(X) else np.asarray(X, dtype=float)
    W = X @ X.T
    degrees = W.sum(axis=1)
    scale = np.divide(1, np.sqrt(degrees), out=np.zeros(len(X)), where=degrees > 0)
    return np.eye(len(X)) - scale[:, None] * W * scale


class Paper:
    """Equations 3 and 7 to 13 for integer labels, -1 meaning none."""

    def __init__(self, X, y, beta):
        self.L = laplacian(X)
        self.inverse = np.linalg.inv(np.eye(len(y)) + beta * self.L)
        self.Y = (np.asarray(y)[:, None] == np.unique(y[y >= 0])).astype(float)
        self.scores = self.inverse @ self.Y
        self.per_seed = abs(self.scores) / self.Y.sum(axis=0)
        filled = np.where(self.per_seed.any(axis=1, keepdims=True), self.per_seed, 1)
        self.proba = filled / filled.sum(axis=1, keepdims=True)

    def margin(self):
        ordered = np.sort(self.per_seed, axis=1)
        return ordered[:, -2] - ordered[:, -1]

    def emr(self):
        goodness = np.zeros(len(self.L))
        for k, f in enumerate(self.scores.T):
            added = f[:, None] + self.inverse
            inner = f @ self.L @ added
            norms = np.sqrt(f @ self.L @ f) * np.sqrt((added * (self.L @ added)).sum(axis=0))
            goodness += self.proba[:, k] * (1 - abs(inner / norms))
        return goodness


def topics(n_rows=90, n_patterns=60, n_classes=3, length=8, noise=0.3, seed=0):
    """Return counts of patterns drawn mostly from each row's own topic, and the topics."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n_rows) % n_classes
    width = n_patterns // n_classes
    own = truth[:, None] * width + rng.integers(width, size=(n_rows, length))
    stray = rng.integers(n_patterns, size=own.shape)
    columns = np.where(rng.random(own.shape) < noise, stray, own).ravel()
    rows = np.repeat(np.arange(n_rows), length)
    entries = np.ones(len(rows)), (rows.astype(np.int32), columns.astype(np.int32))
    return sp.csr_matrix(entries, shape=(n_rows, n_patterns)), truth


def documents(X):
    """Spell out each row of counts as a text."""
    return [" ".join(f"w{j}" for j in np.repeat(r.indices, r.data.astype(int))) for r in X]


def first_labels(truth, count):
    """Return `truth` with all but the first `count` rows unlabelled."""
    return np.where(np.arange(len(truth)) < count, truth, -1)
