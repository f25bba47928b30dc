"""How image layers belong together: as channels of one image, or as an image and its labels."""

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer

from ..core.arrays import as_array
from ..io.sources import looks_like_labels
from .results import is_result
from .units import extent_of


def is_image(layer: Layer) -> bool:
    return isinstance(layer, Image) and not is_result(layer)


def aligned_with(layer: Image, viewer: Viewer) -> list[Image]:
    """The layer and, if it is grey, the grey ones that lie pixel on pixel with it, bottom first."""
    return [
        other
        for other in viewer.layers
        if other is layer
        or (
            is_image(other)
            and not (other.rgb or layer.rgb)
            and np.array_equal(other.level_shapes, layer.level_shapes)
            and np.allclose(extent_of(other, viewer), extent_of(layer, viewer))
        )
    ]


def is_segmentation(layer: Layer, viewer: Viewer) -> bool:
    """Whether it is another layer's labels. napari opens 8- and 16-bit ones as an image."""

    def is_flat(image: Image) -> bool:
        if image.multiscale:
            return False
        data = as_array(image.data)
        return looks_like_labels(data[..., 0] if image.rgb else data)

    return (
        is_image(layer)
        and not layer.rgb
        and is_flat(layer)
        and any(
            is_image(other)
            and other.data.shape[: other.ndim] == layer.data.shape
            and not is_flat(other)
            for other in viewer.layers
        )
    )


def blended_with(layer: Image, viewer: Viewer) -> list[Image]:
    """Those of them that show as one picture with it, as napari lays out a channel axis.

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
