"""Comparing two images, or two regions, from their pixels."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError
from ..core.picture import on_one_scale
from ..core.progress import Progress, part, silent
from ..io.sources import as_picture
from ..probes.description import Description, describe
from ..probes.registry import balanced, known_sets, look_up
from ..probes.selection import ProbeChoice, weights_of
from ..sets.space import epsilon_stops
from .matching import tile_matches
from .measures import checked_measures, nearness
from .result import MEASURES, MeasureValue, Nearness, ScoreFirst
from .sides import describe_sides, in_larger_tiles

QUICK_BUDGET = 200_000_000
"""Smaller than `nearness` has, since the headline needs no classes."""
REPORT_PRESET: dict[str, Any] = {"probes": "near18", "window": 20, "resize": False}
REPORT_EPSILON = 0.7
"""The NEAR system's own setting."""

_DEFAULT_LEEWAY = 1.7  # across images, like things differ more than they do within one
_DEFAULT_THRESHOLD = 0.35  # of ε, for tHM; at a half nearly every shared class passes
_SWEEP_BUDGET = 40_000_000
_SWEEP_STOPS = 14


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
        options: dict[str, Any] = {"channel_axis": channel_axis, "value_range": value_range}
        x, y = on_one_scale(as_picture(image_x, **options), as_picture(image_y, **options))
        self._has_colour = "colour" in (x.kind, y.kind)
        leeway = _DEFAULT_LEEWAY if probes is None else 1.0
        probes = weights_of("balanced", colour=self._has_colour) if probes is None else probes
        self.x, self.y = self.sides = describe_sides(
            (x, y), regions, probes, window, resize, progress
        )
        self._probes, self._has_own_tiles = probes, window is None
        self.epsilon = leeway * self.x.description.epsilon
        """The default ε."""

    @property
    def descriptions(self) -> tuple[Description, Description]:
        return self.x.description, self.y.description

    @cached_property
    def class_descriptions(self) -> list[Description]:
        """Those for tNM, tHD and tHM: in larger tiles, unless a `window` was given."""
        if not self._has_own_tiles:
            return list(self.descriptions)
        return in_larger_tiles(self.sides, self._probes)

    @property
    def points(self) -> Floats:
        """The tiles of both in one space: those of `x`, then those of `y`."""
        return np.concatenate([description.points for description in self.descriptions])

    def nearness(
        self, *, known: Nearness | None = None, defer: bool = False, **options: Any
    ) -> Nearness:
        """As `nearness`, with the settings of the whole comparison in the result.

        With what is `known` at some ε, as from `match`, only the other measures are worked out.
        With `defer`, those over classes may wait until they are read.
        """
        if known is not None:
            others = [name for name in MEASURES if name not in known.figures]
            found = self.nearness(epsilon=known.settings["epsilon"], measures=others, **options)
            return replace(found, figures={**found.figures, **known.figures})
        if options.get("epsilon") is None and options.get("levels") is None:
            options["epsilon"] = self.epsilon
        options.setdefault("budget", QUICK_BUDGET)
        names = checked_measures(options.pop("measures", None), options.get("levels"))
        by_class = [name for name in names if name != "nnm"]
        if not (self._has_own_tiles and by_class and options.get("levels") is None):
            return self._with_settings(nearness(*self.descriptions, measures=names, **options))
        if options.get("threshold") is None:
            options["threshold"] = _DEFAULT_THRESHOLD * options["epsilon"]
        score = Nearness({})
        if "nnm" in names:
            starting: dict[str, Any] = {"progress": part(options.get("progress", silent), 0, 0)}
            score = nearness(*self.descriptions, measures="nnm", **options | starting)
        whole = partial(
            _beside, self._with_settings(score), self.class_descriptions, by_class, options
        )
        return ScoreFirst(score.nnm, whole) if defer else whole()

    def match(
        self, epsilon: float | None = None, progress: Progress = silent
    ) -> tuple[Nearness, tuple[Floats, Floats]]:
        """The score alone, and the `tile_matches` of which it is the mean."""
        epsilon = self.epsilon if epsilon is None else epsilon
        matches = tile_matches(*self.descriptions, epsilon=epsilon, progress=progress)
        score = MeasureValue(float(sum(map(np.nanmean, matches)) / 2))
        return self._with_settings(Nearness({"nnm": score}, settings={"epsilon": epsilon})), matches

    def by_aspect(
        self, epsilon: float | None = None, progress: Progress = silent
    ) -> dict[str, float]:
        """nNM by colour, texture, edges and shape alone, and any other aspect of the probes.

        Without colour, the first is called brightness.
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
            name = "brightness" if aspect == "colour" and not self._has_colour else aspect
            scores[name] = found.figures["nnm"].value
        return scores

    def sweep(self, progress: Progress = silent) -> Iterator[Nearness]:
        """The measures at rising values of ε, each from a small budget."""
        stops = epsilon_stops(*self.descriptions, count=_SWEEP_STOPS + 1)[:-1]
        for k, epsilon in enumerate(stops):
            step = part(progress, k / len(stops), (k + 1) / len(stops))
            yield self.nearness(epsilon=epsilon, budget=_SWEEP_BUDGET, progress=step)

    def _with_settings(self, result: Nearness) -> Nearness:
        sizes = {"sizes": [list(side.picture.shape) for side in self.sides]}
        return replace(result, settings=self.x.description.settings | sizes | dict(result.settings))


def _beside(
    score: Nearness, descriptions: list[Description], names: list[str], options: dict[str, Any]
) -> Nearness:
    """A score together with measures over classes."""
    found = nearness(*descriptions, measures=names, **options)
    settings = {**score.settings, **found.settings, "class_window": descriptions[0].window}
    return replace(found, figures={**found.figures, **score.figures}, settings=settings)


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

    With the default settings, tNM, tHD and tHM are worked out when one of them is first read.

    Parameters
    ----------
    image_x, image_y, channel_axis, value_range
        Planes or stacks, as for `as_picture`. Both are put on one scale.
    regions
        A mask for each image, or None for all of it. The two images may be the same one.
    probes, window
        By default colour and texture with an equal say, on about 600 tiles a plane, or 6,000 in
        a long stack. Unless a window is given, tNM, tHD and tHM use about 130 larger tiles, so
        that they are exact, and tHM a threshold of 0.35 ε.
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
    if progress is silent and options.keys() == {"epsilon"}:
        return comparison.nearness(defer=True, **options)
    return comparison.nearness(progress=part(progress, 0.1, 1), **options)


def preset_settings(
    preset: str | None, probes: ProbeChoice, window: int | None, resize: bool, epsilon: float | None
) -> tuple[dict[str, Any], float | None]:
    """The arguments of a `Comparison`, and ε. What the caller gave comes before the preset."""
    if preset is None:
        return {"probes": probes, "window": window, "resize": resize}, epsilon
    if preset != "report":
        raise InputError(f"There is no preset {preset!r}. The only one is 'report'.")
    given = {name: at for name, at in (("probes", probes), ("window", window)) if at is not None}
    return REPORT_PRESET | given, REPORT_EPSILON if epsilon is None else epsilon
