"""Find rows by their words."""

from skseed.project._names import fold
from skseed.project._store import Transaction


def search(tables: Transaction, words: str) -> list[str]:
    """Return the ids of unanswered rows that hold all the `words`, those densest in them first."""
    parts, answers, shares = fold(words).split(), tables.answers(), {}
    for row, (id, text) in enumerate(zip(tables.column("id"), tables.column("text"), strict=True)):
        text = text.lower() if text.isascii() else fold(text)
        if parts and row not in answers and all(part in text for part in parts):
            # The constant keeps a text of one word from beating every informative one.
            shares[id] = sum(map(text.count, parts)) / (len(text) + 100)
    return sorted(shares, key=lambda id: -shares[id])
