"""Opening files in the viewer through our reader, which keeps colours and calibration."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer
from napari.utils.notifications import show_warning
from qtpy.QtWidgets import QFileDialog

from ..core.arrays import AnyArray, is_lazy, with_room
from ..core.errors import InputError
from ..core.picture import Picture
from .calibration import layer_options
from .coordinates import LARGEST_PLANE, transform_of
from .docks import PLUGIN


def image_layer(stored: Sequence[Picture], name: str) -> tuple[Any, dict[str, Any]]:
    """The data and options of `add_image` for the levels of a picture, the finest first."""
    picture = stored[0]
    levels, options = _pyramid(stored), layer_options(picture.geometry)
    if picture.kind == "channels":
        arrays = [np.stack(level.bands) for level in levels]
        options |= {
            "channel_axis": 0,
            "name": [f"{name} {channel}" for channel in picture.channel_names],
        }
        if any(picture.channel_colours):
            options["colormap"] = [colour or "gray" for colour in picture.channel_colours]
        count = {"channel_count": picture.chosen_from or len(picture.bands)}
        options["metadata"] = [
            {"channel_name": channel} | count for channel in picture.channel_names
        ]
    else:
        arrays = list(map(_as_one_array, levels))
        options |= {"rgb": arrays[0].ndim > len(picture.shape), "name": name}
        for channel in picture.channel_names:
            options["metadata"] = {
                "channel_name": channel,
                "channel_count": picture.chosen_from or 1,
            }
    return arrays if levels[1:] else arrays[0], options | {"multiscale": len(levels) > 1}


def add_picture(viewer: Viewer, picture: Picture | Sequence[Picture], name: str) -> list[Image]:
    """Add it, or its levels, as a calibrated layer, or as one for each of its channels."""
    data, options = image_layer([picture] if isinstance(picture, Picture) else picture, name)
    added = viewer.add_image(data, **options)
    layers: list[Image] = added if isinstance(added, list) else [added]
    viewer.layers.selection = layers
    return layers


def add_labels(viewer: Viewer, labels: AnyArray, name: str, **options: Any) -> Labels:
    """A copy that can be painted on, with room for more labels than a small type would hold."""
    if not is_lazy(labels):
        labels = with_room(labels)
    viewer.add_layer(layer := Labels(labels, name=name, **options))
    return layer


def add_labels_over(viewer: Viewer, source: Layer, labels: AnyArray, role: str) -> Labels:
    """Add labels of a layer's shape in its place, named for it."""
    return add_labels(viewer, labels, f"{source.name} {role}", **transform_of(source))


def files_in(viewer: Viewer) -> list[str]:
    """Return the files that layers were opened from, which no output may replace."""
    return [layer.source.path for layer in viewer.layers if layer.source.path]


def place_over_image(viewer: Viewer, shape: tuple[int, ...]) -> dict[str, Any]:
    """The calibration for labels: that of the image with their shape, or else of the top one."""
    images = [
        layer for layer in viewer.layers if isinstance(layer, Image) and layer.ndim >= len(shape)
    ]
    fitting = [
        layer for layer in images if tuple(layer.data.shape[: layer.ndim][-len(shape) :]) == shape
    ]
    names = ("scale", "units", "axis_labels") if images else ()
    return {name: getattr((fitting or images)[-1], name)[-len(shape) :] for name in names}


def _as_one_array(picture: Picture) -> AnyArray:
    if picture.alpha is not None:
        return np.stack([*(picture.bands * 3)[:3], picture.alpha], axis=-1)
    return picture.bands[0] if picture.kind == "grey" else np.stack(picture.bands, axis=-1)


def _pyramid(stored: Sequence[Picture]) -> list[Picture]:
    """napari reads all of a plane to show it, unless there are coarser levels."""
    picture = stored[0]
    # A plane that napari can show whole needs no pyramid, even if its file has one.
    levels = list(stored) if math.prod(picture.shape[-2:]) > LARGEST_PLANE else [picture]
    while picture.is_lazy and math.prod(levels[-1].shape[-2:]) > LARGEST_PLANE:
        levels.append(levels[-1][..., ::2, ::2])
    if levels[1:] and len(picture.shape) == 2:  # or each redraw would read every chunk again
        levels[-1] = levels[-1].loaded()
    return levels


def ask_and_open(viewer: Viewer) -> None:
    for path in QFileDialog.getOpenFileNames(None, "Open image in true colour")[0]:
        try:
            viewer.open(path, plugin=PLUGIN)
        except InputError as error:
            show_warning(str(error))
