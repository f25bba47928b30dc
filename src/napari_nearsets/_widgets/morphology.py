"""Perceptual erosion and dilation of a segment, with its Near Set Index."""

from typing import Any

import pandas as pd
from napari import Viewer
from napari.layers import Layer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QSlider

from .._viewer.channels import is_image
from .._viewer.frames import Placed
from .._viewer.labels import LabelsView
from .._viewer.source import Source
from ..core.progress import Progress
from ..io.sources import segment_of, segment_of_mask_image
from ..sets.morphology import Makeup, default_window
from ..sets.quotient import DEFAULT_LEVELS, quotient_set
from .base import Panel
from .controls.basic import choice, row, tip
from .controls.layers import LayerPicker, is_labels
from .controls.painted import image_picker, no_labels
from .controls.probes import ProbePicker
from .controls.readouts import Readouts
from .controls.settings import entropy_choice, label_box, levels_box, window_box

_REACH_STEPS = 100
_OVER_REPRESENTED = 50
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
        super().__init__(
            napari_viewer,
            "Dilating finds all that looks like a segment. Eroding shows what it is made of.",
        )
        self.image = image_picker(self.viewer)
        self.segment = LayerPicker(
            self.viewer,
            "Segment",
            lambda layer: is_labels(layer) or is_image(layer),
            "A Labels layer, or a black-and-white image whose white part is the segment.",
            prefers=is_labels,
        )
        self.label = label_box()
        self.operation = choice(
            {"Dilate": "dilation", "Erode": "erosion"},
            "Dilate: the segment's classes, wherever they are. Erode: only within the segment.",
        )
        self.reach = QSlider(Qt.Orientation.Horizontal)
        self.reach.setRange(0, _REACH_STEPS)
        self.reach.setValue(_OVER_REPRESENTED)
        self.reach_text = QLabel()
        self._reach_row = tip(
            row(self.reach),
            "Which classes dilation takes: those most typical of the segment (left), those that "
            "are more common in it than in the image (middle), or every class it touches (right).",
        )
        self.probes = ProbePicker(self.image)
        self.tile_size = window_box()
        self.levels = levels_box(DEFAULT_LEVELS)
        self.entropy = entropy_choice()
        self.readouts = Readouts(_READOUTS, headline="nsi")
        self.body.add(None, self.image)
        self.body.add(None, self.segment)
        self.body.add("Label", self.label)
        self.body.add(None, self.probes)
        self.body.add("Tile size", self.tile_size)
        self.body.add("Operation", self.operation)
        self.body.add("Reach", self._reach_row)
        self.body.add("", self.reach_text)
        self.add_output(self.readouts)
        self.more.add("Levels", self.levels)
        self.more.add("Entropy", self.entropy)
        self.more.add(None, self.image.details)
        self.refresh_on(
            *(self.image.changed, self.probes.changed, self.segment.changed, self.segment.touched),
            *(box.valueChanged for box in (self.label, self.reach, self.tile_size, self.levels)),
            *(box.currentIndexChanged for box in (self.operation, self.entropy)),
        )
        self.start()

    def forget(self) -> None:
        self.readouts.set_texts({})

    def refresh(self) -> None:
        operation, enrichment = self.operation.currentData(), self._enrichment()
        for control in (self._reach_row, self.reach_text):
            self.body.show_row(control, operation == "dilation")
        source, layer = self.image.source(), self.segment.layer
        if layer is None or layer is source.layer:
            text = "You need a segment. Paint one, or open a black-and-white mask."
            raise no_labels(text, self.image, self.viewer, self.segment.choose)
        self.body.show_row(self.label, is_labels(layer))
        label = self.label.value() or None
        mask_image = None if is_labels(layer) else Source.of([layer], self.viewer)
        view = LabelsView.of(layer, source, self.viewer)
        window = self.tile_size.value() or default_window(source.frame.shape)
        probes, levels, entropy = (
            self.probes.value(),
            self.levels.value(),
            self.entropy.currentData(),
        )

        def work(progress: Progress) -> tuple[Makeup, Placed, pd.DataFrame, dict[str, Any]]:
            description = source.describe(window, probes, progress)
            if mask_image is None:
                segment = segment_of(view.read(), label)
            else:
                segment = view.read(segment_of_mask_image(mask_image.whole_picture()))
            makeup = Makeup(quotient_set(description, levels=levels), segment)
            settings = source.settings | description.settings | {"nsi": makeup.nsi(entropy)}
            settings |= {
                "label": label,
                "levels": levels,
                "entropy": entropy,
                "operation": operation,
            }
            if operation == "dilation":
                placed = source.place_tiles(description, makeup.dilated_tiles(enrichment))
                pixels, settings["enrichment"] = makeup.reached(enrichment), enrichment
            else:
                placed, pixels = source.frame.place(makeup.eroded()), makeup.inside
            return makeup, placed, source.with_areas(makeup.table(pixels)), settings

        self.jobs.start(work, lambda found: self._show(source, layer, *found))

    def _enrichment(self) -> float:
        """From 4 at the left, through 1 in the middle, to 0 at the right."""
        enrichment = ((_REACH_STEPS - self.reach.value()) / _OVER_REPRESENTED) ** 2
        texts = {0.0: "every class that it touches", 1.0: "the classes over-represented in it"}
        self.reach_text.setText(texts.get(enrichment, f"classes {enrichment:.2g}× as common in it"))
        return enrichment

    def _show(
        self,
        source: Source,
        segment: Layer,
        makeup: Makeup,
        placed: Placed,
        table: pd.DataFrame,
        settings: dict[str, Any],
    ) -> None:
        name = f"{segment.name} {settings['operation']}"
        self.results.show(
            segment, "morphology", placed, name=name, settings=settings, features=table
        )
        self.image.show_range(source.whole_picture())
        result, inside = (at.sum() / makeup.overall.sum() for at in (table.pixels, makeup.inside))
        self.readouts.set_texts(
            {
                "nsi": f"{settings['nsi']:.3f}" + " bits" * (settings["entropy"] == "shannon"),
                "classes": f"{(table.pixels > 0).sum():,} of {len(table) - 1:,}",
                "area": f"{result:.1%} (the segment: {inside:.1%})",
            }
        )
