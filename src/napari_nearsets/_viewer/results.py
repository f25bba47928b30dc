"""Result layers: found again and updated, unless the user has edited them."""

import weakref
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Generic, cast

import numpy as np
from napari import Viewer
from napari.layers import Labels, Layer, Points
from napari.utils.color import ColorValue
from napari.utils.colormaps import CyclicLabelColormap
from typing_extensions import TypeVar

from .cache import checksum
from .coordinates import Placed, set_transform
from .layer_list import keeping_selection, remove_layers

Kind = TypeVar("Kind", bound=Layer, default=Labels)


@dataclass
class _Record:
    role: str
    source_id: object
    part: str
    name: str
    checksum: int | None = None
    edited: bool = False
    withdrawn: bool = False

    def mark_edited(self) -> None:
        self.edited = True


# Kept by layer and not by widget, so that a reopened widget finds its layers and sees their edits.
_records: weakref.WeakKeyDictionary[Layer, _Record] = weakref.WeakKeyDictionary()


def is_result(layer: Layer) -> bool:
    return layer in _records


def role_of(layer: Layer) -> str | None:
    return _records[layer].role if layer in _records else None


def is_result_of(layer: Layer, source: Layer) -> bool:
    return layer in _records and _records[layer].source_id == source.unique_id


def is_unedited_result_of(layer: Layer, source: Layer) -> bool:
    return is_result_of(layer, source) and not _records[layer].edited


def plain_colours(*colours: Any) -> CyclicLabelColormap:
    """For the labels from 1, over and over. napari compiles for a second to use a dict of them."""
    return CyclicLabelColormap(colors=np.array([*map(ColorValue, ("transparent", *colours))]))


class Results(Generic[Kind]):
    """The result layers of one role, such as "classes": one for each source layer and `part`.

    `style` is for a new layer only, since the user may change it. With `single`, showing a result
    removes the others. A layer that the user has edited is never changed, hidden or removed.
    """

    def __init__(self, viewer: Viewer, role: str, *, single: bool = False, **style: Any) -> None:
        self._viewer, self.role, self._single, self._style = viewer, role, single, style
        self.visible = True

    def layers(self, source: Layer | None = None, part: str | None = None) -> list[Kind]:
        records = ((layer, _records[layer]) for layer in filter(is_result, self._viewer.layers))
        return [
            cast(Kind, layer)
            for layer, record in records
            if record.role == self.role and part in (None, record.part) and not record.edited
            if source is None or is_result_of(layer, source)
        ]

    def replaceable(self, source: Layer | None = None, part: str | None = None) -> list[Kind]:
        """Return the `layers`, after a slow check for edits that napari was not told of."""
        for layer in self.layers(source, part):
            _records[layer].edited = checksum(layer.data) != _records[layer].checksum
        return self.layers(source, part)

    def show(
        self,
        source: Layer,
        placed: Placed,
        settings: dict[str, Any] | None = None,
        *,
        part: str = "",
        name: str | None = None,
        style: dict[str, Any] | None = None,
        **properties: Any,
    ) -> Kind:
        """Add or update a layer. `properties` are those that follow the data, as `features`."""
        name = name or f"{source.name} {part or self.role}"
        layer = next(iter(self.replaceable(source, part)), None)
        ndims = len(placed.transform["scale"]), placed.data.ndim
        if layer is not None and (layer.ndim, layer.data.ndim) != ndims:
            remove_layers(self._viewer, [layer])
            layer = None
        if self._single:
            self.clear(keep=[layer])
        if layer is None:
            options = placed.transform | self._style | (style or {}) | properties
            layer = options.pop("kind", Labels)(placed.data, name=name, **options)
            record = _records[layer] = _Record(self.role, source.unique_id, part, name)
            for event in {"data", "paint", "labels_update"} & set(layer.events.emitters):
                layer.events[event].connect(record.mark_edited)
            with keeping_selection(self._viewer):
                self._viewer.add_layer(layer)
        else:
            record = _records[layer]
            layer.data = placed.data
            set_transform(layer, placed.transform)
            for attribute, value in properties.items():
                setattr(layer, attribute, value)
            if name != record.name and layer.name == record.name:
                layer.name = record.name = name
        if record.withdrawn or not self.visible:
            layer.visible, record.withdrawn = self.visible, False
        layer.metadata["nearsets"] = {"result": part or self.role, **(settings or {})}
        record.checksum, record.edited = checksum(layer.data), False
        return layer

    def clear(self, source: Layer | None = None, keep: Collection[Layer | None] = ()) -> None:
        if any(layer not in keep for layer in self.layers(source)):
            remove_layers(
                self._viewer, [layer for layer in self.replaceable(source) if layer not in keep]
            )

    def raise_to_top(self) -> None:
        """Move them above the results that have come since."""
        layers = self._viewer.layers
        for layer in self.layers():
            above = layers[layers.index(layer) + 1 :]
            if any(
                other.visible and is_result(other)
                for other in above
                if not isinstance(other, Points)
            ):
                with keeping_selection(self._viewer):
                    layers.move(layers.index(layer), len(layers))

    def withdraw(self) -> None:
        """Hide them until the next `show`, for what comes and goes: removing a layer is slow."""
        for layer in self.layers():
            _records[layer].withdrawn = True
            if layer.visible:
                layer.visible = False

    def set_visible(self, visible: bool) -> None:
        """Show or hide the results, also those that are still to come."""
        self.visible = visible
        for layer in self.layers():
            if layer.visible != visible and not _records[layer].withdrawn:
                layer.visible = visible
