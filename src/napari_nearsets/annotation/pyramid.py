"""An image described at several tile sizes, from single pixels to coarse textures."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Integers, Mask, Singles
from ..core.boxes import READ_SIDE, Box, blocks, grown
from ..core.errors import InputError
from ..core.filters import gaussian
from ..core.gaps import fill_gaps
from ..core.geometry import Geometry
from ..core.grid import tile_means
from ..core.picture import Picture, picture_from_bands
from ..core.progress import Progress, silent
from ..probes.description import describe
from ..probes.ridges import Ridges
from ..probes.selection import ProbeChoice, weights_of
from ..sets.quotient import class_numbers
from .edge_costs import EdgeCosts
from .outlines import LocalTones

WINDOWS = (1, 2, 4, 8, 16)
PATH_WINDOW = 4
"""The tiles over which a stroke's effect on its surroundings spreads."""

_DENOISING = 0.8  # σ, in tiles
_CONTEXT = {4: (100, 0.3), 8: (30, 0.5), 16: (10, 0.5)}  # for `EdgeCosts.smooth`
_TEXTURES_KEPT = 4  # of how many finer sizes
_PIXEL_LEVELS = {1: 256, 2: 128}  # by the number of bands; more bands get `_FEWEST_LEVELS`
_FEWEST_LEVELS = 64
_HALO, _MOST_HALO_PLANES = 128, 4
_BLOCK_PIXELS, _FEWEST_BLOCK_PLANES = 2**23, 4
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, 0, -1], [-0.5, 1, -0.5]], np.float32)


@dataclass(frozen=True)
class FeatureSettings:
    """How to describe an image. The fields are the keywords of `Propagator`."""

    window: int | None = None
    probes: dict[str, float] | None = None
    plain: bool = True

    @classmethod
    def of(cls, window: int | None, probes: ProbeChoice, plain: bool) -> "FeatureSettings":
        if probes is None:
            if not plain:
                raise InputError("Without the plain description, choose probes to describe by.")
            return cls(window)
        weights_of(probes)  # refuses unknown names now, and not at the first stroke
        names = [probes] if isinstance(probes, str) else probes
        return cls(
            window, dict(names) if isinstance(names, dict) else dict.fromkeys(names, 1.0), plain
        )

    @property
    def plain_windows(self) -> tuple[int, ...]:
        if self.window is None or not self.plain:
            return WINDOWS * self.plain
        return (min(WINDOWS, key=lambda at: abs(math.log(at / (self.window or 1)))),)

    @property
    def windows(self) -> tuple[int, ...]:
        """That of each scale: the plain ones, and then that of the chosen probes."""
        return self.plain_windows + (self.window or PATH_WINDOW,) * bool(self.probes)


@dataclass(frozen=True, eq=False)
class Scale:
    """The features of a block's tiles at one size."""

    window: int
    table: Singles
    """(features, rows): a row for each tile or, with `classes`, for each class."""
    shape: tuple[int, ...]
    classes: Integers | None = None
    """Each tile's row. Pixels fall into few classes, so each class is classified only once."""

    def at(self, pixels: Integers) -> Singles:
        """The (features, pixels) at some (axes, pixels) positions."""
        *plane, y, x = pixels
        tiles = np.ravel_multi_index((*plane, y // self.window, x // self.window), self.shape)
        return self.table[:, tiles if self.classes is None else self.classes[tiles]]

    def as_maps(self, per_row: Singles) -> Singles:
        per_tile = per_row if self.classes is None else per_row.take(self.classes, -1)
        return per_tile.reshape(len(per_row), *self.shape)


@dataclass(frozen=True, eq=False)
class Pyramid:
    """All that classifying needs to know of one block of an image."""

    scales: tuple[Scale, ...]
    edges: EdgeCosts
    """At `PATH_WINDOW`."""
    tones: LocalTones
    missing: Mask

    @classmethod
    def of(
        cls, picture: Picture, settings: FeatureSettings, progress: Progress = silent
    ) -> "Pyramid":
        picture = picture.loaded()
        tones = picture.scaled(np.float32)
        missing = np.isnan(tones[0])
        tones = fill_gaps(tones, missing)
        textures: list[Singles] = []
        scales, edges = [], {}
        for window in WINDOWS:
            progress(1 - 1 / window)
            geometry = picture.geometry.coarser(window, window)
            if window > 1:
                tones = tile_means(tones, 2)
                textures = [tile_means(at, 2) if window > 2 else at for at in textures]
            smooth = gaussian(tones, _DENOISING, geometry.steps)
            colours = np.tensordot(_OPPONENTS, smooth, 1) if picture.kind == "colour" else smooth
            if window == 1:
                local = LocalTones.of(colours, geometry)
            finer = [gaussian(at, _DENOISING, geometry.steps) for at in textures[-_TEXTURES_KEPT:]]
            # Those of single pixels are only ever used as means over the next tiles, so they need
            # no denoising, which would wipe out the finest grain.
            bands = tones if window == 1 else smooth
            greys = bands.mean(axis=0, keepdims=True) if picture.kind == "colour" else bands
            textures.append(_ridges(greys, geometry, 2 if window == 1 else 1))
            if window in _CONTEXT:
                edges[window] = EdgeCosts.of(colours, geometry.steps)
            if window not in settings.plain_windows:
                continue
            if window == 1:
                scales.append(_pixel_classes(smooth, colours))
                continue
            maps = np.concatenate([colours, *finer] + textures[-1:] * (window == 2))
            maps = edges[window].smooth(maps, *_CONTEXT[window]) if window in _CONTEXT else maps
            scales.append(Scale(window, maps.reshape(len(maps), -1), maps.shape[1:]))
        if settings.probes:
            window = settings.windows[-1]
            maps = describe(
                picture, window=window, probes=settings.probes, progress=progress
            ).maps()
            scales.append(Scale(window, maps.reshape(len(maps), -1), maps.shape[1:]))
        return cls(tuple(scales), edges[PATH_WINDOW], local, missing)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.missing.shape


def _ridges(greys: Singles, geometry: Geometry, window: int) -> Singles:
    picture = picture_from_bands(list(greys), "channels", geometry).with_range((0, 1))
    return describe(picture, window=window, probes=[at.name for at in Ridges.probes]).maps()


def _pixel_classes(tones: Singles, features: Singles) -> Scale:
    """The quotient set of the pixels by their tones, with the mean features of each class."""
    levels = _PIXEL_LEVELS.get(len(tones), _FEWEST_LEVELS)
    classes, _ = class_numbers(tones.reshape(len(tones), -1).T, [levels] * len(tones))
    rows = classes.astype(np.intp) - 1
    means = [np.bincount(rows, feature.ravel()) for feature in features] / np.bincount(rows)
    return Scale(1, means.astype(np.float32), tones.shape[1:], classes - 1)


def block_shape(picture: Picture) -> tuple[int, ...]:
    """That of the blocks in which an image is classified, whether or not it is in memory."""
    area = math.prod(min(length, READ_SIDE) for length in picture.shape[-2:])
    depth = max(_FEWEST_BLOCK_PLANES, _BLOCK_PIXELS // area)
    return (*(depth if name == "z" else 1 for name in picture.axes[:-2]), READ_SIDE, READ_SIDE)


def cores(picture: Picture) -> Iterator[Box]:
    return blocks(picture.shape, block_shape(picture))


def with_halo(core: Box, picture: Picture) -> Box:
    """A block with as much of its surroundings as its features depend on."""
    planes = [min(math.ceil(_HALO / step), _MOST_HALO_PLANES) for step in picture.geometry.steps]
    *depth, rows, columns = grown(core, (*planes[:-2], _HALO, _HALO), picture.shape)
    # Its tiles must be those of the whole image.
    return (*depth, *(slice(at.start - at.start % WINDOWS[-1], at.stop) for at in (rows, columns)))
