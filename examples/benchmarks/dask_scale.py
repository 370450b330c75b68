"""Fit and query on a local cluster, on more data than any one of its processes may hold."""

import argparse

import dask
import dask.array as da
import numpy as np
import psutil
import scipy.sparse as sp
from _common import peak_memory, seconds, synthetic
from distributed import LocalCluster

from skseed import LaplacianLabelPropagation, SeedSelector

BLOCK, PATTERNS, LENGTH = 100_000, 200_000, 100


def block(seed):
    return synthetic(BLOCK, PATTERNS, length=LENGTH, seed=seed)[0]


def classes(seed):
    return synthetic(BLOCK, PATTERNS, length=1, seed=seed)[1].astype(np.int8)


def loopback_bytes():
    counters = psutil.net_io_counters(pernic=True)
    return sum(counter.bytes_sent for name, counter in counters.items() if name.startswith("lo"))


def timed(what, function):
    before = loopback_bytes()
    taken = seconds(function, 1, warm_up=False)
    print(f"{what}: {taken:.1f} s, {(loopback_bytes() - before) / 1e6:,.0f} MB moved", flush=True)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--blocks", type=int, default=24)
    arguments.add_argument("--workers", type=int, default=4)
    arguments.add_argument("--limit", default="2GiB", help="the memory limit of each worker")
    options = arguments.parse_args()
    seeds, meta = range(options.blocks), sp.csr_matrix((0, 0))
    parts = [da.from_delayed(dask.delayed(block)(s), (BLOCK, PATTERNS), meta=meta) for s in seeds]
    X, truth = da.concatenate(parts), np.concatenate([classes(seed) for seed in seeds])
    y = np.where(np.arange(len(truth)) < 100, truth, -1)
    print(
        f"{len(truth):,} rows, {12 * LENGTH * len(truth) / 2**30:.1f} GiB, in {len(parts)} blocks"
    )
    with (
        LocalCluster(
            n_workers=options.workers,
            threads_per_worker=1,
            memory_limit=options.limit,
            host="127.0.0.1",
            dashboard_address=None,
        ) as cluster,
        cluster.get_client() as client,
    ):
        selector = SeedSelector(LaplacianLabelPropagation())
        timed("make the data and fit", lambda: selector.fit(X, y))
        for turn in ("first", "second", "third"):
            timed(f"{turn} label", lambda: selector.teach(rows := selector.query(), truth[rows]))
        print(f"accuracy {np.mean(selector.transduction_ == truth):.3f}")
        workers = max(client.run(peak_memory).values())
        print(f"peak memory: client {peak_memory():.2f} GiB, largest worker {workers:.2f} GiB")
