"""Time the commands on 20 Newsgroups, each in a new process, and the keys in a pseudo-terminal."""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pexpect
from _common import items, margin_round, parser, seconds, seed_labels, svc_scores

from skseed import SeedSelector, text_vectorizer

SKSEED = [sys.executable, "-m", "skseed"]


def enlarged(texts, truth, times):
    """Add copies that each keep a random 70% of a text's words, so that no two rows are equal."""
    rng, more = np.random.default_rng(0), []
    for words in map(str.split, texts * (times - 1)):
        more.append(" ".join(words[i] for i in np.flatnonzero(rng.random(len(words)) < 0.7)))
    return texts + more, np.tile(truth, times)


def run(command, repeats=1):
    def once():
        subprocess.run([*SKSEED, *command.split()], check=True, capture_output=True)

    return seconds(once, repeats, warm_up=False)


def report(what, time, base=None, name=""):
    share = f"{time / base:8.2f} x {name}" if base else ""
    print(f"{what:56}{time:9.3f} s{share}", flush=True)


class Terminal:
    """Someone at ``skseed label`` who knows the true classes."""

    def __init__(self, truth):
        self.truth, start = truth, time.perf_counter()
        self.process = pexpect.spawn(
            SKSEED[0], [*SKSEED[1:], "label", "p.skseed"], encoding="utf-8", timeout=600
        )
        self.process.delaybeforesend = None
        self.opening = self.wait_for_row(start)

    def wait_for_row(self, start):
        self.process.expect_exact("q quit")
        elapsed = time.perf_counter() - start
        self.screen = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", self.process.before)
        return elapsed

    def answer(self, pause):
        """Read for `pause` seconds, answer, and return the wait after the last key."""
        name = self.truth[int(re.search(r"\| id (\d+)", self.screen)[1])]
        time.sleep(pause)
        if not (offered := re.search(rf"(\d) {name}", self.screen)):
            self.process.send(f"n{name}")
            self.process.expect_exact(name)
        start = time.perf_counter()
        self.process.send(offered[1] if offered else "\r")
        return self.wait_for_row(start)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--times", type=int, default=1, help="multiply the rows by this")
    arguments.add_argument("--pause", type=float, default=1, help="seconds spent reading a row")
    arguments.add_argument("--keys", type=int, default=30, help="rows answered at each pace")
    options = arguments.parse_args()
    texts, codes = enlarged(*items("20ng", options.data), options.times)
    truth, seeds = np.array([f"group{code:02}" for code in codes]), seed_labels(codes, 5)
    print(f"{len(texts):,} rows, {(seeds >= 0).sum()} of them taught")

    SeedSelector(random_state=0).fit(texts[:15_000]).query()  # compiles, on the first run
    fit = seconds(lambda: SeedSelector(random_state=0).fit(texts), 1, warm_up=False)
    report("vectorise and fit in a running Python", fit)
    peer = seconds(margin_round(svc_scores(text_vectorizer().fit_transform(texts)), seeds, codes))
    report("refit LinearSVC and pick by margin", peer)

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        pd.DataFrame({"text": texts}).to_csv("news.csv", index_label="id")
        pd.DataFrame({"label": truth})[seeds >= 0].to_csv("seeds.csv", index_label="id")
        report("--help", run("--help", 5))
        report("init", init := run("init p.skseed news.csv"), fit, "fit")
        for what, command in [
            ("teach", "teach p.skseed seeds.csv"),
            ("next", "next p.skseed -o batch.csv"),
            ("next -n 1000, which needs the model", "next p.skseed -n 1000 -o batch.csv"),
            ("status", "status p.skseed"),
            ("export", "export p.skseed -o out.csv"),
        ]:
            report(what, run(command), init, "init")
        terminal = Terminal(truth)
        report("label, to the first row", terminal.opening, init, "init")
        for pause in options.pause, 0:
            waits = [terminal.answer(pause) for _ in range(options.keys)]
            for name, quantile in ("median", 0.5), ("9 in 10", 0.9), ("longest", 1):
                what = f"key to next row, after {pause:g} s of reading: {name}"
                report(what, np.quantile(waits, quantile), peer, "LinearSVC")
        for pause in 0, 1:
            time.sleep(pause)
            terminal.process.terminate(force=True)
            terminal = Terminal(truth)
            what = f"label, to the first row, after a kill {pause} s after a key"
            report(what, terminal.opening, init, "init")
            terminal.answer(0)
        terminal.process.terminate(force=True)
        sizes = [Path(name).stat().st_size / 1e6 for name in ("p.skseed", "news.csv")]
        print("The project takes {:.0f} MB, and the CSV file {:.0f} MB.".format(*sizes))


if __name__ == "__main__":
    main()
