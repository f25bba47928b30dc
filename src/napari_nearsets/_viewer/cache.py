"""Pictures and descriptions of layers, shared by all widgets until the layers' data change."""

import itertools
import threading
import weakref
import zlib
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import numpy as np
from napari.layers import Layer

from ..core.arrays import AnyArray, is_lazy

Value = TypeVar("Value")

MAX_BYTES = 768 * 2**20
_MAX_ENTRIES = 256
_LARGEST_CHECKED = 2**26

_serials = itertools.count()
_lock = threading.RLock()
_entries: OrderedDict[tuple[tuple[int, ...], Hashable], tuple[Any, int]] = OrderedDict()
_live: set[int] = set()


def cached(
    revisions: tuple[int, ...],
    key: Hashable,
    make: Callable[[], Value],
    size: Callable[[Value], int] = lambda value: 0,
) -> Value:
    """What `make` gave for these revisions of layers, or a fresh one. Safe on any thread."""
    with _lock:
        if (revisions, key) in _entries:
            _entries.move_to_end((revisions, key))
            return cast(Value, _entries[revisions, key][0])
    value = make()
    with _lock:
        if _live.issuperset(revisions):
            _entries[revisions, key] = value, size(value)
            while len(_entries) > 2 and _is_full():  # a comparison needs two, however large
                _entries.popitem(last=False)
    return value


def _is_full() -> bool:
    sizes = [size for _, size in list(_entries.values())]
    return len(sizes) > _MAX_ENTRIES or sum(sizes) > MAX_BYTES


def checksum(array: AnyArray) -> int | None:
    """None for an array that is lazy, or too large to check without a pause."""
    if is_lazy(array) or array.nbytes > _LARGEST_CHECKED:
        return None
    return zlib.crc32(np.ascontiguousarray(array).data)


class _Revision:
    """A number that changes with a layer's data."""

    def __init__(self, layer: Layer) -> None:
        self.number = next(_serials)
        self._checksums: dict[Hashable, int | None] = {}
        self._checked: Hashable = None
        _live.add(self.number)
        layer.events.data.connect(self._advance, position="first")
        layer.events.set_data.connect(self._recheck, position="first")
        weakref.finalize(layer, self._retire)

    def check(self, part: Hashable, array: AnyArray) -> None:
        """Notice pixels that were changed in place, which napari announces only as a redraw."""
        if self._checked != part:
            found = checksum(array)
            if self._checksums.get(part, found) != found:
                self._advance()
            self._checksums[part], self._checked = found, part

    def _recheck(self) -> None:
        self._checked = None

    def _advance(self) -> None:
        self._retire()
        self.number, self._checksums, self._checked = next(_serials), {}, None
        _live.add(self.number)

    def _retire(self) -> None:
        with _lock:
            _live.discard(self.number)
            for key in list(_entries):
                if self.number in key[0]:
                    _entries.pop(key, None)


_revisions: weakref.WeakKeyDictionary[Layer, _Revision] = weakref.WeakKeyDictionary()


def revision_of(layer: Layer, part: Hashable, array: AnyArray) -> int:
    """The layer's revision, having checked `array`, the `part` of its data that is in use."""
    if layer not in _revisions:
        _revisions[layer] = _Revision(layer)
    _revisions[layer].check(part, array)
    return _revisions[layer].number
