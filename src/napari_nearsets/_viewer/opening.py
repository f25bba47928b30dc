"""Opening files in the viewer through our reader, which napari's own differs from."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels
from napari.utils.notifications import show_warning
from qtpy.QtWidgets import QFileDialog

from ..core.arrays import AnyArray, is_lazy
from ..core.errors import InputError
from ..core.picture import Picture
from ..io.reading import read_image
from .frames import LARGEST_PLANE


def as_layer_data(picture: Picture) -> AnyArray:
    """A grey or colour picture as one array that napari shows as it should look."""
    if picture.alpha is not None:
        return np.stack([*(picture.bands * 3)[:3], picture.alpha], axis=-1)
    return picture.bands[0] if picture.kind == "grey" else np.stack(picture.bands, axis=-1)


def add_picture(viewer: Viewer, picture: Picture, name: str) -> list[Image]:
    """Add it as a layer, or as one for each of its separate channels."""
    levels = _pyramid(picture)
    if picture.kind == "channels":
        arrays = [np.stack(level.bands) for level in levels]
        options = {"channel_axis": 0, "name": [f"{name} {at}" for at in picture.channel_names]}
    else:
        arrays = list(map(as_layer_data, levels))
        options = {"rgb": arrays[0].ndim > len(picture.shape), "name": name}
    added = viewer.add_image(arrays if levels[1:] else arrays[0], **options)
    layers: list[Image] = added if isinstance(added, list) else [added]
    viewer.layers.selection = layers
    return layers


def add_labels(viewer: Viewer, labels: AnyArray, name: str, **options: Any) -> Labels:
    """A copy that can be painted on, with room for more labels than a small type would hold."""
    if not is_lazy(labels):
        labels = labels.astype(labels.dtype if labels.dtype.itemsize >= 4 else np.int32)
    return viewer.add_labels(labels, name=name, **options)


def _pyramid(picture: Picture) -> list[Picture]:
    """napari reads all of a plane to show it, unless there are coarser levels."""
    levels = [picture]
    while picture.is_lazy and math.prod(levels[-1].shape[-2:]) > LARGEST_PLANE:
        levels.append(levels[-1][..., ::2, ::2])
    if levels[1:] and len(picture.shape) == 2:  # or each redraw would read every chunk again
        levels[-1] = levels[-1].loaded()
    return levels


def ask_and_open(viewer: Viewer) -> None:
    for path in QFileDialog.getOpenFileNames(None, "Open image in true colour")[0]:
        try:
            add_picture(viewer, read_image(path), Path(path).stem)
        except InputError as error:
            show_warning(str(error))
