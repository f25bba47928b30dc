"""Opening files in the viewer through our reader, which napari's own differs from."""

from pathlib import Path

import numpy as np
from napari import Viewer
from napari.layers import Image
from napari.utils.notifications import show_warning
from qtpy.QtWidgets import QFileDialog

from ..images.arrays import AnyArray
from ..images.picture import Picture
from ..images.reading import read_image


def as_layer_data(picture: Picture) -> AnyArray:
    """A grey or colour picture as one array that napari shows as it should look."""
    if picture.alpha is not None:
        return np.stack([*(picture.bands * 3)[:3], picture.alpha], axis=-1)
    return picture.bands[0] if picture.kind == "grey" else np.stack(picture.bands, axis=-1)


def add_picture(viewer: Viewer, picture: Picture, name: str) -> list[Image]:
    """Add it as a layer, or as one for each of its separate channels."""
    if picture.kind != "channels":
        data = as_layer_data(picture)
        return [viewer.add_image(data, name=name, rgb=data.ndim > len(picture.shape))]
    names = [f"{name} {channel}" for channel in picture.channel_names]
    layers: list[Image] = viewer.add_image(np.stack(picture.bands), channel_axis=0, name=names)
    viewer.layers.selection = layers
    return layers


def ask_and_open(viewer: Viewer) -> None:
    for path in QFileDialog.getOpenFileNames(None, "Open image in true colour")[0]:
        try:
            add_picture(viewer, read_image(path), Path(path).stem)
        except ValueError as error:
            show_warning(str(error))
