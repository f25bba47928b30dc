"""Counting, measuring, correcting and filtering the objects of any Labels layer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
import pandas as pd
from napari import Viewer
from napari.layers import Image, Labels, Layer
from napari.utils.notifications import show_info

from ..._viewer.channels import blended_with
from ..._viewer.labels import LabelsView
from ..._viewer.objects import (
    ObjectsView,
    check_editable,
    rank_as_objects,
    show_measurements,
)
from ..._viewer.open_image import places
from ..._viewer.opening import add_labels_over
from ..._viewer.results import Results, plain_colours, role_of
from ..._viewer.workers import Offer, background, pause
from ...core.cache import Cache
from ...core.errors import InputError
from ...core.words import counted
from ...io.writing import write_labels, write_table
from ...objects.editing import delete_objects, edit_side, labels_at
from ...objects.model import CONFIDENCE
from ...objects.splitting import split_objects
from ..base import Panel
from ..controls.forms import Form, row, text_label, tip
from ..controls.image import ImagePicker
from ..controls.layers import LayerPicker
from ..controls.navigator import OUTLINE, Highlight, Navigator
from ..controls.object_tools import ADD, CUT, DELETE, LINK, MERGE, SELECT, ObjectTools, is_linked
from ..controls.proof_read import proof_read_button
from ..controls.readouts import BLANK, HEADLINE_STYLE
from .assay import Assay
from .columns import columns_of
from .filtering import Filter
from .state import Measured

_UNWANTED = "to remove"
_OF_OTHER_LAYERS = "^(parent|children|cell_|cytoplasm_|ring_)"
_SAVES = {
    "Save CSV…": ("Save the table, in the order shown.", "objects.csv"),
    "For ImageJ…": ("Save the outlines as a RoiSet, for ImageJ's ROI Manager.", "RoiSet.zip"),
    "For QuPath…": ("Save the outlines as GeoJSON, to drag onto QuPath.", "objects.geojson"),
}


class ObjectsWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, "Objects", "Counts, measures and corrects objects.")
        self.state: Measured | None = None
        self.measurements: pd.DataFrame | None = None
        """The table as it is shown, with the layer's own features."""
        self._sums: tuple[object, Cache] = None, Cache()
        self._marking = self.new_runner()
        red = plain_colours("red")
        self._unwanted = Results(self.viewer, _UNWANTED, single=True, colormap=red, opacity=1.0)
        self.only_in_front.append(self._unwanted)

        self.image = ImagePicker(
            self.viewer, in_3d=True, together=lambda layer: blended_with(layer, self.viewer)
        )
        self.image.all_planes.hide()  # The labels decide.
        help = "The objects to work on."
        self.labels = LayerPicker(self.viewer, "Labels", _holds_objects, help, rank=rank_as_objects)
        self.tools = ObjectTools(self, self.view, (SELECT, CUT, MERGE, DELETE, ADD, LINK))
        for control in (self.image, self.labels, self.tools):
            self.body.add(control)
        self.more.form.add(self.image.details)
        self.count = tip(text_label(BLANK, HEADLINE_STYLE), "How many objects the layer holds.")
        help = "Click a row to go to that object, or a heading to sort."
        self.table, self.filter = Navigator(self, "object", help, self._locate), Filter()
        help = "Delete the objects that are marked in red, as one undo step."
        self.remove_button = self.button("Remove", help, self._remove)
        self.save_buttons = [self.save_button(text, *_SAVES[text], self.save) for text in _SAVES]
        self.proof_read_button = proof_read_button(self, lambda: self.view().layer, self.image)
        self.assay = Assay(self, self.labels, self.view)
        actions = Form(row(self.remove_button, self.proof_read_button), row(*self.save_buttons))

        for signal in (self.image.changed, self.labels.changed, self.labels.edited):
            signal.connect(self.schedule)
        self.labels.changed.connect(self.clear)
        self.tools.picked.connect(self._pick)
        self.filter.changed.connect(self._show_unwanted)
        for changed in (self.table.arrived, self.filter.column.activated):
            changed.connect(self._plot_chosen)
        self.tools.buttons[LINK].hide()
        self.clear()
        self.start(self.count, self.table, self.filter, actions, self.assay, stretching=self.table)

    def listen(self) -> None:
        """Unlike other widgets, this one starts on a result too: those are often the objects."""
        self.subscriptions.connect(self.viewer.layers.events, ("inserted",), self._tick_channel)
        active = self.viewer.layers.selection.active
        if active is not None and _holds_objects(active) and rank_as_objects(active) >= 0:
            self.labels.choose(active)

    def choose(self, labels: Labels, images: Sequence[Image]) -> None:
        self.image.choose(images)
        self.labels.choose(labels)

    def on_shown_or_hidden(self) -> None:
        self.tools.put_down()
        self.schedule()

    def view(self) -> ObjectsView:
        layer, has_image = self.labels.layer, bool(self.image.layers)
        if layer is None or layer not in self.viewer.layers:
            text = "You need a Labels layer of objects. Open one, or find them with Annotate."
            raise (
                self.image.offer_labels(text, self.labels.choose) if has_image else InputError(text)
            )
        with self.image.all_planes.changed.blocked(), self.image.level.changed.blocked():
            self.image.all_planes.value = layer.ndim > 2
            self.image.take_level_of(layer.data.shape)  # Another would change the intensities.
        return ObjectsView.whole(layer, self.viewer, self.image.value if has_image else None)

    async def refresh(self) -> None:
        if not self.in_front:
            return
        view, elsewhere = self.view(), None
        self.status.say(self.tools.hint)
        try:
            if self.image.layers and view.image is None:
                if view.layer.ndim not in (2, self.image.layers[0].ndim):
                    raise InputError("The image and the labels differ in their number of axes.")
                elsewhere = (
                    LabelsView.of(view.layer, self.image.value, self.viewer),
                    self.image.value,
                )
        except Offer:  # Their sizes would be in the wrong unit.
            raise
        except InputError as error:
            self.status.warn(f"There are no intensities. {error}")
        if view.coords.key != self._sums[0]:
            self._sums = view.coords.key, Cache()
        sums, related = self._sums[1], self.assay.related(view)
        state = self.state = await background(
            lambda report: Measured.of(view, elsewhere, sums, related, report)
        )
        await self._show(state)
        if state.objects.is_renumbered:
            text = f"“{view.layer.name}” is a mask or a fill: many objects share a label."
            self.status.warn(text, "Number its objects in a new layer", lambda: self._split(state))

    def clear(self) -> None:
        self.measurements = self.state = None
        self.count.setText(BLANK)
        self.table.clear()
        self.filter.set_table(pd.DataFrame(), {})
        self.filter.reset()
        for button in self.save_buttons:
            button.setEnabled(False)
        self._show_unwanted()
        self._unwanted.clear()

    async def save(self, path: Path) -> None:
        """Save the table in a .csv, and otherwise the outlines."""
        objects, table = self._settled().objects, self.table.rows.table
        geometry = replace(objects.geometry, has_channels=len(self.image.layers) > 1)
        await background(
            lambda progress: (
                write_table(path, table)
                if path.suffix.lower() == ".csv"
                else write_labels(path, objects.labels, geometry=geometry, progress=progress)
            )
        )

    def _tick_channel(self, event: Any) -> None:
        """An image that is opened now comes one channel at a time."""
        chosen = self.image.layers
        if chosen and event.value in blended_with(chosen[0], self.viewer):
            self.image.channels.choose([*chosen, event.value])

    async def _show(self, state: Measured) -> None:
        table, series, given = state.table, state.series, pd.DataFrame()
        now = state.view.point_at(self.viewer.dims.point)[: len(series)].round()
        is_now = (table[series] == now).all(axis=1)
        if not state.objects.is_renumbered:
            # The features have one row a label, which tells of the time point in view.
            rows = pd.concat([table[is_now], table[~is_now]]).drop(columns=series)
            given = show_measurements(state.view.layer, rows)
            given = given.rename(columns={name: f"{name} (yours)" for name in table})
            await pause()
        self.measurements = table.join(given, on="label") if given.size else table
        others = [*self.measurements.filter([*given, "status"])]
        columns = columns_of(self.measurements, series, others, state.objects.geometry.unit)
        here = f", {is_now.sum():,} of them here" if series else ""
        self.count.setText(counted(len(table), "object") + here)
        self.table.keys = ["label", *series]
        # Fitting the columns is slow, so it is not done again when the first verdict adds one.
        changed = {*columns.items()} ^ {*self.table.rows.columns.items()}
        self.table.show_table(self.measurements, columns)
        if any(name != "status" for name, _ in changed):
            self.table.resizeColumnsToContents()
        self.filter.set_table(self.measurements, columns)
        for button in self.save_buttons:
            button.setEnabled(True)
        self.table.show_chosen()
        self._show_unwanted()
        self.assay.show_tracks(state)
        self.tools.offer(LINK, is_linked(state.view))

    def _settled(self) -> Measured:
        if self.state is None or self.is_refreshing:
            raise InputError("The objects are still being measured. Try again in a moment.")
        return self.state

    async def _locate(self, row: Any) -> Highlight | None:
        state = self.state
        return await background(lambda _: state.highlight(row)) if state else None

    def _pick(self, pixel: tuple[int, ...]) -> None:
        if state := self.state:
            (label,) = labels_at(state.objects.labels, np.array([pixel]))
            self.table.highlight(dict(zip(self.table.keys, (label, *pixel), strict=False)))
            self.table.show_chosen()

    def _plot_chosen(self) -> None:
        if self.state and (row := self.table.current_row()) is not None:
            label = self.table.rows.table["label"].iloc[row]
            self.assay.plot_object(self.state, label, self.filter.column.currentData())

    def _show_unwanted(self) -> None:
        state, unwanted = self.state, self.filter.unwanted()
        count = int(unwanted.sum())
        self.remove_button.setText(f"Remove the {count:,} in red" if count else "Remove")
        self.remove_button.setEnabled(count > 0)

        async def mark(state: Measured) -> None:
            placed = await background(lambda _: state.marked(state.table[unwanted]))
            self._unwanted.show(state.view.layer, placed)

        if state and count:
            self._marking.start(mark(state))
        else:
            self._marking.cancel()
            self._unwanted.withdraw()

    async def _remove(self) -> None:
        state, limits, place = self._settled(), self.filter.chosen, places.get(self.viewer)
        layer, unwanted = state.view.layer, state.identities(state.table[self.filter.unwanted()])
        check_editable(layer, self.viewer)
        delete = partial(delete_objects, state.objects, unwanted, edit_side(state.view.array))
        state.view.apply(await background(lambda _: delete()))
        if place and place.shown and layer is place.shown.layers["objects"]:
            # One filter holds for a folder, or its table would mix filtered images with others.
            measured = state.table.select_dtypes(["number", "bool"])
            measured = measured.drop(columns=[*measured.filter(regex=_OF_OTHER_LAYERS)])
            shared = {name: limits[name] for name in (*measured, CONFIDENCE) if name in limits}
            place.set_limits({**place.settings.limits, **shared})
            show_info(
                f"The filter by {', '.join(local)} holds for this image alone."
                if (local := [name for name in limits if name not in shared])
                else "Label all now leaves out such objects in every image of the folder."
            )
        self.filter.reset()
        self.viewer.layers.selection.active = layer
        self.schedule()

    async def _split(self, state: Measured) -> None:
        layer, coords = state.view.layer, state.view.coords
        objects = await background(lambda progress: split_objects(state.objects, progress=progress))
        stored, layer.visible = objects.transpose(np.argsort(coords.order)), False
        self.labels.choose(add_labels_over(self.viewer, layer, stored, "objects"))


def _holds_objects(layer: Layer) -> TypeGuard[Labels]:
    return isinstance(layer, Labels) and not (role_of(layer) or "").endswith((_UNWANTED, OUTLINE))
