import numpy as np
import pandas as pd
import pytest

from skseed import Simulation


@pytest.fixture
def simulation():
    """Two straight curves over five trials that are 0.01 apart."""
    levels = {"selector": ["slow", "fast"], "n_labels": [10, 20, 40], "trial": range(5)}
    index = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
    means = np.array([[0.5, 0.6, 0.8], [0.5, 0.7, 0.9]])
    scores = (means[:, :, None] + np.arange(-2, 3) / 100).ravel()
    all_used = pd.DataFrame({"accuracy": 0.85, "mrr": 1.0}, index.droplevel(1).unique())
    return Simulation(pd.DataFrame({"accuracy": scores, "mrr": 1.0}, index), all_used, {})
