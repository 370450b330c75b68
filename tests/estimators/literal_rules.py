"""The rule learners as their papers state them: dense, slow, and recounting everything."""

from collections import Counter

import numpy as np


def two_views(n_rows=120, n_classes=3, width=8, noise=0.0, seed=0):
    """Return rows with two features in each view, mostly from their class's block, and classes."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n_rows) % n_classes
    X = np.zeros((n_rows, 2 * n_classes * width))
    for view in (0, 0, 1, 1):
        block = np.where(rng.random(n_rows) < noise, rng.integers(n_classes, size=n_rows), truth)
        X[
            np.arange(n_rows), (view * n_classes + block) * width + rng.integers(width, size=n_rows)
        ] = 1
    return X, truth


def apply(X, rules):
    return np.array([next((label for f, label in rules if row[f]), -1) for row in X])


def count(X, labels, n_classes):
    return X.T @ (labels[:, None] == np.arange(n_classes))


def strength(counts, ranking="precision"):
    if ranking == "precision":
        return (counts.max() + 0.1) / (counts.sum() + 0.1 * len(counts))
    return np.log((counts.max() + 0.1) / (counts.sum() - counts.max() + 0.1))


def learn(table, seeds, keep, ranking="precision"):
    """Return the seeds, then the best rules on the features `keep`, strongest first."""
    ordered = sorted(
        (f for f in keep if f not in seeds), key=lambda f: -strength(table[f], ranking)
    )
    return [*seeds.items(), *((f, table[f].argmax()) for f in ordered)]


def cautious(table, threshold, quota):
    precise = [f for f, row in enumerate(table) if row.any() and row.max() / row.sum() > threshold]
    taken, kept = Counter(), []
    for f in sorted(precise, key=lambda f: -table[f].sum()):
        taken[table[f].argmax()] += 1
        kept += [f] * (taken[table[f].argmax()] <= quota)
    return kept


def closing(X, labels, seeds, n_classes, ranking="precision"):
    table = count(X, labels, n_classes)
    return learn(table, seeds, np.flatnonzero(table.any(axis=1)), ranking)


def propagated_sums(X, table, rules, seeds):
    n_classes = table.shape[1]
    theta = np.full(table.shape, 1 / n_classes)
    for f, label in rules:
        theta[f] = (table[f] + 0.1) / (table[f] + 0.1).sum()
        if f in seeds:
            theta[f] = np.where(np.arange(n_classes) == label, 0.9999, 0.0001 / (n_classes - 1))
    edges = (X.T @ X > 0) & ~np.eye(len(theta), dtype=bool)
    return X @ ((theta + 0.6 * edges @ theta) / (1 + 0.6 * edges.sum(axis=1, keepdims=True)))


def voting_distributions(X, labels, n_classes):
    sizes = np.bincount(labels[labels >= 0])
    theta = count(X, labels, n_classes) * sizes.mean() / sizes + 1
    theta /= theta.sum(axis=1, keepdims=True)
    of_rows = np.array([theta[row > 0].mean(axis=0) for row in X])
    around = [of_rows[column > 0].mean(axis=0) if column.any() else theta[0] * 0 for column in X.T]
    return 0.7 * theta + 0.3 * np.array(around)


def yarowsky(X, seeds, n_rounds, variant, threshold, ranking="precision"):
    """Return the last round's labels, and the closing list."""
    n_classes = len(set(seeds.values()))
    labels = seeded = apply(X, seeds.items())
    for number in range(1, n_rounds + 1):
        table = count(X, labels, n_classes)
        keep = cautious(table, threshold, number)
        if variant == "plain":
            keep = [f for f, row in enumerate(table) if row.any() and strength(row) > threshold]
        rules = learn(table, seeds, keep, ranking)
        labels = apply(X, rules)
        free = (labels >= 0) & (seeded < 0)
        if variant == "propagated":
            labels[free] = propagated_sums(X, table, rules, seeds).argmax(axis=1)[free]
        if variant == "voting":
            labels[free] = (X @ voting_distributions(X, labels, n_classes)).argmax(axis=1)[free]
    return labels, closing(X, labels, seeds, n_classes, ranking)


def abney(X, seeds, threshold):
    rules, n_classes = list(seeds.items()), len(set(seeds.values()))
    while True:
        labels = apply(X, rules)
        table = count(X, labels, n_classes)
        useful = [f for f in sorted(cautious(table, threshold, np.inf)) if X[labels < 0, f].any()]
        if not useful:
            return rules
        best = max(useful, key=lambda f: strength(table[f]))
        rules.append((best, table[best].argmax()))


def co_train(X, seeds, first_view, n_rounds, threshold):
    """All the seeds are in the mask `first_view`."""
    n_classes, labels = len(set(seeds.values())), apply(X, seeds.items())
    for number in range(1, n_rounds + 1):
        rated = []
        for view, own in ((~first_view, {}), (first_view, seeds)):
            table = count(X * view, labels, n_classes)
            rules = learn(table, own, cautious(table, threshold, number))
            rated += [(2 if f in own else strength(table[f]), f, label) for f, label in rules]
            labels = apply(X, rules)
    both = [rule[1:] for rule in sorted(rated, key=lambda rule: -rule[0])]
    return closing(X, apply(X, both), seeds, n_classes)


def vote(X, rules, n_classes):
    votes = np.zeros((len(X), n_classes))
    for f, label in rules:
        votes[:, label] += X[:, f]
    alone = (votes == votes.max(axis=1, keepdims=True)).sum(axis=1) == 1
    return np.where(alone, votes.argmax(axis=1), -1)


def cost(f, g, n_classes):
    """Return how many rows the classes lack for a finite cost, and the cost."""
    both, lacking, total = (f >= 0) & (g >= 0), 0, 0
    disagreed = np.sum(f[both] != g[both])
    for own in (f, g):
        sizes = np.bincount(own[both], minlength=n_classes)
        lacking += np.maximum(disagreed + 1 - sizes, 0).sum()
        if not lacking:
            total += disagreed / (sizes.min() - disagreed) * np.sum(own >= 0) + np.sum(own < 0)
    return lacking, np.inf if lacking else total / 2


def greedy_agreement(X, rules, views, n_classes):
    """Extend `rules`, and return them with each round's cost."""
    sides = [[rule for rule in rules if view[rule[0]]] for view in views]
    rules, turn = list(rules), 0
    costs = [cost(*(vote(X, side, n_classes) for side in sides), n_classes)]
    while True:
        for side in (1 - turn, turn):
            other = vote(X, sides[1 - side], n_classes)
            options = [
                (cost(vote(X, [*sides[side], (f, label)], n_classes), other, n_classes), f, label)
                for f in np.flatnonzero(views[side])
                for label in set(other[X[:, f] > 0]) - {-1}
            ]
            if options and (best := min(options))[0] < costs[-1]:
                break
        else:
            return rules, [value for _, value in costs]
        turn = side
        sides[side].append(best[1:])
        rules.append(best[1:])
        costs.append(best[0])
