"""The part of a classifier that ends in a decision list."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from skseed._typing import Array, Matrix
from skseed.estimators._bootstrapper import Bootstrapper
from skseed.estimators._parameters import check_choice, check_count, check_number, check_positive
from skseed.numerics.decision_lists import (
    Counts,
    DecisionList,
    Incidence,
    Ranking,
    Run,
    Seeds,
    heaviest,
)
from skseed.numerics.rule_smoothing import SmoothedRules


class ListLearner(Bootstrapper):
    """Base class of the classifiers in which the first matching rule decides."""

    threshold: float
    rules_per_round: int
    ranking: str
    alpha: float
    max_iter: Any
    _model: DecisionList | SmoothedRules

    def _check_params(self) -> None:
        check_number(self.threshold, "threshold", 1)
        check_count(self.rules_per_round, "rules_per_round")
        check_choice(self.ranking, "ranking", ("precision", "log_likelihood"))
        check_positive(self.alpha, "alpha")
        if self.max_iter is not None:
            check_count(self.max_iter, "max_iter", 0)

    def _ranking(self, seeds: Seeds) -> Ranking:
        return Ranking(float(self.alpha), seeds.n_classes if self.ranking == "precision" else 2)

    def _keep(self, run: Run, counts: Counts, seeds: Seeds) -> Run:
        *self._rounds, last = run.rules
        self._model = DecisionList.of(last, counts, self._ranking(seeds), len(seeds.rules.columns))
        return run

    def _weigh(self, X: Matrix) -> Array:
        return self._model.weights(Incidence(X))

    def _stages(self, X: Matrix) -> Iterator[Array]:
        yield from map(Incidence(X).apply, self._rounds)
        yield heaviest(self._weigh(X))

    def _rule_table(self) -> pd.DataFrame:
        rules, figures = self._model.describe()
        return self._describe(rules, **figures)
