"""The part of a classifier that ends in a decision list."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from skseed._typing import Array, Matrix
from skseed.estimators._bootstrapper import Bootstrapper
from skseed.estimators._parameters import check_choice, check_count, check_number
from skseed.numerics.decision_lists import Counts, DecisionList, Incidence, Ranking, Run, Seeds


class ListLearner(Bootstrapper):
    """Base class of the classifiers in which the first matching rule decides."""

    threshold: float
    rules_per_round: int
    ranking: str
    alpha: float
    max_iter: Any

    def _check_params(self) -> None:
        check_number(self.threshold, "threshold", 1)
        check_count(self.rules_per_round, "rules_per_round")
        check_choice(self.ranking, "ranking", ("precision", "log_likelihood"))
        check_number(self.alpha, "alpha", zero=False)
        if self.max_iter is not None:
            check_count(self.max_iter, "max_iter", 0)

    def _ranking(self, seeds: Seeds) -> Ranking:
        return Ranking(float(self.alpha), seeds.n_classes if self.ranking == "precision" else 2)

    def _keep(self, run: Run, counts: Counts, seeds: Seeds) -> Run:
        self._rounds, n_seeds = run.rules, len(seeds.rules.columns)
        self._list = DecisionList.of(run.rules[-1], counts, self._ranking(seeds), n_seeds)
        return run

    def _weigh(self, X: Matrix) -> Array:
        return self._list.weights(Incidence(X))

    def _stages(self, X: Matrix) -> Iterator[Array]:
        return map(Incidence(X).apply, self._rounds)

    def _rule_table(self) -> pd.DataFrame:
        rules, strengths, counts, *_ = self._list
        return self._describe(rules, strength=strengths, count=counts.sum(axis=1))
