"""The maps that the object network is taught to give, and the loss by which it learns them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...core.arrays import Singles
from ...core.filters import depth_of, inner_pixels

MAPS = ("foreground", "depth", "border", "size")
RADIUS = 6.5  # The network works best where objects have about this inscribed radius, in pixels.


def depths(labels: NDArray[Any], steps: Sequence[float] | None = None) -> tuple[Singles, Singles]:
    """Measure each pixel's distance to its object's outline, and each label's inscribed radius.

    The edge of the image is no outline, since an object may go on beyond it.
    """
    steps, is_object = steps or (1,) * labels.ndim, labels > 0
    depth = depth_of(inner_pixels(labels, steps), steps)
    depth[is_object] += 0.7
    radii = np.full(int(labels.max()) + 1, 0.7, np.float32)
    np.maximum.at(radii, labels[is_object], depth[is_object])
    return depth, radii


def targets(labels: NDArray[Any]) -> Singles:
    """Compute the four `MAPS` of a plane of labels, as (height, width, 4).

    The depth is the distance to the object's outline over its inscribed radius. The border is the
    outermost pixels of each object: where the depth dips without one, a cell only has a neck. The
    size is log2 of the inscribed radius over `RADIUS`.
    """
    depth, radii = depths(labels)
    inside, radius = labels > 0, radii[labels]
    maps = [inside, depth / radius, inside & (depth < 1), np.log2(radius / RADIUS)]
    return np.stack(maps, -1, dtype=np.float32)


def loss_gradient(outputs: Singles, wanted: Singles) -> Singles:
    """Differentiate each pixel's loss by the network's outputs, whose first three are logits.

    The loss is the cross-entropy of the first three maps, the squared error of the depth, and
    Huber's loss of the size within objects.
    """
    gradient = expit(outputs)
    depth = gradient[..., 1].copy()
    gradient -= wanted
    inside, size = wanted[..., 0], wanted[..., 3]
    # A small object counts as much in F1 as a large one, so its few pixels weigh more.
    weight = 1 + inside * np.exp2(-size).clip(0.3, 2)
    gradient[..., 0] *= 1 + 0.3 * inside
    gradient[..., 1] *= weight * (1 + 12 * depth * (1 - depth))
    gradient[..., 2] *= weight
    gradient[..., 3] = 0.5 * inside * ((outputs[..., 3] - size) / 0.3).clip(-1, 1)
    return np.asarray(gradient)
