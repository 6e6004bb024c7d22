"""Work that grows with the catalogue, kept for the next request with the same filters."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar

from cachetools import LRUCache

BYTES = 128 << 20
SMALLEST = 16 << 10  # what an entry counts as at least, which bounds their number

Value = TypeVar("Value")


class Cache:
    """The arrays that were last used, up to BYTES in all. Threads may share it."""

    def __init__(self) -> None:
        self._entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(BYTES, lambda entry: entry[1])
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts empty, as a lock cannot be pickled."""
        return Cache, ()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._entries

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """What `make` gives, which is an array or a tuple of them. It is shared, so do not change it."""
        with self._lock:
            entry = self._entries.get(key)
        if entry is None:
            made = make()
            entry = made, max(_size((key, made)), SMALLEST)
            if entry[1] <= self._entries.maxsize:
                with self._lock:
                    self._entries[key] = entry
        value: Value = entry[0]
        return value


def _size(value: Any) -> int:
    if isinstance(value, tuple):
        return sum(map(_size, value))
    return len(value) if isinstance(value, str | bytes) else getattr(value, "nbytes", 0)
