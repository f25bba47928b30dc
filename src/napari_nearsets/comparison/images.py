"""Comparing two images, or two regions, from their pixels."""

import math
from collections import ChainMap, UserDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np

from ..core.arrays import Floats, load
from ..core.boxes import Box, bounding_box, box_shape, corner_of, whole
from ..core.errors import InputError
from ..core.grid import TileGrid, choose_window
from ..core.picture import Picture, on_one_range
from ..core.progress import Progress, each, part, silent
from ..core.resampling import resized
from ..describing import describe
from ..io.sources import ImageLike, ImageOptions, LabelsLike, as_labels, as_picture
from ..probes.description import Description
from ..probes.registry import balanced, look_up
from ..probes.selection import ProbeChoice, weights_of
from ..sets.space import epsilon_stops
from .matching import tile_matches
from .measures import NearnessOptions, checked_measures, nearness
from .result import MEASURES, MeasureValue, Nearness

WORKING_PIXELS = 40_000
WORKING_TILES = 600
STACK_TILES = 6000
"""Tiles in all planes together, so that two stacks stay within what the class measures take."""
CLASS_TILES = 130
"""Tiles for the measures over classes. With many more, the classes are too many to go through."""
QUICK_BUDGET = 200_000_000
"""The budget is smaller than that of `nearness`, since the score needs no classes."""
REPORT_PRESET: dict[str, Any] = {"probes": "near18", "window": 20, "resize": False, "epsilon": 0.7}
"""The NEAR system's own setting."""

_EPSILON_FACTOR = 1.7  # Across images, like things differ more than they do within one.
_THRESHOLD_SHARE = 0.35  # At half of ε, nearly every shared class would pass tHM's threshold.
_SWEEP_BUDGET = 40_000_000

Regions = Sequence[LabelsLike | None]


class CompareOptions(ImageOptions, NearnessOptions):
    """The options of `as_picture` and of `nearness`."""


@dataclass(frozen=True, eq=False)
class Side:
    """One of the two images, as it is compared."""

    original: Picture
    box: Box
    """The part of the original's planes that `picture` shows."""
    picture: Picture
    description: Description

    @property
    def covers(self) -> Floats:
        """How many of the original's pixels one of the picture's spans, down and across."""
        factors: Floats = np.divide(box_shape(self.box), self.picture.shape[-2:])
        return factors

    def tile_at(self, *pixel: int) -> int | None:
        """Give the tile at a pixel of the original, or None if that is not compared."""
        place = (np.subtract(pixel[-2:], corner_of(self.box)) + 0.5) / self.covers
        if any(place // self.picture.shape[-2:]):
            return None
        tile = self.description.tile_at(*pixel[:-2], *place)
        return tile if self.description.present[tile] else None


class _Unread(UserDict[str, MeasureValue]):
    """Figures that are measured when one is first read. They pickle as a plain dict."""

    def __init__(self, measure: Callable[[], Nearness]) -> None:
        self._measure = measure

    @cached_property
    def data(self) -> Mapping[str, MeasureValue]:  # type: ignore[override]
        return self._measure().figures

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.data,)


class Comparison:
    """Two images or regions, described alike, so that they can be measured in several ways.

    Parameters
    ----------
    image_x, image_y, regions, probes, window, resize, preset, progress
        As for `compare`.
    **options
        How to take both images, such as `channels` and `axes`. See `as_picture`.

    Attributes
    ----------
    x, y : Side
        Each image at the working size, with its `description`.
    descriptions : list of Description
        The descriptions of `x` and `y`.
    epsilon : float
        The default ε.

    Examples
    --------
    >>> from skimage import data
    >>> comparison = Comparison(data.coffee(), data.chelsea())
    >>> comparison.x.description.window
    8
    """

    def __init__(
        self,
        image_x: ImageLike,
        image_y: ImageLike,
        *,
        regions: Regions = (None, None),
        probes: ProbeChoice = None,
        window: int | None = None,
        resize: bool = True,
        preset: str | None = None,
        progress: Progress = silent,
        **options: Unpack[ImageOptions],
    ) -> None:
        if preset not in (None, "report"):
            raise InputError(f"There is no preset {preset!r}. The only one is 'report'.")
        if preset:
            probes, resize = probes or REPORT_PRESET["probes"], False
            window = REPORT_PRESET["window"] if window is None else window
        pictures = on_one_range(as_picture(image_x, **options), as_picture(image_y, **options))
        self._has_colour = any(picture.kind == "colour" for picture in pictures)
        self._probes = weights_of("balanced", colour=self._has_colour) if probes is None else probes
        self._has_own_window = window is None
        self.sides = _describe(pictures, regions, self._probes, window, resize, progress)
        self.x, self.y = self.sides
        self.descriptions = [side.description for side in self.sides]
        epsilon = self.x.description.epsilon * (1 if probes else _EPSILON_FACTOR)
        self.epsilon: float = REPORT_PRESET["epsilon"] if preset else epsilon

    @property
    def nbytes(self) -> int:
        """The memory that the two working pictures and their descriptions hold."""
        bands = (band for side in self.sides for band in side.picture.bands)
        return sum(band.nbytes for band in bands) + sum(tiles.nbytes for tiles in self.descriptions)

    def nearness(
        self, *, progress: Progress = silent, **options: Unpack[NearnessOptions]
    ) -> Nearness:
        """Measure how near the two are.

        Parameters
        ----------
        progress
            Called with the share done.
        **options
            As for `nearness`, such as `epsilon`, `measures` or `exact`. nNM is always measured.

        Returns
        -------
        Nearness
            The measures, with the settings of the whole comparison.

        Examples
        --------
        >>> from skimage import data
        >>> Comparison(data.coins(), data.coins()).nearness(measures="nnm").score
        1.0
        """
        given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
        asked = given.pop("measures", None)
        is_by_levels = "levels" in given
        names = checked_measures(asked, ("tnm", "nnm") if is_by_levels else MEASURES)
        by_class = [name for name in names if name != "nnm"]
        if not is_by_levels:
            given = {"epsilon": self.epsilon, "budget": QUICK_BUDGET} | given
        if is_by_levels or not (by_class and self._has_own_window):
            result = nearness(
                *self.descriptions, measures=[*by_class, "nnm"], progress=progress, **given
            )
            return self._result(result.figures, result.settings)
        given.setdefault("threshold", _THRESHOLD_SHARE * given["epsilon"])
        score = nearness(*self.descriptions, measures="nnm", progress=part(progress, 0, 0), **given)
        x, y = (side.description for side in self.class_sides)
        search = partial(nearness, x, y, measures=by_class, progress=progress, **given)
        # The search takes seconds to compile, which a caller who reads only the score is spared.
        figures = _Unread(search) if progress is silent and not asked else search().figures
        figures = ChainMap(score.figures, figures)  # type: ignore[arg-type]
        return self._result(figures, {**score.settings, "class_window": x.window})

    def match(
        self, epsilon: float | None = None, progress: Progress = silent
    ) -> tuple[Nearness, tuple[Floats, Floats]]:
        """Measure the score alone, together with the heat maps of which it is the mean.

        Parameters
        ----------
        epsilon
            How far apart alike tiles may be. The default is the comparison's.
        progress
            Called with the share done.

        Returns
        -------
        score : Nearness
            It holds nNM alone.
        matches : tuple of ndarray
            The `tile_matches` of `x` and of `y`.

        Examples
        --------
        >>> from skimage import data
        >>> Comparison(data.coins(), data.coins()).match()[0].score
        1.0
        """
        epsilon = self.epsilon if epsilon is None else epsilon
        matches = tile_matches(*self.descriptions, epsilon=epsilon, progress=progress)
        score = MeasureValue(float(sum(map(np.nanmean, matches)) / 2))
        return self._result({"nnm": score}, {"epsilon": epsilon}), matches

    def by_aspect(
        self, epsilon: float | None = None, progress: Progress = silent
    ) -> dict[str, float]:
        """Score the pair by colour, texture, edges and shape alone.

        Each aspect uses the chosen probes of its kind or, if there are none, the built-in ones.

        Parameters
        ----------
        epsilon
            The ε of all the chosen probes together. Each aspect's own is scaled in proportion.
        progress
            Called with the share done.

        Returns
        -------
        dict
            nNM by each aspect. Without colour, the first is called "brightness".

        Examples
        --------
        >>> from skimage import data
        >>> list(Comparison(data.coins(), data.moon()).by_aspect())
        ['brightness', 'texture', 'edges', 'shape']
        """
        chosen = self.x.description
        factor = (self.epsilon if epsilon is None else epsilon) / chosen.epsilon
        built_in = [look_up(name)[0] for name in weights_of("all", colour=self._has_colour)]
        aspects = {k: each.probe.aspect for k, each in enumerate(chosen.columns) if each.weight}
        scores = {}
        for aspect in dict.fromkeys([*(probe.aspect for probe in built_in), *aspects.values()]):
            columns = [k for k in aspects if aspects[k] == aspect]
            others = [probe.name for probe in built_in if probe.aspect == aspect]
            x, y = (
                side.description.subset(columns)
                if columns
                else describe(side.picture, window=chosen.window, probes=balanced(*others))
                for side in self.sides
            )
            result = nearness(x, y, epsilon=factor * x.epsilon, measures="nnm", progress=progress)
            name = "brightness" if aspect == "colour" and not self._has_colour else aspect
            scores[name] = result.figures["nnm"].value
        return scores

    def sweep(self, progress: Progress = silent) -> Iterator[Nearness]:
        """Measure the pair at 14 rising values of ε, each from a small budget.

        Parameters
        ----------
        progress
            Called with the share done.

        Yields
        ------
        Nearness
            All four measures, with their ε in `settings`.

        Examples
        --------
        >>> from skimage import data
        >>> next(Comparison(data.coins(), data.moon()).sweep()).settings["epsilon"]
        0.0
        """
        for epsilon, step in each(epsilon_stops(*self.descriptions, count=15)[:-1], progress):
            yield self.nearness(epsilon=epsilon, budget=_SWEEP_BUDGET, progress=step)

    def _result(self, figures: Mapping[str, MeasureValue], settings: Mapping[str, Any]) -> Nearness:
        sizes = [list(side.picture.shape) for side in self.sides]
        return Nearness(figures, {**self.x.description.settings, "sizes": sizes, **settings})

    @cached_property
    def class_sides(self) -> list[Side]:
        """Both sides in the tiles that the classes are of: about 130, unless a window was given."""
        fine = self.x.description.window
        growth = math.sqrt(max(tiles.present.sum() for tiles in self.descriptions) / CLASS_TILES)
        window = min(round(fine * growth), *self.x.picture.shape[-2:], *self.y.picture.shape[-2:])
        if window <= fine or not self._has_own_window:
            return self.sides
        return [
            Side(
                side.original,
                side.box,
                picture,
                describe(picture, window=window, probes=self._probes),
            )
            for side in self.sides
            for picture in [_in_whole_tiles(side.picture, 1, window)]
        ]


def compare(
    image_x: ImageLike,
    image_y: ImageLike,
    *,
    regions: Regions = (None, None),
    probes: ProbeChoice = None,
    window: int | None = None,
    resize: bool = True,
    preset: str | None = None,
    progress: Progress = silent,
    **options: Unpack[CompareOptions],
) -> Nearness:
    """Measure how near two images are, by what they are made of.

    Parameters
    ----------
    image_x, image_y
        Planes or stacks, as arrays, paths or pictures. Both are put on one scale.
    regions
        A mask for each image, or None for all of it. The two images may be the same one.
    probes, window
        By default colour and texture with equal weight, on about 600 tiles a plane, or 6,000 in
        a long stack. Unless a window is given, tNM, tHD and tHM use about 130 larger tiles, so
        that they are exact, and tHM a threshold of 0.35 ε.
    resize
        Bring both to one working size, never enlarging, so that size alone is no difference.
    preset
        "report" is the NEAR system's own setting: `near18`, window 20, ε = 0.7, no resizing.
    progress
        Called with the share done.
    **options
        For `as_picture`, such as `channels`, `axes`, `spacing` and `unit`; and for `nearness`,
        such as `epsilon`, `measures` and `exact`.

    Returns
    -------
    Nearness
        Its `score` runs from 0 to 1, where 1 is alike. Unless `measures`, `window` or `progress`
        is given, tNM, tHD and tHM are measured when one of them is first read.

    Examples
    --------
    >>> from skimage import data
    >>> round(compare(data.coffee(), data.coffee()).score, 2)
    1.0
    """
    rest: Any = options
    measuring = {name: rest.pop(name) for name in NearnessOptions.__optional_keys__ & set(rest)}
    return Comparison(
        image_x,
        image_y,
        regions=regions,
        probes=probes,
        window=window,
        resize=resize,
        preset=preset,
        progress=part(progress, 0, 0),
        **rest,
    ).nearness(progress=progress, **measuring)


def _describe(
    pictures: Sequence[Picture],
    regions: Regions,
    probes: ProbeChoice,
    window: int | None,
    resize: bool,
    progress: Progress,
) -> list[Side]:
    """Cut both pictures to their regions, bring them to one working size, and describe them."""
    crops, boxes, areas, planes = zip(*map(_cropped, pictures, regions), strict=True)
    factors = np.ones(2)
    if resize:
        # The images are brought to one size first, and then the larger region to the working size.
        pixels = np.prod([picture.shape[-2:] for picture in pictures], axis=1)
        shares = pixels.min() / pixels
        # A few scattered specks have a small area, but their box must stay within bounds too.
        needed = np.maximum(areas, [math.prod(crop.shape[-2:]) / 16 for crop in crops])
        factors = np.sqrt(shares * min(1, WORKING_PIXELS / max(needed * shares)))
    if window is None:
        tiles = np.clip(np.divide(STACK_TILES, planes), 1, WORKING_TILES)
        window = choose_window(crops[0].shape, max(2, *np.sqrt(areas / tiles) * factors))
    TileGrid((1, 1), window)  # This refuses a bad window before it is divided by.
    sides = []
    for k, step in each((0, 1), progress):
        crop = _in_whole_tiles(crops[k], factors[k], window, step) if resize else crops[k]
        describing = part(step, resize, 1)
        description = describe(crop, window=window, probes=probes, progress=describing)
        sides.append(Side(pictures[k], boxes[k], crop, description))
    return sides


def _cropped(picture: Picture, region: LabelsLike | None) -> tuple[Picture, Box, float, int]:
    """Give a region with all else missing, its box in a plane, its mean area, and its planes."""
    shape = picture.shape
    if region is None:
        return picture, whole(shape[-2:]), math.prod(shape[-2:]), math.prod(shape[:-2])
    mask = as_labels(region, shape, "region") != 0
    (areas,) = load([mask.sum(axis=(-2, -1))])
    if not (planes := int(np.count_nonzero(areas))):
        raise InputError("A region is empty. Paint it, or choose another label.")
    box = bounding_box(mask)[-2:]
    return picture.within(mask)[..., *box], box, areas.sum() / planes, planes


def _in_whole_tiles(
    picture: Picture, factor: float, window: int, progress: Progress = silent
) -> Picture:
    """Reduce a picture to whole tiles, since a sliver at the border would count as a full one."""
    height, width = (
        min(max(1, round(length * factor / window)), length // window) * window or length
        for length in picture.shape[-2:]
    )
    return resized(picture, (height, width), progress)
