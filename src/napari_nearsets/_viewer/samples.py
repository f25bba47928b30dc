"""Sample data: two drawn figures, and photographs that scikit-image ships in its wheel."""

from typing import Any

import numpy as np
import skimage.data
import skimage.draw

from ..images import figures

LayerData = tuple[Any, dict[str, Any], str]


def octagon() -> list[LayerData]:
    return [(figures.octagon(), {"name": "octagon"}, "image")]


def five_discs() -> list[LayerData]:
    image, core = figures.five_discs()
    return [(image, {"name": "five discs"}, "image"), (core, {"name": "core"}, "labels")]


def photograph() -> list[LayerData]:
    """A cup of coffee, with an ellipse over the coffee as a segment."""
    image = skimage.data.coffee()
    segment = np.zeros(image.shape[:2], np.int32)
    segment[skimage.draw.ellipse(143, 288, 42, 78)] = 1
    return [(image, {"name": "coffee"}, "image"), (segment, {"name": "segment"}, "labels")]


def pair() -> list[LayerData]:
    """Two views of a motorcycle, from the Middlebury 2014 stereo set."""
    left, right, _ = skimage.data.stereo_motorcycle()
    return [(left, {"name": "left view"}, "image"), (right, {"name": "right view"}, "image")]
