"""Running the object network over a plane or a volume, at one magnification."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.special import expit

from ...core.arrays import Singles
from ...core.boxes import Box, blocks, grown, within
from ...core.filters import gaussian
from ...core.progress import Progress, each, part, silent
from ...core.resampling import resize_space
from ...core.threads import one_blas_thread, run_each
from .inputs import network_inputs
from .network import STRIDE, Network
from .targets import MAPS, RADIUS

_TILE, _HALO = (320, 1024), 24
_STREAKS = 0.7
_TALL, _TALL_SHARE = 2, 0.1  # A column of foreground is tall from so many radii on.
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

    A volume's are those of its planes, or their mean with those of its upright sections. They have
    no more planes than the volume: see `working_steps`.
    """
    shape = working_shape(scaled.shape[1:], steps, zoom)
    if len(shape) == 2:
        return _plane_maps(network, resize_space(scaled, shape), progress)
    total = _stack_maps(network, scaled, shape, 0, part(progress, 0, 0.2))
    steps = working_steps(steps, zoom)
    if not _needs_cross_sections(total[0], steps[0]):
        return total
    for axis, share in each((1, 2), part(progress, 0.2, 1)):
        total += _stack_maps(network, scaled, shape, axis, share)
    # Each section was done by itself, which leaves streaks along the others.
    return gaussian(total / 3, _STREAKS, steps)


def working_steps(steps: Sequence[float], zoom: float) -> tuple[float, ...]:
    """Give the distances between the pixels of `object_maps`, in working pixels."""
    return (*(max(1, step * zoom) for step in steps[:-2]), 1, 1)


def _needs_cross_sections(foreground: Singles, plane_step: float) -> bool:
    """Tell whether objects may touch from plane to plane, which only upright sections can show.

    Those take four times as long as the planes, and a single layer of cells gains nothing by them.
    Sections through a thin stack, or through planes that lie a radius apart, show no objects.
    """
    if len(foreground) * plane_step < 3 * RADIUS or plane_step >= RADIUS:
        return False
    mask, height = foreground[:, ::4, ::4] > 0.5, math.ceil(_TALL * RADIUS / plane_step)
    return bool(ndimage.grey_opening(mask, (height, 1, 1)).sum() > _TALL_SHARE * mask.sum())


def _stack_maps(
    network: Network, scaled: Singles, shape: Sequence[int], axis: int, progress: Progress
) -> Singles:
    """Compute a volume's maps from its sections across one axis, each seen in square pixels."""
    maps = np.empty((len(MAPS), min(shape[0], scaled.shape[1]), *shape[1:]), np.float32)
    out, sides = np.moveaxis(maps, 1 + axis, 1), [*shape[:axis], *shape[axis + 1 :]]
    count = min(scaled.shape[1 + axis], -(-shape[axis] // _SECTION_STEP))
    sections = resize_space(np.moveaxis(scaled, 1 + axis, 1), (count, *out.shape[2:]))

    def maps_of(section: Singles) -> Singles:
        return resize_space(_plane_maps(network, resize_space(section, sides)), section.shape[1:])

    each_section = run_each(maps_of, list(sections.swapaxes(0, 1)), progress)
    for number, values in enumerate(out):
        values[:] = resize_space(np.stack([it[number] for it in each_section]), values.shape)
    return maps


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
