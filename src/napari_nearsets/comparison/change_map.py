"""A map of changes, with the regions, figures and words that follow from it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from ..core.arrays import Bytes, Floats, Singles
from ..core.boxes import Box, box_at, box_shape, corner_of, crop, map_blocks
from ..core.errors import check_positive
from ..core.filters import connectivity
from ..core.intensity import to_rgb
from ..core.picture import Picture
from ..core.words import counted
from .contrast import FRINGE
from .overlaid import Overlaid
from .sliding import dilated

_BLUR_PIXELS = 5
_LARGE_GAIN, _LARGE_OFFSET = math.log(1.25), 0.15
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
    smallest : int
        The least number of pixels in a region.
    epsilon : float or None
        The ε of any probes. A distance of ε has the default threshold's strength.

    Examples
    --------
    >>> from napari_nearsets import differences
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
    smallest: int
    epsilon: float | None = None

    def __post_init__(self) -> None:
        check_positive(self.threshold, "threshold")

    @property
    def nbytes(self) -> int:
        """The memory that the map, the directions of change and the labels hold."""
        return 9 * self.map.size

    def at(self, threshold: float, smallest: int | None = None) -> "Differences":
        """Cut the same map at another threshold, which is quick.

        Parameters
        ----------
        threshold
            The strength above which a spot has changed, in units of the noise.
        smallest
            The least number of pixels in a region, if that is to change too.

        Returns
        -------
        Differences
            A result with new `labels` and `regions`.

        Examples
        --------
        >>> from napari_nearsets import differences
        >>> differences(np.eye(32), np.eye(32)).at(3).threshold
        3
        """
        return replace(self, threshold=threshold, smallest=smallest or self.smallest)

    @cached_property
    def labels(self) -> NDArray[np.int32]:
        """The changed regions, numbered from the strongest."""
        changed, steps = self.map > self.threshold, self.first.geometry.steps
        labels: NDArray[np.int32] = ndimage.label(changed, connectivity(steps, diagonal=True))[0]
        # Only a region's border is blur. Deep inside, a weak stretch is part of the change.
        pixels, is_border = np.flatnonzero(changed), dilated(~changed, steps, _BLUR_PIXELS)
        is_blur = is_border.take(pixels) & (self._directions.take(pixels) == FRINGE)
        owners = labels.take(pixels) * ~is_blur
        is_kept = ~is_blur & (np.bincount(owners) >= min(self.smallest, labels.size))[owners]
        labels.flat[pixels] = 0
        order = np.argsort(-self.map.take(pixels[is_kept]), kind="stable")
        labels.flat[pixels[is_kept][order]] = 1 + pd.factorize(owners[is_kept][order])[0]
        return labels

    @cached_property
    def regions(self) -> pd.DataFrame:
        """A row for each region: its `area` or `volume`, `strength`, `change` and centre.

        `change` says whether the second image is "brighter", "darker" or otherwise "different".
        """
        geometry = self.first.geometry
        where = np.unravel_index(np.flatnonzero(self.labels > 0), self.map.shape)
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
        return matrices.reshape(series_shape(self.first) + matrices.shape[1:])

    @property
    def gain(self) -> float | tuple[float, ...]:
        """The factor from the first's raw values to the second's; one for each separate channel."""
        return self._exposure[0]

    @property
    def offset(self) -> float | tuple[float, ...]:
        """What was added to them after the `gain`, in the first's raw values."""
        return self._exposure[1]

    @property
    def remarks(self) -> list[str]:
        """What differs in the whole image, and so is in no region: its colour or brightness."""
        pair, remarks = next(iter(self._pairs.values())), []
        if pair.in_grey:
            remarks.append(f"the {'first' if pair.a.kind == 'grey' else 'second'} has no colour")
        gains, offsets = np.concatenate([it.exposures for it in self._pairs.values()]).T
        spans = np.resize([high - low for low, high in self.first.ranges], len(gains))
        if abs(math.log(gain := max(gains, key=lambda it: abs(math.log(it))))) > _LARGE_GAIN:
            remarks.append(f"the second has {gain:.2g} times the first's gain")
        elif abs(offset := max(offsets / spans, key=abs)) > _LARGE_OFFSET:
            remarks.append(f"all of the second is {'brighter' if offset > 0 else 'darker'}")
        return remarks

    @property
    def is_unchanged(self) -> bool:
        """Whether the two agree: there is no region, and no remark."""
        return not (len(self.regions) or self.remarks)

    @cached_property
    def _exposure(self) -> list[float | tuple[float, ...]]:
        both = np.mean([pair.exposures for pair in self._pairs.values()], axis=0).T
        return [
            tuple(it.tolist()) if self.first.kind == "channels" else float(it.mean()) for it in both
        ]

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
            `threshold`, the `remarks`, and as means over any time points the `shift`, `turn`,
            `scale`, `gain` and `offset` that were allowed for.

        Examples
        --------
        >>> from napari_nearsets import differences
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
            "gain": self.gain,
            "offset": self.offset,
            "remarks": self.remarks,
        }

    def texts(self) -> dict[str, str]:
        """Write the `summary` for a reader.

        Returns
        -------
        dict
            A sentence on what has "changed", and on the movement ("aligned") and the "exposure"
            that were allowed for.

        Examples
        --------
        >>> from napari_nearsets import differences
        >>> differences(np.eye(32), np.eye(32)).texts()["changed"]
        'No change, 0.00% of the image above a strength of 5'
        """
        figures, count = self.summary(), len(self.regions)
        regions = counted(count, "region") if count else "No region"
        regions = "No change" if self.is_unchanged else " and ".join([regions, *self.remarks])
        regions = regions.replace("No region and", "No region but")
        gains, offsets = (
            ", ".join(f"{it + 0:.3g}" for it in np.ravel(of)) for of in self._exposure
        )
        is_exposed = any(tuple(it.unchanged) != it.responses for it in self._pairs.values())
        shift = ", ".join(f"{round(move, 1) + 0:g}" for move in figures["shift"])
        return {
            "changed": f"{regions}, {figures['changed_share']:.2%} of the image above a strength "
            f"of {self.threshold:g}",
            "aligned": f"shift ({shift}) px, turn {round(figures['turn'], 1) + 0:g}°, scale "
            f"{figures['scale']:.3f}; {figures['compared_share']:.0%} of the first is compared",
            "exposure": f"gain {gains}, offset {offsets}" if is_exposed else "the same in both",
        }

    def aligned(
        self, index: tuple[int, ...] = (), *, exposure: bool = False
    ) -> tuple[Singles, Singles]:
        """Read both images on the first's pixels, each in its own colours, to look at.

        Parameters
        ----------
        index
            Picks a time point or a plane along the leading axes. By default all are read.
        exposure
            Whether to bring the second to the first's exposure, as it is when they are compared.

        Returns
        -------
        first, second : ndarray
            Each is (bands, ...), from about 0 to 1. The second is NaN where it has no data.

        Examples
        --------
        >>> from napari_nearsets import differences
        >>> [image.shape for image in differences(np.eye(32), np.eye(32)).aligned()]
        [(1, 32, 32), (1, 32, 32)]
        """
        shape, (read, bands) = self.map.shape[len(index) :], _reader(self, index, exposure)
        both = np.empty((2, bands, *shape), np.float32)
        map_blocks(lambda box, _: np.copyto(crop(both, box), read(box)), shape)
        return both[0], both[1]


def aligned_colours(
    changes: Differences, index: tuple[int, ...] = (), *, exposure: bool = False
) -> Bytes:
    """Give `Differences.aligned` as (2, ..., 3) colours, without holding all of its bands."""
    shape, (read, _) = changes.map.shape[len(index) :], _reader(changes, index, exposure)
    both = np.empty((2, *shape, 3), np.uint8)
    map_blocks(lambda box, _: np.copyto(both[:, *box], to_rgb(read(box).swapaxes(0, 1))), shape)
    return both


def _reader(
    changes: Differences, index: tuple[int, ...], exposure: bool
) -> tuple[Callable[[Box], Singles], int]:
    """Give a function that reads a box of both images as (2, bands, ...), and the bands' number."""
    series = changes.first.geometry.series_ndim
    shown = {time: it if exposure else it.as_it_is() for time, it in changes._pairs.items()}
    first = shown[(0,) * series]

    def read(box: Box) -> Singles:
        full = box_at(index) + box
        pair = shown[corner_of(full[:series])]
        a, b, valid, *_ = pair.matched(pair.read(full[series:]))
        both = np.reshape([a, np.where(valid, b, np.nan)], (2, first.bands, *box_shape(box)))
        for k, same in enumerate(first.unchanged * (not exposure)):
            # One range holds both, or a brighter second image would be shown clipped.
            low, high = min(0, same.factors[0]), max(1, same.factors[0] + same.gain)
            both[:, k] = (both[:, k] - low) / (high - low)
        return both

    return read, first.bands


def series_shape(picture: Picture) -> tuple[int, ...]:
    return picture.shape[: picture.geometry.series_ndim]
