"""Bringing pictures to a working size."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .arrays import shape_text
from .grid import READ_SIDE, TileGrid, tile_means
from .picture import Picture


def shape_within(shape: tuple[int, ...], pixels: float) -> tuple[int, int]:
    """Height and width in the same proportions, with about that many pixels but never more."""
    height, width = shape[-2:]
    factor = min(1.0, math.sqrt(pixels / (height * width)))
    return max(1, round(height * factor)), max(1, round(width * factor))


def one_plane(picture: Picture) -> Picture:
    """The picture, if it is no stack."""
    if math.prod(picture.shape[:-2]) > 1:
        raise ValueError(
            f"This needs one plane, but the image is a stack of {shape_text(picture.shape)}. "
            "Choose a plane."
        )
    return picture[(0,) * (len(picture.shape) - 2)]


def resized(picture: Picture, shape: tuple[int, int]) -> Picture:
    """A picture of one plane resampled to `shape`, in memory and scaled to [0, 1] already."""
    picture = one_plane(picture)
    if picture.shape == shape:
        return picture.loaded()
    # Averaging whole blocks first lets a huge or lazy picture pass through in pieces.
    height, width = picture.shape
    step = max(1, min(height // shape[0], width // shape[1]) // 3)
    grid = TileGrid(picture.shape, step)
    coarse = np.empty((len(picture.bands), *grid.shape), np.float32)
    for _, pixels, tiles in grid.regions(READ_SIDE):
        for band, out in zip(picture[pixels].scaled(), coarse, strict=True):
            out[tiles] = band if step == 1 else tile_means(band, step)

    def resample(plane: NDArray[np.float32]) -> NDArray[np.float32]:
        box = (0, 0, width / step, height / step)
        return np.asarray(Image.fromarray(plane).resize(shape[::-1], Image.Resampling.BICUBIC, box))

    gaps = np.isnan(coarse[0])
    if gaps.any():
        cover = resample((~gaps).astype(np.float32))
        cover = np.where(cover < 0.5, np.nan, cover)
        bands = tuple(resample(np.nan_to_num(band)) / cover for band in coarse)
    else:
        bands = tuple(map(resample, coarse))
    return replace(picture, bands=bands, ranges=((0.0, 1.0),) * len(bands), alpha=None)
