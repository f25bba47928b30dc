"""The scribble methods that scikit-image offers, each with its work on the image done once."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy import ndimage
from skimage import color, feature, future, segmentation
from sklearn.ensemble import RandomForestClassifier

import napari_nearsets as ns

Filler = Callable[[np.ndarray], np.ndarray]
"""From scribbles to labels: what has to be done again after each stroke."""


def nearsets(image: np.ndarray, mode: str = "regions", **settings) -> Filler:
    propagator = ns.Propagator(image, **settings)
    return lambda scribbles: propagator.propagate(scribbles, mode=mode)


def watershed(image: np.ndarray) -> Filler:
    """On the gradient of Lab at σ 4, with chroma doubled."""
    bands = np.moveaxis(color.rgb2lab(image) * [1, 2, 2], -1, 0) if image.ndim == 3 else [image / 1]
    gradient = np.sqrt(sum(ndimage.gaussian_gradient_magnitude(band, 4) ** 2 for band in bands))
    return lambda scribbles: segmentation.watershed(gradient, scribbles)


def random_walker(image: np.ndarray) -> Filler:
    """On Lab smoothed at σ 2, with chroma doubled, solved directly."""
    lab = ndimage.gaussian_filter(color.rgb2lab(image) * [1, 2, 2], (2, 2, 0)) / 100

    def fill(scribbles: np.ndarray) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):
            return segmentation.random_walker(
                lab, scribbles.astype(np.int32), beta=100_000, mode="bf", channel_axis=-1
            )

    return fill


def random_forest(image: np.ndarray) -> Filler:
    """As in the gallery's "Trainable segmentation using local features and random forests"."""
    features = feature.multiscale_basic_features(
        image, edges=False, sigma_min=1, sigma_max=16, channel_axis=-1 if image.ndim == 3 else None
    )

    def fill(scribbles: np.ndarray) -> np.ndarray:
        forest = RandomForestClassifier(50, max_depth=10, max_samples=0.05, random_state=0)
        with warnings.catch_warnings(action="ignore"):
            future.fit_segmenter(scribbles, features, forest)
        return future.predict_segmenter(features, forest)

    return fill
