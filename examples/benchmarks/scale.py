"""Fit a large synthetic pool and ask for 10 rows; then do so on a tenth of the rows."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from _common import peak_memory, seconds, seed_labels, selector_round, synthetic

from skseed import LaplacianLabelPropagation, SeedSelector

ROWS = {"paper": 2_000_000, "default": 1_000_000}


def run(model, n_rows):
    """Return the times to a first batch and of a later round, and the process's peak memory."""
    selector = SeedSelector(LaplacianLabelPropagation() if model == "paper" else None)
    for size in (20_000, n_rows):  # the first loads the compiled code
        X, truth = synthetic(size)
        y = seed_labels(truth, 5)
        first = seconds(lambda X=X, y=y: selector.fit(X, y).query(10), 1, warm_up=False)
    later = seconds(selector_round(selector, truth), 3)
    return first, later, peak_memory()


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("model", choices=ROWS)
    arguments.add_argument("--rows", type=int)
    options = arguments.parse_args()
    rows, times = options.rows or ROWS[options.model], []
    for n_rows in (rows // 10, rows):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            first, later, peak = process.submit(run, options.model, n_rows).result()
        times.append(first)
        print(
            f"{n_rows:>10,} rows: fit and a batch of 10 in {first:.1f} s, a later round in "
            f"{later * 1e3:,.0f} ms, peak memory {peak:.2f} GiB",
            flush=True,
        )
    print(f"ten times the rows took {times[1] / times[0]:.1f} times as long")
