"""Rows as users pass them: matrices, data frames, or sequences of documents."""

from collections.abc import Iterable, Mapping
from numbers import Number
from typing import Any

import joblib
import numpy as np
import pandas as pd
import scipy.sparse as sp
from pandas.api.extensions import ExtensionArray
from pandas.api.types import is_numeric_dtype
from xxhash import xxh3_64_intdigest

from skseed._typing import Array, Data
from skseed.estimators._validation import is_dask
from skseed.numerics.rows import EMPTY_KEY, matrix_keys


def as_rows(data: Data, name: str = "X") -> Data:
    """Return `data` in a container that `take` and `stack` know, without copying its content."""
    if sp.issparse(data):
        return data.tocsr()
    if isinstance(data, pd.DataFrame | pd.Series) or is_dask(data):
        return data
    if isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable):
        raise TypeError(
            f"{name} must be a matrix, a data frame or a list of rows, not {type(data).__name__}."
        )
    if hasattr(data, "__array__") and not isinstance(data, ExtensionArray):
        return np.asarray(data)
    rows = data if isinstance(data, list) else list(data)
    return np.asarray(rows) if is_list_matrix(rows) else rows


def is_list_matrix(rows: list[Any]) -> bool:
    """Tell whether a list holds equally long rows of numbers."""
    return (
        bool(rows)
        and all(isinstance(r, list | tuple | np.ndarray) and len(r) == len(rows[0]) for r in rows)
        and len(rows[0]) > 0
        and all(isinstance(value, Number | np.bool_) for value in rows[0])
    )


def n_rows(data: Data) -> int:
    return data.shape[0] if hasattr(data, "shape") else len(data)


def is_matrix(data: Data) -> bool:
    """Tell whether `data` is a table of numbers."""
    if isinstance(data, pd.DataFrame):
        return all(map(is_numeric_dtype, data.dtypes))
    return getattr(data, "ndim", 1) == 2 and data.dtype.kind in "biuf"


def as_matrix(data: Data) -> Any:
    return data.to_numpy(float, na_value=np.nan) if isinstance(data, pd.DataFrame) else data


def is_text(data: Data) -> bool:
    return getattr(data, "ndim", 1) == 1 and any(isinstance(row, str) for row in data)


def take(data: Data, positions: Array) -> Data:
    if isinstance(data, list):
        return [data[position] for position in positions.tolist()]
    return data.iloc[positions] if hasattr(data, "iloc") else data[positions]


def stack(first: Data, second: Data) -> Data:
    """Return the rows of both, in the kind of container that `first` is."""
    if sp.issparse(first) or (sp.issparse(second) and isinstance(first, np.ndarray)):
        return sp.vstack([sp.csr_array(as_matrix(part)) for part in (first, second)], format="csr")
    if isinstance(first, pd.DataFrame):
        second = second.toarray() if sp.issparse(second) else second
        return pd.concat([first, pd.DataFrame(second, columns=first.columns)])
    if isinstance(first, pd.Series):
        return pd.concat([first, pd.Series(second, name=first.name)])
    if isinstance(first, np.ndarray):
        return np.concatenate([first, as_objects(second) if first.dtype == object else second])
    return [*first, *(second.tolist() if hasattr(second, "tolist") else second)]


def as_objects(data: Data) -> Array:
    """Return a list as an array of its items; NumPy would pad every string to the longest."""
    return np.fromiter(data, object, len(data)) if isinstance(data, list) else np.asarray(data)


def snapshot(data: Data) -> Data:
    """Return a copy that later changes to `data` do not reach."""
    if isinstance(data, list):
        return [row.copy() if isinstance(row, list | dict | set) else row for row in data]
    data = data.copy()
    if sp.issparse(data):
        data.sum_duplicates()
    return data


def row_keys(data: Data) -> Array:
    """Return a key for each row that depends on its content alone, in every process."""
    if is_dask(data):
        blocks, no_keys = data.rechunk({1: -1}), np.empty(0, dtype=np.uint64)
        return blocks.map_blocks(matrix_keys, drop_axis=1, meta=no_keys).compute()
    if is_matrix(data):
        return matrix_keys(as_matrix(data))
    if isinstance(data, pd.DataFrame):
        keys = np.zeros(len(data), dtype=np.uint64)
        for _, column in data.items():
            part = column.to_frame() if is_numeric_dtype(column) else column
            keys = keys * np.uint64(0x9E3779B97F4A7C15) + row_keys(part)
        return keys
    items = data if isinstance(data, list) else data.tolist()
    return np.fromiter(map(_key, items), dtype=np.uint64, count=len(items))


def _key(item: Any) -> int:
    text = item if isinstance(item, str) else f"\0{_plain(item)!r}"
    return xxh3_64_intdigest(text.encode("utf-8", "surrogatepass")) if text else EMPTY_KEY


def _plain(item: Any) -> Any:
    """Return a form of `item` whose repr shows all its content, in a fixed order."""
    if isinstance(item, np.ndarray | np.generic):
        item = item.tolist()
    if isinstance(item, list | tuple):
        return [_plain(part) for part in item]
    if isinstance(item, Mapping | set | frozenset):
        parts = item.items() if isinstance(item, Mapping) else item
        return sorted(repr(_plain(part)) for part in parts)
    if item is None or item is pd.NA or (isinstance(item, float) and np.isnan(item)):
        return None
    return item if isinstance(item, str | bytes | Number) else joblib.hash(item)
