"""Pictures and descriptions of layers, shared by all widgets until the layers' data change."""

import itertools
import weakref
import zlib
from collections.abc import Callable, Hashable
from typing import TypeVar

import numpy as np
from napari.layers import Layer

from ..core.arrays import AnyArray, is_lazy
from ..core.cache import Cache

Value = TypeVar("Value")

_LARGEST_CHECKED = 2**26
_serials = itertools.count()
_cache = Cache()
_live: set[int] = set()


def cached(revisions: tuple[int, ...], key: Hashable, make: Callable[[], Value]) -> Value:
    """Return what `make` gave for these revisions of layers, or a fresh value, on any thread."""
    value = _cache.get((revisions, key), make)
    if not _live.issuperset(revisions):  # A layer has changed meanwhile.
        _drop_stale()
    return value


def _drop_stale() -> None:
    _cache.drop(lambda key: not _live.issuperset(key[0]))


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
            now = checksum(array)
            if self._checksums.get(part, now) != now:
                self._advance()
            self._checksums[part], self._checked = now, part

    def _recheck(self) -> None:
        self._checked = None

    def _advance(self) -> None:
        self._retire()
        self.number, self._checksums, self._checked = next(_serials), {}, None
        _live.add(self.number)

    def _retire(self) -> None:
        _live.discard(self.number)
        _drop_stale()


_revisions: weakref.WeakKeyDictionary[Layer, _Revision] = weakref.WeakKeyDictionary()


def revision_of(layer: Layer, part: Hashable, array: AnyArray) -> int:
    """The layer's revision, having checked `array`, the `part` of its data that is in use."""
    if layer not in _revisions:
        _revisions[layer] = _Revision(layer)
    _revisions[layer].check(part, array)
    return _revisions[layer].number
