"""Spread work that releases the GIL over the threads that the caller allows."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from skseed._typing import Array, Matrix

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORTH_A_THREAD = 4_000_000
_BLOCK = 4096


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def _executor(process: int) -> ThreadPoolExecutor:
    """One executor for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(joblib.cpu_count(), thread_name_prefix="skseed")


@cache
def _blas() -> list[Any]:
    return _libraries().select(user_api="blas").lib_controllers


_lock = threading.Lock()
#: A token for each call inside `serial_blas`, with the limits from before the first one.
_holders: dict[object, list[int]] = {}


def _limits() -> list[int]:
    """Return the limits on BLAS that its user set."""
    held = list(_holders.values())
    return held[0] if held else [library.num_threads for library in _blas()]


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread, while `thread_map` still has all that were allowed.

    BLAS's idle threads spin, and would take the cores from ours. Its rounding also depends on
    their number.
    """
    token = object()
    try:
        with _lock:
            _holders[token] = _limits()
            for library in _blas():
                library.set_num_threads(1)
        yield
    finally:
        with _lock:
            limits = _holders.pop(token, ())
            for library, limit in zip(_blas(), () if _holders else limits, strict=False):
                library.set_num_threads(limit)


def n_threads() -> int:
    """Return the tightest limit on BLAS and OpenMP, which is what threadpoolctl and joblib set."""
    others = [lib.num_threads for lib in _libraries().lib_controllers if lib.user_api != "blas"]
    return min([*_limits(), *others], default=1)


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `function` of each item, in order. `function` must not call `thread_map`."""
    count = min(n_threads(), len(items)) if len(items) > 1 else 1
    if count == 1:
        return [function(item) for item in items]

    def run(start: int) -> list[Result]:
        return [function(item) for item in items[start::count]]

    others = [_executor(os.getpid()).submit(run, start) for start in range(1, count)]
    shares = [run(0), *(other.result() for other in others)]
    return [shares[i % count][i // count] for i in range(len(items))]


def slices(start: int, stop: int, size: int) -> list[slice]:
    """Split a range into pieces of `size`, and a last one that may be smaller."""
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def blocks(n_rows: int, work: int, most: int = 2**30) -> list[slice]:
    """Split rows into ranges that fit the cache, if `work` multiplications are worth a thread."""
    count = min(most, n_rows, 1 if work < _WORTH_A_THREAD else 2 * -(-n_rows // (2 * _BLOCK)))
    return [slice(n_rows * i // count, n_rows * (i + 1) // count) for i in range(count)]


def row_ranges(indptr: Array) -> list[slice]:
    """Split the rows of a CSR matrix into ranges of about equal work.

    The split depends on the matrix alone, so sums round alike on any number of threads.
    """
    if (size := int(indptr[-1])) <= 200_000:
        return [slice(0, len(indptr) - 1)]
    count = min(max(2, 2 * (size // 1_500_000)), 8)
    inner = np.searchsorted(indptr, np.arange(1, count) * (size // count)).tolist()
    return [slice(*ends) for ends in pairwise([0, *inner, len(indptr) - 1])]


def _unsigned(indices: Array) -> Array:
    """View indices as unsigned, which spares compiled loops the test for a negative index."""
    return indices.view(f"u{indices.itemsize}")


def structure(X: Matrix, rows: slice | None = None) -> tuple[Array, Array]:
    """Return the unsigned indices of CSR `X`, and the row pointers of a range of its rows."""
    indptr = X.indptr if rows is None else X.indptr[rows.start : rows.stop + 1]
    return _unsigned(X.indices), _unsigned(indptr)
