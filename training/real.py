"""The real micrographs that the network is trained on, and random crops of them."""

from pathlib import Path

import numpy as np
from PIL import Image

from napari_nearsets.probes.unet.targets import depths

from .generator import SIDE, draw_radius
from .shapes import pick

# Only these sets have a licence that allows shipping what is fitted on them.
REAL_SETS = {"nuclei": 5, "nuclei-stained": 3, "tnbc": 5, "axons": 3, "powder": 1.5, "pebbles": 2.5}


def first_half(folder):
    """Yield (image, labels) for the half of a set that may be fitted and tuned on."""
    paths = sorted(Path(folder, "images").iterdir())
    is_older = folder.name in ("nuclei", "nuclei-stained", "histology", "glands")
    for path in paths[::2] if is_older else paths[: len(paths) // 2]:
        labels = Image.open(folder / "labels" / path.name)
        yield np.array(Image.open(path)), np.array(labels).astype(np.int32)


def resized(array, shape, method=Image.Resampling.BILINEAR):
    """Resample the first two axes of a float32 or int32 array, without aliasing."""
    planes = np.moveaxis(np.atleast_3d(array), -1, 0)
    return np.stack([Image.fromarray(p).resize(tuple(shape[::-1]), method) for p in planes], -1)


def with_radius(image, labels):
    """Add the median inscribed radius of the objects to an image and its labels."""
    return image, labels, float(np.median(depths(labels)[1][np.unique(labels[labels > 0])]))


def real_example(rng, sets):
    """Cut a part of a real image at a random scale and contrast."""
    examples = sets[pick(rng, REAL_SETS)]
    image, labels, radius = examples[rng.integers(len(examples))]
    zoom = min(3, draw_radius(rng) / radius) * np.exp(rng.normal(0, 0.1, 2))
    extent = np.minimum(labels.shape, SIDE / zoom).astype(int)
    corner = rng.integers(np.array(labels.shape) - extent + 1)
    box = tuple(map(slice, corner, corner + extent))
    shape = np.maximum(extent * zoom, 96).astype(int)
    image = resized(image[box].astype(np.float32), shape)
    image = (image / max(image.max(), 1)) ** np.exp(rng.normal(0, 0.25))
    if image.shape[-1] == 3:
        image = image @ (np.eye(3) + rng.normal(0, 0.12, (3, 3)))
    image = image + rng.normal(0, rng.uniform(0, 0.15) * image.std(), image.shape)
    return image, resized(labels[box], shape, Image.Resampling.NEAREST)[..., 0]
