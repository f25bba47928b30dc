"""Where an image has cells like a painted one: the peaks of their correlation, in any direction."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.arrays import AnyArray, Floats, Integers, check_fits
from ..core.boxes import (
    READ_SIDE,
    bounding_box,
    box_at,
    box_shape,
    corner_of,
    grown,
    read_box,
    within,
)
from ..core.errors import InputError
from ..core.image_kind import ImageKind
from ..core.picture import Picture
from ..core.progress import Progress
from ..core.resampling import resize, resized
from ..core.threads import run_each
from .working import channel_order, shown_planes

_LARGEST_SHARE = 0.1  # A region with more of its plane is a texture or a scene, and no cell.
_LEAST_FILL = 0.15  # A region that fills less of the square round it is a stroke.
_RADIUS = 5  # Larger cells are shrunk to this, which is quicker and forgives their details.
_REACH = 1.5  # A cell is known by its contrast with the background within so many radii.
_TURNS = 6
_LEAST_CORRELATION = 0.6
_LEAST_CONTRAST = 0.3
"""A cell needs this share of the painted one's contrast, since correlation finds cells in noise."""
_MOST_PIXELS = 2**23
_MOST_CHECKED, _CHECKED_PIXELS = 40, 2**24
"""At most so many results, with so many pixels in all, are searched for cells."""
_RANK_WEIGHT = 0.03


@dataclass(frozen=True, eq=False)
class Cell:
    """A painted cell, as a template."""

    patch: Floats
    """A small square with the cell in its middle: the bands, added up by `weights`."""
    weights: Floats
    """How far it stands out in each band."""
    radius: float
    """Its radius in the pixels of its image."""
    kind: ImageKind
    checked: int
    """How many results can be searched in a few seconds, if they are as large as the query."""

    @classmethod
    def painted(cls, picture: Picture, region: AnyArray) -> "Cell | None":
        """Take the largest piece of a region, if that is small and compact enough to be a cell."""
        planes = shown_planes(picture, region)
        plane = planes[len(planes) // 2]
        box = bounding_box(region[plane])
        if math.prod(box_shape(box)) > READ_SIDE**2:
            return None
        pieces = ndimage.label(read_box(region[plane], box))[0]
        piece = np.argwhere(pieces == 1 + np.bincount(pieces.ravel())[1:].argmax())
        area, extent = math.prod(picture.shape[-2:]), np.ptp(piece, axis=0).max()
        if not _LEAST_FILL * extent**2 <= len(piece) <= _LARGEST_SHARE * area:
            return None
        radius = max(2, math.sqrt(len(piece) / math.pi))
        reach, middle = math.ceil(_REACH * radius), piece.mean(axis=0).round() + corner_of(box)
        around = grown(box_at(middle), reach, picture.shape)
        bands = np.nan_to_num(picture.stretched()[plane][around].scaled())
        for axis, centre in enumerate(corner_of(within(box_at(middle), around)), 1):
            bands = bands.take(range(centre - reach, centre + reach + 1), axis, mode="clip")
        zoom = min(1, _RADIUS / radius)
        side = 2 * round(reach * zoom) + 1
        bands = resize(bands, (side, side)).astype(float)
        inside = _distances(side) <= side / 2 / _REACH
        weights = bands[:, inside].mean(axis=1) - bands[:, ~inside].mean(axis=1)
        weights /= np.abs(weights).sum() or 1
        searched = len(shown_planes(picture)) * area * zoom**2
        checked = min(_MOST_CHECKED, int(_CHECKED_PIXELS / searched))
        return cls(np.tensordot(weights, bands, 1), weights, radius, ImageKind.of(picture), checked)

    def best_first(
        self, paths: Sequence[str], read: Callable[[str], Picture], progress: Progress
    ) -> Integers:
        """Reorder results by how well their cells match, and a little by their old order."""

        def match(path: str) -> float:
            try:
                scores = self.places_in(read(path))[:, -1]
            except InputError:
                return _LEAST_CORRELATION
            return float(np.append(scores, _LEAST_CORRELATION).mean())

        handicaps = _RANK_WEIGHT * np.log(5 + np.arange(len(paths)))
        return np.argsort(handicaps - run_each(match, paths, progress), kind="stable")

    def places_in(self, picture: Picture) -> Floats:
        """List the place, radius and correlation of each such cell on the `shown_planes`."""
        from skimage.feature import peak_local_max  # It is slow to import.

        kind, radius = ImageKind.of(picture), self.radius
        if kind.pixel_width and self.kind.pixel_width:
            radius *= self.kind.pixel_width / kind.pixel_width
        small_radius = min(_RADIUS, self.radius)
        height, width = (max(1, round(n * small_radius / radius)) for n in picture.shape[-2:])
        check_fits((height, width), _MOST_PIXELS, "marking such small cells", "Search a part.")
        rows, picture = [], picture.stretched()
        for plane in shown_planes(picture):
            bands = np.nan_to_num(resized(picture[plane], (height, width)).scaled())
            scores = self._correlation(np.tensordot(self._weights_for(kind), bands, 1))
            peaks = peak_local_max(
                scores, round(small_radius), _LEAST_CORRELATION, exclude_border=False
            )
            places = (peaks + 0.5) * np.divide(picture.shape[-2:], scores.shape) - 0.5
            rows += [
                (*plane, *row) for row in np.c_[places, [radius] * len(peaks), scores[*peaks.T]]
            ]
        return np.reshape(rows, (-1, len(picture.shape) + 2))

    def _weights_for(self, kind: ImageKind) -> Floats:
        order = channel_order(self.kind.channel_names, kind.channel_names)
        if order and kind.kind == self.kind.kind == "channels":
            return np.append(self.weights, 0.0)[order]
        if kind.bands == len(self.weights):
            return self.weights
        return np.full(kind.bands, self.weights.sum() / kind.bands)

    def _correlation(self, grey: Floats) -> Floats:
        """Correlate over a disc, so that turning the cell changes nothing of what is compared."""
        from scipy.signal import fftconvolve  # It is slow to import.

        side = len(self.patch)
        disc = _distances(side) <= side / 2
        shares, padded = disc / disc.sum(), np.pad(grey, side // 2, "symmetric")
        mean, square = (fftconvolve(padded**power, shares, "valid") for power in (1, 2))
        spread = np.sqrt((square - mean**2).clip(1e-12))
        best = np.zeros(grey.shape)
        for angle in range(0, 360, 360 // _TURNS):
            turned = ndimage.rotate(self.patch, angle, reshape=False, order=1, mode="nearest")
            turned = (turned - turned[disc].mean()) / (turned[disc].std() + 1e-9)
            best = np.maximum(best, fftconvolve(padded, turned * shares, "valid") / spread)
        return np.asarray(best * (spread > _LEAST_CONTRAST * self.patch[disc].std()))


def _distances(side: int) -> Floats:
    """Give each pixel's distance from the middle of a square."""
    return np.asarray(np.hypot(*(np.indices((side, side)) - side // 2)))
