import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import KBinsDiscretizer
from sklearn.utils.estimator_checks import parametrize_with_checks

from skseed import (
    CoTrainingClassifier,
    GreedyAgreementClassifier,
    PMITransformer,
    SimpleBootstrapping,
    YarowskyClassifier,
)


@pytest.mark.filterwarnings("ignore:Nearly every entry")
@parametrize_with_checks(
    [
        PMITransformer(),
        SimpleBootstrapping(),
        YarowskyClassifier(),
        CoTrainingClassifier(),
        CoTrainingClassifier(estimator=LogisticRegression()),
        GreedyAgreementClassifier(),
    ]
)
def test_scikit_learns_checks(estimator, check):
    if check.func.__name__ == "check_classifiers_classes":
        # It uses -1 as a class, and wants blobs told apart that all have the same features.
        bins = KBinsDiscretizer(strategy="uniform")
        estimator = clone(estimator).set_params(missing_label=None, vectorizer=bins)
    check(estimator)
