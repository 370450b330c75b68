"""Names of columns and classes, as people type them."""

import re
import unicodedata
from collections.abc import Iterable

#: What a column of text is commonly called.
TEXT_NAMES = frozenset(
    {"text", "body", "message", "content", "description", "comment", "review", "sentence"}
    | {"document", "question", "query", "utterance", "tweet", "abstract", "feedback"}
)
#: Columns that may hold the labels, or may hold something else.
LABEL_LIKE_NAMES = frozenset({"category", "class", "intent", "topic", "tag", "target"})
COMMON_NAMES = TEXT_NAMES | LABEL_LIKE_NAMES | {"id", "label"}


def tidy(name: str) -> str:
    """Drop stray and invisible spaces."""
    return " ".join(re.sub("[\0\u200b\ufeff]", "", name).split())


def fold(name: str) -> str:
    """Return a key that is equal for names that differ in case, spacing or Unicode form."""
    return tidy(unicodedata.normalize("NFKC", name)).casefold()


def listing(names: Iterable[str], most: int = 12) -> str:
    """Quote some names for a message."""
    quoted = [repr(name if len(name) <= 40 else name[:37] + "...") for name in names]
    return ", ".join(quoted[:most]) + (", ..." if len(quoted) > most else "")


def label_like(names: Iterable[str]) -> str | None:
    """Return a column that may hold labels, though it is too uncertain to assume so."""
    return next((name for name in names if fold(name) in LABEL_LIKE_NAMES), None)
