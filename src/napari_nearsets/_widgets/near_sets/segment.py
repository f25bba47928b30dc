"""The user's segment: its Near Set Index, and adding a class to it."""

from collections.abc import Callable
from typing import Any, TypeGuard, cast

from napari.layers import Image, Labels, Layer
from numpy.typing import NDArray
from qtpy.QtCore import Signal

from ..._viewer.channels import is_image, is_label_image
from ..._viewer.events import Subscriptions
from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ..._viewer.objects import offer_copy
from ..._viewer.workers import Runner, background
from ...core.arrays import AnyArray
from ...core.errors import InputError
from ...io.sources import segment_of_mask_image
from ...probes.selection import ProbeChoice
from ...sets.morphology import Entropy, Makeup
from ...sets.quotient import DEFAULT_LEVELS, quotient_set
from ..base import Panel
from ..controls.forms import Form, text_label, tip
from ..controls.image import ImagePicker
from ..controls.layers import LayerPicker, is_labels
from ..controls.readouts import BLANK, HEADLINE_STYLE
from .things import Things

_NSI = (
    "The Near Set Index: how mixed the segment is. Lower is purer. It notices a segment that "
    "spills over, but not one that stops short."
)


class Segment(Form):
    changed = Signal()

    def __init__(self, panel: Panel, image: ImagePicker) -> None:
        super().__init__()
        self._panel, self._image, self._on_layer = panel, image, Subscriptions()
        self._runner = Runner(panel)
        self.picker: LayerPicker[Image | Labels] = LayerPicker(
            panel.viewer,
            "Segment",
            self._may_be_segment,
            "A Labels layer, whose selected label is the segment, or a black-and-white image.",
            rank=lambda layer: (
                1 if is_labels(layer) else int(is_label_image(cast(Image, layer))) - 1
            ),
        )
        self.nsi, self.about = tip(text_label(BLANK, HEADLINE_STYLE), _NSI), text_label(" ")
        self.add(self.picker)
        self.add(self.nsi, "NSI")
        self.add(self.about, "")
        image.changed.connect(self.picker.update_choices)
        self.picker.changed.connect(self._follow)
        self.picker.edited.connect(self.changed)
        self._runner.failed.connect(self._show_failure)

    def listen(self, subscriptions: Subscriptions) -> None:
        subscriptions.on_clear(self._on_layer.clear)
        self._follow()

    def reader(self, image: ImageView) -> tuple[Layer, Callable[[], AnyArray]]:
        """Return the layer, and what reads the segment on any thread.

        It is the selected label or, where that is not painted, all that is.
        """
        viewer = self._panel.viewer
        if (layer := self.picker.layer) is None or layer not in viewer.layers:
            text = "You need a segment. Paint one, or open a black-and-white mask."
            raise self._image.offer_labels(text, self.picker.choose)
        view = LabelsView.of(cast(Labels, layer), image, viewer)
        if is_image(layer):
            picture = ImageView.of([layer], viewer).whole_picture
            return layer, lambda: view.read(segment_of_mask_image(picture()))
        label = int(cast(Labels, layer).selected_label)

        def read() -> AnyArray:
            chosen = view.read() == label
            self._what = f"label {label}" if label and chosen.any() else "all that is painted"
            return cast(AnyArray, chosen if self._what.startswith("label") else view.read() != 0)

        return layer, read

    def measure(self, *settings: Any) -> None:
        """Show the NSI, beside whatever the tab in front is doing."""
        self._runner.start(self._measure(*settings))

    async def paint(self, things: Things, members: NDArray[Any]) -> None:
        """Paint some things in the selected label, wherever nothing is painted yet."""
        layer, viewer = self.picker.layer, self._panel.viewer
        if not (layer and is_labels(layer)) or (things.objects and layer is things.objects.layer):
            self.picker.choose(layer := self._image.add_blank_labels())
            layer.mode = "pan_zoom"
        view = LabelsView.of(layer, things.image, viewer)
        if not view.is_writable:
            raise offer_copy(layer, viewer, self.picker.choose)
        where = await background(lambda _: things.description.to_pixels(members != 0))
        label = int(layer.selected_label) or 1
        count = await view.write(label, cast(Any, where), preserve=True)
        viewer.layers.selection.active = layer  # Ctrl+Z goes to the active layer.
        self._panel.status.say(f"{count:,} pixels are now label {label} of “{layer.name}”.")

    async def _measure(
        self, window: int | None, probes: ProbeChoice, levels: int | None, entropy: Entropy
    ) -> None:
        self._what, image = "the white part", self._image.value
        mask, levels = self.reader(image)[1], levels or DEFAULT_LEVELS
        tiles = await image.describe(window, probes)
        nsi = await background(
            lambda _: Makeup(quotient_set(tiles, levels=levels), mask()).nsi(entropy)
        )
        self.nsi.setText(f"{nsi:.3f}" + " bits" * (entropy == "shannon"))
        self.about.setText(f"Of {self._what}, by tiles of {tiles.window} px at {levels} levels.")

    def _show_failure(self, error: Exception) -> None:
        self.nsi.setText(BLANK)
        self.about.setText(str(error) if isinstance(error, InputError) else " ")

    def _follow(self) -> None:
        self._on_layer.clear()
        if (layer := self.picker.layer) and is_labels(layer):
            events = "selected_label", "labels_update"
            self._on_layer.connect(layer.events, events, lambda _: self.changed.emit())
        self.changed.emit()

    def _may_be_segment(self, layer: Layer) -> TypeGuard[Image | Labels]:
        return is_labels(layer) or (is_image(layer) and layer not in self._image.layers)
