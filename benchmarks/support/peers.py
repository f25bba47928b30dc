"""The methods that a user might pick instead, where more than one benchmark needs them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import color, feature, segmentation
from sklearn.ensemble import RandomForestClassifier


def forest_features(image: np.ndarray) -> np.ndarray:
    """ilastik's kind: intensity, edges and texture at σ 0.7 to 11.2, of the standardised image."""
    standard = ((image - image.mean()) / image.std()).astype(np.float32)
    is_colour = image.ndim == 3 and image.shape[-1] == 3
    return feature.multiscale_basic_features(
        standard, sigma_min=0.7, sigma_max=11.2, channel_axis=-1 if is_colour else None, workers=1
    )


def fit_forest(features: list[np.ndarray], strokes: list[np.ndarray]) -> Callable:
    """From features to labels, by 100 trees."""
    rows = np.concatenate([own[at > 0] for own, at in zip(features, strokes, strict=True)])
    labels = np.concatenate([at[at > 0] for at in strokes])
    trees = RandomForestClassifier(100, random_state=0).fit(rows, labels)
    return lambda own: trees.predict(own.reshape(-1, own.shape[-1])).reshape(own.shape[:-1])


def forest(image: np.ndarray) -> Callable:
    """From strokes to labels, with the work on the image done once. Painted pixels stay."""
    features = forest_features(image)
    return lambda strokes: np.where(strokes, strokes, fit_forest([features], [strokes])(features))


def watershed(image: np.ndarray) -> Callable:
    """From strokes to labels, on the gradient of Lab at σ 4 with chroma doubled."""
    bands = np.moveaxis(color.rgb2lab(image) * [1, 2, 2], -1, 0) if image.ndim == 3 else [image / 1]
    gradient = np.sqrt(sum(ndimage.gaussian_gradient_magnitude(band, 4) ** 2 for band in bands))
    return lambda scribbles: segmentation.watershed(gradient, scribbles)


def histograms(paths: list[Path]) -> np.ndarray:
    """Give the roots of 16 × 4 × 4 bins of HSV, whose products rank as Hellinger's does."""
    rows = []
    for path in paths:
        hsv = np.asarray(Image.open(path).convert("HSV")).reshape(-1, 3).astype(int)
        hue, saturation, value = (hsv * (16, 4, 4) >> 8).T
        rows.append(np.bincount(16 * hue + 4 * saturation + value, minlength=256) / len(hsv))
    return np.sqrt(rows)
