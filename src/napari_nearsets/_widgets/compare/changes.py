"""What changed in one scene: the regions, their table, and the ways to look at the pair."""

from typing import Any

import numpy as np
import pandas as pd
from magicgui.widgets import ComboBox, FloatSlider, Slider
from napari.layers import Image, Layer
from qtpy.QtCore import Signal

from ..._viewer.coordinates import Placed
from ..._viewer.images import ImageView
from ..._viewer.layer_list import remove_layers
from ..._viewer.results import Results, plain_colours
from ..._viewer.side_by_side import place_in_view
from ..._viewer.workers import background, pause
from ...comparison.change_map import aligned_colours
from ...comparison.differences import DEFAULT_SMALLEST, DEFAULT_THRESHOLD
from ...comparison.figure import OUTLINE_COLOURS, outlines, two_colours, wiped
from ...core.boxes import bounding_box
from ...core.progress import Progress
from ...io.writing import write_table
from ..base import Panel
from ..controls.arguments import Number, choice
from ..controls.forms import Form, button, row, text_label, tip
from ..controls.navigator import Highlight, Navigator
from ..controls.readouts import HEADLINE_STYLE
from ..controls.table import Column
from .state import CompareState

_SIDES = "first", "second"
_LOOKS = choice(
    "Look",
    {"side by side": "sides", "blink": "blink", "wipe": "wipe", "two colours": "overlay"},
    "How the aligned pair is shown. In two colours, magenta is brighter in the first image and "
    "green in the second.",
)
_PIXELS_AN_OUTLINE = 600  # Outlines widen with the image, so that they show when it is seen whole.
_COLUMNS = {
    "label": Column("Region", "{}", "Its label. The strongest change is 1."),
    "strength": Column("Strength", "{:.1f}", "Its greatest difference, in units of the noise."),
    "change": Column("Second is", "{}", "How the second image differs from the first there."),
}


class Changes(Form):
    drawn = Signal()
    """Its layers, or the way in which they are to be laid out, have changed."""

    def __init__(self, panel: Panel, state: CompareState) -> None:
        super().__init__()
        viewer = self._viewer = panel.viewer
        self._state = state
        self._views = Results(viewer, "aligned", kind=Image, rgb=True)
        self._map = Results(
            viewer,
            "change map",
            kind=Image,
            rgb=False,
            colormap="inferno",
            contrast_limits=(0, 4 * DEFAULT_THRESHOLD),
            visible=False,
        )
        self._regions = Results(viewer, "changes", colormap=plain_colours("yellow"), visible=False)
        colours = plain_colours(*OUTLINE_COLOURS)
        self._outlines = Results(viewer, "outlines", colormap=colours, opacity=1.0)
        panel.only_in_front += self._views, self._outlines
        self.look = ComboBox(**_LOOKS)
        help = "Switch between the two images, in one place."
        self.blink_button = button("Blink (B)", help, self.blink)
        help = "The first image is on the left."
        self.wipe = Slider(label="Wipe", value=50, max=100, readout=False, tooltip=help)
        help = "How far above the noise a change must be. Lower finds fainter ones."
        self.threshold = FloatSlider(
            label="Threshold", value=DEFAULT_THRESHOLD, min=1, max=50, tooltip=help
        )
        help = "Regions of fewer pixels are left out."
        self.smallest = Number(
            " px", value=DEFAULT_SMALLEST, max=10**7, label="Least size", tooltip=help
        )
        self.headline = text_label(style=HEADLINE_STYLE)
        self.placement = tip(text_label(), "How the second image was moved and exposed.")
        help = "The regions that changed. Click one to go to it."
        self.table = table = Navigator(panel, "change", help, self._locate, ("cyan",))
        self.next = button(
            "Next (G)", "Go to the next region.", lambda: table.next() or table.next()
        )
        save = panel.save_button(
            "Save CSV…",
            "Save the table of regions.",
            "regions.csv",
            lambda path: write_table(path, table.rows.table.sort_index()),
        )
        self.add(row(self.look, self.blink_button), "Look")
        for control in (
            self.wipe,
            self.threshold,
            self.smallest,
            self.headline,
            row(self.next, save),
            table,
        ):
            self.add(control)
        self.add(self.placement, "Allowed for")
        self._runners = views, regions = panel.new_runner(), panel.new_runner()
        self.look.changed.connect(lambda look: self.show_row(self.wipe, look == "wipe"))
        self.show_row(self.wipe, False)
        for signal in (self.look.changed, self.wipe.changed):
            signal.connect(lambda: views.start(self._draw_views()))
        for signal in (self.threshold.changed, self.smallest.changed):
            signal.connect(lambda: regions.start(self._draw_regions()))
        table.arrived.connect(self.drawn)

    async def draw(self, anchor: ImageView) -> None:
        """Show the state's aligned pair, on the first image's plane in view."""
        aligned = self._state.aligned
        assert aligned
        self._cancel()
        self._state.anchor = anchor
        await self._draw_views()
        placed = await background(lambda _: place_in_view(anchor.coords, aligned.differences.map))
        self._map.show(anchor.layer, placed, self._state.settings)
        await self._draw_regions()

    def clear(self) -> None:
        self._cancel()
        self._state.aligned = self._state.anchor = self._state.changes = None
        self.hide()
        every = self._views, self._outlines, self._regions, self._map, self.table.outline
        remove_layers(self._viewer, [layer for results in every for layer in results.replaceable()])
        self.table.clear()

    def layers(self) -> list[list[Layer]]:
        """List the layers of each side, bottom first."""
        first, second = (self._views.layers(part=f"aligned {k}") for k in _SIDES)
        first += self._map.layers() + self._regions.layers() + self.table.outline.layers()
        first += self._outlines.layers(part="outlines on the first")
        return [[*first], [*second, *self._outlines.layers(part="outlines on the second")]]

    def blink(self) -> None:
        for layer in self._views.layers(part="aligned second"):
            layer.visible = not (layer.visible and self.look.value == "blink")
            self._viewer.status = f"The {'second' if layer.visible else 'first'} image"
            self.look.value = "blink"

    def _cancel(self) -> None:
        for runner in self._runners:
            runner.cancel()

    async def _draw_views(self) -> None:
        if not ((aligned := self._state.aligned) and (anchor := self._state.anchor)):
            return
        changes, first, second = aligned
        look, share = self.look.value, self.wipe.value / 100

        def work(_: Progress) -> list[Placed]:
            top = wiped(first, second, share) if look == "wipe" else second
            if look == "overlay":  # Another exposure would tint everything.
                top = two_colours(*aligned_colours(changes, exposure=True))
            return [place_in_view(anchor.coords, image) for image in (first, top)]

        for side, placed in zip(_SIDES, await background(work), strict=True):
            name, part = f"{anchor.layer.name} {side}, aligned", f"aligned {side}"
            self._views.show(anchor.layer, placed, self._state.settings, part=part, name=name)
            await pause()
        self._views.set_visible(self._views.visible)  # A blink may have hidden the second.
        if self._state.changes:
            self.drawn.emit()

    async def _draw_regions(self) -> None:
        if not ((aligned := self._state.aligned) and (anchor := self._state.anchor)):
            return
        changes = aligned.differences.at(self.threshold.value, int(self.smallest.value))

        def work(_: Progress) -> tuple[Any, ...]:
            # napari shows 16 bits as they are, and converts wider labels on the main thread.
            labels = changes.labels.astype(np.uint16 if len(changes.regions) < 2**16 else np.int32)
            lines = outlines(labels, 1 + max(labels.shape) // _PIXELS_AN_OUTLINE)
            placed = anchor.coords.place(labels), place_in_view(anchor.coords, lines)
            return changes.summary(), changes.texts(), placed

        summary, texts, (regions, lines) = await background(work)
        features = changes.regions.assign(index=changes.regions["label"])
        settings = self._state.settings | summary
        self._regions.show(anchor.layer, regions, settings, features=features)
        for side in _SIDES:
            await pause()
            own = Placed(lines.data.copy(), lines.transform)
            self._outlines.show(anchor.layer, own, settings, part=f"outlines on the {side}")
        self._state.changes = changes
        size = Column(f"Size ({changes.size_unit})", "{:.4g}", "Its area, or its volume.")
        self.table.put_away()
        self.table.start_again()
        self.table.show_table(changes.regions, _COLUMNS | {"area": size, "volume": size})
        self.table.resizeColumnsToContents()
        self.table.header.setStretchLastSection(True)
        self.headline.setText(texts["changed"].partition(", ")[0])
        self.placement.setText(f"{texts['aligned']}. Exposure: {texts['exposure']}.")
        self.next.setEnabled(summary["regions"] > 0)
        self.show()
        self.drawn.emit()

    async def _locate(self, region: pd.Series) -> Highlight | None:
        if not ((changes := self._state.changes) and (anchor := self._state.anchor)):
            return None
        box = await background(lambda _: bounding_box(changes.labels == region["label"]))
        marks = changes.labels[box] == region["label"]
        return Highlight(anchor.layer, anchor.coords, box, marks)
