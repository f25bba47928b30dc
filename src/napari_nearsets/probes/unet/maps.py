"""Running the object network over a plane or a volume, at one magnification."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from ...core.arrays import Singles
from ...core.boxes import Box, blocks, grown, within
from ...core.filters import gaussian
from ...core.progress import Progress, each, silent
from ...core.resampling import resize_space
from ...core.threads import one_blas_thread, run_each
from .inputs import network_inputs
from .network import STRIDE, Network
from .targets import MAPS, RADIUS

_TILE, _HALO = (320, 1024), 24
_STREAKS = 0.7
_SECTION_STEP = 2  # The sections of a volume lie at least so many working pixels apart.


def working_shape(shape: Sequence[int], steps: Sequence[float], zoom: float) -> tuple[int, ...]:
    """Give the shape of an image in square pixels, of which `zoom` span its finest."""
    return tuple(max(1, round(n * step * zoom)) for n, step in zip(shape, steps, strict=True))


def object_maps(
    network: Network,
    scaled: Singles,
    steps: Sequence[float],
    zoom: float,
    progress: Progress = silent,
) -> Singles:
    """Compute the `MAPS` of what `Levels.scaled` gives, as (4, *working_shape).

    A volume's are the mean over its sections along each of its `section_axes`.
    """
    shape = working_shape(scaled.shape[1:], steps, zoom)
    if len(shape) == 2:
        return _plane_maps(network, resize_space(scaled, shape), progress)
    total, axes = np.zeros((len(MAPS), *shape), np.float32), section_axes(shape, steps[0] * zoom)
    for axis, share in each(axes, progress):
        sides = shape[:axis] + shape[axis + 1 :]
        count = min(scaled.shape[1 + axis], -(-shape[axis] // _SECTION_STEP))
        sections = resize_space(np.moveaxis(scaled, 1 + axis, 1), (count, *sides)).swapaxes(0, 1)
        maps = run_each(lambda plane: _plane_maps(network, plane), list(sections), share)
        for number, out in enumerate(np.moveaxis(total, 1 + axis, 1)):
            out += resize_space(np.stack([section[number] for section in maps]), out.shape)
    total /= len(axes)
    # Each section was done by itself, which leaves streaks along the others.
    return gaussian(total, _STREAKS, (1, 1, 1))


def section_axes(shape: Sequence[int], plane_step: float) -> range:
    """Choose the axes across which a volume is cut, from its working shape and its planes' step.

    Sections through a thin stack, or through planes that lie a radius apart, show no objects.
    """
    return range(3 if shape[0] >= 3 * RADIUS and plane_step < RADIUS else 1)


def _plane_maps(network: Network, plane: Singles, progress: Progress = silent) -> Singles:
    shape, inputs = plane.shape[1:], network_inputs(plane)
    inputs = np.pad(inputs, [*((0, -length % STRIDE) for length in shape), (0, 0)], "symmetric")
    maps = np.empty((len(MAPS), *inputs.shape[:2]), np.float32)
    counts = -(-np.array(maps.shape[1:]) // _TILE)
    sides = (-(-np.array(maps.shape[1:]) // (counts * STRIDE)) * STRIDE).tolist()

    def run(tile: Box) -> None:
        padded = grown(tile, _HALO, maps.shape[1:])
        maps[:, *tile] = np.moveaxis(network(inputs[padded][None])[0][within(tile, padded)], -1, 0)

    with one_blas_thread():
        run_each(run, list(blocks(maps.shape[1:], sides)), progress)
    expit(maps[:3], out=maps[:3])
    return np.ascontiguousarray(maps[:, : shape[0], : shape[1]])
