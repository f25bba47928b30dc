"""Carrying values from one grid of pixels to another: by interpolation, or as labels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .arrays import AnyArray, Floats, Singles, check_fits
from .boxes import BLOCK_SIDE, READ_SIDE, Box, assemble, box_shape, read_box
from .grid import TileGrid
from .picture import Picture
from .progress import Progress, each, silent
from .threads import run_each


def shape_with_area(shape: Sequence[int], pixels: float) -> tuple[int, int]:
    """Give a height and a width in the same proportions, with about that many pixels.

    >>> shape_with_area((256, 384), 128 * 192), shape_with_area((30, 20), 128 * 192)
    ((128, 192), (192, 128))
    """
    factor = math.sqrt(pixels / math.prod(shape[-2:]))
    height, width = (max(1, round(min(pixels, length * factor))) for length in shape[-2:])
    return height, width


def resize(
    planes: NDArray[Any],
    shape: Sequence[int],
    extent: Sequence[float] | None = None,
    method: Image.Resampling = Image.Resampling.BILINEAR,
) -> Singles:
    """Interpolate each plane of (..., height, width) to `shape`, averaging where it shrinks.

    The result covers `extent` of the old pixels, down and across. Their border repeats beyond them.
    """
    down, across = planes.shape[-2:] if extent is None else extent
    beyond = np.ceil(np.subtract((down, across), planes.shape[-2:])).astype(int).clip(0)
    if beyond.any():
        planes = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(0, n) for n in beyond], "edge")
    out = np.empty((*planes.shape[:-2], *shape), np.float32)
    for index in np.ndindex(*planes.shape[:-2]):
        image = Image.fromarray(planes[index].astype(np.float32, copy=False))
        out[index] = np.asarray(image.resize((shape[1], shape[0]), method, (0, 0, across, down)))
    return out


def resize_space(values: NDArray[Any], shape: Sequence[int]) -> Singles:
    """Interpolate the last two or three axes to `shape`, averaging where they shrink."""
    if values.shape[-2:] != tuple(shape[-2:]):
        values = resize(values, shape[-2:])
    if len(shape) == 3 and values.shape[-3] != shape[0]:
        weights = resize(np.eye(values.shape[-3]), (shape[0], values.shape[-3]))
        flat = weights @ values.reshape(*values.shape[:-2], -1)
        values = flat.reshape(*values.shape[:-3], *shape)
    return values.astype(np.float32, copy=False)


def nearest(labels: NDArray[Any], shape: Sequence[int]) -> NDArray[Any]:
    """Resample the last axes to `shape`, giving each pixel the value under its middle."""
    for axis, length in enumerate(shape, -len(shape)):
        if length != labels.shape[axis]:
            places = (np.arange(length) + 0.5) * (labels.shape[axis] / length)
            labels = labels.take(places.astype(np.intp), axis)
    return labels


def resized(picture: Picture, shape: tuple[int, int], progress: Progress = silent) -> Picture:
    """Resample each plane of a picture to `shape`, in memory."""
    if picture.shape[-2:] == shape:
        return picture.loaded()
    check_fits(picture.shape)
    bands = np.empty((len(picture.bands), *picture.shape[:-2], *shape), np.float32)
    for plane, share in each([*np.ndindex(picture.shape[:-2])], progress):
        bands[:, *plane] = _resized_plane(picture[plane], shape, share)
    geometry = picture.geometry.coarser(*np.divide(picture.shape[-2:], shape).tolist())
    return replace(picture, bands=tuple(bands), geometry=geometry, alpha=None).with_range((0, 1))


def _resized_plane(picture: Picture, shape: tuple[int, int], progress: Progress) -> Singles:
    # Averaging tiles first lets a huge or lazy picture pass through in blocks.
    grid = TileGrid(picture.shape, max(1, int(min(np.floor_divide(picture.shape, shape))) // 3))
    coarse = np.empty((len(picture.bands), *grid.shape), np.float32)

    def average(box: Box) -> None:
        pixels = picture[box]
        coarse[:, *grid.tiles_of(box)] = (
            pixels.tile_means(grid.window) if grid.window > 1 else pixels.scaled(np.float32)
        )

    run_each(average, list(grid.blocks(READ_SIDE if picture.is_lazy else BLOCK_SIDE)), progress)
    how = shape, np.divide(picture.shape, grid.window).tolist(), Image.Resampling.BICUBIC
    gaps = np.isnan(coarse[0])
    if not gaps.any():
        return resize(coarse, *how)
    cover = resize(~gaps, *how)
    cover[cover < 0.5] = np.nan
    return resize(np.nan_to_num(coarse), *how) / cover


def resample_labels(
    labels: AnyArray, to_labels: Floats, shape: tuple[int, ...], *, lazy: bool = False
) -> AnyArray:
    """Give each pixel of an array of `shape` the nearest label, or 0 beyond the labels.

    `to_labels` is the homogeneous matrix from the new array's indices to those of `labels`.
    Where the two grids are the same, the result is a view.
    """
    same_steps = labels.ndim == len(shape) and np.allclose(to_labels, np.eye(len(shape) + 1))
    if same_steps and all(np.greater_equal(labels.shape, shape)):
        return labels[tuple(map(slice, shape))]
    return assemble(lambda box: _nearest(labels, to_labels, box), shape, labels.dtype, lazy=lazy)


def _nearest(labels: AnyArray, to_labels: Floats, box: Box) -> NDArray[Any]:
    steps = np.ix_(*(np.arange(span.start, span.stop) for span in box))
    inside: Any = True
    indices, needed = [], []
    for row, length in zip(to_labels[:-1], labels.shape, strict=True):
        # Terms that are zero are left out, so that unrotated axes stay one-dimensional.
        terms = (f * step for f, step in zip(row, steps, strict=False) if abs(f) > 1e-12)
        # A pixel on a border goes to the earlier label, so that scale 2 repeats each label twice.
        nearest = np.ceil(row[-1] + sum(terms) - 0.5 - 1e-6).astype(np.int64)
        inside = inside & (nearest >= 0) & (nearest < length)
        nearest = nearest.clip(0, length - 1)
        needed.append(slice(int(nearest.min()), int(nearest.max()) + 1))
        indices.append(nearest - nearest.min())
    return np.broadcast_to(read_box(labels, tuple(needed))[tuple(indices)] * inside, box_shape(box))
