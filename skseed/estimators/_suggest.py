"""Name what was not found, and what may have been meant."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

_MOST_LISTED = 5


def listed(items: Sequence[Any]) -> str:
    """Return the first few items, for a message."""
    shown, more = ", ".join(map(repr, items[:_MOST_LISTED])), len(items) - _MOST_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown


def suggestion(unknown: Any, known: Iterable[Any]) -> str:
    """Return a sentence that offers the known name closest to `unknown`, or nothing."""
    spellings = {str(name).casefold(): name for name in known}
    close = get_close_matches(str(unknown).casefold(), spellings, n=1, cutoff=0.75)
    return f" Did you mean {spellings[close[0]]!r}?" if close else ""
