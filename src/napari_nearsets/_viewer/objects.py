"""A Labels layer as objects: pointing at them, editing them, and what its features say of them."""

import math
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from napari import Viewer
from napari.layers import Image, Labels, Layer

from ..annotation.object_classes import ObjectClasses
from ..core.arrays import AnyArray, Floats, Integers, as_array, check_fits
from ..core.picture import Picture
from ..objects.editing import Edit, labels_at, points_along
from ..objects.model import CONFIDENCE, Objects, in_memory
from .coordinates import Coordinates, set_transform
from .history import write_edits
from .images import ImageView
from .labels import LabelsView, is_writable, known_of
from .opening import add_labels_over
from .proposals import Proposals
from .workers import Offer, background

NAMES = "label_names"
_MEASURED = "nearsets_measured"
_LARGEST_OUTLINED = 1500**2
_LARGEST_WORKED_ON, _LARGEST_LAYER = 200_000_000, 2**31
# By image and not by widget, so that a reopened dock still knows which objects are the user's.
_objects_of: weakref.WeakKeyDictionary[Image, tuple[Labels, bool]] = weakref.WeakKeyDictionary()
classes_behind: weakref.WeakKeyDictionary[Labels, ObjectClasses] = weakref.WeakKeyDictionary()
"""The examples, other than clicks on the layer itself, by which its objects got their classes."""


@dataclass(frozen=True, eq=False)
class ObjectsView(LabelsView):
    """All planes of a layer on its own pixels, in one order however the viewer is rolled."""

    data: Any
    """The layer's, when the view was made."""
    image: ImageView | None
    """Only if it lies pixel on pixel with the labels."""

    @classmethod
    def whole(cls, layer: Labels, viewer: Viewer, image: ImageView | None = None) -> "ObjectsView":
        coords = Coordinates.of(layer, viewer, all_planes=True).unrolled()
        if image is not None:
            theirs = replace(image.coords, plane=image.coords.plane and None).unrolled()
            is_aligned = (theirs.shape, theirs.order) == (coords.shape, coords.order)
            is_aligned = is_aligned and np.allclose(theirs.to_world, coords.to_world, atol=0)
            image = replace(image, coords=theirs) if is_aligned else None
        array = as_array(layer.data[0] if layer.multiscale else layer.data)
        on = image.coords if image else coords
        return cls(layer, array, coords, on, *known_of(layer), layer.data, image)

    def picture(self) -> Picture | None:
        return self.image.picture() if self.image else None

    def point_at(self, position: Sequence[float]) -> Floats:
        """Return a world position in the working array's pixels."""
        data = np.linalg.solve(self.coords.to_world, [*position[-len(self.coords.order) :], 1])
        return np.asarray(data[list(self.coords.order)])

    def direction_of(self, towards: Sequence[float]) -> Floats:
        """Return a direction of the world in the working array's axes."""
        moved = self.point_at(towards) - self.point_at(np.zeros(len(towards)).tolist())
        return np.asarray(np.round(moved / np.linalg.norm(moved), 6))

    def first_hit(self, point: Floats, direction: Floats) -> Floats | None:
        """Return the middle of the first object along a line of sight."""
        middle = np.subtract(self.read().shape, 1) / 2
        nearest = point + direction * (direction @ (middle - point))
        reach = direction * (1 + math.hypot(*middle[direction != 0]))
        ray = points_along([nearest - reach, nearest + reach])
        under = labels_at(self.read(), ray)
        start = next((k for k, label in enumerate(under) if label), None)
        if start is None:
            return None
        stop = next(k for k in range(start, len(under) + 1) if under[k : k + 1] != [under[start]])
        return np.asarray(ray[(start + stop - 1) // 2])

    def apply(self, edits: Sequence[Edit]) -> None:
        """Write edits of the working array as one undo step."""
        axes = np.argsort(self.coords.order)
        turned = [
            Edit(tuple(e.box[k] for k in axes), e.before.transpose(axes), e.after.transpose(axes))
            for e in edits
        ]
        write_edits(self.layer, self.data, turned)
        forget_confidence(self.layer, edits)


def check_editable(layer: Labels, viewer: Viewer) -> None:
    if not is_writable(layer):
        raise offer_copy(layer, viewer, lambda copy: None)
    if not layer.visible:
        raise Offer(
            f"“{layer.name}” is hidden.", "Show it", lambda: setattr(layer, "visible", True)
        )


def offer_copy(layer: Labels, viewer: Viewer, made: Any) -> Offer:
    """Offer to go on in a copy of read-only labels, with which `made` is then called."""

    async def copy() -> None:
        data = as_array(layer.data[0] if layer.multiscale else layer.data)
        array = await background(lambda _: in_memory(data))
        added = add_labels_over(viewer, layer, array, "copy")
        added.selected_label, layer.visible = layer.selected_label, False
        made(added)

    return Offer(f"“{layer.name}” is read-only, so nothing was written.", "Go on in a copy", copy)


def mark_as_objects(
    layer: Labels, images: Sequence[Image], proposed: Integers, is_saved: bool = False
) -> None:
    """Make it the images' layer of objects. One that `is_saved` stays so when it is deleted."""
    Proposals(layer, proposed)
    # Outlines leave the image visible. napari draws them anew at each edit, and not in 3-D.
    if layer.ndim == 2 and layer.data.size <= _LARGEST_OUTLINED:
        layer.contour, layer.opacity = 1 + max(layer.data.shape) // 700, 1
    _objects_of.update(dict.fromkeys(images, (layer, is_saved)))


def is_objects_layer(layer: Layer) -> bool:
    return isinstance(layer, Labels) and Proposals.of(layer) is not None


def rank_as_objects(layer: Layer) -> int:
    """Objects that we have found come first, and a folder's strokes are never objects."""
    is_strokes = layer.metadata.get("nearsets", {}).get("role") == "strokes"
    return -1 if is_strokes else 1 + is_objects_layer(layer)


def objects_layer(image: ImageView, viewer: Viewer) -> Labels:
    """Return the image's layer of objects, which is made if need be, and shown."""
    shape, advice = image.coords.layer_shape, "Use `nearsets objects`, which works block by block."
    check_fits(image.coords.shape, _LARGEST_WORKED_ON, "a layer of objects", advice)
    check_fits(shape, _LARGEST_LAYER, "a layer of objects", advice)
    layer, is_saved = _objects_of.get(image.layer, (None, False))
    if layer is None or not (is_saved or layer in viewer.layers) or layer.data.shape != shape:
        layer = Labels(np.zeros(shape, np.uint32), name=f"{image.layer.name} objects")
        mark_as_objects(layer, [image.layer], np.zeros(shape, np.uint32))
    set_transform(layer, image.coords.transform)
    if layer not in viewer.layers:
        viewer.add_layer(layer)
    if not layer.visible:  # Setting it redraws the whole layer.
        layer.visible = True
    return layer


def found_objects(image: Image) -> Labels | None:
    return _objects_of.get(image, (None,))[0]


async def first_free_label(view: LabelsView) -> int:
    """Return a label that no object has, nor had while the features or proposals tell of it."""
    listed = features_by_label(view.layer).index.to_numpy().max(initial=0)
    arrays = [array for array in (view.array, view.proposed) if array is not None]
    return 1 + int(max(listed, *await background(lambda _: [int(a.max()) for a in arrays])))


async def show_objects(view: LabelsView, before: AnyArray, objects: Objects) -> None:
    """Put objects that we have found in place of those `before`, as one undo step."""
    proposals, labels = Proposals.of(view.layer), objects.labels
    assert proposals is not None
    assert objects.proposed is not None
    take_on = await proposals.prepare(objects.proposed, view.coords)
    changed = await background(lambda _: (labels != before) & (view.read() == before))
    take_on(await view.write(labels, changed, preserve=False) > 0)
    stale = [0, *objects.features.index, *await background(lambda _: pd.unique(before[changed]))]
    kept = features_by_label(view.layer).drop(index=stale, errors="ignore")
    set_features(view.layer, pd.concat([kept, objects.features]).sort_index())


def show_measurements(
    layer: Labels, table: pd.DataFrame, keep_others: bool = False
) -> pd.DataFrame:
    """Put a row for each label in the features, and return the columns that are not measured.

    Those stay as they are. Where one has the name of a measurement, that gets another. With
    `keep_others`, the table is of some labels only.
    """
    features, measured = features_by_label(layer), layer.metadata.get(_MEASURED, [])
    given = features.drop(columns=measured, errors="ignore").dropna(how="all").rename(columns=str)
    rows = table.drop_duplicates("label").set_index("label", drop=False).rename_axis(None)
    rows = rows.rename(columns={name: f"{name} (measured)" for name in given})
    if keep_others:
        others = features.filter(measured).drop(index=rows.index, errors="ignore").dropna(how="all")
        rows = pd.concat([others, rows]) if others.size else rows
    layer.metadata[_MEASURED] = list(rows)
    set_features(layer, rows.join(given, how="outer") if given.size else rows)
    return given


def forget_confidence(layer: Labels, edits: Sequence[Edit]) -> None:
    """Blank the confidence of the objects that have other outlines now."""
    if CONFIDENCE in layer.features:
        known = features_by_label(layer)
        touched = [side[e.before != e.after] for e in edits for side in (e.before, e.after)]
        known.loc[known.index.isin(np.unique(np.concatenate([[], *touched]))), CONFIDENCE] = np.nan
        set_features(layer, known)


def name_labels(layer: Labels, names: Mapping[int, str]) -> None:
    """Put names in the features, which napari shows under the pointer, and in saved files."""
    if names != (before := layer.metadata.get(NAMES, {})):
        layer.metadata[NAMES] = dict(names)
        table = features_by_label(layer)
        table = table.reindex(sorted({*table.index, *names}))
        texts = {**table.get("name", {}), **dict.fromkeys(before, ""), **names}
        set_features(layer, table.assign(name=[texts.get(label, "") for label in table.index]))


def features_by_label(layer: Labels) -> pd.DataFrame:
    """napari matches rows with labels by a column "index", or else by their position."""
    features: pd.DataFrame = layer.features
    features = features.set_index("index") if "index" in features else features.copy()
    return features[~features.index.duplicated(keep="last")]


def set_features(layer: Labels, by_label: pd.DataFrame) -> None:
    layer.features = by_label.rename_axis("index").reset_index()
