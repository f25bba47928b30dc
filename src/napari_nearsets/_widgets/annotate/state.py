"""What Annotate's tools share: the layers, the settings, and the folder that is open."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar

from napari.layers import Labels
from qtpy.QtCore import QObject, Signal

from ..._viewer.cache import cached
from ..._viewer.coordinates import Placed
from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ..._viewer.objects import is_objects_layer, offer_copy
from ..._viewer.open_image import OpenImage, Place, places
from ..._viewer.workers import Offer, background
from ...annotation.classifier import Classifier, checked
from ...annotation.fill import Fill, thinned
from ...annotation.propagation import Mode, Propagator
from ...annotation.strokes import NothingPainted
from ...annotation.wand import Wand
from ...core.boxes import Box
from ...core.progress import Progress
from ...folders.related import ROLES
from ...folders.settings import Result, Settings
from ...folders.workspace import Workspace
from ...objects.learning import Finder
from ...objects.segmentation import Segmenter
from ...probes.selection import ProbeChoice
from ..base import Panel
from ..controls.arguments import AUTOMATIC, LARGEST_LABEL, AutoTileSize, Ring, number, tick
from ..controls.image import ImagePicker
from ..controls.layers import LayerPicker, is_labels
from ..controls.probes import ProbePicker
from .names import LabelNames

Tool = TypeVar("Tool", Propagator, Wand)

_PLAIN = tick(
    "With intensity and texture",
    "Scribbles use the chosen probes together with the usual intensity and texture. "
    "Untick to use the probes alone.",
)
_BACKGROUND = AUTOMATIC | number(
    "Background",
    LARGEST_LABEL,
    "The label that is no object. By default it is the one named “background”, or else the "
    "lowest, unless that is rare.",
)
_DIAMETER = AUTOMATIC | number(
    "Object width",
    4096,
    "How wide a typical object is, across its narrow side. Set it if parts of objects, or whole "
    "groups, are found in their place.",
    unit=" px",
)
_SOURCE = "Type the name of a channel, or the path of a file or a folder of labels."
_SEEDS = {"label": "Cells round", "tooltip": f"Nuclei, each of which gets one cell. {_SOURCE}"}
_CHILDREN = {"label": "Count in each", "tooltip": f"Spots to count in each object. {_SOURCE}"}
_WITHIN = {"label": "Within", "tooltip": f"The cells or regions that are parents. {_SOURCE}"}
_LINK = tick("Link over time", "Label all lets each object keep its label from frame to frame.")


@dataclass(frozen=True, eq=False)
class Inputs:
    """A snapshot of the image, the user's labels and the settings."""

    image: ImageView
    labels: LabelsView
    settings: Settings
    name: str
    """The image's name among those that a classifier has learned from."""
    workspace: Workspace | None = None
    """The folder whose other images' strokes count too."""

    async def wand(self) -> Wand:
        return await self._prepared(Wand)

    async def fill(self, mode: Mode) -> Fill:
        propagator = await self._prepared(Propagator, plain=self.settings.plain)

        def work(progress: Progress) -> Fill:
            strokes, start = self.labels.read(), self.settings.classifier
            if mode == "regions":
                return propagator.fill(strokes, mode=mode, progress=progress)
            if self.workspace:
                start = self.workspace.classifier(self.settings, self.name, progress)
            return self.settings.fill(propagator, strokes, start, self.name, progress)

        return await background(work)

    async def classifier(self) -> Classifier:
        return checked((await self.fill("everywhere")).classifier)

    async def any_fill(self) -> Fill | None:
        try:
            return await self.fill("everywhere")
        except NothingPainted:
            return None

    def place(self, fill: Fill, region: Box | None) -> Placed:
        """Lay a fill over the image. Of a large plane, only the `region` on screen is drawn."""
        coords = self.image.coords
        if region is None:
            return coords.place(fill.to_array(lazy=True) if len(coords.shape) > 2 else fill.draw())
        rows, columns = box = thinned(region)
        corner = region[0].start, region[1].start
        return coords.place(fill.draw(box), covers=(rows.step, columns.step), corner=corner)

    async def _prepared(self, tool: type[Tool], **options: Any) -> Tool:
        image = self.image
        options |= {"window": self.settings.window, "probes": self.settings.probes}
        key = tool.__name__, image.key, Settings(**options).fingerprint
        return await background(
            lambda progress: cached(
                image.revisions, key, lambda: tool(image.picture(), progress=progress, **options)
            )
        )


class AnnotateState(QObject):
    preview_toggled = Signal(bool)
    """Either the preview or what was made from it is visible, as they would tint each other."""
    changed = Signal()
    """The classifier or the result was set."""

    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        self.panel, self.viewer = panel, panel.viewer
        self.image = ImagePicker(self.viewer, in_3d=True)
        self.labels = LayerPicker(
            self.viewer,
            "Labels",
            is_labels,
            "The layer that you paint in.",
            rank=lambda layer: -1 if is_objects_layer(layer) else 1,
        )
        self.names, self.probes = LabelNames(self.labels), ProbePicker(self.image)
        self.has_wand, self.has_brush, self._is_preview_shown = False, False, True
        self.finder: Finder | None = None
        """What the object network has learned last, which clicks then go by."""
        self.loaded: Classifier | None = None
        self.result: Result = self.place.settings.result if self.place else "objects"

    def add_controls(self) -> None:
        self.panel.add_settings(self._inputs, image=self.image, labels=self.labels)
        self.panel.add_settings(self._settings, names=self.names, probes=self.probes)

    @property
    def place(self) -> Place | None:
        return places.get(self.viewer)

    @property
    def shown(self) -> OpenImage | None:
        """The folder's image, if that is what the dock works on."""
        shown = self.place.shown if self.place else None
        is_chosen = shown and self.labels.layer is shown.layers["strokes"]
        return shown if shown and is_chosen and self.image.picker.layer in shown.images else None

    def settings(self) -> Settings:
        """Return the settings as they are on screen, which the open folder then keeps."""
        settings: Settings = self.panel.call(self._settings)
        if (place := self.place) and (shown := self.shown):
            settings = shown.follow(settings, self.image.value)
            if settings != place.settings:
                place.workspace.save_settings(settings)
                place.settings = settings
        return settings

    def set_settings(self, settings: Settings) -> None:
        controls = self.panel.controls
        self.probes.value, controls.window.value = settings.probes, settings.window  # type: ignore[assignment]
        controls.plain.value, controls.background_label.value = settings.plain, settings.background
        controls.diameter.value, self.finder = settings.diameter, None
        for role in ROLES:
            getattr(controls, role).value = getattr(settings, role) or ""
        controls.ring.value, controls.link.value = settings.ring, settings.link
        self.update(loaded=settings.classifier, result=settings.result)

    def update(self, **values: Any) -> None:
        """Set `loaded`, `finder` or `result`."""
        vars(self).update(values)
        self.changed.emit()

    def inputs(self, to_write: bool = False) -> Inputs:
        inputs: Inputs = self.panel.call(self._inputs)
        if to_write and not inputs.labels.is_writable:
            raise offer_copy(inputs.labels.layer, self.viewer, self.paint_in)
        return inputs

    def paint_in(self, layer: Labels | None) -> None:
        """Make it the layer that the active tool paints in."""
        if layer is not None:
            self.labels.choose(layer)
            self.viewer.layers.selection.active = layer
            layer.mode = "paint" if self.has_brush and self.panel.in_front else "pan_zoom"

    def take_brush(self) -> None:
        """Give something to paint in. In a folder that is the layer of strokes, which is saved."""
        if strokes := self._removed_strokes():
            self.viewer.add_layer(strokes)
        self.paint_in(strokes or self.labels.layer or self.image.add_blank_labels())

    async def segmenter(self, image: ImageView) -> Segmenter:
        """Prepare an image for clicks, by what was learned last."""
        settings = self.settings()
        finder = self.finder or (self.loaded and self.loaded.finder) or Finder()
        if settings.diameter:
            finder = replace(finder, radius=settings.diameter / 2)
        key = "Segmenter", image.key, finder.key, finder.radius, id(self.loaded)
        return await background(
            lambda _: cached(
                image.revisions, key, lambda: settings.segmenter(image.picture(), finder)
            )
        )

    def show_preview(self, shown: bool = True) -> None:
        if shown != self._is_preview_shown:
            self._is_preview_shown = shown
            self.preview_toggled.emit(shown)
        if self.shown and (accepted := self.shown.layers["accepted"]).visible == shown:
            accepted.visible = not shown

    def show_range(self, image: ImageView) -> None:
        self.image.show_range(image.whole_picture().stretched())

    def _removed_strokes(self) -> Labels | None:
        shown = self.place.shown if self.place else None
        if shown is None or self.image.picker.layer not in shown.images:
            return None
        return None if shown.layers["strokes"] in self.viewer.layers else shown.layers["strokes"]

    def _inputs(self, image: ImageView, *, labels: Labels | None) -> Inputs:
        if labels is None and self._removed_strokes():
            raise Offer("This image's strokes are not shown.", "Bring them back", self.take_brush)
        if labels is None:
            raise self.image.offer_labels("You need a layer to paint in.", self.paint_in)
        view = LabelsView.of(labels, image, self.viewer)
        if (place := self.place) and (shown := self.shown):
            return Inputs(image, view, self.settings(), shown.name, place.workspace)
        return Inputs(image, view, self.settings(), image.layer.name)

    def _settings(
        self,
        *,
        names: dict[int, str],
        probes: ProbeChoice,
        window: AutoTileSize = None,
        plain: Annotated[bool, _PLAIN] = True,
        background_label: Annotated[int | None, _BACKGROUND] = None,
        diameter: Annotated[int | None, _DIAMETER] = None,
        seeds: Annotated[str, _SEEDS] = "",
        children: Annotated[str, _CHILDREN] = "",
        within: Annotated[str, _WITHIN] = "",
        ring: Ring = None,
        link: Annotated[bool, _LINK] = False,
    ) -> Settings:
        return replace(
            self.place.settings if self.place else Settings(),
            window=window,
            probes=probes,
            plain=plain or probes is None,
            classifier=self.loaded,
            names={**self.loaded.names, **names} if self.loaded else names,
            background=background_label,
            result=self.result,
            diameter=diameter,
            seeds=seeds.strip() or None,
            children=children.strip() or None,
            within=within.strip() or None,
            ring=ring,
            link=link,
        )


def colours_of(layer: Labels, clear: int = 0) -> Any:
    """Return a layer's colours for one of ours, which shows every label but `clear`."""
    colormap = layer.colormap
    fields: dict[str, Any] = {name: getattr(colormap, name) for name in type(colormap).model_fields}
    fields |= {"use_selection": False, "background_value": clear or colormap.background_value}
    return type(colormap)(**fields)
