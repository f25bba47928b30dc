"""Choosing the pixels to work on: a layer, its other channels, planes, level and value range."""

import itertools
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeGuard

import numpy as np
from magicgui.widgets import CheckBox, ComboBox
from napari import Viewer
from napari.layers import Image, Labels, Layer
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QLineEdit

from ..._viewer.calibration import axis_kinds, calibrate, stated_axis
from ..._viewer.channels import (
    are_aligned,
    blended_with,
    is_image,
    is_segmentation,
    lying_on,
)
from ..._viewer.coordinates import LARGEST_PLANE, Coordinates
from ..._viewer.events import LIST_EVENTS, Subscriptions
from ..._viewer.images import ImageView
from ..._viewer.opening import add_labels_over
from ..._viewer.workers import Offer
from ...core.arrays import shape_text
from ...core.errors import InputError
from ...core.intensity import ValueRange
from ...core.picture import Picture
from ...core.units import length_unit, microns_in
from ...folders.settings import Settings
from ...io.sources import as_labels
from .forms import Form, button, row, text_label, tip
from .layers import LayerList, LayerPicker

_TAKE_LIMITS, _TAKE_DEFAULT = "Use contrast limits", "Use default"
_DIMS_EVENTS = ("point", "order", "ndisplay", "units")
_PIXEL_SIZE = re.compile(r"(.*\d)\s*(\D*)")
_STACKS = {"z": "depth (z)", "t": "time (t)", "q": "separate images"}


class ImagePicker(Form):
    """Rows that don't apply to the chosen layer are hidden. `details` belongs in the fold."""

    changed = Signal()
    """The pixels, their place or the plane in view are no longer those of the last `value`."""

    def __init__(
        self,
        viewer: Viewer,
        name: str = "Image",
        *,
        upright: bool = False,
        in_3d: bool = False,
        rank: Callable[[Layer], int] | None = None,
        together: Callable[[Image], list[Image]] | None = None,
    ) -> None:
        """`together` gives the channels to tick with a layer; by default, the selected ones.

        With `in_3d`, it works in 3-D display too, on the volume in view.
        """
        super().__init__()
        self._viewer, self._upright, self._in_3d = viewer, upright, in_3d
        self._together = together or self._selected_with
        self.excluded: Callable[[], Layer | None] = lambda: None
        """A layer that is never offered as a channel."""
        self._key: object = None
        self._ranges: dict[object, ValueRange] | None = None
        rank = rank or (lambda layer: not is_segmentation(layer, viewer))
        self.picker = LayerPicker(viewer, name, is_image, "The image to work on.", rank=rank)
        self.channels = LayerList(
            viewer, "Channels", self._is_channel, "Other channels of this image, to use with it."
        )
        self.level = ComboBox(label="Level", tooltip="The pyramid's level. Coarser is quicker.")
        self.all_planes = CheckBox(
            text="All planes", tooltip="Work on the whole stack, not the plane in view."
        )
        self.stack = ComboBox(
            tooltip="What the planes are. Regions and objects join up only along depth. "
            "Choosing sets the layers' axis label."
        )
        self._stack_row = row(self.all_planes, self.stack)
        self.colour = ComboBox(
            label="Colour",
            choices=[("all", ""), *((name, name) for name in ("red", "green", "blue"))],
            tooltip="Work on all colours, or on one as a channel.",
        )
        for control in (self.picker, self.channels, self.colour, self.level):
            self.add(control)
        self.add(self._stack_row, "Stack")

        self.range = tip(text_label(), "The raw values that count as black and as white.")
        self.range_button = button(
            _TAKE_LIMITS,
            "Take the layer's present contrast limits as black and white, or go back.",
            self._toggle_range,
        )
        self.details = Form()
        self.details.add(row(self.range, self.range_button), "Range" if name == "Image" else name)

        self.pixel_size: QLineEdit = tip(
            QLineEdit(),
            "The size of a pixel, such as 0.3 µm, or 2, 0.3, 0.3 µm in a volume. "
            "Typing one sets the scale of the image and of the labels on it.",
        )
        self.details.add(self.pixel_size, "Pixel size")

        self.pixel_size.editingFinished.connect(self._calibrate)
        self.picker.changed.connect(self._start_layer)
        self.channels.changed.connect(lambda: self._set_ranges(None))
        self.stack.changed.connect(self._label_stack)
        for signal in (self.picker.edited, self.channels.edited):
            signal.connect(self._check)
        for setting in (self.level, self.all_planes, self.colour):
            setting.changed.connect(self._check)

    @property
    def layers(self) -> list[Image]:
        # While a layer is being removed, the viewer's other events come before the pickers hear.
        chosen = [layer for layer in self.picker.layers if layer in self._viewer.layers]
        return chosen and chosen + [
            layer for layer in self.channels.layers if self._is_channel(layer)
        ]

    @property
    def has_colour(self) -> bool:
        return any(layer.rgb for layer in self.layers) and not self.colour.value

    @property
    def value(self) -> ImageView:
        if not (layers := self.layers):
            raise InputError("Open an image first, or try File ▸ Open Sample ▸ Near sets.")
        if self._viewer.dims.ndisplay == 3 and not self._in_3d:
            raise InputError("This needs the 2-D view. Switch the viewer back from 3-D.")
        return ImageView.of(
            layers,
            self._viewer,
            all_planes=self.all_planes.value,
            level=self.level.value or 0,
            ranges=self._ranges,
            upright=self._upright,
            colour=self.colour.value or None,
        )

    @property
    def with_all_channels(self) -> ImageView:
        """The `value` with the channels that are not ticked too, as objects are measured."""
        view = self.value
        layers = dict.fromkeys([view.layer, *view.layers, *blended_with(view.layer, self._viewer)])
        return replace(
            ImageView.of(list(layers), self._viewer, level=view.level), coords=view.coords
        )

    def listen(self, subscriptions: Subscriptions) -> None:
        subscriptions.connect(self._viewer.layers.events, (*LIST_EVENTS, "units"), self._check)
        subscriptions.connect(self._viewer.dims.events, _DIMS_EVENTS, self._check)
        self._check()

    def choose(self, channels: Sequence[Image]) -> None:
        if channels:
            self.picker.choose(channels[0])
            self.channels.choose(list(channels[1:]))

    def choose_as(self, layers: Sequence[Image], settings: Settings) -> None:
        """Choose among a file's layers, and set their range, as a job's settings say."""
        given = [] if settings.channels is None else settings.channels
        wanted = [str(name).casefold() for name in np.atleast_1d(given)]
        named = [
            layer
            for number, layer in enumerate(layers)
            if {str(number), layer.metadata.get("channel_name", "").casefold()} & set(wanted)
        ]
        self.choose(named or layers)
        self.colour.value = (
            wanted[0] if len(wanted) == 1 and wanted[0] in self.colour.choices else ""
        )
        self.all_planes.value = layers[0].ndim > 2
        if settings.value_range is not None:
            ranges = itertools.cycle(map(tuple, np.reshape(settings.value_range, (-1, 2)).tolist()))
            self._set_ranges({layer.unique_id: next(ranges) for layer in named or layers})

    def take_volume(self) -> None:
        """Tick *All planes* if the layer is known to be a volume, and not only assumed to be."""
        layer = self.value.layer
        if layer.ndim > 2 and self.stack.value == "z":
            is_stated = (
                stated_axis(layer.axis_labels[-3], layer.units[-3]) or (layer.scale != 1).any()
            )
            self.all_planes.value |= bool(is_stated)

    def take_level_of(self, shape: tuple[int, ...]) -> None:
        """Choose the level of a pyramid whose planes are of the size of some labels', if any is."""
        for layer in self.layers[:1] * bool(self.level.choices):
            sizes = [tuple(level[: layer.ndim][-2:]) for level in layer.level_shapes]
            if shape[-2:] in sizes:
                self.level.value = sizes.index(shape[-2:])

    def show_range(self, picture: Picture) -> None:
        """Tell the user which range a job used."""
        ranges = dict.fromkeys(picture.ranges)
        self.range.setText(", ".join(f"{low:.5g} to {high:.5g}" for low, high in ranges))

    def add_blank_labels(self, role: str = "labels", brushes_across: int = 80) -> Labels:
        """Add an empty Labels layer over the image, ready to paint in."""
        image = self.value
        blank, name = np.zeros(image.coords.layer_shape, np.uint16), f"{image.layer.name} {role}"
        self._viewer.add_layer(layer := Labels(blank, name=name, **image.coords.transform))
        layer.brush_size = max(3, min(image.coords.shape[-2:]) // brushes_across)
        layer.mode = "paint"
        return layer

    def offer_labels(self, message: str, added: Callable[[Labels], object]) -> Offer:
        """Offer to add a Labels layer, or to convert a segmentation that opened as an image."""

        def convert(layer: Image) -> None:
            labels = add_labels_over(self._viewer, layer, as_labels(layer.data), "labels")
            layer.visible = False
            added(labels)

        for layer in reversed(self._viewer.layers):
            if layer not in self.layers and is_segmentation(layer, self._viewer):
                text = f"“{layer.name}” looks like labels, but was opened as an image."
                return Offer(text, "Use it as labels", partial(convert, layer))
        return Offer(message, "Add a Labels layer", lambda: added(self.add_blank_labels()))

    def _start_layer(self) -> None:
        layer, self._ranges = self.picker.layer, None
        shapes: Any = layer.level_shapes if layer is not None and layer.multiscale else []
        with self.level.changed.blocked():
            self.level.choices = [
                (f"{k}: {shape_text(shape)}", k) for k, shape in enumerate(shapes)
            ]
            if len(shapes):
                self.level.value = sum(
                    math.prod(shape[-2:]) > LARGEST_PLANE for shape in shapes[:-1]
                )
        self.channels.choose([] if layer is None else self._together(layer))
        self._set_ranges(None)

    def _selected_with(self, layer: Image) -> list[Image]:
        selection = self._viewer.layers.selection
        return list(filter(is_image, selection)) if layer in selection else []

    def _is_channel(self, other: Layer) -> TypeGuard[Image]:
        layer = self.picker.layer
        if layer is None or other in (layer, self.excluded()):
            return False
        return is_image(other) and are_aligned(layer, other, self._viewer)

    def _toggle_range(self) -> None:
        limits = {
            layer.unique_id: tuple(map(float, layer.contrast_limits)) for layer in self.layers
        }
        self._set_ranges(None if self._ranges else limits or None)

    def _set_ranges(self, ranges: Any) -> None:
        self._ranges = ranges
        self.range_button.setText(_TAKE_DEFAULT if ranges else _TAKE_LIMITS)
        self._check()

    def _show_stack(self, layer: Image) -> None:
        kind = axis_kinds(layer.axis_labels, layer.units)[-3]
        texts = dict(_STACKS)
        if stated_axis(layer.axis_labels[-3], layer.units[-3]) is None:
            texts[kind] += ", assumed"
        with self.stack.changed.blocked():
            self.stack.choices = []  # or magicgui would put a changed text last
            self.stack.choices = [(text, letter) for letter, text in texts.items()]
            self.stack.value = kind

    def _label_stack(self, kind: str) -> None:
        """The layers keep the choice, so that every widget and the saved labels agree on it."""
        for layer in lying_on(self.layers[0], self.layers, self._viewer):
            layer.axis_labels = (*layer.axis_labels[:-3], kind, *layer.axis_labels[-2:])

    def _calibrate(self) -> None:
        """Take a typed pixel size. What is none is put back as it was."""
        typed = _PIXEL_SIZE.fullmatch(self.pixel_size.text().strip())
        if typed and self.layers and self.pixel_size.isModified():
            with suppress(ValueError):
                lengths = list(map(float, re.split(r"\s*[,;]\s+|;|\s+", typed[1])))
                lengths, unit = lengths * (1 + (len(lengths) == 1)), length_unit(typed[2])
                fits = min(lengths) > 0 and len(lengths) <= self.layers[0].ndim
                if fits and (unit is None or microns_in(unit)):
                    calibrate(lying_on(self.layers[0], self.layers, self._viewer), lengths, unit)
        self._show_pixel_size()

    def _show_pixel_size(self) -> None:
        text = ""
        with suppress(InputError):
            for layer in self.layers[:1]:
                geometry = Coordinates.of(layer, self._viewer, all_planes=True).unrolled().geometry
                lengths = geometry.spacing[
                    len(set(geometry.spacing)) == 1 == geometry.spatial_ndim - 1 :
                ]
                text = f"{', '.join(f'{length:.6g}' for length in lengths)} {geometry.unit or 'px'}"
        self.pixel_size.setText(text)

    def _check(self, *_: object) -> None:
        layer = self.picker.layer
        self.channels.update_choices()
        self.show_row(self.level, bool(self.level.choices))
        self.show_row(self.colour, layer is not None and layer.rgb)
        self.show_row(self._stack_row, layer is not None and layer.ndim > 2)
        key: object
        try:
            key = self.value.key
        except InputError as error:
            key = str(error)
        if key != self._key:
            self._key = key
            self._show_pixel_size()
            if layer is not None and layer.ndim > 2:
                self._show_stack(layer)
            self.changed.emit()
