"""Cells from nuclei, parents and children, and following objects through time."""

from collections.abc import Callable
from typing import Annotated, TypeGuard

import numpy as np
from napari.layers import Labels, Layer, Tracks

from ..._viewer.coordinates import Placed
from ..._viewer.labels import LabelsView
from ..._viewer.objects import ObjectsView, features_by_label, set_features
from ..._viewer.opening import add_labels_over
from ..._viewer.results import Results, is_result
from ..._viewer.workers import background
from ...core.errors import InputError
from ...objects.linking import linked
from ...objects.model import MOTHER, Objects
from ...objects.seeding import cells_round
from ...objects.segmentation import Segmenter
from ..base import Panel
from ..controls.arguments import Ring, tick
from ..controls.forms import Fold, row
from ..controls.layers import LayerPicker, is_labels
from ..controls.readouts import Plot
from .state import Measured, Related

_ONLY = tick("Only those within", "Leave the objects that have no parent out of the table.")


class Assay(Fold):
    def __init__(
        self, panel: Panel, labels: LayerPicker[Labels], view: Callable[[], ObjectsView]
    ) -> None:
        super().__init__("Cells, parents and time")
        self._panel, self._labels, self._view, viewer = panel, labels, view, panel.viewer
        self._tracks = Results(viewer, "tracks", single=True, kind=Tracks, tail_length=8)

        def is_other(layer: Layer) -> TypeGuard[Labels]:
            return is_labels(layer) and layer is not labels.layer and not is_result(layer)

        help = "Cells or a painted region. Each object gets the one that it lies in as its parent."
        self.within = LayerPicker(viewer, "Within", is_other, help, none="nothing")
        help = "Smaller objects, such as spots, to count in each of these."
        self.counted = LayerPicker(viewer, "Count in each", is_other, help, none="nothing")
        panel.add_settings(self._related, into=self.form, within=self.within, children=self.counted)
        for picker in (self.within, self.counted):
            picker.edited.connect(panel.schedule)
            labels.changed.connect(picker.update_choices)
        help = (
            "Give each of these nuclei the cell round it, in a new layer, by the ticked channels."
        )
        self.grow = panel.button("Grow cells", help, self._grow)
        help = "Let each object keep its label from frame to frame, in a new layer with its tracks."
        self.link = panel.button("Link over time", help, self._link)
        self.plot = Plot("", "The selected object through time, by the histogram's column.", 110)
        self.form.add(row(self.grow, self.link))
        self.form.add(self.plot)
        self.plot.hide()

    def related(self, view: ObjectsView) -> Related:
        related: Related = self._panel.call(self._related, view)
        return related

    def show_tracks(self, state: Measured) -> None:
        """Draw the tracks of objects that are linked."""
        layer, table, series = state.view.layer, state.table, state.series
        self.link.setEnabled(len(series) == 1)
        if MOTHER not in layer.features or len(series) != 1 or not len(table):
            self._tracks.withdraw()
            return
        geometry, coords = state.objects.geometry, state.view.coords
        points = np.c_[
            table[series], table.filter(regex="^centroid_").to_numpy() / geometry.spacing
        ]
        mothers = features_by_label(layer)[MOTHER].dropna().astype(int)
        mothers = mothers[mothers.index.isin(table["label"]) & mothers.isin(table["label"])]
        placed = Placed(np.c_[table["label"], points], coords.transform)
        self._tracks.show(layer, placed, graph=mothers.to_dict())

    def plot_object(self, state: Measured, label: int | None, column: str) -> None:
        rows = state.table[state.table["label"] == label]
        is_shown = (
            len(state.series) == 1 and len(rows) > 1 and column in rows.select_dtypes("number")
        )
        self.plot.setVisible(is_shown)
        if is_shown:
            time = rows.get("time_s", rows[state.series[0]])
            self.plot.setLabel("bottom", "seconds" if "time_s" in rows else "frame")
            self.plot.set_lines(np.asarray(time), {"": np.asarray(rows[column], float)})

    def _related(
        self,
        view: ObjectsView,
        /,
        within: Labels | None,
        children: Labels | None,
        only_within: Annotated[bool, _ONLY] = False,
        ring: Ring = None,
    ) -> Related:
        self.form.show_row(self._panel.controls.only_within, within is not None)
        if not (within or children or ring):
            return Related()
        if (image := view.image) is None:
            raise InputError("This needs an image that lies pixel on pixel with the labels.")
        parents, parts = (
            LabelsView.of(it, image, self._panel.viewer) if it else None
            for it in (within, children)
        )
        return Related(parents, parts, ring, only_within)

    async def _grow(self) -> None:
        view = self._view()
        if (picture := view.picture()) is None:
            raise InputError(
                "Growing cells needs an image that lies pixel on pixel with the labels."
            )
        cells = await background(
            lambda progress: cells_round(view.objects(), Segmenter(picture), None, progress)
        )
        layer = self._add(view, Objects(cells, picture.geometry), "cells")
        layer.contour = int(layer.ndim == 2)
        self.within.choose(layer)

    async def _link(self) -> None:
        view = self._view()
        objects = (await background(lambda progress: linked(view.objects(), progress)))[0]
        self._labels.choose(self._add(view, objects, "linked"))
        view.layer.visible = False

    def _add(self, view: ObjectsView, objects: Objects, role: str) -> Labels:
        stored = objects.labels.transpose(np.argsort(view.coords.order))
        layer = add_labels_over(self._panel.viewer, view.layer, stored, role)
        if len(objects.features):
            set_features(layer, objects.features)
        return layer
