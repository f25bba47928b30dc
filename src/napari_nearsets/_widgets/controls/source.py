"""Choosing the pixels to work on: a layer, its fellow channels, planes, level and value range."""

import math
from collections.abc import Callable
from typing import Any

from napari import Viewer
from napari.layers import Image, Layer
from qtpy.QtCore import QSignalBlocker, Signal

from ..._viewer.channels import aligned_with, is_image
from ..._viewer.events import LIST_EVENTS, Subscriptions
from ..._viewer.frames import LARGEST_PLANE
from ..._viewer.source import Source
from ...core.arrays import shape_text
from ...core.errors import InputError
from ...core.intensity import ValueRange
from ...core.picture import Picture
from .basic import Control, Form, button, check_box, choice, row, text_label, tip
from .layers import LayerList, LayerPicker

_TAKE_LIMITS, _TAKE_DEFAULT = "Use contrast limits", "Use default"
_DIMS_EVENTS = ("point", "order", "ndisplay", "units")


class SourcePicker(Control):
    """Rows that don't apply to the chosen layer are hidden. `details` belongs in the fold."""

    changed = Signal()
    """The pixels, their place or the plane in view are no longer those of the last `source()`."""

    def __init__(
        self,
        viewer: Viewer,
        name: str = "Image",
        *,
        upright: bool = False,
        prefers: Callable[[Layer], bool] = lambda layer: True,
        together: Callable[[Image], list[Image]] | None = None,
    ) -> None:
        """`together` gives the channels to tick with a layer; by default, the selected ones."""
        super().__init__()
        self._viewer, self._upright = viewer, upright
        self._together = together or self._selected_with
        self._key: object = None
        self._ranges: dict[object, ValueRange] | None = None
        self._on_channels = Subscriptions()
        self.picker = LayerPicker(viewer, name, is_image, "The image to work on.", prefers=prefers)
        self.channels = LayerList("Other channels of the same image, to be described with it.")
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
        self.channels.changed.connect(self._start_channels)
        self.level.currentIndexChanged.connect(self._check)
        self.all_planes.toggled.connect(self._check)

    @property
    def layers(self) -> list[Image]:
        return [] if self.picker.layer is None else [self.picker.layer, *self.channels.ticked]

    @property
    def has_colour(self) -> bool:
        return any(layer.rgb for layer in self.layers)

    def listen(self, subscriptions: Subscriptions) -> None:
        subscriptions.connect(self._viewer.layers.events, (*LIST_EVENTS, "units"), self._check)
        subscriptions.connect(self._viewer.dims.events, _DIMS_EVENTS, self._check)
        subscriptions.on_clear(self._on_channels.clear)
        self._follow_channels()
        self._check()

    def source(self) -> Source:
        self.picker.required("Open an image first, or try File ▸ Open Sample ▸ Near sets.")
        return Source.of(
            self.layers,
            self._viewer,
            all_planes=self.all_planes.isChecked(),
            level=max(0, self.level.currentIndex()),
            ranges=self._ranges,
            upright=self._upright,
        )

    def show_range(self, picture: Picture) -> None:
        """Tell the user which range a job used."""
        ranges = dict.fromkeys(picture.ranges)
        self.range.setText(", ".join(f"{low:.5g} to {high:.5g}" for low, high in ranges))

    def _start_layer(self) -> None:
        layer = self.picker.layer
        shapes = layer.level_shapes if layer is not None and layer.multiscale else []
        with QSignalBlocker(self.level):
            self.level.clear()
            self.level.addItems([f"{k}: {shape_text(shape)}" for k, shape in enumerate(shapes)])
            too_large = [math.prod(shape[-2:]) > LARGEST_PLANE for shape in shapes[:-1]]
            self.level.setCurrentIndex(sum(too_large))
        self.channels.offer(self._fellows(), [] if layer is None else self._together(layer))
        self._start_channels()

    def _selected_with(self, layer: Image) -> list[Image]:
        selection = self._viewer.layers.selection
        return list(selection) if layer in selection else []

    def _fellows(self) -> list[Image]:
        layer = self.picker.layer
        aligned = [] if layer is None else aligned_with(layer, self._viewer)
        return [other for other in aligned if other is not layer]

    def _start_channels(self) -> None:
        self._follow_channels()
        self._set_ranges(None)

    def _follow_channels(self) -> None:
        self._on_channels.clear()
        for layer in self.channels.ticked:
            self._on_channels.connect(layer.events, ("data", "set_data"), self._check)

    def _toggle_range(self) -> None:
        limits = {
            layer.unique_id: tuple(map(float, layer.contrast_limits)) for layer in self.layers
        }
        self._set_ranges(None if self._ranges else limits or None)

    def _set_ranges(self, ranges: Any) -> None:
        self._ranges = ranges
        self.range_button.setText(_TAKE_DEFAULT if ranges else _TAKE_LIMITS)
        self._check()

    def _check(self, *_: object) -> None:
        layer, ticked = self.picker.layer, self.channels.ticked
        self.channels.offer(self._fellows(), ticked)
        if self.channels.ticked != ticked:
            self._start_channels()
        self.show_row(self.channels, bool(self.channels.offered))
        self.show_row(self.level, self.level.count() > 0)
        self.show_row(self.all_planes, layer is not None and layer.ndim > 2)
        key: object
        try:
            key = self.source().key
        except InputError as error:
            key = str(error)
        if key != self._key:
            self._key = key
            self.changed.emit()
