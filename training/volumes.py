"""Generated stacks of nuclei. The network sees only planes, but the fit must know these."""

import numpy as np
from scipy import ndimage, spatial

from .shapes import log_uniform


def generate_volume(rng, side=56):
    """Make a stack, its labels, and the spacing along each axis."""
    radius, step = rng.uniform(4.5, 10), int(rng.integers(1, 5))
    centres, gap = [], radius * rng.uniform(1.6, 3)
    for point in rng.uniform(-5, side + 5, (int(log_uniform(rng, 5, 1500)), 3)):
        if all(np.linalg.norm(point - other) > gap for other in centres):
            centres.append(point)

    def noise(sigma):
        values = ndimage.gaussian_filter(rng.standard_normal((side,) * 3, np.float32), sigma)
        return values / values.std()

    places = np.indices((side,) * 3) + [
        noise(radius) * rng.uniform(0, 0.25) * radius for _ in "zyx"
    ]
    distances, nearest = spatial.cKDTree([*centres, (-999,) * 3]).query(
        np.moveaxis(places, 0, -1), 2
    )
    inner, nearest = distances[..., 0], nearest[..., 0]
    radii, gains = np.exp(rng.normal(0, [[0.15], [rng.uniform(0, 0.5)]], (2, len(centres) + 1)))
    labels = ((nearest + 1) * (inner < radius * radii[nearest])).astype(np.int32)
    seams = 1 - rng.uniform(0, 0.7) * np.exp((inner - distances[..., 1]) / 1.5)
    image = (labels > 0) * gains[nearest] * seams * np.exp(rng.uniform(0, 0.3) * noise(1))
    image += rng.uniform(0, 0.2) * noise(radius * rng.uniform(0.3, 2))
    image = ndimage.gaussian_filter(image, (step * rng.uniform(0.5, 1), 0.8, 0.8))[::step]
    image += rng.normal(0, log_uniform(rng, 0.03, 0.6), image.shape)
    return image, labels[::step], (step, 1, 1)
