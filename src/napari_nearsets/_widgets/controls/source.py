"""Choosing the pixels to work on: a layer, its fellow channels, planes, level and value range."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer
from qtpy.QtCore import QSignalBlocker, Qt, Signal
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from ..._viewer.events import Subscriptions
from ..._viewer.frames import LARGEST_PLANE
from ..._viewer.results import is_result
from ..._viewer.source import Source
from ...images.arrays import shape_text
from ...images.picture import Picture
from ...images.ranges import ValueRange
from .basic import Control, Form, button, check_box, choice, row, text_label, tip
from .layers import LayerPicker

_TAKE_LIMITS, _TAKE_DEFAULT = "Use contrast limits", "Use default"


def is_image(layer: Layer) -> bool:
    return isinstance(layer, Image) and not is_result(layer)


class SourcePicker(Control):
    """Rows that don't apply to the chosen layer are hidden. `details` belongs in the fold."""

    changed = Signal()
    """The pixels, their place or the plane in view are no longer those of the last `source()`."""

    def __init__(
        self,
        viewer: Viewer,
        name: str = "Image",
        *,
        planes: bool = True,
        upright: bool = False,
        prefers: Callable[[Layer], bool] = lambda layer: True,
    ) -> None:
        super().__init__()
        self._viewer, self._offers_planes, self._upright = viewer, planes, upright
        self._key: object = None
        self._ranges: tuple[ValueRange, ...] | None = None
        self._fellows: list[Image] = []
        self._together: list[Image] = []
        self._on_channels = Subscriptions()
        self.picker = LayerPicker(viewer, name, is_image, "The image to work on.", prefers=prefers)
        self.channels: QListWidget = tip(
            QListWidget(), "Other channels of the same image, to be described together with it."
        )
        self.level = choice({}, "Which level of the pyramid is used. Coarser ones are quicker.")
        self.all_planes = check_box("All planes", "Work on the whole stack, not the plane in view.")
        self.add(None, self.picker)
        self.add("With", self.channels)
        self.add("Level", self.level)
        self.add("", self.all_planes)

        self.range = tip(text_label(), "The raw values that count as black and as white.")
        self.range_button = button(
            _TAKE_LIMITS,
            "Take the layer's present contrast limits as black and white, or go back.",
            self._toggle_range,
        )
        self.details = Form()
        self.details.add("Range" if name == "Image" else name, row(self.range, self.range_button))

        self.picker.changed.connect(self._start_layer)
        self.picker.touched.connect(self._check)
        self.channels.itemChanged.connect(self._tick_channels)
        self.level.currentIndexChanged.connect(self._check)
        self.all_planes.toggled.connect(self._check)

    @property
    def layers(self) -> list[Image]:
        return [] if self.picker.layer is None else [self.picker.layer, *self._together]

    @property
    def has_colour(self) -> bool:
        return any(layer.rgb for layer in self.layers)

    def listen(self, subscriptions: Subscriptions) -> None:
        changes = ("inserted", "removed", "renamed")
        subscriptions.connect(self._viewer.layers.events, changes, self._check)
        subscriptions.connect(self._viewer.dims.events, ("point", "order", "ndisplay"), self._check)
        subscriptions.on_clear(self._on_channels.clear)
        self._follow_channels()
        self._check()

    def source(self) -> Source:
        self.picker.required("Open an image first, or try File ▸ Open Sample ▸ Near sets.")
        return Source.of(
            self.layers,
            self._viewer,
            all_planes=self._offers_planes and self.all_planes.isChecked(),
            level=max(0, self.level.currentIndex()),
            ranges=self._ranges,
            upright=self._upright,
        )

    def show_range(self, picture: Picture) -> None:
        """Tell the user which range a job used."""
        ranges = dict.fromkeys(picture.ranges)
        self.range.setText(", ".join(f"{low:.5g} to {high:.5g}" for low, high in ranges))

    def _start_layer(self) -> None:
        layer, selection = self.picker.layer, self._viewer.layers.selection
        shapes = layer.level_shapes if layer is not None and layer.multiscale else []
        with QSignalBlocker(self.level):
            self.level.clear()
            self.level.addItems([f"{k}: {shape_text(shape)}" for k, shape in enumerate(shapes)])
            too_large = [math.prod(shape[-2:]) > LARGEST_PLANE for shape in shapes[:-1]]
            self.level.setCurrentIndex(sum(too_large))
        self._together = [at for at in self._channels_of(layer) if {at, layer} <= selection]
        self._follow_channels()
        self._set_ranges(None)

    def _channels_of(self, layer: Image | None) -> list[Image]:
        """The other grey layers that lie pixel on pixel with it."""
        if layer is None or layer.rgb:
            return []
        return [
            other
            for other in self._viewer.layers
            if other is not layer
            and is_image(other)
            and not other.rgb
            and np.array_equal(other.level_shapes, layer.level_shapes)
            and np.allclose(other.extent.world, layer.extent.world)
        ]

    def _tick_channels(self) -> None:
        items = map(self.channels.item, range(len(self._fellows)))
        self._together = [
            layer
            for layer, item in zip(self._fellows, items, strict=True)
            if item is not None and item.checkState() == Qt.CheckState.Checked
        ]
        self._follow_channels()
        self._set_ranges(None)

    def _follow_channels(self) -> None:
        self._on_channels.clear()
        for layer in self._together:
            self._on_channels.connect(layer.events, ("data", "set_data"), self._check)

    def _toggle_range(self) -> None:
        limits = tuple(tuple(map(float, layer.contrast_limits)) for layer in self.layers)
        self._set_ranges(None if self._ranges else limits or None)

    def _set_ranges(self, ranges: Any) -> None:
        self._ranges = ranges
        self.range_button.setText(_TAKE_DEFAULT if ranges else _TAKE_LIMITS)
        self._check()

    def _list_channels(self) -> None:
        fellows = self._channels_of(self.picker.layer)
        if not set(self._together) <= set(fellows):
            self._together = [layer for layer in self._together if layer in fellows]
            self._follow_channels()
            self._set_ranges(None)
        with QSignalBlocker(self.channels):
            if fellows != self._fellows:
                self._fellows = fellows
                self.channels.clear()
                self.channels.addItems([""] * len(fellows))
            for k, layer in enumerate(fellows):
                item: QListWidgetItem | Any = self.channels.item(k)
                item.setText(layer.name)
                ticked = layer in self._together
                item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
        self.channels.setFixedHeight(min(4, len(fellows)) * self.channels.sizeHintForRow(0) + 8)

    def _check(self, *_: object) -> None:
        layer = self.picker.layer
        self._list_channels()
        self.show_row(self.channels, bool(self._fellows))
        self.show_row(self.level, self.level.count() > 0)
        self.show_row(self.all_planes, self._offers_planes and layer is not None and layer.ndim > 2)
        key: object
        try:
            key = self.source().key
        except ValueError as error:
            key = str(error)
        if key != self._key:
            self._key = key
            self.changed.emit()
