"""What changed between two images of one scene."""

import math
from dataclasses import replace
from itertools import islice
from typing import Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Singles, check_fits, shape_text
from ..core.boxes import BLOCK_SIDE, Box, blocks, map_blocks, within
from ..core.errors import InputError
from ..core.picture import Picture, with_channels_of
from ..core.progress import Progress, each, part, silent
from ..core.sampling import sampled
from ..io.sources import ImageLike, ImageOptions, LabelsLike, as_labels, as_picture
from ..probes.description import DEFAULT_WINDOW
from ..probes.selection import ProbeChoice
from ..sets.space import SLACK
from . import alignment
from .alignment import Alignment, NotAligned
from .by_probes import distances_by_probes
from .change_map import Differences, series_shape
from .contrast import FRINGE, MARGIN, Contrast
from .exposure import Allowed
from .overlaid import Overlaid
from .sliding import BLOCK_DEPTH

DEFAULT_THRESHOLD = 5.0
DEFAULT_SMALLEST = 4
"""Smoothing spreads even one changed pixel over more than so many."""

_LARGEST, _FEWEST_LEVELS, _COLOURLESS = 2**30, 16, 0.02
_SAMPLE_SIDE, _SAMPLES = 128, 24


def differences(
    a: ImageLike,
    b: ImageLike,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    align: bool | Literal["shift"] = True,
    exposure: Allowed = True,
    smallest: int = DEFAULT_SMALLEST,
    ignore: LabelsLike | None = None,
    probes: ProbeChoice = None,
    window: int = DEFAULT_WINDOW,
    epsilon: float | None = None,
    progress: Progress = silent,
    **options: Unpack[ImageOptions],
) -> Differences:
    """Find what changed between two images of one scene.

    It allows for noise. Where the images clearly show them, it also allows for a shift, a small
    turn or change of scale, a slight warp, and another exposure.

    Parameters
    ----------
    a, b
        Planes, volumes or time series, as arrays, paths or pictures. Their sizes may differ. Time
        series are compared point by point.
    threshold
        The strength above which a spot has changed, in units of the noise.
    align
        With False, the images are taken as they lie, from their first pixel. With "shift" they
        are not turned, scaled or warped.
    exposure
        With False, raw values are compared as they are. "gain" and "offset" allow only for that.
    smallest
        The least number of pixels in a region.
    ignore
        A mask on the first image, of an area to leave out.
    probes, window, epsilon
        With `probes`, a tile of that `window` has changed if the other image has no tile within
        `epsilon` of it close by. By default the pixels' own values are compared.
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
    check_fits(shape := first.shape, _LARGEST, "a map of changes", "Compare a part of the images.")
    if align not in (True, False, "shift") or exposure not in (True, False, "gain", "offset"):
        raise InputError("`align` is True, False or 'shift'; `exposure` may be 'gain' or 'offset'.")
    if epsilon is not None and probes is None:
        raise InputError("ε is for probes. Choose some, or set the threshold instead.")
    if series_shape(first) != series_shape(second) or len(shape) != len(second.shape):
        raise InputError(
            f"The images are {shape_text(shape)} ({first.axes}) and {shape_text(second.shape)} "
            f"({second.axes}). Give two planes, two volumes, or two series of one length."
        )
    first, second = first.stretched(), second.stretched()
    if ignore is not None:
        left_out = as_labels(ignore, None if np.ndim(ignore) == 2 else shape, "area to leave out")  # type: ignore[arg-type]
        as_labels(left_out, shape[-left_out.ndim :], "area to leave out")
        first = first.within(np.broadcast_to(left_out == 0, shape))
    strengths, directions = np.empty(shape, np.float32), np.empty(shape, np.int8)
    result = Differences(strengths, threshold, first, directions, {}, smallest)
    in_grey = _lacks_colour(first, second)
    by_pixels = part(progress, 0, 1 if probes is None else 0.5)
    for time, step in each(list(np.ndindex(series_shape(first))), by_pixels):
        x, y = first[time], second[time]
        lying = Alignment(np.eye(len(x.shape) + 1))
        moved = alignment.align(x, y, part(step, 0, 0.4), align != "shift") if align else lying
        pair = Overlaid(x, y, moved, in_grey)
        result._pairs[time] = _fill(
            pair, exposure, strengths[time], directions[time], part(step, 0.4, 1)
        )
    if probes is None:
        return result
    both, rest = result.aligned(exposure=True), part(progress, 0.5, 1)
    distances, epsilon = distances_by_probes(both, first, probes, window, epsilon, rest)
    directions[directions == FRINGE] = 0
    return replace(result, map=distances * (DEFAULT_THRESHOLD / (epsilon + SLACK)), epsilon=epsilon)


def _lacks_colour(a: Picture, b: Picture) -> bool:
    """Tell whether one is grey and most of the other is not. A few coloured spots are changes."""
    if {a.kind, b.kind} != {"grey", "colour"}:
        return False
    coloured = a if a.kind == "colour" else b
    samples = [coloured[box].scaled(np.float32).reshape(3, -1) for box in sampled(coloured.shape)]
    return bool(np.nanmedian(np.ptp(np.hstack(samples), axis=0)) > _COLOURLESS)


def _fill(
    pair: Overlaid,
    exposure: Allowed,
    strengths: Singles,
    directions: NDArray[np.int8],
    progress: Progress,
) -> Overlaid:
    """Fit exposure and noise on samples, then write the map block by block."""
    shape, steps = pair.a.shape, pair.a.geometry.steps
    # The blocks of a volume are deep, so they are fewer and half as wide.
    depth, shrink = ((BLOCK_DEPTH,), 2) if len(shape) > 2 else ((), 1)
    boxes = list(blocks(shape, (*depth, _SAMPLE_SIDE, _SAMPLE_SIDE)))
    np.random.default_rng(0).shuffle(boxes)
    patches = (pair.read(box) for box, _ in each(boxes, part(progress, 0, 0)))
    samples = list(islice((p for p in patches if p.valid.any()), _SAMPLES // shrink**2))
    if not samples:
        raise NotAligned("The two images have no pixels with data in common.")
    pair = pair.with_exposure(samples, exposure)
    is_colour = "colour" in (pair.a.kind, pair.b.kind) and not pair.in_grey
    # A range of a level or two is that of a mask or a blank image, where a level is no rounding.
    span = float(np.ptp(pair.a.ranges[0]))
    level = (pair.a.bands[0].dtype == np.uint8 and span > _FEWEST_LEVELS) / span
    contrast = Contrast.fit(list(map(pair.matched, samples)), steps, is_colour, level)

    def work(box: Box, padded: Box) -> None:
        maps = contrast.of(pair.matched(pair.read(padded)))
        strengths[box], directions[box] = (values[within(box, padded)] for values in maps)

    halo, side = [math.ceil(MARGIN / step) for step in steps], BLOCK_SIDE // shrink
    map_blocks(work, shape, halo=halo, side=(*depth, side, side), progress=progress)
    return pair
