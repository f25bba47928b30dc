"""Result layers: found again and updated, unless the user has edited them."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer, Points

from .cache import checksum
from .frames import Placed

_KINDS = {"image": Image, "labels": Labels, "points": Points}


@dataclass
class _Record:
    role: str
    source_id: object
    name: str
    checksum: int | None = None
    edited: bool = False

    def mark_edited(self) -> None:
        self.edited = True


# Kept by layer and not by widget, so that a reopened widget finds its layers and sees their edits.
_records: weakref.WeakKeyDictionary[Layer, _Record] = weakref.WeakKeyDictionary()


def is_result(layer: Layer) -> bool:
    return layer in _records


def is_result_of(layer: Layer, source: Layer) -> bool:
    return layer in _records and _records[layer].source_id == source.unique_id


class Results:
    """A viewer's result layers. Each is known by its source layer and its role, as "classes"."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer

    def find(self, source: Layer, role: str) -> Layer | None:
        """The layer that the next result would replace."""
        for layer in self._viewer.layers:
            if is_result_of(layer, source) and (record := _records[layer]).role == role:
                record.edited = record.edited or checksum(layer.data) != record.checksum
                if not record.edited:
                    return layer
        return None

    def roles(self, source: Layer) -> list[str]:
        return [_records[at].role for at in self._viewer.layers if is_result_of(at, source)]

    def show(
        self,
        source: Layer,
        role: str,
        placed: Placed,
        *,
        kind: str = "labels",
        name: str | None = None,
        settings: dict[str, Any] | None = None,
        style: dict[str, Any] | None = None,
        **current: Any,
    ) -> Layer:
        """Add or update a result, named for its source and role.

        `style` is for a new layer only, since the user may change it. Layer properties that belong
        to the data, such as `features`, go in `current`.
        """
        name = name or f"{source.name} {role}"
        layer = self.find(source, role)
        if layer is not None and not _can_hold(layer, placed, kind):
            self.remove(source, role)
            layer = None
        if layer is None:
            options = placed.transform | (style or {}) | current
            layer = _KINDS[kind](placed.data, name=name, **options)
            record = _records[layer] = _Record(role, source.unique_id, name)
            for event in ("data", "paint", "labels_update"):
                if event in layer.events.emitters:
                    layer.events[event].connect(record.mark_edited)
            with self._keeping_selection():
                self._viewer.add_layer(layer)
        else:
            record = _records[layer]
            layer.data = placed.data
            for attribute, value in placed.transform.items():
                now = (
                    layer.affine.affine_matrix
                    if attribute == "affine"
                    else getattr(layer, attribute)
                )
                if not np.array_equal(now, value):
                    setattr(layer, attribute, value)
            for attribute, value in current.items():
                setattr(layer, attribute, value)
            if name != record.name and layer.name == record.name:
                layer.name = record.name = name
        layer.metadata["nearsets"] = {"result": role, **(settings or {})}
        record.checksum, record.edited = checksum(layer.data), False
        return layer

    def remove(self, source: Layer, role: str) -> None:
        """Take a result away, unless it was edited."""
        if (layer := self.find(source, role)) is not None:
            with self._keeping_selection():
                self._viewer.layers.remove(layer)

    @contextmanager
    def _keeping_selection(self) -> Iterator[None]:
        """napari selects what is added, which would take the brush from the user's hand."""
        layers = self._viewer.layers
        selected = list(layers.selection)
        yield
        if kept := [layer for layer in selected if layer in layers]:
            layers.selection = kept


class Overlay:
    """At most one result layer, which goes when another takes its place or it is no longer true."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._shown: tuple[Layer, str] | None = None

    @property
    def layer(self) -> Layer | None:
        return self._shown and self._results.find(*self._shown)

    def show(self, source: Layer, role: str, placed: Placed, **options: Any) -> Layer:
        """As `Results.show`."""
        if self._shown != (source, role):
            self.remove()
        self._shown = source, role
        return self._results.show(source, role, placed, **options)

    def remove(self) -> None:
        shown, self._shown = self._shown, None
        if shown is not None:
            self._results.remove(*shown)


def _can_hold(layer: Layer, placed: Placed, kind: str) -> bool:
    if type(layer) is not _KINDS[kind] or layer.ndim != len(placed.transform["scale"]):
        return False
    return bool(layer.data.ndim == placed.data.ndim)
