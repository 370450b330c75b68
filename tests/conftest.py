import gzip
import json
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

CORPORA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def corpus():
    """Read a real corpus by name; the test is skipped where the corpora are absent."""

    def read(name):
        path = CORPORA / f"{name}.jsonl.gz"
        if not path.exists():
            pytest.skip(f"the corpus {name} is not distributed with skseed")
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]

    return read


@pytest.fixture(params=["factorised", "iterative"])
def solver_path(request, monkeypatch):
    """Run a test on the small-input path, and again on the path that large input takes."""
    if request.param == "iterative":
        monkeypatch.setattr("skseed.numerics.propagation.DENSE_LIMIT", 0)
