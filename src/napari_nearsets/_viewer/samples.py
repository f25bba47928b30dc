"""Sample data: two drawn figures, and photographs that scikit-image ships in its wheel."""

import itertools
from typing import Any

import numpy as np
import skimage

from ..io import figures

LayerData = tuple[Any, dict[str, Any], str]

STROKES = (
    (9, [(150, 235), (140, 290), (150, 345)]),
    (6, [(100, 190), (55, 240), (50, 330), (100, 390)]),
    (10, [(180, 100), (280, 115), (350, 210), (365, 290)]),
    (10, [(150, 440), (230, 455), (310, 415)]),
    (2, [(30, 90), (180, 30), (360, 60)]),
    (2, [(40, 470), (190, 550), (370, 500)]),
)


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


def strokes() -> list[LayerData]:
    """The cup, with strokes on the coffee, the cup, the saucer and the table to fill in from."""
    image = skimage.data.coffee()
    painted = np.zeros(image.shape[:2], np.int32)
    for label, path in STROKES:
        for start, end in itertools.pairwise(path):
            painted[skimage.draw.line(*start, *end)] = label
    painted = skimage.segmentation.expand_labels(painted, 2)
    options = {"name": "strokes", "metadata": {"nearsets_fill": "regions"}}
    return [(image, {"name": "coffee"}, "image"), (painted, options, "labels")]


def threshold() -> list[LayerData]:
    """Coins cut out at Otsu's threshold, which spills into the light corner and leaves holes."""
    image = skimage.data.coins()
    labels = skimage.measure.label(image > skimage.filters.threshold_otsu(image))
    return [(image, {"name": "coins"}, "image"), (labels, {"name": "threshold"}, "labels")]


def pair() -> list[LayerData]:
    """Two views of a motorcycle, from the Middlebury 2014 stereo set."""
    left, right, _ = skimage.data.stereo_motorcycle()
    return [(left, {"name": "left view"}, "image"), (right, {"name": "right view"}, "image")]
