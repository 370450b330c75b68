"""A real corpus that needs no download."""

import importlib
import inspect
import re
from typing import Any

import numpy as np
from sklearn.utils import Bunch

_SUBPACKAGES = (
    "fft",
    "integrate",
    "interpolate",
    "linalg",
    "ndimage",
    "optimize",
    "signal",
    "sparse",
    "special",
    "stats",
)
_EXAMPLES = re.compile(r"^\s*Examples\n\s*-{3,}", re.MULTILINE)


def _docstrings(subpackage: str) -> dict[str, str]:
    """Return the subpackage's docstrings by name, without the parts that give it away."""
    module = importlib.import_module(f"scipy.{subpackage}")
    own_name = re.compile(rf"(\bscipy\.)?\b{subpackage}\b", re.IGNORECASE)
    texts = {}
    for name in sorted(module.__all__):
        item = getattr(module, name)
        if callable(item):
            text = _EXAMPLES.split(inspect.cleandoc(item.__doc__ or ""))[0]
            texts[f"scipy.{subpackage}.{name}"] = own_name.sub("", text).strip()
    return texts


def load_scipy_docstrings(*, return_X_y: bool = False) -> Any:
    """Load the installed SciPy's docstrings, each labelled with its subpackage.

    There are about 1,200 documents in 10 classes of very different sizes; the exact number
    depends on the version of SciPy. Example sections and the subpackage's own name are removed,
    and so are repeated docstrings and those of fewer than ten words.

    Parameters
    ----------
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    sklearn.utils.Bunch or tuple
        ``data`` is a list of strings, ``target`` an array of subpackage names, and ``names`` a
        list of the documented functions and classes. The rows are shuffled, always alike.

    Examples
    --------
    >>> from skseed import load_scipy_docstrings
    >>> corpus = load_scipy_docstrings()
    >>> print(corpus.target[corpus.names.index("scipy.optimize.minimize")])
    optimize
    """
    found: dict[str, tuple[str, str]] = {}
    for subpackage in _SUBPACKAGES:
        for name, text in _docstrings(subpackage).items():
            if len(text.split()) >= 10:
                found.setdefault(text, (name, subpackage))
    if len({subpackage for _, subpackage in found.values()}) < len(_SUBPACKAGES):
        raise RuntimeError("SciPy's docstrings are missing. Run Python without -OO.")
    rows = list(found.items())
    rows = [rows[i] for i in np.random.default_rng(0).permutation(len(rows))]
    data, target = [text for text, _ in rows], np.array([label for _, (_, label) in rows])
    if return_X_y:
        return data, target
    return Bunch(data=data, target=target, names=[name for _, (name, _) in rows])
