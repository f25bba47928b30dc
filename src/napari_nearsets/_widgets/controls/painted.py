"""An image and the Labels layer on it, and getting the user one where there is none."""

from collections.abc import Callable
from functools import partial

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels

from ..._viewer.channels import is_segmentation
from ..._viewer.frames import Frame
from ..._viewer.opening import add_labels
from ...io.sources import as_labels
from .source import SourcePicker
from .status import Offer


def image_picker(viewer: Viewer) -> SourcePicker:
    return SourcePicker(viewer, prefers=lambda layer: not is_segmentation(layer, viewer))


def no_labels(
    message: str, image: SourcePicker, viewer: Viewer, added: Callable[[Labels], object]
) -> Offer:
    """The offer to add a Labels layer, or to make one of a segmentation that opened as an image."""
    for layer in reversed(viewer.layers):
        if layer not in image.layers and is_segmentation(layer, viewer):
            text = f"“{layer.name}” looks like labels, but was opened as an image."
            return Offer(text, "Use it as labels", partial(_convert, layer, viewer, added))
    return Offer(message, "Add a Labels layer", lambda: added(add_blank(image, viewer, "labels")))


def add_blank(image: SourcePicker, viewer: Viewer, role: str, brushes_across: int = 80) -> Labels:
    """An empty layer over the image, with the brush in hand."""
    source = image.source()
    blank = np.zeros(source.frame.layer_shape, np.uint16)
    layer = viewer.add_labels(blank, name=f"{source.layer.name} {role}", **source.frame.transform)
    layer.brush_size = max(3, min(source.frame.shape[-2:]) // brushes_across)
    layer.mode = "paint"
    return layer


def _convert(layer: Image, viewer: Viewer, added: Callable[[Labels], object]) -> None:
    transform = Frame.of(layer, viewer, all_planes=True).transform
    labels = add_labels(viewer, as_labels(layer.data), f"{layer.name} labels", **transform)
    layer.visible = False
    added(labels)
