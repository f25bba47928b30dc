"""What changed between two takes: the regions, their table, and the ways to look at the pair."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from magicgui.widgets import ComboBox, FloatSlider, Slider
from napari import Viewer
from napari.layers import Image, Layer
from numpy.typing import NDArray
from qtpy.QtCore import Signal

from ..._viewer.cache import cached
from ..._viewer.camera import go_close
from ..._viewer.coordinates import Coordinates, Placed
from ..._viewer.images import ImageView
from ..._viewer.results import Results, plain_colours, remove_layers
from ..._viewer.workers import Runner, background, pause
from ...comparison.alignment import NotAligned
from ...comparison.differences import DEFAULT_THRESHOLD, Differences, differences
from ...comparison.views import Colours, in_colour, two_colours, wiped
from ...core.boxes import box_at
from ...core.progress import Progress
from ..controls.arguments import choice
from ..controls.forms import Form, button, row, text_label, tip
from ..controls.readouts import HEADLINE_STYLE
from ..controls.table import Column, LabelTable

_BLINK_KEY, _NEXT_KEY = "B", "G"
_LOOKS = {"side by side": "sides", "blink": "blink", "wipe": "wipe", "two colours": "overlay"}
_LOOK_HELP = (
    "How the aligned pair is shown. In two colours, magenta is brighter in the first image and "
    "green in the second."
)
_THRESHOLD_HELP = "How far above the noise a change must be. Lower finds fainter ones."
_PIXELS_AN_OUTLINE = 600  # outlines widen with the image, so that they show when it is seen whole
_LARGEST_OUTLINED = 2**20  # napari draws outlines on the main thread; beyond this they are filled
_COLUMNS = {
    "label": Column("Region", "{}", "Its label. The strongest change is 1."),
    "strength": Column("Strength", "{:.1f}", "Its greatest difference, in units of the noise."),
    "change": Column("Second is", "{}", "How the second image differs from the first there."),
}


@dataclass(frozen=True, eq=False)
class Takes:
    """Two takes of one scene, aligned."""

    found: Differences
    first: Colours
    second: Colours


def takes_of(x: ImageView, y: ImageView, align: bool, progress: Progress) -> Takes | None:
    """None if they do not align. Cached, so that other settings align nothing again."""

    def make() -> list[Takes]:
        try:
            found = differences(x.picture(), y.picture(), align=align, progress=progress)
        except NotAligned:
            return []
        is_channels = found.first.kind == "channels"
        return [Takes(found, *(in_colour(at, is_channels) for at in found.aligned()))]

    def size(made: list[Takes]) -> int:
        return sum(11 * at.found.map.size for at in made)

    key = "takes", x.key, y.key, align
    return next(iter(cached(x.revisions + y.revisions, key, make)), None)


class Changes(Form):
    drawn = Signal()
    """Its layers, or the way in which they are to be laid out, have changed."""

    def __init__(self, viewer: Viewer, new_runner: Callable[[], Runner]) -> None:
        super().__init__()
        self._viewer = viewer
        self._runner, self._look_runner, self._going = new_runner(), new_runner(), new_runner()
        self._shown: tuple[Takes, ImageView, dict[str, Any]] | None = None
        self.found: Differences | None = None
        """At the present threshold."""
        self.views = Results(viewer, "aligned", kind=Image, rgb=True)
        self._regions, self.outlines = (
            Results(viewer, role, colormap=plain_colours("yellow"), opacity=1.0)
            for role in ("changes", "changes, on the second")
        )
        self._map = Results(
            viewer, "change map", kind=Image, rgb=False, colormap="inferno", visible=False
        )
        self.look = ComboBox(**choice("Look", _LOOKS, _LOOK_HELP))
        self.blink_button = button(
            f"Blink ({_BLINK_KEY})", "Switch between the two images, in one place.", self.blink
        )
        self.wipe = Slider(
            label="Wipe", value=50, max=100, readout=False, tooltip="The first is on the left."
        )
        self.threshold = FloatSlider(
            label="Threshold", value=DEFAULT_THRESHOLD, min=1, max=50, tooltip=_THRESHOLD_HELP
        )
        self.headline = text_label(style=HEADLINE_STYLE)
        self.placement = tip(text_label(), "How the second image lies on the first.")
        self.table = LabelTable("The regions that changed. Click one to go to it.")
        self.next = button(f"Next ({_NEXT_KEY})", "Go to the next region.", self.table.step)
        self.keys = {_BLINK_KEY: self.blink_button, _NEXT_KEY: self.next}
        self.add(row(self.look, self.blink_button), "Look")
        for control in (self.wipe, self.threshold, row(self.headline, self.next)):
            self.add(control)
        self.add(self.table)
        self.add(self.placement, "Aligned")
        self.threshold.changed.connect(self._redo_regions)
        self.look.changed.connect(self._redo_views)
        self.wipe.changed.connect(self._wipe)
        self.table.chosen.connect(lambda label: self._going.start(self._go_to(label)))

    async def show_takes(self, takes: Takes, anchor: ImageView, settings: dict[str, Any]) -> None:
        """Results lie on `anchor`: the first image, at the plane in view."""
        if self._shown and self._shown[1].layer is not anchor.layer:
            self.clear()
        self.cancel()
        self._shown = takes, anchor, settings
        await self._draw_views()
        placed = await background(lambda _: _thin(anchor.coords).place(takes.found.map))
        limits = {"contrast_limits": (0, 4 * DEFAULT_THRESHOLD)}
        self._map.show(anchor.layer, placed, settings, style=limits)
        await self._draw_regions()

    def cancel(self) -> None:
        self._runner.cancel()
        self._look_runner.cancel()
        self._going.cancel()

    def clear(self) -> None:
        self.cancel()
        self._shown = self.found = None
        self.table.clear()
        for label in (self.headline, self.placement):
            label.setText("")
        every = self.views, self.outlines, self._regions, self._map
        remove_layers(self._viewer, [at for results in every for at in results.replaceable()])

    def layers(self) -> tuple[list[Layer], list[Layer]]:
        """Those for each side's cell of the grid, bottom first."""
        first, second = (self.views.layers(part=f"aligned {k}") for k in (1, 2))
        return first + self._map.layers() + self._regions.layers(), second + self.outlines.layers()

    def blink(self) -> None:
        if self._shown and self.look.value != "blink":
            self.look.value = "blink"
        elif self._shown:
            for layer in self.views.layers(part="aligned 2"):
                layer.visible = not layer.visible
                self._viewer.status = f"The {'second' if layer.visible else 'first'} image"

    def _wipe(self) -> None:
        self.look.value = "wipe"
        self._redo_views()

    def _redo_views(self) -> None:
        if self._shown:
            self._look_runner.start(self._draw_views())

    def _redo_regions(self) -> None:
        if self._shown:
            self._runner.start(self._draw_regions())

    async def _draw_views(self) -> None:
        assert self._shown
        (takes, anchor, settings), look, wipe = self._shown, self.look.value, self.wipe.value

        def work(_: Progress) -> list[Placed]:
            top = takes.second
            if look == "wipe":
                top = wiped(takes.first, top, wipe / 100)
            elif look == "overlay":
                top = two_colours(takes.first, top)
            return [_in_colour(anchor.coords, at) for at in (takes.first, top)]

        for k, placed in enumerate(await background(work), 1):
            name = f"{anchor.layer.name} {('first', 'second')[k - 1]}, aligned"
            layer = self.views.show(anchor.layer, placed, settings, part=f"aligned {k}", name=name)
            if layer.visible != self.views.visible:
                layer.visible = self.views.visible
            await pause()
        if self.found:
            self.drawn.emit()

    async def _draw_regions(self) -> None:
        assert self._shown
        takes, anchor, settings = self._shown
        found = takes.found.at(self.threshold.value)

        def work(_: Progress) -> list[Placed]:
            # napari shows 16 bits as they are, and converts wider labels on the main thread.
            labels = found.labels.astype(np.uint16) if len(found.regions) < 2**16 else found.labels
            return [at.place(labels) for at in (anchor.coords, _thin(anchor.coords))]

        whole, thin = await background(work)
        summary, texts = await background(lambda _: (found.summary(), found.texts()))
        features = found.regions.assign(index=found.regions["label"])
        for results, placed in ((self._regions, whole), (self.outlines, thin)):
            is_new = not results.layers(anchor.layer)
            layer = results.show(anchor.layer, placed, settings | summary, features=features)
            if is_new and math.prod(found.map.shape[-2:]) > _LARGEST_OUTLINED:
                layer.opacity = 0.5
            elif is_new:
                layer.contour = 1 + max(found.map.shape) // _PIXELS_AN_OUTLINE
            await pause()
        self.found = found
        size = Column(f"Size ({found.size_unit})", "{:.4g}", "Its area, or its volume.")
        self.table.show_table(found.regions, _COLUMNS | {"area": size, "volume": size})
        self.table.resizeColumnsToContents()
        self.table.header.setStretchLastSection(True)
        self.headline.setText(texts["changed"].partition(",")[0])
        self.placement.setText(texts["aligned"])
        self.next.setEnabled(bool(len(found.regions)))
        self.drawn.emit()

    async def _go_to(self, label: int) -> None:
        if self._shown and (found := self.found):
            pixels = await background(lambda _: np.argwhere(found.labels == label))
            centre = pixels[np.linalg.norm(pixels - pixels.mean(axis=0), axis=1).argmin()]
            go_close(box_at(centre.tolist()), self._shown[1].coords, self._viewer)


def _thin(coords: Coordinates) -> Coordinates:
    """Those of a layer that holds the plane in view alone, and not a whole blank stack."""
    if not coords.plane:
        return coords
    shape, start = np.array(coords.layer_shape), np.zeros(len(coords.layer_shape))
    leading = list(coords.order[: len(coords.plane)])
    shape[leading], start[leading] = 1, coords.plane
    return coords.coarser(tuple(shape.tolist()), np.ones(len(shape)), start)


def _in_colour(coords: Coordinates, colours: NDArray[Any]) -> Placed:
    bands = [_thin(coords).place(colours[..., k]) for k in range(3)]
    return Placed(np.stack([band.data for band in bands], axis=-1), bands[0].transform)
