"""The one memory cache, and the fingerprints that key it and the records of a folder run."""

import dataclasses
import hashlib
import json
import os
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar, cast

import numpy as np

Value = TypeVar("Value")

MAX_BYTES = 1024 * 2**20
_MAX_ENTRIES = 4096
_lock = threading.RLock()
_entries: OrderedDict[tuple[int, Hashable], tuple[Any, int]] = OrderedDict()


class Cache:
    """A share of the one memory cache. Any thread may use it.

    All shares count against one bound, beyond which the least recently used values go. A share's
    values also go with it, so an object that holds one leaves nothing behind.

    >>> cache = Cache()
    >>> cache.get("answer", lambda: 42), cache.get("answer", lambda: 0)
    (42, 42)
    """

    def __init__(self) -> None:
        weakref.finalize(self, _drop, id(self), lambda key: True)

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, ()  # A copy in another process starts empty.

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Return the value that is kept for `key`, or else make and keep it."""
        entry = id(self), key
        with _lock:
            if kept := _entries.get(entry):
                _entries.move_to_end(entry)
                return cast(Value, kept[0])
        value = make()
        with _lock:
            _entries[entry] = value, _size(value)
            excess = sum(size for _, size in list(_entries.values())) - MAX_BYTES
            # A comparison needs two values, however large they are.
            while len(_entries) > (2 if excess > 0 else _MAX_ENTRIES):
                excess -= _entries.popitem(last=False)[1][1]
        return value

    def drop(self, is_stale: Callable[[Any], bool]) -> None:
        """Forget the values whose keys are stale."""
        _drop(id(self), is_stale)


def _drop(share: int, is_stale: Callable[[Any], bool]) -> None:
    with _lock:
        for owner, key in list(_entries):
            if owner == share and is_stale(key):
                _entries.pop((owner, key), None)


def _size(value: Any) -> int:
    """Count the bytes of a value's arrays. A class can state its own in `nbytes`."""
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        value = list(value.values())
    return sum(map(_size, value)) if isinstance(value, tuple | list) else 0


def fingerprint(*values: object) -> str:
    """Return a short text that changes with any of the values, and is the same in any process.

    The values are numbers, text, paths, arrays, and dataclasses or containers of those.

    >>> fingerprint({"a": 1, "b": np.arange(3)}) == fingerprint({"b": np.arange(3), "a": 1})
    True
    """
    text = json.dumps(values, default=_plain, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _plain(value: Any) -> object:
    if dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        return [getattr(value, field.name) for field in fields if field.compare]
    if isinstance(value, np.ndarray | np.generic):
        return value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return dict(value) if isinstance(value, Mapping) else list(value)
