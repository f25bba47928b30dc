"""An image described at several tile sizes, from single pixels to coarse textures."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..core.arrays import Integers, Mask, Singles
from ..core.boxes import READ_SIDE, Box, blocks, box_at, grown
from ..core.cache import Cache, fingerprint
from ..core.errors import InputError
from ..core.filters import gaussian
from ..core.gaps import fill_gaps
from ..core.geometry import Geometry
from ..core.grid import tile_means
from ..core.picture import Picture, picture_from_bands
from ..core.progress import Progress, silent
from ..describing import describe
from ..probes.custom import UNVERSIONED
from ..probes.derivatives import Ridges
from ..probes.selection import ProbeChoice, family_keys, weights_of, with_weights
from ..sets.quotient import class_numbers
from .edge_costs import EdgeCosts
from .outlines import LocalIntensities

Value = TypeVar("Value")

WINDOWS = (1, 2, 4, 8, 16)
PATH_WINDOW = 4
"""The tiles over which a stroke's effect on its surroundings spreads."""

_DENOISING = 0.8  # This σ is in tiles.
_CONTEXT = {4: (100, 0.3), 8: (30, 0.5), 16: (10, 0.5)}  # These go to `EdgeCosts.smooth`.
_PIXEL_LEVELS = {1: 256, 2: 128}  # More than two bands get `_FEWEST_LEVELS` each.
_FEWEST_LEVELS = 64
_HALO, _MOST_HALO_PLANES = 128, 4
_BLOCK_PIXELS, _FEWEST_BLOCK_PLANES = 2**23, 4
_FINGERPRINT_REACH = 128
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, 0, -1], [-0.5, 1, -0.5]], np.float32)


@dataclass(frozen=True)
class FeatureSettings:
    """How to describe an image. The fields are the keywords of `Propagator`."""

    window: int | None = None
    probes: dict[str, float] | None = None
    plain: bool = True

    @classmethod
    def of(cls, window: int | None, probes: ProbeChoice, plain: bool) -> "FeatureSettings":
        weights = None if probes is None else with_weights(probes)
        if weights is not None:
            weights_of(weights)  # This refuses unknown names now, and not at the first stroke.
        elif not plain:
            raise InputError("Without the plain description, choose probes to describe by.")
        return cls(window and int(window), weights, plain)

    @property
    def keys(self) -> tuple[str, ...]:
        """The keys of the chosen probes' families, as they are registered now."""
        return family_keys(self.probes or ())

    @property
    def lasting_keys(self) -> tuple[str, ...]:
        """The part of `keys` that holds in another process."""
        return tuple(key.partition(UNVERSIONED)[0] for key in self.keys)

    @property
    def plain_windows(self) -> tuple[int, ...]:
        if self.window is None or not self.plain:
            return WINDOWS * self.plain
        return (min(WINDOWS, key=lambda side: abs(math.log(side / (self.window or 1)))),)

    @property
    def windows(self) -> tuple[int, ...]:
        """The tile size of each scale: the plain ones, and then that of the chosen probes."""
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

    def of_pixels(self, pixels: Integers) -> Singles:
        """Give the (features, pixels) at some (axes, pixels) positions."""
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
    """The edges between the tiles of `PATH_WINDOW`."""
    local: LocalIntensities
    missing: Mask

    @classmethod
    def of(
        cls, picture: Picture, settings: FeatureSettings, progress: Progress = silent
    ) -> "Pyramid":
        picture = picture.loaded()
        intensities = picture.scaled(np.float32)
        missing = np.isnan(intensities[0])
        intensities = fill_gaps(intensities, missing)
        textures: list[Singles] = []
        scales, edges = [], {}
        for window in WINDOWS:
            progress(1 - 1 / window)
            geometry = picture.geometry.coarser(window, window)
            if window > 1:
                intensities = tile_means(intensities, 2)
                textures = [tile_means(maps, 2) if window > 2 else maps for maps in textures]
            smooth = gaussian(intensities, _DENOISING, geometry.steps)
            colours = np.tensordot(_OPPONENTS, smooth, 1) if picture.kind == "colour" else smooth
            if window == 1:
                local = LocalIntensities.of(colours, geometry)
            finer = [gaussian(maps, _DENOISING, geometry.steps) for maps in textures]
            # The ridges of single pixels are only used as means over the next tiles, so they need
            # no denoising, which would wipe out the finest grain.
            bands = intensities if window == 1 else smooth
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


@dataclass(frozen=True, eq=False)
class Features:
    """An image that is described a block at a time. With a `cache`, each is described once."""

    picture: Picture
    settings: FeatureSettings
    cache: Cache | None = None

    def around(self, core: Box, progress: Progress = silent) -> tuple[Box, Pyramid]:
        """Describe a box with as much of its surroundings as its features depend on."""
        steps = self.picture.geometry.steps[:-2]
        planes = [min(math.ceil(_HALO / step), _MOST_HALO_PLANES) for step in steps]
        *depth, rows, columns = grown(core, (*planes, _HALO, _HALO), self.picture.shape)
        # The block's tiles must be those of the whole image.
        box = (*depth, *(slice(s.start - s.start % WINDOWS[-1], s.stop) for s in (rows, columns)))
        return box, self._kept(box, lambda: Pyramid.of(self.picture[box], self.settings, progress))

    def fingerprint(self) -> str:
        """Name the image by its shape, its statistics and its middle, which are quick to read."""
        picture, shape = self.picture, self.picture.shape
        middle = grown(box_at([length // 2 for length in shape]), _FINGERPRINT_REACH, shape)
        spreads = picture.intensity.spreads
        return self._kept(None, lambda: fingerprint(shape, spreads, picture[middle].loaded().bands))

    def _kept(self, box: Box | None, make: Callable[[], Value]) -> Value:
        if self.cache is None:
            return make()
        key = (
            box,
            self.picture.ranges,
            self.picture.channel_names,
            self.settings,
            self.settings.keys,
        )
        return self.cache.get(repr(key), make)


def _ridges(greys: Singles, geometry: Geometry, window: int) -> Singles:
    picture = picture_from_bands(list(greys), "channels", geometry).with_range((0, 1))
    return describe(picture, window=window, probes=[probe.name for probe in Ridges.probes]).maps()


def _pixel_classes(intensities: Singles, features: Singles) -> Scale:
    """Sort pixels into classes by their intensities, and give each class its mean features."""
    levels = _PIXEL_LEVELS.get(len(intensities), _FEWEST_LEVELS)
    classes, _ = class_numbers(
        intensities.reshape(len(intensities), -1).T, [levels] * len(intensities)
    )
    rows = classes.astype(np.intp) - 1
    means = [np.bincount(rows, feature.ravel()) for feature in features] / np.bincount(rows)
    return Scale(1, means.astype(np.float32), intensities.shape[1:], classes - 1)


def block_shape(picture: Picture) -> tuple[int, ...]:
    """Choose the shape of the blocks in which an image is classified, be it lazy or not."""
    area = math.prod(min(length, READ_SIDE) for length in picture.shape[-2:])
    depth = max(_FEWEST_BLOCK_PLANES, _BLOCK_PIXELS // area)
    return (*(depth if name == "z" else 1 for name in picture.axes[:-2]), READ_SIDE, READ_SIDE)


def cores(picture: Picture) -> Iterator[Box]:
    return blocks(picture.shape, block_shape(picture))
