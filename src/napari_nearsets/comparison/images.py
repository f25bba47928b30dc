"""Comparing two images, or two regions, from their pixels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..description import Description, describe
from ..images.arrays import AnyArray, Floats, bounding_box
from ..images.grid import Region, TileGrid
from ..images.picture import Picture
from ..images.resizing import one_plane, resized
from ..images.sources import as_labels, as_pair, segment_of
from ..probes.registry import balanced, known_sets, look_up
from ..probes.selection import ProbeChoice, weights_of
from ..runtime.progress import Progress, part, silent
from ..tolerance.space import epsilon_stops
from .measures import nearness
from .result import Nearness

WORKING_PIXELS = 40_000
WORKING_TILES = 600
QUICK_BUDGET = 200_000_000
"""Smaller than `nearness` has, since the headline needs no classes."""
REPORT_PRESET: dict[str, Any] = {"probes": "near18", "window": 20, "resize": False}
REPORT_EPSILON = 0.7
"""The NEAR system's own setting."""

_DEFAULT_LEEWAY = 1.7  # across images, like things differ more than they do within one
_SWEEP_BUDGET = 40_000_000
_SWEEP_STOPS = 14


@dataclass(frozen=True, eq=False)
class Side:
    """One of the two, as it is compared."""

    original: Picture
    picture: Picture
    description: Description
    box: Region
    """The part of the original image that `picture` shows."""

    @property
    def covers(self) -> tuple[float, float]:
        """How many of the original's pixels one of the picture's spans, down and across."""
        down, across = (
            (at.stop - at.start) / n for at, n in zip(self.box, self.picture.shape, strict=True)
        )
        return down, across

    def tile_at(self, y: int, x: int) -> int | None:
        """The tile at a pixel of the original, or None if that is no part of the comparison."""
        if not all(span.start <= at < span.stop for at, span in zip((y, x), self.box, strict=True)):
            return None
        inside = (np.array([y, x]) + 0.5 - [span.start for span in self.box]) / self.covers
        tile = self.description.tile_at(*inside)
        return tile if self.description.present[tile] else None


class Comparison:
    """Two images or regions, described alike. See `compare` for the arguments."""

    def __init__(
        self,
        image_x: Any,
        image_y: Any,
        *,
        regions: tuple[Any, Any] = (None, None),
        probes: ProbeChoice = None,
        window: int | None = None,
        resize: bool = True,
        channel_axis: int | None = None,
        value_range: Any = None,
        progress: Progress = silent,
    ) -> None:
        pair = as_pair(image_x, image_y, channel_axis=channel_axis, value_range=value_range)
        x, y = map(one_plane, pair)
        if "channels" in (x.kind, y.kind) and (x.kind, len(x.bands)) != (y.kind, len(y.bands)):
            raise ValueError("Both images must have the same separate channels, or neither any.")
        self._has_colour = "colour" in (x.kind, y.kind)
        leeway = _DEFAULT_LEEWAY if probes is None else 1.0
        probes = weights_of("balanced", colour=self._has_colour) if probes is None else probes
        crops = [_cropped(picture, region) for picture, region in zip((x, y), regions, strict=True)]
        factors = _working_factors((x, y), crops) if resize else [1.0, 1.0]
        if window is None:
            largest = max(
                area * factor**2 for (*_, area), factor in zip(crops, factors, strict=True)
            )
            window = max(2, round(math.sqrt(largest / WORKING_TILES)))
        TileGrid(x.shape, window)  # refuses a bad window before it is divided by
        sides = []
        for k, ((picture, box, _), factor) in enumerate(zip(crops, factors, strict=True)):
            if resize:
                picture = resized(picture, _working_shape(picture.shape, factor, window))
            step = part(progress, k / 2, (k + 1) / 2)
            description = describe(picture, window=window, probes=probes, progress=step)
            sides.append(Side((x, y)[k], picture, description, box))
        self.x, self.y = self.sides = sides
        self.epsilon = leeway * self.x.description.epsilon
        """The default ε."""

    @property
    def descriptions(self) -> tuple[Description, Description]:
        return self.x.description, self.y.description

    @property
    def points(self) -> Floats:
        """The tiles of both in one space: those of `x`, then those of `y`."""
        return np.concatenate([description.points for description in self.descriptions])

    def nearness(self, **options: Any) -> Nearness:
        """As `nearness`, with the settings of the whole comparison in the result."""
        if options.get("epsilon") is None and options.get("levels") is None:
            options["epsilon"] = self.epsilon
        options.setdefault("budget", QUICK_BUDGET)
        result = nearness(*self.descriptions, **options)
        sizes = {"sizes": [list(side.picture.shape) for side in self.sides]}
        return replace(result, settings=self.x.description.settings | sizes | dict(result.settings))

    def by_aspect(
        self, epsilon: float | None = None, progress: Progress = silent
    ) -> dict[str, float]:
        """nNM by colour, texture, edges and shape alone, and any other aspect of the probes.

        Each uses the chosen probes of its kind or, if there are none, the built-in ones.
        """
        chosen = self.x.description
        leeway = (self.epsilon if epsilon is None else epsilon) / chosen.epsilon
        built_in = [look_up(name)[0] for name in known_sets()["all"].weights]
        scores = {}
        for aspect in dict.fromkeys(
            at.aspect for at in [*built_in, *(c.probe for c in chosen.columns)]
        ):
            own = [
                k for k, at in enumerate(chosen.columns) if at.probe.aspect == aspect and at.weight
            ]
            others = [
                at.name for at in built_in
                if at.aspect == aspect and (self._has_colour or not at.needs_colour)
            ]  # fmt: skip
            if not (own or others):
                continue
            x, y = (
                side.description.subset(own)
                if own
                else describe(side.picture, window=chosen.window, probes=balanced(*others))
                for side in self.sides
            )
            found = nearness(x, y, epsilon=leeway * x.epsilon, measures="nnm", progress=progress)
            scores[aspect] = found.figures["nnm"].value
        return scores

    def sweep(self, progress: Progress = silent) -> Iterator[Nearness]:
        """The measures at rising values of ε, each from a small budget."""
        stops = epsilon_stops(*self.descriptions, count=_SWEEP_STOPS + 1)[:-1]
        for k, epsilon in enumerate(stops):
            step = part(progress, k / len(stops), (k + 1) / len(stops))
            yield self.nearness(epsilon=epsilon, budget=_SWEEP_BUDGET, progress=step)


def compare(
    image_x: Any,
    image_y: Any,
    *,
    regions: tuple[Any, Any] = (None, None),
    probes: ProbeChoice = None,
    window: int | None = None,
    resize: bool = True,
    preset: str | None = None,
    channel_axis: int | None = None,
    value_range: Any = None,
    progress: Progress = silent,
    **options: Any,
) -> Nearness:
    """How near two images are. The result's `score` runs from 0 to 1, where 1 is alike.

    Parameters
    ----------
    image_x, image_y, channel_axis, value_range
        One plane each, as for `as_picture`. Images of one type share one value range.
    regions
        A mask for each image, or None for all of it. The two images may be the same one.
    probes, window
        By default colour and texture with an equal say, on about 600 tiles.
    resize
        Bring both to one working size, never enlarging, so that size alone is no difference.
    preset
        "report" is the NEAR system's own setting: `near18`, window 20, ε = 0.7, no resizing.
    **options
        For `nearness`, such as `epsilon`, `measures` or `exact`.

    Examples
    --------
    >>> from skimage import data
    >>> round(compare(data.coffee(), data.coffee()).score, 2)
    1.0
    """
    settings, epsilon = preset_settings(preset, probes, window, resize, options.get("epsilon"))
    if options.get("levels") is None:
        options["epsilon"] = epsilon
    if (asked := options.get("measures")) is not None:  # the score is always wanted
        options["measures"] = [*([asked] if isinstance(asked, str) else asked), "nnm"]
    comparison = Comparison(
        image_x,
        image_y,
        regions=regions,
        channel_axis=channel_axis,
        value_range=value_range,
        progress=part(progress, 0, 0.1),
        **settings,
    )
    return comparison.nearness(progress=part(progress, 0.1, 1), **options)


def preset_settings(
    preset: str | None, probes: ProbeChoice, window: int | None, resize: bool, epsilon: float | None
) -> tuple[dict[str, Any], float | None]:
    """The arguments of a `Comparison`, and ε. What the caller gave comes before the preset."""
    if preset is None:
        return {"probes": probes, "window": window, "resize": resize}, epsilon
    if preset != "report":
        raise ValueError(f"There is no preset {preset!r}. The only one is 'report'.")
    given = {name: at for name, at in (("probes", probes), ("window", window)) if at is not None}
    return REPORT_PRESET | given, REPORT_EPSILON if epsilon is None else epsilon


def _cropped(picture: Picture, region: AnyArray | None) -> tuple[Picture, Region, int]:
    """The region's bounding box with all else missing, where that lies, and the region's area."""
    height, width = picture.shape
    if region is None:
        return picture, (slice(0, height), slice(0, width)), height * width
    mask = segment_of(as_labels(region, picture.shape, "region"))
    if not (area := int(mask.sum())):
        raise ValueError("A region is empty. Paint it, or choose another label.")
    rows, columns = bounding_box(mask)
    return picture.within(mask)[rows, columns], (rows, columns), area


def _working_factors(
    pictures: tuple[Picture, Picture], crops: list[tuple[Picture, Region, int]]
) -> list[float]:
    """By how much each is reduced: the images to one size, then the larger region to ours."""
    pixels = np.array([math.prod(picture.shape) for picture in pictures])
    shares = pixels.min() / pixels
    # A few scattered specks have a small area, but their box must stay within bounds too.
    areas = np.array([max(area, math.prod(crop.shape) / 16) for crop, _, area in crops])
    return list(np.sqrt(shares * min(1, WORKING_PIXELS / (areas * shares).max())))


def _working_shape(shape: tuple[int, ...], factor: float, window: int) -> tuple[int, int]:
    """Whole tiles where they fit: a sliver at the border would count as much as any tile."""
    height, width = (
        min(max(1, round(length * factor / window)), length // window) * window or length
        for length in shape
    )
    return height, width
