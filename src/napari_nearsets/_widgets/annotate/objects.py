"""An image's layer of objects, in which what the user has done outlasts each new search."""

import math
import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from napari import Viewer
from napari.layers import Image, Labels, Layer

from ..._viewer.coordinates import set_transform
from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ..._viewer.objects import features_by_label, set_features
from ..._viewer.workers import background
from ...annotation.accepted import Renewal, renew
from ...annotation.fill import Fill
from ...annotation.labelling import measure_found, objects_in
from ...core.arrays import Integers, shape_text
from ...core.boxes import grown
from ...core.errors import InputError
from ...core.progress import Progress
from ...objects.clicking import ClickedObject
from ...objects.measurements import series_columns

_LARGEST_WORKED_ON, _LARGEST_LAYER = 200_000_000, 2**31

# By image and not by widget, so that a reopened dock still knows which objects are the user's.
_of_image: weakref.WeakKeyDictionary[Image, "ObjectsLayer"] = weakref.WeakKeyDictionary()


def is_objects_layer(layer: Layer) -> bool:
    return any(at.layer is layer for at in _of_image.values())


def objects_layer_of(image: Image) -> Labels | None:
    return _of_image[image].layer if image in _of_image else None


@dataclass(eq=False)
class ObjectsLayer:
    layer: Labels
    proposed: Integers
    """In the layer's shape. See `renew`."""
    is_saved: bool = False
    """If so, deleting the layer does not start afresh, which would wipe its file."""
    _before: tuple[object, Integers, Integers] | None = None
    """The place, labels and proposals from before the last search, which undo may bring back."""

    @classmethod
    def of(cls, image: ImageView, viewer: Viewer) -> "ObjectsLayer":
        """It is made if need be, and shown."""
        coords, own = image.coords, _of_image.get(image.layer)
        shape = coords.layer_shape
        if math.prod(coords.shape) > _LARGEST_WORKED_ON or math.prod(shape) > _LARGEST_LAYER:
            raise InputError(
                f"Objects in {shape_text(shape)} pixels are too many to edit in a layer. "
                "Use `nearsets objects`, which works block by block."
            )
        is_gone = own is None or not (own.is_saved or own.layer in viewer.layers)
        if own is None or is_gone or own.layer.data.shape != shape:
            layer = Labels(np.zeros(shape, np.uint32), name=f"{image.layer.name} objects")
            own = cls(layer, np.zeros(shape, np.uint32)).attach(image.layer)
        set_transform(own.layer, coords.transform)
        if own.layer not in viewer.layers:
            viewer.add_layer(own.layer)
        if not own.layer.visible:  # setting it redraws the whole layer
            own.layer.visible = True
        return own

    def attach(self, image: Image) -> "ObjectsLayer":
        _of_image[image] = self
        return self

    async def find(
        self, image: ImageView, viewer: Viewer, fill: Fill | None, behind: int | None
    ) -> tuple[int, int]:
        """As one undo step. Returns how many objects there are, and how many are the user's."""
        view, before = LabelsView.of(self.layer, image, viewer), self._before
        proposed = view.coords.take(self.proposed)

        def elsewhere(labels: Integers) -> Integers:
            """The labels of other planes. A label has one row of features, whatever its plane."""
            every, counts = np.unique(view.array[view.array != 0], return_counts=True)
            own, own_counts = np.unique(labels[labels != 0], return_counts=True)
            counts[np.isin(every, own)] -= own_counts[np.isin(own, every)]
            return np.asarray(every[counts > 0])

        def work(progress: Progress) -> tuple[Integers, Integers, Renewal, pd.DataFrame]:
            picture, labels = image.picture().loaded(), np.array(view.read())
            is_undone = before and before[0] == view.coords.key and (before[1] == labels).all()
            last = np.array(before[2] if before and is_undone else proposed)
            others = elsewhere(labels)
            found = renew(
                labels, last, lambda own: objects_in(picture, fill, behind, own, progress), others
            )
            return labels, last, found, measure_found(picture, found.labels, fill, found.confidence)

        labels, last, found, table = await background(work)
        changed = await background(lambda _: (found.labels != labels) & (view.read() == labels))
        gone = await background(lambda _: np.setdiff1d(labels, elsewhere(labels)))
        await view.write(found.labels, changed, preserve=False)
        proposed[...], self._before = found.proposed, (view.coords.key, labels, last)
        self._set_rows(table, gone)
        self.layer.metadata["nearsets"] = {"result": "objects", **image.settings}
        return len(table), int((table["confidence_estimate"] == 1).sum())

    def accept(self, image: ImageView, viewer: Viewer) -> int:
        view = LabelsView.of(self.layer, image, viewer)
        labels = np.asarray(view.read())
        view.coords.take(self.proposed)[labels != 0] = 0
        self._before = None
        return len(np.unique(labels[labels != 0]))

    async def add(self, image: ImageView, viewer: Viewer, found: ClickedObject) -> int | None:
        """Give it a new label, which is returned, as one undo step. Other objects stay whole."""
        view = LabelsView.of(self.layer, image, viewer)
        label = 1 + await background(lambda _: int(max(view.array.max(), self.proposed.max())))
        is_taken = np.mean(view.read()[found.box][found.mask] != 0) > 0.5  # only a rind is left
        if is_taken or not await view.write(label, found.mask, preserve=True, box=found.box):
            return None
        self.layer.selected_label = label

        def measured(progress: Progress) -> pd.DataFrame:
            picture = image.picture()
            geometry, series = picture.geometry, picture.geometry.series_ndim
            box = grown(found.box, [0] * series + [1] * geometry.spatial_ndim, picture.shape)
            labels = np.where(view.read()[box] == label, label, 0)
            table = measure_found(picture[box], labels, None, {label: 1.0})
            places = [*series_columns(geometry), *table.filter(like="centroid_")]
            for name, span, step in zip(places, box, (1,) * series + geometry.spacing, strict=True):
                table[name] += span.start * step
            return table

        self._set_rows(await background(measured), [])
        return label

    def _set_rows(self, table: pd.DataFrame, gone: Any) -> None:
        rows = table.drop_duplicates("label").set_index("label")
        kept = features_by_label(self.layer).drop(index=[0, *gone, *rows.index], errors="ignore")
        set_features(self.layer, pd.concat([kept, rows]).sort_index() if len(kept) else rows)
