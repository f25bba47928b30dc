"""Bringing pictures to a working size."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..runtime.progress import Progress, part, silent
from ..runtime.threads import run_each
from .arrays import check_pixel_count
from .blocks import READ_SIDE, Plane, Region
from .grid import TileGrid, tile_means
from .picture import Picture


def shape_within(shape: tuple[int, ...], pixels: float) -> tuple[int, int]:
    """Height and width in the same proportions, with about that many pixels but never more."""
    height, width = shape[-2:]
    factor = min(1.0, math.sqrt(pixels / (height * width)))
    return max(1, round(height * factor)), max(1, round(width * factor))


def resized(picture: Picture, shape: tuple[int, int], progress: Progress = silent) -> Picture:
    """The picture in memory, with each plane resampled to `shape`."""
    if picture.shape[-2:] == shape:
        return picture.loaded()
    check_pixel_count(picture.shape)
    planes = list(np.ndindex(*picture.shape[:-2]))
    bands = np.empty((len(picture.bands), *picture.shape[:-2], *shape), np.float32)
    for done, plane in enumerate(planes):
        share = part(progress, done / len(planes), (done + 1) / len(planes))
        bands[:, *plane] = _resampled(picture[plane], shape, share)
    return replace(picture, bands=tuple(bands), ranges=((0.0, 1.0),) * len(bands), alpha=None)


def _resampled(
    picture: Picture, shape: tuple[int, int], progress: Progress
) -> list[NDArray[np.float32]]:
    """The bands of one plane, scaled to [0, 1]."""
    # Averaging whole blocks first lets a huge or lazy picture pass through in pieces.
    height, width = picture.shape
    step = max(1, min(height // shape[0], width // shape[1]) // 3)
    grid = TileGrid(picture.shape, step)
    coarse = np.empty((len(picture.bands), *grid.shape), np.float32)

    def average(piece: tuple[Plane, Region, Region]) -> None:
        _, pixels, tiles = piece
        for band, out in zip(picture[pixels].scaled(), coarse, strict=True):
            out[tiles] = band if step == 1 else tile_means(band, step)

    run_each(average, list(grid.regions(READ_SIDE)), progress)

    def resample(plane: NDArray[np.float32]) -> NDArray[np.float32]:
        box = (0, 0, width / step, height / step)
        return np.asarray(Image.fromarray(plane).resize(shape[::-1], Image.Resampling.BICUBIC, box))

    gaps = np.isnan(coarse[0])
    if not gaps.any():
        return list(map(resample, coarse))
    cover = resample((~gaps).astype(np.float32))
    cover = np.where(cover < 0.5, np.nan, cover)
    return [resample(np.nan_to_num(band)) / cover for band in coarse]
