"""Find the columns that seed rules and views speak of, by position or by name."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from skseed._typing import Array
from skseed.estimators._suggest import listed, suggestion


class Columns:
    """The columns of a matrix, and their names if it has any."""

    def __init__(self, count: int, names: Any = None) -> None:
        if names is not None and (np.ndim(names) != 1 or len(names) != count):
            raise ValueError(f"feature_names must hold one name for each of the {count} columns.")
        self.count = count
        self.names = None if names is None else np.array(names, dtype=object)

    def describe(self, columns: Array) -> Array:
        """Return the names of `columns`, or else their positions."""
        return columns if self.names is None else self.names[columns]

    def _names_for(self, key: str, where: str) -> list[Any]:
        if self.names is None:
            raise ValueError(
                f"{where} names the feature {key!r}, but X has no column names; a Pipeline does "
                "not pass them on. Give this estimator the transformer as vectorizer=, or the "
                "names as feature_names=."
            )
        return self.names.tolist()

    def find(self, keys: Iterable[Any], where: str) -> Array:
        """Return the column of each key: a position, or a name."""
        keys = list(keys)
        name = next((key for key in keys if isinstance(key, str)), None)
        names = [] if name is None else self._names_for(name, where)
        positions = {name: column for column, name in enumerate(names)}

        def position(key: Any) -> int:
            if isinstance(key, Integral) and not isinstance(key, bool):
                return int(key) % self.count if -self.count <= int(key) < self.count else -1
            return positions.get(key, -1) if isinstance(key, str) else -1

        found = np.array([position(key) for key in keys], dtype=np.intp)
        if unknown := [keys[i] for i in np.flatnonzero(found < 0)]:
            raise ValueError(
                f"{where} has {listed(unknown)}, not among the {self.count:,} features of X."
                + suggestion(unknown[0], names)
            )
        return found

    def views(self, views: Any) -> tuple[Array, Array]:
        """Return two disjoint masks of columns."""
        if views is None:
            if self.count < 2:
                raise ValueError("X has 1 feature(s), but two views need at least two.")
            views = slice(None, None, 2), slice(1, None, 2)
        if not isinstance(views, tuple | list) or len(views) != 2:
            raise ValueError(f"views must be a pair, such as ('word=*', 'next=*'), not {views!r}.")
        first, second = (self._mask(view, f"views[{i}]") for i, view in enumerate(views))
        if len(shared := np.flatnonzero(first & second)):
            raise ValueError(
                f"The views overlap in {listed(self.describe(shared).tolist())}. "
                "Put each feature in one view at most."
            )
        return first, second

    def _mask(self, view: Any, where: str) -> Array:
        mask = np.zeros(self.count, dtype=bool)
        if isinstance(view, slice):
            mask[view] = True
        elif callable(view):
            mask[:] = [view(name) for name in self.describe(np.arange(self.count)).tolist()]
        elif np.asarray(view).dtype == bool and np.shape(view) == mask.shape:
            mask[:] = view
        else:
            keys = (
                list(view) if isinstance(view, Iterable) and not isinstance(view, str) else [view]
            )
            starred = {key for key in keys if isinstance(key, str) and key.endswith("*")}
            mask[self.find((key for key in keys if key not in starred), where)] = True
            for key in starred:
                mask |= self._starting_with(key, where)
        if not mask.any():
            raise ValueError(f"{where} is empty: {view!r} selects no feature.")
        return mask

    def _starting_with(self, key: str, where: str) -> Array:
        names = self._names_for(key, where)
        # A list of real names may hold one that ends in a star.
        found = [name == key for name in names]
        if not any(found):
            found = [str(name).startswith(key[:-1]) for name in names]
        if not any(found):
            raise ValueError(f"{where} has {key!r}, but no feature starts so: {listed(names)}.")
        return np.array(found)
