"""Perceptual erosion and dilation of a segment, with its Near Set Index."""

from typing import Annotated, TypeGuard, cast

from napari import Viewer
from napari.layers import Image, Labels, Layer

from .._viewer.channels import is_image, is_label_image
from .._viewer.images import ImageView
from .._viewer.labels import LabelsView
from .._viewer.results import Results
from .._viewer.workers import background
from ..core.progress import Progress
from ..io.sources import segment_of, segment_of_mask_image
from ..probes.selection import ProbeChoice
from ..sets.morphology import Makeup, default_window
from ..sets.quotient import DEFAULT_LEVELS, quotient_set
from .base import Panel
from .controls.arguments import AutoTileSize, Entropy, Label, Levels, choice
from .controls.forms import text_label
from .controls.image import ImagePicker
from .controls.layers import LayerPicker, is_labels
from .controls.probes import ProbePicker
from .controls.readouts import Readouts

_OPERATIONS = choice(
    "Operation",
    {"Dilate": "dilation", "Erode": "erosion"},
    "Dilate: the segment's classes, wherever they are. Erode: only within the segment.",
)
_REACH = {"widget_type": "Slider", "label": "Reach", "max": 100, "readout": False} | {
    "tooltip": "Which classes dilation takes: those most typical of the segment (left), those that "
    "are more common in it than in the image (middle), or every class it touches (right)."
}
_REACHES = {0.0: "every class that it touches", 1.0: "the classes over-represented in it"}
_READOUTS = {
    "nsi": (
        "NSI",
        "The Near Set Index: how mixed the segment is. Lower is purer. It notices a segment that "
        "spills over, but not one that stops short.",
    ),
    "classes": ("Classes", "How many of the image's classes the result holds."),
    "area": ("Covers", "The share of the image in the result, and in the segment."),
}


class MorphologyWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        introduction = "Dilating finds all that looks like a segment. Eroding shows its make-up."
        super().__init__(napari_viewer, "Perceptual morphology", introduction)
        self.results = Results(self.viewer, "morphology")
        self.image = ImagePicker(self.viewer)
        self.segment: LayerPicker[Image | Labels] = LayerPicker(
            self.viewer,
            "Segment",
            self._may_be_segment,
            "A Labels layer, or a black-and-white image whose white part is the segment.",
            rank=lambda layer: (
                1 if is_labels(layer) else 0 if is_label_image(cast(Image, layer)) else -1
            ),
        )
        self.image.changed.connect(self.segment.update_choices)
        self.segment.edited.connect(self.schedule)
        self.reach_text, self.readouts = text_label(), Readouts(_READOUTS, headline="nsi")
        self.add_settings(
            self.refresh, image=self.image, segment=self.segment, probes=ProbePicker(self.image)
        )
        self.body.add(self.reach_text, "")
        self.start(self.readouts)

    async def refresh(
        self,
        image: ImageView,
        segment: Image | Labels | None,
        label: Label = None,
        probes: ProbeChoice = None,
        window: AutoTileSize = None,
        operation: Annotated[str, _OPERATIONS] = "dilation",
        reach: Annotated[int, _REACH] = 50,
        *,
        levels: Levels = DEFAULT_LEVELS,
        entropy: Entropy = "shannon",
    ) -> None:
        dilates, enrichment = operation == "dilation", ((100 - reach) / 50) ** 2
        self.controls.reach.enabled = dilates
        reach_text = _REACHES.get(enrichment, f"classes {enrichment:.2g}× as common in it")
        self.reach_text.setText(reach_text if dilates else "")
        if segment is None:
            text = "You need a segment. Paint one, or open a black-and-white mask."
            raise self.image.offer_labels(text, self.segment.choose)
        self.controls.label.enabled = is_labels(segment)
        mask_image = ImageView.of([segment], self.viewer) if is_image(segment) else None
        view = LabelsView.of(cast(Labels, segment), image, self.viewer)
        description = await image.describe(window or default_window(image.coords.shape), probes)

        def analyse(progress: Progress) -> Makeup:
            if mask_image is None:
                mask = segment_of(view.read(), label)
            else:
                mask = view.read(segment_of_mask_image(mask_image.whole_picture()))
            return Makeup(quotient_set(description, levels=levels), mask)

        makeup = await background(analyse)
        nsi, pixels = makeup.nsi(entropy), makeup.reached(enrichment) if dilates else makeup.inside
        table = await background(lambda _: image.with_areas(makeup.table(pixels)))
        settings = image.settings | description.settings | {"nsi": nsi, "operation": operation}
        settings |= {"label": label, "levels": levels, "entropy": entropy}
        if dilates:
            tiles, settings["enrichment"] = makeup.dilated_tiles(enrichment), enrichment
            placed = await background(lambda _: image.place_tiles(description, tiles))
        else:
            placed = await background(lambda _: image.coords.place(makeup.eroded()))
        name = f"{segment.name} {operation}"
        self.results.show(segment, placed, settings, name=name, features=table)
        self.image.show_range(image.whole_picture())
        result, inside = (n.sum() / makeup.overall.sum() for n in (table.pixels, makeup.inside))
        self.readouts.set_texts(
            {
                "nsi": f"{nsi:.3f}" + " bits" * (entropy == "shannon"),
                "classes": f"{(table.pixels > 0).sum():,} of {len(table) - 1:,}",
                "area": f"{result:.1%} (the segment: {inside:.1%})",
            }
        )

    def clear(self) -> None:
        self.readouts.set_texts({})

    def _may_be_segment(self, layer: Layer) -> TypeGuard[Image | Labels]:
        return is_labels(layer) or (is_image(layer) and layer not in self.image.layers)
