"""What changed between two takes of one scene."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from ..core.arrays import Floats, Singles, check_fits, shape_text
from ..core.boxes import Box, blocks, crop, grown, within
from ..core.errors import InputError
from ..core.filters import connectivity
from ..core.picture import Picture, on_one_scale
from ..core.progress import Progress, part, silent
from ..core.threads import run_each
from ..io.sources import as_picture
from . import alignment
from .alignment import Alignment, NotAligned
from .contrast import FRINGE, MARGIN, Contrast
from .overlaid import Overlaid

DEFAULT_THRESHOLD = 5.0
_BLOCK_SIDE, _BLOCK_DEPTH, _SAMPLE_SIDE, _SAMPLES = 512, 32, 128, 24
_BLUR_REACH = 4  # pixels
_ONE_WAY = 0.6  # the mean direction from which a region is brighter or darker


@dataclass(frozen=True, eq=False)
class Differences:
    """The result of `differences`. Everything is on the first image's pixels."""

    map: Singles
    """The strength of change in units of the noise; NaN where either image has no data."""
    threshold: float
    first: Picture
    _directions: NDArray[np.int8]
    _pairs: tuple[Overlaid, ...]

    def __post_init__(self) -> None:
        _check_threshold(self.threshold)

    def at(self, threshold: float) -> "Differences":
        """The same map with another threshold, which is quick."""
        return replace(self, threshold=threshold)

    @cached_property
    def labels(self) -> NDArray[np.int32]:
        """The changed regions, numbered from the strongest."""
        changed, steps = self.map > self.threshold, self.first.geometry.steps
        labels = ndimage.label(changed, connectivity(steps, diagonal=True))[0]
        # Only a region's rim is blur. Deep inside, a weak stretch is part of the change.
        sides = [2 * round(_BLUR_REACH / step) + 1 for step in steps]
        changed &= (self._directions != FRINGE) | ndimage.minimum_filter(changed, sides)
        labels *= changed
        kept, own = np.unique(labels[changed], return_inverse=True)
        peaks = np.zeros(len(kept), np.float32)
        np.maximum.at(peaks, own, self.map[changed])
        labels[changed] = 1 + np.argsort(np.argsort(-peaks, kind="stable"))[own]
        return np.asarray(labels, np.int32)

    @cached_property
    def regions(self) -> pd.DataFrame:
        """A row for each: its `area` or `volume`, `strength`, `change` and centre.

        `change` says whether the second image is "brighter", "darker" or otherwise "different".
        """
        geometry, where = self.first.geometry, np.nonzero(self.labels)
        own = self.labels[where] - 1
        pixels = np.bincount(own)
        peaks = np.zeros(len(pixels))
        np.maximum.at(peaks, own, self.map[where])
        directions = self._directions[where]
        way = np.bincount(own, directions * (directions != FRINGE)) / pixels
        columns = {
            "label": np.arange(1, len(pixels) + 1),
            "area" if geometry.spatial_ndim == 2 else "volume": pixels * geometry.pixel_size,
            "strength": peaks,
            "change": np.select(
                [way > _ONE_WAY, way < -_ONE_WAY], ["brighter", "darker"], "different"
            ),
            "pixels": pixels,
        }
        lengths = (1,) * geometry.series_ndim + geometry.spacing
        for k, (axis, at, length) in enumerate(zip(geometry.axes, where, lengths, strict=True)):
            name = f"centroid_{axis}" + str(k) * (geometry.axes.count(axis) > 1)
            columns[name] = np.bincount(own, at) / pixels * length
        return pd.DataFrame(columns).assign(unit=geometry.unit or "pixel")

    @property
    def transform(self) -> Floats:
        """From a pixel of the first image to its place in the second, but for the local warp.

        A homogeneous matrix, as `scipy.ndimage.affine_transform` takes; one for each time point.
        """
        matrices = np.array([pair.alignment.matrix for pair in self._pairs])
        return matrices.reshape(*self._series, *matrices.shape[1:])

    def summary(self) -> dict[str, Any]:
        """The figures of the whole. Shift, turn and scale are means over any time points."""
        matrix = np.mean([pair.alignment.matrix for pair in self._pairs], axis=0)
        centre = (np.array(self._pairs[0].a.shape) - 1) / 2
        (down, skew), (lean, across) = matrix[-3:-1, -3:-1]
        compared = int(np.isfinite(self.map).sum())
        return {
            "regions": len(self.regions),
            "changed_share": float(self.regions["pixels"].sum() / compared),
            "compared_share": compared / self.map.size,
            "threshold": self.threshold,
            "shift": (matrix[:-1] @ [*centre, 1] - centre).tolist(),
            "turn": math.degrees(math.atan2(lean - skew, down + across)),
            "scale": math.sqrt(abs(down * across - skew * lean)),
        }

    def texts(self) -> dict[str, str]:
        """The `summary` for a reader."""
        at = self.summary()
        count = {0: "No change", 1: "1 region"}.get(at["regions"], f"{at['regions']:,} regions")
        shift = ", ".join(f"{round(move, 1) + 0:g}" for move in at["shift"])
        return {
            "changed": f"{count}, {at['changed_share']:.2%} of the image above a strength of "
            f"{self.threshold:g}",
            "aligned": f"shift ({shift}) px, turn {round(at['turn'], 1) + 0:g}°, "
            f"scale {at['scale']:.3f}; {at['compared_share']:.0%} of the first is compared",
        }

    @property
    def size_unit(self) -> str:
        return (self.first.unit or "px") + "²³"[self.first.geometry.spatial_ndim - 2]

    def aligned(self, index: tuple[int, ...] = ()) -> tuple[Singles, Singles]:
        """Both images as (bands, ...), at one exposure from about 0 to 1, to look at.

        The second is NaN where it has no data. `index` picks along the leading axes.
        """
        shape, series = self.map.shape[len(index) :], len(self._series)
        both = np.empty((2, len(self._pairs[0].gains), *shape), np.float32)  # type: ignore[arg-type]
        for time, pair in zip(np.ndindex(*self._series), self._pairs, strict=True):
            if time[: len(index)] != index[:series]:
                continue
            plane = index[series:]
            for box in blocks(pair.a.shape[len(plane) :], _BLOCK_SIDE):
                patch = pair.matched(pair.read((*(slice(at, at + 1) for at in plane), *box)))
                values = np.array([patch.a, np.where(patch.valid, patch.b, np.nan)])
                into = crop(both, (*time[len(index) :], *box))
                into[:] = values.reshape(into.shape)
        return both[0], both[1]

    @property
    def _series(self) -> tuple[int, ...]:
        return self.first.shape[: self.first.geometry.series_ndim]


def differences(
    a: Any,
    b: Any,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    align: bool = True,
    progress: Progress = silent,
    **options: Any,
) -> Differences:
    """Find what changed between two takes of one scene.

    It allows for a shift, a small turn or change of scale, a slight warp, exposure and noise.
    Images that do not show one scene raise `NotAligned`, an `InputError`.

    Parameters
    ----------
    a, b, **options
        As for `as_picture`. Sizes may differ. Time series are compared point by point.
    threshold
        The strength above which a spot has changed, in units of the noise.
    align
        With False, the images are taken as they lie, from their first pixel.

    Examples
    --------
    >>> from skimage import data
    >>> before = data.camera()
    >>> after = before[5:, 3:] // 2
    >>> after[40:60, 400:420] = 0
    >>> differences(before, after).regions["change"].tolist()
    ['darker']
    """
    _check_threshold(threshold)
    first, second = as_picture(a, **options), as_picture(b, **options)
    series = _checked_series(first, second)
    first, second = first.stretched(), second.stretched()
    strengths, directions = np.empty(first.shape, np.float32), np.empty(first.shape, np.int8)
    pairs: list[Overlaid] = []
    for time in np.ndindex(*series):
        step = part(progress, len(pairs) / math.prod(series), (len(pairs) + 1) / math.prod(series))
        x, y = first[time], second[time]
        found = Alignment(np.eye(len(x.shape) + 1))
        if align:
            found = alignment.align(x, y, part(step, 0, 0.4))
        pair = Overlaid(x, y, found)
        pairs.append(_fill(pair, strengths[time], directions[time], part(step, 0.4, 1)))
    return Differences(strengths, threshold, first, directions, tuple(pairs))


def _check_threshold(threshold: float) -> None:
    if not 0 < threshold < math.inf:
        raise InputError(f"The threshold must be a number above 0, not {threshold}.")


def _checked_series(a: Picture, b: Picture) -> tuple[int, ...]:
    on_one_scale(a, b)  # refuses channels that do not match
    check_fits(a.shape)
    series, other = (at.shape[: at.geometry.series_ndim] for at in (a, b))
    if series != other or len(a.shape) != len(b.shape):
        raise InputError(
            f"The images are {shape_text(a.shape)} ({a.axes}) and {shape_text(b.shape)} "
            f"({b.axes}). Give two planes, two volumes, or two series of one length."
        )
    return series


def _fill(
    pair: Overlaid, strengths: Singles, directions: NDArray[np.int8], progress: Progress
) -> Overlaid:
    """Fit exposure and noise on samples, then write the map block by block."""
    shape, steps = pair.a.shape, pair.a.geometry.steps
    depth = (_BLOCK_DEPTH,) * (len(shape) - 2)
    boxes = list(blocks(shape, (*depth, _SAMPLE_SIDE, _SAMPLE_SIDE)))
    samples = []
    for k in np.random.default_rng(0).permutation(len(boxes)):
        progress(0.0)
        if (patch := pair.read(boxes[k])).valid.any():
            samples.append(patch)
        if len(samples) == (_SAMPLES // 4 if depth else _SAMPLES):
            break
    if not samples:
        raise NotAligned("The two images have no pixels with data in common.")
    pair = pair.with_exposure(samples)
    is_colour = pair.a.kind == pair.b.kind == "colour"
    contrast = Contrast.fit(list(map(pair.matched, samples)), steps, is_colour)

    def work(box: Box) -> None:
        outer = grown(box, [math.ceil(MARGIN / step) for step in steps], shape)
        found = contrast.of(pair.matched(pair.read(outer)))
        strengths[box], directions[box] = (at[within(box, outer)] for at in found)

    side = _BLOCK_SIDE // 2 if depth else _BLOCK_SIDE
    run_each(work, list(blocks(shape, (*depth, side, side))), progress)
    return pair
