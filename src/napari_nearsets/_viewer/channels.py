"""Which layers are channels of one image."""

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer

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
