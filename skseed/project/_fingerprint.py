"""Keys that keep a cached result from outliving the code or the answers that it came from."""

import json
from functools import cache
from importlib.metadata import version
from pathlib import Path

from xxhash import xxh3_128, xxh3_128_hexdigest

from skseed.project._store import Answers


@cache
def code_key() -> str:
    """Return a key that changes with any code that has a say in the model."""
    libraries = " ".join(map(version, ["numba", "numpy", "scipy", "scikit-learn"]))
    digest = xxh3_128(libraries.encode())
    for layer in "numerics", "estimators", "selection", "project":
        for module in sorted((Path(__file__).parents[1] / layer).rglob("*.py")):
            digest.update(module.read_bytes())
    return digest.hexdigest()


def answers_key(answers: Answers) -> str:
    return xxh3_128_hexdigest(json.dumps([code_key(), sorted(answers.items())]).encode())
