"""What changed between two images of one scene."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from ..core.arrays import Floats, Singles, check_fits, shape_text
from ..core.boxes import BLOCK_SIDE, Box, blocks, box_at, corner_of, crop, map_blocks, within
from ..core.errors import InputError
from ..core.filters import connectivity
from ..core.picture import Picture, with_channels_of
from ..core.progress import Progress, each, part, silent
from ..io.sources import ImageLike, ImageOptions, as_picture
from . import alignment
from .alignment import Alignment, NotAligned
from .contrast import FRINGE, MARGIN, Contrast
from .overlaid import Overlaid

DEFAULT_THRESHOLD = 5.0

_BLOCK_DEPTH, _SAMPLE_SIDE, _SAMPLES = 32, 128, 24
_BLUR_PIXELS = 4
_ONE_WAY = 0.6  # From this mean direction on, a region is brighter or darker.


@dataclass(frozen=True, eq=False)
class Differences:
    """The result of `differences`. Everything is on the first image's pixels.

    Attributes
    ----------
    map : ndarray
        The strength of change in units of the noise; NaN where either image has no data.
    threshold : float
        The strength above which a spot has changed.
    first : Picture
        The first image, with its geometry.

    Examples
    --------
    >>> after = np.zeros((64, 64))
    >>> after[20:30, 20:30] = 1
    >>> changes = differences(np.zeros((64, 64)), after)
    >>> changes.regions["change"].tolist(), int(changes.labels[25, 25])
    (['brighter'], 1)
    """

    map: Singles
    threshold: float
    first: Picture
    _directions: NDArray[np.int8]
    _pairs: dict[tuple[int, ...], Overlaid]
    """The two images at each time point."""

    def __post_init__(self) -> None:
        if not 0 < self.threshold < math.inf:
            raise InputError(f"The threshold must be a number above 0, not {self.threshold}.")

    @property
    def nbytes(self) -> int:
        """The memory that the map, the directions of change and the labels hold."""
        return 9 * self.map.size

    def at(self, threshold: float) -> "Differences":
        """Cut the same map at another threshold, which is quick.

        Parameters
        ----------
        threshold
            The strength above which a spot has changed, in units of the noise.

        Returns
        -------
        Differences
            A result with new `labels` and `regions`.

        Examples
        --------
        >>> differences(np.eye(32), np.eye(32)).at(3).threshold
        3
        """
        return replace(self, threshold=threshold)

    @cached_property
    def labels(self) -> NDArray[np.int32]:
        """The changed regions, numbered from the strongest."""
        changed, steps = self.map > self.threshold, self.first.geometry.steps
        labels: NDArray[np.int32] = ndimage.label(changed, connectivity(steps, diagonal=True))[0]
        # Only a region's border is blur. Deep inside, a weak stretch is part of the change.
        sides = [2 * round(_BLUR_PIXELS / step) + 1 for step in steps]
        labels *= (self._directions != FRINGE) | ndimage.minimum_filter(changed, sides)
        pixels = np.flatnonzero(labels)
        pixels = pixels[np.argsort(-self.map.flat[pixels], kind="stable")]
        labels.flat[pixels] = 1 + pd.factorize(labels.flat[pixels])[0]
        return labels

    @cached_property
    def regions(self) -> pd.DataFrame:
        """A row for each region: its `area` or `volume`, `strength`, `change` and centre.

        `change` says whether the second image is "brighter", "darker" or otherwise "different".
        """
        geometry, where = self.first.geometry, np.nonzero(self.labels)
        rows, directions = self.labels[where] - 1, self._directions[where]
        pixels = np.bincount(rows)
        peaks = np.zeros(len(pixels))
        np.maximum.at(peaks, rows, self.map[where])
        way = np.bincount(rows, directions * (directions != FRINGE)) / pixels
        columns = {
            "label": range(1, len(pixels) + 1),
            "area" if geometry.spatial_ndim == 2 else "volume": pixels * geometry.pixel_size,
            "strength": peaks,
            "change": np.select(
                [way > _ONE_WAY, way < -_ONE_WAY], ["brighter", "darker"], "different"
            ),
            "pixels": pixels,
        }
        lengths = (1,) * geometry.series_ndim + geometry.spacing
        for k, axis in enumerate(geometry.axes):
            name = f"centroid_{axis}" + str(k) * (geometry.axes.count(axis) > 1)
            columns[name] = np.bincount(rows, where[k]) / pixels * lengths[k]
        return pd.DataFrame(columns).assign(unit=geometry.unit or "pixel")

    @property
    def transform(self) -> Floats:
        """The map from a pixel of the first image to its place in the second, but for the warp.

        It is a homogeneous matrix, as `scipy.ndimage.affine_transform` takes. A time series has
        one for each time point.
        """
        matrices = np.array([pair.alignment.matrix for pair in self._pairs.values()])
        return matrices.reshape(_series(self.first) + matrices.shape[1:])

    @property
    def size_unit(self) -> str:
        """The unit of the regions' areas or volumes."""
        return (self.first.unit or "px") + "²³"[self.first.geometry.spatial_ndim - 2]

    def summary(self) -> dict[str, Any]:
        """Give the figures of the whole pair.

        Returns
        -------
        dict
            The number of `regions`, the `changed_share` and `compared_share` of the pixels, the
            `threshold`, and the `shift`, `turn` and `scale` as means over any time points.

        Examples
        --------
        >>> differences(np.eye(32), np.eye(32)).summary()["regions"]
        0
        """
        matrix = np.mean([pair.alignment.matrix for pair in self._pairs.values()], axis=0)
        centre = np.subtract(self.map.shape[1 - len(matrix) :], 1) / 2
        (down, skew), (lean, across) = matrix[-3:-1, -3:-1]
        compared = int(np.isfinite(self.map).sum())
        return {
            "regions": len(self.regions),
            "changed_share": int(self.regions["pixels"].sum()) / compared,
            "compared_share": compared / self.map.size,
            "threshold": self.threshold,
            "shift": (matrix[:-1] @ [*centre, 1] - centre).tolist(),
            "turn": math.degrees(math.atan2(lean - skew, down + across)),
            "scale": math.sqrt(abs(down * across - skew * lean)),
        }

    def texts(self) -> dict[str, str]:
        """Write the `summary` for a reader.

        Returns
        -------
        dict
            A sentence on what has "changed", and one on how the two were "aligned".

        Examples
        --------
        >>> differences(np.eye(32), np.eye(32)).texts()["changed"]
        'No change, 0.00% of the image above a strength of 5'
        """
        figures, count = self.summary(), len(self.regions)
        regions = {0: "No change", 1: "1 region"}.get(count, f"{count:,} regions")
        shift = ", ".join(f"{round(move, 1) + 0:g}" for move in figures["shift"])
        return {
            "changed": f"{regions}, {figures['changed_share']:.2%} of the image above a strength "
            f"of {self.threshold:g}",
            "aligned": f"shift ({shift}) px, turn {round(figures['turn'], 1) + 0:g}°, scale "
            f"{figures['scale']:.3f}; {figures['compared_share']:.0%} of the first is compared",
        }

    def aligned(self, index: tuple[int, ...] = ()) -> tuple[Singles, Singles]:
        """Read both images on the first's pixels and at its exposure, to look at.

        Parameters
        ----------
        index
            Picks a time point or a plane along the leading axes. By default all are read.

        Returns
        -------
        first, second : ndarray
            Each is (bands, ...), from about 0 to 1. The second is NaN where it has no data.

        Examples
        --------
        >>> [image.shape for image in differences(np.eye(32), np.eye(32)).aligned()]
        [(1, 32, 32), (1, 32, 32)]
        """
        shape, series = self.map.shape[len(index) :], self.first.geometry.series_ndim
        both = np.empty((2, len(self._pairs[(0,) * series].exposures), *shape), np.float32)

        def fill(box: Box, _: Box) -> None:
            full = box_at(index) + box
            pair = self._pairs[corner_of(full[:series])]
            a, b, valid, _where = pair.matched(pair.read(full[series:]))
            into = crop(both, box)
            into[:] = np.reshape([a, np.where(valid, b, np.nan)], into.shape)

        map_blocks(fill, shape)
        return both[0], both[1]


def differences(
    a: ImageLike,
    b: ImageLike,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    align: bool = True,
    progress: Progress = silent,
    **options: Unpack[ImageOptions],
) -> Differences:
    """Find what changed between two images of one scene.

    It allows for a shift, a small turn or change of scale, a slight warp, exposure and noise.

    Parameters
    ----------
    a, b
        Planes, volumes or time series, as arrays, paths or pictures. Their sizes may differ. Time
        series are compared point by point.
    threshold
        The strength above which a spot has changed, in units of the noise.
    align
        With False, the images are taken as they lie, from their first pixel.
    progress
        Called with the share done.
    **options
        How to take both images, such as `channels`, `axes`, `spacing` and `unit`. See `as_picture`.

    Returns
    -------
    Differences
        The `map` of the strength of change, and the changed `labels` with their `regions`.

    Raises
    ------
    NotAligned
        If the images do not show one scene. It is an `InputError`.

    Examples
    --------
    >>> from skimage import data
    >>> before = data.camera()
    >>> after = before[5:, 3:] // 2
    >>> after[40:60, 400:420] = 0
    >>> differences(before, after).regions["change"].tolist()
    ['darker']
    """
    first, second = as_picture(a, **options), as_picture(b, **options)
    second = with_channels_of(first, second)
    check_fits(shape := first.shape)
    if _series(first) != _series(second) or len(shape) != len(second.shape):
        raise InputError(
            f"The images are {shape_text(shape)} ({first.axes}) and {shape_text(second.shape)} "
            f"({second.axes}). Give two planes, two volumes, or two series of one length."
        )
    first, second = first.stretched(), second.stretched()
    result = Differences(
        np.empty(shape, np.float32), threshold, first, np.empty(shape, np.int8), {}
    )
    for time, step in each(list(np.ndindex(_series(first))), progress):
        x, y = first[time], second[time]
        lying = Alignment(np.eye(len(x.shape) + 1))
        pair = Overlaid(x, y, alignment.align(x, y, part(step, 0, 0.4)) if align else lying)
        result._pairs[time] = _fill(
            pair, result.map[time], result._directions[time], part(step, 0.4, 1)
        )
    return result


def _series(picture: Picture) -> tuple[int, ...]:
    return picture.shape[: picture.geometry.series_ndim]


def _fill(
    pair: Overlaid, strengths: Singles, directions: NDArray[np.int8], progress: Progress
) -> Overlaid:
    """Fit exposure and noise on samples, then write the map block by block."""
    shape, steps = pair.a.shape, pair.a.geometry.steps
    # The blocks of a volume are deep, so they are fewer and half as wide.
    depth, shrink = ((_BLOCK_DEPTH,), 2) if len(shape) > 2 else ((), 1)
    boxes = list(blocks(shape, (*depth, _SAMPLE_SIDE, _SAMPLE_SIDE)))
    np.random.default_rng(0).shuffle(boxes)
    patches = (pair.read(box) for box, _ in each(boxes, part(progress, 0, 0)))
    samples = list(islice((p for p in patches if p.valid.any()), _SAMPLES // shrink**2))
    if not samples:
        raise NotAligned("The two images have no pixels with data in common.")
    pair = pair.with_exposure(samples)
    is_colour = pair.a.kind == pair.b.kind == "colour"
    contrast = Contrast.fit(list(map(pair.matched, samples)), steps, is_colour)

    def work(box: Box, padded: Box) -> None:
        maps = contrast.of(pair.matched(pair.read(padded)))
        strengths[box], directions[box] = (values[within(box, padded)] for values in maps)

    halo, side = [math.ceil(MARGIN / step) for step in steps], BLOCK_SIDE // shrink
    map_blocks(work, shape, halo=halo, side=(*depth, side, side), progress=progress)
    return pair
