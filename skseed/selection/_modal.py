"""Repairs to modAL 0.4.2, which is unmaintained and fails on current scikit-learn and pandas.

`repair` runs when both skseed and modAL have been imported. Each repair is applied only if a probe
shows its defect, and leaves alone every call that already gave the right result.
"""

import sys
import warnings
from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline

from skseed._typing import Array, Data
from skseed.selection._data import as_objects, as_rows, is_list_matrix, n_rows, stack, take

Function = Callable[..., Any]
_PANDAS = pd.DataFrame, pd.Series, ExtensionArray


def _is_item_list(data: Data) -> bool:
    """Tell whether NumPy would mangle this list: pad its strings, or refuse its uneven rows."""
    return isinstance(data, list) and not is_list_matrix(data)


def _check_X_y(original: Function, X: Data, y: Any, **options: Any) -> Any:
    """modAL passes an option that scikit-learn has renamed."""
    if "force_all_finite" in options:
        options["ensure_all_finite"] = options.pop("force_all_finite")
    return original(as_objects(X) if _is_item_list(X) else X, y, **options)


def _data_vstack(original: Function, blocks: Any) -> Data:
    """modAL cannot stack pandas objects."""
    first, *others = blocks
    if not (isinstance(first, _PANDAS) or (_is_item_list(first) and first)):
        return original(blocks)
    first = as_rows(first)
    for block in others:
        is_row = isinstance(first, pd.DataFrame) and isinstance(block, pd.Series)
        first = stack(first, block.to_frame().T if is_row else block)
    return first


def _retrieve_rows(original: Function, X: Data, positions: Any) -> Data:
    """modAL reads positions as pandas labels, or as column names."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[positions]
    if _is_item_list(X) and isinstance(positions, list | np.ndarray) and np.ndim(positions) == 1:
        return take(X, np.arange(len(X))[positions])
    return original(X, positions)


def _drop_rows(original: Function, X: Data, positions: Any) -> Data:
    """modAL cannot drop from a Series or a pandas array."""
    if isinstance(X, pd.Series | ExtensionArray) or _is_item_list(X):
        return take(X, np.delete(np.arange(len(X)), positions))
    return original(X, positions)


def _init(original: Function, self: Any, *arguments: Any, **options: Any) -> None:
    """modAL does not store this parameter, so `repr`, `get_params` and `clone` fail."""
    original(self, *arguments, **options)
    self.bootstrap_init = (
        arguments[4] if len(arguments) > 4 else options.get("bootstrap_init", False)
    )


def _fit_to_known(original: Function, self: Any, bootstrap: bool = False, **options: Any) -> Any:
    """modAL can resample only arrays, and scikit-learn cannot split a pandas array."""
    if isinstance(self.X_training, ExtensionArray):
        self.X_training = list(self.X_training)
    known = self.X_training, self.y_training
    if not bootstrap or not any(isinstance(data, (list, *_PANDAS)) for data in known):
        return original(self, bootstrap, **options)
    # From NumPy's global state, which is how modAL's users seed it.
    rows = np.random.choice(n_rows(known[0]), n_rows(known[0]))  # noqa: NPY002
    self.estimator.fit(*(take(as_rows(data), rows) for data in known), **options)
    return self


def _teach(original: Function, self: Any, *arguments: Any, **options: Any) -> Any:
    """modAL keeps rows that the estimator refused, so that every later `teach` fails too."""
    before = [(m, m.X_training, m.y_training) for m in getattr(self, "learner_list", [self])]
    try:
        return original(self, *arguments, **options)
    except BaseException:
        taught = [(member, X) for member, X, _ in before if member.X_training is not X]
        for member, X, y in before:
            member.X_training, member.y_training = X, y
        for member, X in taught:
            # Earlier steps or members may have been fitted before the failure.
            if X is not None and (len(before) > 1 or isinstance(member.estimator, Pipeline)):
                member._fit_to_known()
        raise


def _vote(original: Function, self: Any, X: Data, **options: Any) -> Array:
    """modAL stores a committee's votes as floats, and takes no list."""
    votes = np.column_stack([member.predict(X, **options) for member in self.learner_list])
    return votes.astype(float) if votes.dtype.kind in "biuf" else votes


def _vote_proba(original: Function, self: Any, X: Data, **options: Any) -> Array:
    """modAL's committee takes no list."""
    return original(self, as_objects(as_rows(X)) if isinstance(X, list) else X, **options)


def _query(original: Function, self: Any, X_pool: Data, *arguments: Any, **options: Any) -> Any:
    """modAL's committee strategies take no list."""
    if not isinstance(X_pool, list):
        return original(self, X_pool, *arguments, **options)
    positions, rows, *rest = original(self, as_objects(as_rows(X_pool)), *arguments, **options)
    return positions, rows.tolist() if isinstance(rows, np.ndarray) else rows, *rest


def _works(probe: Callable[[], Any]) -> bool:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            return probe() is not False
    except Exception:
        return False


def _replace(owner: Any, name: str, repaired: Function) -> None:
    original = getattr(owner, name)

    @wraps(original)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        return repaired(original, *arguments, **options)

    # modAL's modules import each other's functions by name.
    modules = [module for key, module in list(sys.modules.items()) if key.startswith("modAL.")]
    for holder in (owner, *modules):
        if getattr(holder, name, None) is original:
            setattr(holder, name, wrapper)


def repair(modal: ModuleType) -> list[str]:
    """Repair the defects that this copy of modAL has, and return the names of what was replaced."""
    learners, data = sys.modules["modAL.models.learners"], sys.modules["modAL.utils.data"]
    X, y, series = np.zeros((2, 1)), np.array(["a", "b"]), pd.Series([7, 8], index=[1, 0])

    def learner() -> Any:
        return modal.ActiveLearner(DummyClassifier(), X_training=X.tolist(), y_training=y)

    def committee() -> Any:
        return modal.Committee([learner()])

    def forgets_refused_rows() -> bool:
        taught = learner()
        return not _works(lambda: taught.teach(X, y, unknown=1)) and len(taught.y_training) == 2

    def resamples_lists() -> None:
        state = np.random.get_state()  # noqa: NPY002
        try:
            learner()._fit_to_known(bootstrap=True)
        finally:
            np.random.set_state(state)  # noqa: NPY002

    repairs: list[tuple[Any, str, Function, Callable[[], Any]]] = [
        (learners, "check_X_y", _check_X_y, lambda: learner().fit(X, y)),
        (data, "data_vstack", _data_vstack, lambda: data.data_vstack((series, series))),
        (data, "retrieve_rows", _retrieve_rows, lambda: int(data.retrieve_rows(series, 0)) == 7),
        (data, "drop_rows", _drop_rows, lambda: data.drop_rows(series, [0])),
        (modal.ActiveLearner, "__init__", _init, lambda: learner().get_params()),
        (modal.ActiveLearner, "_fit_to_known", _fit_to_known, resamples_lists),
        (modal.Committee, "vote", _vote, lambda: committee().vote(X)),
        (modal.Committee, "vote_proba", _vote_proba, lambda: committee().vote_proba([[0]])),
        (modal.Committee, "query", _query, lambda: committee().query([[0], [1]])),
    ]
    applied = []
    for owner, name, repaired, probe in repairs:
        if not _works(probe):
            _replace(owner, name, repaired)
            applied.append(name)
    if not forgets_refused_rows():
        _replace(modal.ActiveLearner, "teach", _teach)
        _replace(modal.Committee, "teach", _teach)
        applied.append("teach")
    return applied
