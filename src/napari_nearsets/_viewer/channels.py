"""How image layers belong together: as channels of one image, or as an image and its labels."""

from typing import TypeGuard

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer

from ..core.arrays import as_array
from ..io.sources import looks_like_labels
from .calibration import extent_of
from .results import is_result


def is_image(layer: Layer) -> TypeGuard[Image]:
    return isinstance(layer, Image) and not is_result(layer)


def are_aligned(layer: Image, other: Image, viewer: Viewer) -> bool:
    """Whether both are grey and lie pixel on pixel."""
    return (
        not (other.rgb or layer.rgb)
        and np.array_equal(other.level_shapes, layer.level_shapes)
        and np.allclose(extent_of(other, viewer), extent_of(layer, viewer))
    )


def aligned_with(layer: Image, viewer: Viewer) -> list[Image]:
    """The layer and those that are aligned with it, bottom first."""
    images = filter(is_image, viewer.layers)
    return [other for other in images if other is layer or are_aligned(layer, other, viewer)]


def is_label_image(layer: Image) -> bool:
    """Whether its values look like labels or a mask. napari opens 8- and 16-bit ones as images."""
    if layer.multiscale:
        return False
    data = as_array(layer.data)
    return looks_like_labels(data[..., 0] if layer.rgb else data)


def is_segmentation(layer: Layer, viewer: Viewer) -> TypeGuard[Image]:
    """Whether it is an Image layer that holds the labels of another one."""
    if not is_image(layer) or layer.rgb or not is_label_image(layer):
        return False
    images = filter(is_image, viewer.layers)
    alike = (other for other in images if other.data.shape[: other.ndim] == layer.data.shape)
    return not all(map(is_label_image, alike))


def blended_with(layer: Image, viewer: Viewer) -> list[Image]:
    """The aligned layers that show as one picture with it, as napari lays out a channel axis.

    That is one layer which covers what is below, and the additive ones above it.
    """
    run: list[Image] = []
    for other in aligned_with(layer, viewer):
        if other.blending != "additive":
            if layer in run:
                break
            run = []
        run.append(other)
    return run


def lying_on(image: Image, chosen: list[Image], viewer: Viewer) -> list[Layer]:
    """Return the layers that must keep an image's axes and pixel size.

    They are its channels, whether `chosen` or not, and the labels and results on its pixels.
    """
    channels = [*chosen, *blended_with(image, viewer)]
    return [
        layer
        for layer in viewer.layers
        if layer in channels
        or (
            not is_image(layer)
            and getattr(layer.data, "shape", ()) == image.data.shape[: image.ndim]
            and np.allclose(extent_of(layer, viewer), extent_of(image, viewer))
        )
    ]
