"""A Labels layer as objects on its own pixels: pointing at them, editing them, and its features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from napari import Viewer
from napari.layers import Labels

from ..core.arrays import AnyArray, Floats, as_array
from ..core.errors import InputError
from ..core.geometry import Geometry
from ..core.picture import Picture
from ..objects.editing import Edit, labels_at, points_along
from ..objects.splitting import in_memory
from .coordinates import Coordinates
from .images import ImageView
from .labels import is_writable, redraw, write_box
from .opening import add_labels
from .workers import Offer


@dataclass(frozen=True, eq=False)
class ObjectsView:
    """All planes of a layer, in one order however the viewer is rolled. Any thread may read it."""

    layer: Labels
    data: Any
    """The layer's, when the view was made."""
    array: AnyArray
    coords: Coordinates
    geometry: Geometry
    image: ImageView | None
    """Only if it lies pixel on pixel with the labels."""

    @classmethod
    def of(cls, layer: Labels, viewer: Viewer, image: ImageView | None = None) -> "ObjectsView":
        coords = Coordinates.of(layer, viewer, all_planes=True).unrolled()
        array = coords.take(as_array(layer.data[0] if layer.multiscale else layer.data))
        if image is not None:
            own = replace(image.coords, plane=None if image.coords.plane else image.coords.plane)
            own = own.unrolled()
            is_aligned = (own.shape, own.order) == (coords.shape, coords.order) and np.allclose(
                own.to_world, coords.to_world, atol=0
            )
            image = replace(image, coords=own) if is_aligned else None
        geometry = (image.coords if image else coords).geometry
        return cls(layer, layer.data, array, coords, geometry, image)

    def picture(self) -> Picture | None:
        return None if self.image is None else self.image.picture()

    def point_at(self, position: Sequence[float]) -> Floats:
        """A world position in `array`'s pixels."""
        data = np.linalg.solve(self.coords.to_world, [*position[-self.array.ndim :], 1])
        return np.asarray(data[list(self.coords.order)])

    def direction_of(self, towards: Sequence[float]) -> Floats:
        """The same for a direction."""
        moved = self.point_at(towards) - self.point_at(np.zeros(len(towards)).tolist())
        return np.asarray(np.round(moved / np.linalg.norm(moved), 6))

    def first_hit(self, point: Floats, direction: Floats) -> Floats | None:
        """The middle of the first object along a line of sight."""
        middle = np.subtract(self.array.shape, 1) / 2
        nearest = point + direction * (direction @ (middle - point))
        reach = direction * (1 + math.hypot(*middle[direction != 0]))
        ray = points_along([nearest - reach, nearest + reach])
        under = labels_at(self.array, ray)
        start = next((k for k, label in enumerate(under) if label), None)
        if start is None:
            return None
        stop = next(k for k in range(start, len(under) + 1) if under[k : k + 1] != [under[start]])
        return np.asarray(ray[(start + stop - 1) // 2])

    def check_writable(self, viewer: Viewer) -> None:
        if not is_writable(self.layer):
            name, transform = self.layer.name, self.coords.transform
            stored = self.array.transpose(np.argsort(self.coords.order).tolist())
            raise Offer(
                f"“{name}” cannot be edited.",
                "Make a copy that can",
                lambda: add_labels(viewer, in_memory(stored), f"{name} copy", **transform),
            )

    def write(self, edits: Sequence[Edit]) -> None:
        """As one undo step, unless the layer has changed there since they were worked out."""
        layer, axes = self.layer, np.argsort(self.coords.order)
        changes = [
            (
                tuple(edit.box[k] for k in axes),
                edit.before.transpose(axes),
                edit.after.transpose(axes),
            )
            for edit in edits
        ]
        if layer.data is not self.data or not all(
            np.array_equal(layer.data[box], before) for box, before, _ in changes
        ):
            raise InputError(
                f"“{layer.name}” changed meanwhile, so nothing was written. Try again."
            )
        with layer.block_history():
            for change in changes:
                write_box(layer, *change)
        touched = [
            at[edit.before != edit.after] for edit in edits for at in (edit.before, edit.after)
        ]
        forget_confidence(layer, np.concatenate([[], *touched]))
        redraw(layer)


def forget_confidence(layer: Labels, labels: AnyArray) -> None:
    """That of objects which have other outlines now."""
    if "confidence_estimate" in layer.features:
        known = features_by_label(layer)
        known.loc[known.index.isin(np.unique(labels)), "confidence_estimate"] = np.nan
        set_features(layer, known)


def features_by_label(layer: Labels) -> pd.DataFrame:
    """napari matches rows with labels by a column "index", or else by their position."""
    features: pd.DataFrame = layer.features
    features = features.set_index("index") if "index" in features else features.copy()
    return features[~features.index.duplicated(keep="last")]


def set_features(layer: Labels, by_label: pd.DataFrame) -> None:
    layer.features = by_label.rename_axis("index").reset_index()
