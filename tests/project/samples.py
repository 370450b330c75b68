"""Made-up support tickets on three topics that share no topical word."""

import random

import pandas as pd

from skseed.project._sitting import Sitting

WORDS = {
    "card": "card lost stolen blocked pin wallet chip",
    "refund": "refund money returned merchant order purchase shop",
    "login": "login password reset locked email app username",
}


def tickets(size=60, seed=0):
    """Return the columns id, text and label. Row i has the id f"{i:03}" and topic i % 3."""
    rng, labels = random.Random(seed), [[*WORDS][i % 3] for i in range(size)]
    texts = [" ".join(["my", name, *rng.sample(WORDS[name].split()[1:], 3)]) for name in labels]
    return pd.DataFrame({"id": [f"{i:03}" for i in range(size)], "text": texts, "label": labels})


TICKETS = tickets()
TRUTH = dict(zip(TICKETS["id"], TICKETS["label"], strict=True))


def read_csv(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def fill_in(path):
    """Answer a batch of tickets, as a person with a spreadsheet would."""
    batch = read_csv(path)
    batch.assign(label=batch["id"].map(TRUTH)).to_csv(path, index=False)


def teach(project, *ids):
    return project.teach(ids, [TRUTH[id] for id in ids])


def think(sitting, start=Sitting.think):
    """Start a sitting's background work, and read the row for as long as that takes."""
    start(sitting)
    for thread in (sitting._worker, sitting._checker):
        thread.submit(int).result()
