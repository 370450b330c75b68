"""A bounded cache that threads can share."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")


class Cache:
    """Keep the most recently used values while their weights add up to at most `capacity`.

    The newest value is kept whatever it weighs. A pickled cache comes back empty.
    """

    def __init__(self, capacity: float) -> None:
        self.capacity = capacity
        self._entries: OrderedDict[Hashable, tuple[Any, float]] = OrderedDict()
        # Held while a value is made, so that two threads do not both make it.
        self._lock = threading.RLock()

    def get(self, key: Hashable, make: Callable[[], Value], weight: float = 1) -> Value:
        """Return the value kept under `key`, calling `make` if there is none."""
        with self._lock:
            if key not in self._entries:
                self._entries[key] = make(), weight
            self._entries.move_to_end(key)
            total = sum(weight for _, weight in self._entries.values())
            while total > self.capacity and len(self._entries) > 1:
                total -= self._entries.popitem(last=False)[1][1]
            return self._entries[key][0]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.capacity,)
