"""Counting, measuring, correcting and filtering the objects of any Labels layer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from napari import Viewer
from napari.layers import Image, Labels, Layer

from ..._viewer.camera import go_close
from ..._viewer.channels import blended_with
from ..._viewer.labels import LabelsView
from ..._viewer.objects import ObjectsView, features_by_label, set_features
from ..._viewer.opening import add_labels, files_in
from ..._viewer.results import Results, plain_colours, role_of
from ..._viewer.workers import Offer, background
from ...core.arrays import is_lazy
from ...core.boxes import box_at
from ...core.errors import InputError
from ...core.progress import Progress
from ...io.writing import write_labels, write_table
from ...objects.editing import delete_labels
from ...objects.measurements import measure_objects, series_columns
from ...objects.splitting import connected_parts, split_objects
from ..base import Panel
from ..controls.files import ask_where_to_save
from ..controls.forms import Form, row, text_label, tip
from ..controls.image import ImagePicker
from ..controls.layers import LayerPicker
from ..controls.object_tools import ObjectTools
from ..controls.proof_read import proof_read_button
from ..controls.readouts import BLANK, HEADLINE_STYLE
from ..controls.table import LabelTable
from .columns import columns_of, is_measured
from .filtering import Filter
from .marks import OUTLINE_WIDTH, labels_by_time, marked, outlined

_CHOSEN, _UNWANTED = "chosen object", "to remove"
_MOST_CLASSES = 8  # with more labels than this, a layer is taken to hold numbered objects
_SAVES = {
    "Save CSV…": ("objects.csv", "Save the table, in the order shown."),
    "For ImageJ…": ("RoiSet.zip", "Save the outlines as a RoiSet, for ImageJ's ROI Manager."),
    "For QuPath…": ("objects.geojson", "Save the outlines as GeoJSON, to drag onto QuPath."),
}


class ObjectsWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, "Objects", "Counts, measures and corrects objects.")
        self.measurements: pd.DataFrame | None = None
        self._view: ObjectsView | None = None
        self._measured: tuple[pd.DataFrame, bool] | None = None
        self._sums: tuple[object, dict[Any, Any], dict[Any, Any]] = None, {}, {}
        """Of each block, so that an edit costs only those that it changes."""
        self._outlining, self._marking = self.new_runner(), self.new_runner()
        self._chosen, self._unwanted = (
            Results(
                self.viewer,
                role,
                single=True,
                colormap=plain_colours(colour),
                opacity=1.0,
            )
            for role, colour in ((_CHOSEN, "yellow"), (_UNWANTED, "red"))
        )
        self.only_in_front += [self._chosen, self._unwanted]

        self.image = ImagePicker(
            self.viewer, in_3d=True, together=lambda layer: blended_with(layer, self.viewer)
        )
        self.image.all_planes.hide()  # the labels decide
        self.labels = LayerPicker(self.viewer, "Labels", _holds_objects, "The objects to work on.")
        self.tools = ObjectTools(self, self.view)
        for control in (self.image, self.labels, self.tools):
            self.body.add(control)
        self.count = tip(text_label(BLANK, HEADLINE_STYLE), "How many objects the layer holds.")
        self.table = LabelTable("Click a row to go to that object, or a heading to sort.")
        self.filter = Filter()
        help = "Delete the objects that are marked in red, as one undo step."
        self.remove_button = self.button("Remove", help, self._remove)
        self.save_buttons = [
            self.button(text, help, lambda name=name: self._ask_to_save(name))  # type: ignore[misc]
            for text, (name, help) in _SAVES.items()
        ]
        self.proof_read_button = proof_read_button(self, lambda: self.view().layer, self.image)
        actions = Form(row(self.remove_button, self.proof_read_button), row(*self.save_buttons))

        for signal in (self.image.changed, self.labels.changed, self.labels.edited):
            signal.connect(self.schedule)
        self.labels.changed.connect(self.clear)
        self.tools.picked.connect(self._pick)
        self.table.chosen.connect(lambda _: self._show_chosen(go_there=True))
        self.filter.changed.connect(self._show_unwanted)
        self.clear()
        self.more.hide()
        self.start(self.count, self.table, self.filter, actions, stretching=self.table)

    def listen(self) -> None:
        """Unlike other widgets, this one starts on a result too: those are often the objects."""
        layers = self.viewer.layers
        self.subscriptions.connect(layers.events, ("inserted",), self._tick_channel)
        found = [at for at in layers if role_of(at) == "objects"] + [layers.selection.active]
        if found := [at for at in found if at is not None and _holds_objects(at)]:
            self.labels.choose(found[-1])

    def choose(self, labels: Labels, images: Sequence[Image]) -> None:
        self.image.choose(images)
        self.labels.choose(labels)

    def on_shown_or_hidden(self) -> None:
        self.tools.put_down()
        self.schedule()

    def view(self) -> ObjectsView:
        layer = self.labels.layer
        if layer is None or layer not in self.viewer.layers:
            text = "You need a Labels layer of objects. Open one, or find them with Annotate."
            raise (
                self.image.offer_labels(text, self.labels.choose)
                if self.image.layers
                else InputError(text)
            )
        with self.image.all_planes.changed.blocked():
            self.image.all_planes.value = layer.ndim > 2
        return ObjectsView.of(layer, self.viewer, self.image.value if self.image.layers else None)

    async def refresh(self) -> None:
        if not self.in_front:
            return
        view = self.view()
        self.status.say(self.tools.hint)
        on_image = self._on_image(view)
        image = view.image or (self.image.value if on_image else None)
        key = view.layer.unique_id, view.coords.key, image and (image.key, image.names)
        if key != self._sums[0]:
            self._sums = key, {}, {}
        (_, own_sums, image_sums), last = self._sums, self._measured

        def work(progress: Progress) -> tuple[pd.DataFrame, bool]:
            geometry = view.geometry
            table = measure_objects(view.array, geometry, view.picture(), None, progress, own_sums)
            if on_image and image:
                picture = image.picture()
                other = measure_objects(
                    on_image.read(), picture.geometry, picture, None, progress, image_sums
                )
                keys = [at for at in ["label", *series_columns(geometry)] if at in other]
                other = other.filter(regex="^intensity_").join(other[keys]).drop_duplicates(keys)
                table = table.merge(other, "left", keys)
            if last and table.equals(last[0]):  # as at each move of a slider
                return last
            return table, _is_fill_or_mask(view, table)

        self._measured = table, is_fill = await background(work)
        self._show(view, table)
        if is_fill:
            text = f"“{view.layer.name}” is a mask or a fill: many objects share a label."
            self.status.warn(text, "Number its objects in a new layer", lambda: self._split(view))

    def clear(self) -> None:
        self.measurements = self._view = self._measured = None
        self._sums = None, {}, {}
        self.count.setText(BLANK)
        self.table.clear()
        self.table.highlight({})
        self.filter.set_table(pd.DataFrame(), {})
        self.filter.reset()
        for button in self.save_buttons:
            button.setEnabled(False)
        self._show_chosen()
        self._show_unwanted()

    async def save(self, path: Path) -> None:
        """The table in a .csv, and otherwise the outlines."""
        view, table = self._settled()
        inputs = files_in(self.viewer)
        if path.suffix.lower() == ".csv":
            shown = table.loc[self.table.rows.table.index]
            await background(lambda _: write_table(path, shown, inputs=inputs))
        else:
            await background(
                lambda progress: write_labels(
                    path, view.array, geometry=view.geometry, inputs=inputs, progress=progress
                )
            )
        self.status.say(f"Saved {path.name}.")

    def _tick_channel(self, event: Any) -> None:
        """An image that is opened now comes one channel at a time."""
        chosen = self.image.layers
        if chosen and event.value in blended_with(chosen[0], self.viewer):
            self.image.channels.choose([*chosen, event.value])

    def _on_image(self, view: ObjectsView) -> LabelsView | None:
        """For labels that lie otherwise than the image's pixels."""
        if view.image is not None or not self.image.layers:
            return None
        try:
            if view.layer.ndim not in (2, self.image.layers[0].ndim):
                raise InputError("The image and the labels differ in their number of axes.")
            return LabelsView.of(view.layer, self.image.value, self.viewer)
        except Offer:  # their sizes would be in the wrong unit
            raise
        except InputError as error:
            self.status.warn(f"There are no intensities. {error}")
            return None

    def _show(self, view: ObjectsView, table: pd.DataFrame) -> None:
        series, known = series_columns(view.geometry), features_by_label(view.layer)
        known = known.rename(columns=str)
        if "label" in known and known["label"].dtype.kind not in "iuf":  # the user's own names
            known = known.rename(columns={"label": "label name"})
        given = known[[at for at in known if not is_measured(at) and at not in series]]
        given = given.dropna(how="all")
        now = view.point_at(self.viewer.dims.point)[: len(series)].round()
        is_now = (table[series] == now).all(axis=1)
        # The features have one row a label, which tells of the time point in view.
        by_label = pd.concat([table[is_now], table[~is_now]]).drop_duplicates("label")
        by_label = by_label.drop(columns=series).set_index("label", drop=False).rename_axis(None)
        set_features(view.layer, by_label.join(given, how="outer") if given.size else by_label)

        self._view, self.measurements = view, table.join(given, on="label") if given.size else table
        columns = columns_of(self.measurements, series, view.geometry.unit)
        here = f", {is_now.sum():,} of them here" if series else ""
        self.count.setText(f"{len(table):,} object{'s' * (len(table) != 1)}{here}")
        self.table.keys = ["label", *series]
        has_other_columns = columns != self.table.rows.columns
        self.table.show_table(self.measurements, columns)
        if has_other_columns:
            self.table.resizeColumnsToContents()
        self.filter.set_table(self.measurements, columns)
        for button in self.save_buttons:
            button.setEnabled(True)
        self._show_chosen()
        self._show_unwanted()

    def _settled(self) -> tuple[ObjectsView, pd.DataFrame]:
        if self._view is None or self.measurements is None or self.is_refreshing:
            raise InputError("The objects are still being measured. Try again in a moment.")
        return self._view, self.measurements

    def _pick(self, label: int, time: tuple[int, ...]) -> None:
        self.table.highlight(dict(zip(self.table.keys, (label, *time), strict=False)))
        self._show_chosen()

    def _show_chosen(self, go_there: bool = False) -> None:
        view, at = self._view, self.table.current_row()
        if view is None or at is None:
            self._outlining.cancel()
            (self._chosen.withdraw if view else self._chosen.clear)()
            return
        (label, *time), own = self.table.current.values(), self.table.rows.table.iloc[at]
        spacing, axes = view.geometry.spacing, view.geometry.axes[len(time) :]
        centre = [round(own[f"centroid_{a}"] / step) for a, step in zip(axes, spacing, strict=True)]
        length = max(1, own["axis_major_length"] / min(spacing[-2:]))
        if go_there:
            go_close(box_at((*time, *centre)), view.coords, self.viewer)

        async def outline() -> None:
            placed = await background(lambda _: outlined(view, label, (*time,), (*centre,), length))
            if placed is not None:
                layer = self._chosen.show(view.layer, placed)
                layer.contour = OUTLINE_WIDTH * (self.viewer.dims.ndisplay == 2)  # or napari warns

        self._outlining.start(outline())

    def _show_unwanted(self) -> None:
        view, table, unwanted = self._view, self.measurements, self.filter.unwanted()
        count = int(unwanted.sum())
        self.remove_button.setText(f"Remove the {count:,} in red" if count else "Remove")
        self.remove_button.setEnabled(count > 0)
        if view is None or table is None or not count:
            self._marking.cancel()
            (self._unwanted.withdraw if view else self._unwanted.clear)()
            return

        async def mark() -> None:
            placed = await background(lambda _: marked(view, labels_by_time(table[unwanted], view)))
            self._unwanted.show(view.layer, placed)

        self._marking.start(mark())

    async def _remove(self) -> None:
        view, table = self._settled()
        view.check_writable(self.viewer)
        by_time = labels_by_time(table[self.filter.unwanted()], view)
        view.write(await background(lambda _: list(delete_labels(view.array, by_time))))
        self.filter.reset()
        self.viewer.layers.selection.active = view.layer
        self.schedule()

    async def _split(self, view: ObjectsView) -> None:
        axes, spacing, coords = view.geometry.axes, view.geometry.spacing, view.coords
        objects = await background(
            lambda progress: split_objects(
                view.array, axes=axes, spacing=spacing, progress=progress
            )
        )
        stored, name = objects.transpose(np.argsort(coords.order)), f"{view.layer.name} objects"
        view.layer.visible = False
        self.labels.choose(add_labels(self.viewer, stored, name, **coords.transform))

    def _ask_to_save(self, name: str) -> Any:
        path = ask_where_to_save(self, "Save the objects", name)
        return path and self.save(path)


def _holds_objects(layer: Layer) -> bool:
    return isinstance(layer, Labels) and role_of(layer) not in (_CHOSEN, _UNWANTED, "outline")


def _is_fill_or_mask(view: ObjectsView, table: pd.DataFrame) -> bool:
    if is_lazy(view.array) or not 0 < table["label"].nunique() <= _MOST_CLASSES:
        return False
    return bool(
        connected_parts(view.array, view.geometry.steps, diagonal=True).max() > 2 * len(table)
    )
