"""What our searches have proposed for a Labels layer, kept in step with its undo and redo."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np
from napari.layers import Labels

from ..core.arrays import AnyArray, Integers
from ..core.progress import Progress
from .coordinates import Coordinates
from .workers import background


@dataclass(eq=False)
class _Search:
    """How one search changed the proposed labels, and a part of the undo step that it made."""

    places: Integers
    before: Integers
    after: Integers
    part: object = None
    is_undone: bool = False

    @classmethod
    def between(cls, before: Integers, after: Integers) -> "_Search":
        places = np.flatnonzero(after != before)
        return cls(places, before.take(places), after.take(places))


class Proposals:
    """The labels that we have found for a layer. Undoing a search brings back the ones before."""

    _of_layer: ClassVar[weakref.WeakKeyDictionary[Labels, "Proposals"]] = (
        weakref.WeakKeyDictionary()
    )

    def __init__(self, layer: Labels, labels: Integers) -> None:
        self._layer, self._of_layer[layer] = weakref.ref(layer), self
        self._labels = labels
        self._searches: list[_Search] = []
        layer.events.set_data.connect(self.current)  # type: ignore[arg-type]

    @classmethod
    def of(cls, layer: Labels) -> "Proposals | None":
        return cls._of_layer.get(layer)

    def current(self) -> Integers:
        layer = cast(Labels, self._layer())
        done, undone = (
            {id(part) for step in history for part in step} if self._searches else set()
            for history in (layer._undo_history, layer._redo_history)
        )
        searches = self._searches = [it for it in self._searches if id(it.part) in done | undone]
        taken_back = [it for it in searches[::-1] if id(it.part) in undone and not it.is_undone]
        redone = [it for it in searches if id(it.part) in done and it.is_undone]
        if taken_back or redone:
            self._labels = self._labels.copy()  # Workers may be reading the last ones.
        for search in taken_back + redone:
            search.is_undone = not search.is_undone
            self._labels.put(search.places, search.before if search.is_undone else search.after)
        return self._labels

    async def prepare(self, found: AnyArray, coords: Coordinates) -> Callable[[bool], None]:
        """Work out what a search at `coords` changes, and give the function that takes it on.

        Call that once the layer is written, with whether that made an undo step.
        """
        last = self.current()

        def work(_: Progress) -> tuple[Integers, _Search]:
            coords.take(labels := last.copy())[...] = found
            return labels, _Search.between(last, labels)

        labels, prepared = await background(work)

        def take_on(has_step: bool) -> None:
            before, self._labels = self.current(), labels
            if has_step:
                # The user may have undone an earlier search meanwhile.
                search = prepared if before is last else _Search.between(before, labels)
                search.part = cast(Labels, self._layer())._undo_history[-1][0]
                self._searches.append(search)

        return take_on
