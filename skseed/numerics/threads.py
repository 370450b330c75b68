"""Spread work that releases the GIL over the threads that the caller allows."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from skseed._typing import Array, Matrix

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def _executor(process: int) -> ThreadPoolExecutor:
    """One executor for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(joblib.cpu_count(), thread_name_prefix="skseed")


def n_threads() -> int:
    """Return the tightest limit on BLAS and OpenMP, which is what threadpoolctl and joblib set."""
    limits = [library.num_threads for library in _libraries().lib_controllers]
    return min(limits, default=1)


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


def row_ranges(indptr: Array) -> list[slice]:
    """Split the rows of a CSR matrix into ranges of about equal work.

    The split depends on the matrix alone, so sums round alike on any number of threads.
    """
    count = int(np.clip(2 * (indptr[-1] // 1_500_000), 1 + (indptr[-1] > 200_000), 8))
    inner = np.searchsorted(indptr, np.arange(1, count) * (int(indptr[-1]) // count)).tolist()
    return [slice(*ends) for ends in pairwise([0, *inner, len(indptr) - 1])]


def _unsigned(indices: Array) -> Array:
    """View indices as unsigned, which spares compiled loops the test for a negative index."""
    return indices.view(f"u{indices.itemsize}")


def structure(X: Matrix, rows: slice | None = None) -> tuple[Array, Array]:
    """Return the unsigned indices of CSR `X`, and the row pointers of a range of its rows."""
    indptr = X.indptr if rows is None else X.indptr[rows.start : rows.stop + 1]
    return _unsigned(X.indices), _unsigned(indptr)
