"""Sample data: micrographs, two drawn figures, and photographs that scikit-image ships."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import skimage
from scipy import ndimage

from ..io import figures
from ..io.reading import read_image

LayerData = tuple[Any, dict[str, Any], str]

STROKES = (
    (9, [(150, 235), (140, 290), (150, 345)]),
    (6, [(100, 190), (55, 240), (50, 330), (100, 390)]),
    (10, [(180, 100), (280, 115), (350, 210), (365, 290)]),
    (10, [(150, 440), (230, 455), (310, 415)]),
    (2, [(30, 90), (180, 30), (360, 60)]),
    (2, [(40, 470), (190, 550), (370, 500)]),
)
NUCLEI_STROKES = (
    (1, [(150, 240), (165, 165), (205, 150), (215, 110)]),
    (2, [(275, 40), (268, 42), (280, 40)]),
    (2, [(60, 132), (63, 148), (66, 163)]),
)

_IMAGES = Path(__file__).with_name("sample_images")
_NUCLEI_CREDIT = {"credit": "BBBC038 (Caicedo et al., 2019), CC0"}


def nuclei() -> list[LayerData]:
    """Fluorescent nuclei, with a stroke on the background and on two of them."""
    layer = _nuclei_layer()
    return [layer, (_painted(layer[0].shape, NUCLEI_STROKES), {"name": "strokes"}, "labels")]


def rough_nuclei() -> list[LayerData]:
    """The same, cut out at Otsu's threshold, which merges those that touch."""
    layer = _nuclei_layer()
    smooth = ndimage.gaussian_filter(layer[0].astype(float), 1)
    labels = skimage.measure.label(smooth > skimage.filters.threshold_otsu(smooth))
    return [layer, (labels, {"name": "threshold"}, "labels")]


def changed_nuclei() -> list[LayerData]:
    """The same, and a simulated second take: shifted, dimmer and noisier, with three erased."""
    layer, (_, (labels, *_)) = _nuclei_layer(), rough_nuclei()
    gone = np.isin(labels, labels[[97, 236, 371], [315, 83, 403]])
    after = np.where(ndimage.binary_dilation(gone, iterations=4), np.median(layer[0]), layer[0])
    after = np.random.default_rng(0).normal(0.7 * ndimage.shift(after, (6, -9), mode="nearest"), 2)
    return [layer, (after.astype(np.float32), {"name": "simulated second take"}, "image")]


def fly_cells() -> list[LayerData]:
    """Touching cells of the fruit fly, with their nuclei and two more stains."""
    return _channels("fly.ome.tif", "blue", "green", "red")


def spots() -> list[LayerData]:
    """A few nuclei, with spots to count in each."""
    return _channels("spots.ome.tif", "blue", "green")


def _channels(file: str, *colours: str) -> list[LayerData]:
    picture, credit = read_image(_IMAGES / file), "CellProfiler's examples, BSD 3-Clause licence"
    about = {"credit": credit, "channel_count": len(colours)}
    channels = zip(picture.bands, picture.channel_names, colours, strict=True)
    return [
        (
            band,
            {
                "name": name,
                "colormap": colour,
                "blending": "additive",
                "contrast_limits": np.percentile(band, [1, 99.9]).tolist(),
                "metadata": about | {"channel_name": name},
            },
            "image",
        )
        for band, name, colour in channels
    ]


def volume() -> list[LayerData]:
    """A calibrated 16-bit z-stack of cell outlines."""
    picture = read_image(_IMAGES / "cell-walls.tif")
    options = {
        "name": "cell outlines",
        "scale": picture.spacing,
        "units": picture.unit,
        "axis_labels": tuple(picture.axes),
        "metadata": {"credit": "Arcadia Science, MIT licence"},
    }
    return [(picture.bands[0], options, "image")]


def _nuclei_layer() -> LayerData:
    image = read_image(_IMAGES / "nuclei.png").bands[0]
    return image, {"name": "nuclei", "metadata": dict(_NUCLEI_CREDIT)}, "image"


def _painted(shape: tuple[int, ...], paths: Any) -> Any:
    painted = np.zeros(shape[:2], np.int32)
    for label, path in paths:
        for start, end in itertools.pairwise(path):
            painted[skimage.draw.line(*start, *end)] = label
    return skimage.segmentation.expand_labels(painted, 2)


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
    painted = _painted(image.shape, STROKES)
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
