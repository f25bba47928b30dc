"""Generated images that mislead a network which has seen only ordinary micrographs."""

import io

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from .generator import SIDE, Field, draw_radius, photographed
from .real import resized
from .shapes import generate_labels, log_uniform, pick, smooth_noise


def empty(rng, side, is_uneven=False):
    """Nothing but a camera's noise, uneven light and a file's rounding, at any magnification."""
    length = int(side / pick(rng, {log_uniform(rng, 0.5, 2.5): 2, 2: 1}))
    y, x = np.indices((length, length)) / length - rng.normal(0.5, 0.3, (2, 1, 1))
    light = max(is_uneven, pick(rng, {0: 3, 1: 1})) * log_uniform(rng, 1, 30) * rng.choice([-1, 1])
    light = light * (y**2 + x**2 if rng.random() < 0.6 else y)
    image = light[..., None] + rng.standard_normal((length, length, pick(rng, {1: 3, 3: 1})))
    kind = pick(rng, {"photons": 1, "smoothed": 1, "jpeg": 4, "plain": 0.5})
    if kind == "photons":
        image = rng.poisson(log_uniform(rng, 0.03, 3), image.shape)
    elif kind == "smoothed":
        image = gaussian_filter(image, log_uniform(rng, 0.6, 2.5), axes=(0, 1))
    elif kind == "jpeg":
        # Where JPEG leaves only flat squares, nobody could tell those from square objects.
        compressed = _as_jpeg(rng, 100 + image * log_uniform(rng, 1.2, 4))
        image = compressed if np.mean(np.diff(compressed, axis=1) != 0) > 0.2 else image
    return resized(image.astype(np.float32), (side, side)), np.zeros((side, side), np.int32)


def enlarged(rng, side):
    """Spots and small objects, as they are once an image is enlarged to suit them."""
    zoom = rng.uniform(1.2, 2.3)
    shape = pick(rng, {"round": 3, "ellipse": 2, "rod": 0.5})
    image, labels = _plain(rng, int(side / zoom), log_uniform(rng, 1.5, 5), shape)
    if rng.random() < 0.3:
        image = _as_jpeg(rng, 40 + image * log_uniform(rng, 30, 170))
    labels = resized(labels, (side, side), Image.Resampling.NEAREST)[..., 0]
    return resized(image.astype(np.float32), (side, side)), labels


def seamless(rng, side):
    """Evenly filled objects that touch with no seam, so that only their necks part them."""
    return _plain(rng, side, draw_radius(rng), pick(rng, {"round": 3, "ellipse": 1}), 0.15)


def hazy(rng, side):
    """Nuclei within thick tissue, among its blotches and the ghosts of those out of focus."""
    radius = draw_radius(rng)
    field, ghosts = (
        Field(
            rng,
            generate_labels(rng, side, radius, pick(rng, {"round": 1, "ellipse": 1}), 0.1),
            radius,
        )
        for _ in range(2)
    )
    haze = gaussian_filter(ghosts.body(), rng.uniform(0.3, 0.7) * radius) * rng.uniform(0, 0.45)
    haze += rng.uniform(0.03, 0.12) * field.noise(0.2, 1) + rng.uniform(0, 0.1) * field.noise(1, 4)
    image = field.body() * (1 - field.sometimes(0.3, 0.2, 0.6) * field.vacuoles())
    image = gaussian_filter(image + haze * (1 - 0.5 * field.mask), rng.uniform(0, 0.18, 2) * radius)
    return photographed(field, image[..., None], 0.8)


def grainy(rng, side):
    """Objects that differ from the background in nothing but their texture."""
    radius = log_uniform(rng, 6, 25)
    field = Field(
        rng, generate_labels(rng, side, radius, pick(rng, {"round": 1, "lobed": 1})), radius
    )
    grain = smooth_noise(rng, side, rng.uniform(0.4, 1.2)) * field.per_object(0.2)
    return photographed(field, (0.5 + 0.25 * field.mask * grain)[..., None], 0.15)


def drawn(rng, side):
    """Crystals, printed marks and masks: sharp, upright shapes, with little noise or none."""
    length = int(side / pick(rng, {log_uniform(rng, 0.4, 2): 2, 1: 1}))
    labels, radius = np.zeros((length, length), np.int32), log_uniform(rng, 2, 14)
    y, x = np.indices(labels.shape)
    power = pick(rng, {np.inf: 3, 2: 1})
    for number in range(1, int(log_uniform(rng, 8, 80))):
        reach = radius * rng.uniform(0.8, 1.3) * rng.permutation([1, pick(rng, {1: 2, 2: 1, 6: 1})])
        offsets = (np.stack([y, x], -1) - rng.integers(length, size=2)) / reach
        if not labels[(np.abs(offsets) < 1 + 2 / reach).all(-1)].any():
            labels[np.linalg.norm(offsets, power, -1) < 1] = number
    image = gaussian_filter(1.0 * (labels > 0), pick(rng, {0: 2, 0.7: 1})) * rng.choice([-1, 1])
    image += rng.normal(0, pick(rng, {0: 1, 0.03: 1, 0.1: 0.5}), image.shape)
    labels = resized(labels, (side, side), Image.Resampling.NEAREST)[..., 0]
    return resized(image.astype(np.float32), (side, side)), labels


def generate_pitfall(rng, side=SIDE):
    """Make one of these images, with its labels."""
    return pick(rng, {empty: 6, enlarged: 3, seamless: 6, drawn: 7, grainy: 1, hazy: 7})(rng, side)


def _plain(rng, side, radius, shape, overlap=None):
    field = Field(rng, generate_labels(rng, side, radius, shape, overlap), radius)
    if rng.random() < 0.5:  # A sparse field is mostly noise.
        kept = np.unique(field.labels)[1:][: rng.integers(2, 12)]
        field = Field(rng, field.labels * np.isin(field.labels, kept), radius)
    image = field.mask * field.per_object(field.sometimes(0.5, 0, 0.3))
    return photographed(field, (image if rng.random() < 0.5 else 1 - image)[..., None], 0.6)


def _as_jpeg(rng, image):
    file, pixels = io.BytesIO(), image.round().clip(0, 255).astype(np.uint8).squeeze()
    Image.fromarray(pixels).save(file, "JPEG", quality=int(rng.integers(60, 92)))
    return np.atleast_3d(np.asarray(Image.open(file)))
