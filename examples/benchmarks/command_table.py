"""Time the commands on synthetic texts of many shapes, beside a script that uses scikit-learn."""

import subprocess
import sys
import tempfile
from contextlib import chdir

import pandas as pd
from _common import seconds, seed_labels
from timing_table import INPUTS, LARGEST, as_texts, cell

#: What someone without skseed would run for each batch: it picks rows and labels all the others.
SCRIPT = """
import sys
import numpy as np, pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

rows, seeds = pd.read_csv("rows.csv"), pd.read_csv("seeds.csv")
X = TfidfVectorizer().fit_transform(rows.text)
model = LinearSVC().fit(X[seeds.id], seeds.label)
if sys.argv[1] == "export":
    rows.assign(label=model.predict(X)).to_csv("peer.csv")
else:
    scores = model.decision_function(X)
    gaps = abs(scores) if scores.ndim == 1 else np.ptp(np.partition(scores, -2)[:, -2:], axis=1)
    rows.iloc[gaps.argsort()[: int(sys.argv[1])]].to_csv("peer.csv")
"""
NOT_TEXT = "hashed to a million columns", "a third full", "dense, 384 columns"


def run(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True), 1, False)


def skseed(command, *arguments):
    return run("-m", "skseed", command, "p.skseed", *arguments)


def measure(X, truth, size=20, per_class=5):
    """Return each command's cell."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        pd.DataFrame({"text": as_texts(X)}).to_csv("rows.csv", index_label="id")
        labels = pd.DataFrame({"label": [f"class{code}" for code in truth]})
        labels[seed_labels(truth, per_class) >= 0].to_csv("seeds.csv", index_label="id")
        init = skseed("init", "rows.csv")
        one_round = skseed("teach", "seeds.csv") + skseed("next", "-n", size, "-o", "batch.csv")
        status, export = skseed("status"), skseed("export", "-o", "out.csv")
        return {
            "init": cell(init, float("nan")),
            "teach and next": cell(one_round, run("-c", SCRIPT, size) / one_round),
            "status": cell(status, float("nan")),
            "export": cell(export, run("-c", SCRIPT, "export") / export),
        }


if __name__ == "__main__":
    measure(*INPUTS["2,000 rows"][0]())  # compiles, on the first run
    table = {
        name: measure(*make(), **settings)
        for name, (make, settings) in INPUTS.items()
        if name not in (*NOT_TEXT, "beta=1,000", LARGEST)
    }
    print("milliseconds (times faster than the script)")
    print(pd.DataFrame.from_dict(table, orient="index").to_string())
