"""Time GraphSmoothedClassifier and variance sampling beside their peers, on 20 Newsgroups."""

import graphlearning as gl
from _common import (
    compare,
    margin_round,
    matrix,
    neighbor_graph,
    parser,
    seconds,
    seed_labels,
    selector_round,
)
from sklearn.semi_supervised import LabelSpreading

from skseed import GraphSmoothedClassifier, SeedSelector


def main():
    X, truth = matrix("20ng", parser(__doc__).parse_args().data)
    y = seed_labels(truth, 5)
    ours = seconds(lambda: GraphSmoothedClassifier().fit(X, y).transduction_, 3)
    spreading = seconds(lambda: LabelSpreading(kernel="knn").fit(X, y), 1, warm_up=False)
    compare("fit", ours, "LabelSpreading", spreading)

    graph = neighbor_graph(X)

    def poisson(rows, labels):
        return gl.ssl.poisson(graph).fit(rows, labels)

    for per_class in (5, 50):
        y = seed_labels(truth, per_class)
        ours = seconds(selector_round(SeedSelector().fit(X, y), truth), 30)
        peer = seconds(margin_round(poisson, y, truth), 3)
        compare(f"round at {(y >= 0).sum():,} labels", ours, "Poisson + margin", peer)


if __name__ == "__main__":
    main()
