"""Finding the objects of one plane or volume, at the magnifications that suit their sizes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage
from skimage import measure

from ..core.arrays import Bytes, Floats, Integers, Mask, Singles
from ..core.boxes import box_at, grown
from ..core.progress import Progress, each, part, silent
from ..core.resampling import nearest, resize_space
from ..probes.unet.maps import object_maps, working_steps
from ..probes.unet.network import Network
from ..probes.unet.targets import RADIUS
from .fit import evidence, fit_of
from .flooding import CORE, objects_in_maps, redrawn
from .marks import BACKGROUND

FINEST = -2
SUMMARY_MAPS = 4
LEAST_FIT, _SURE, _CERTAIN = 0.25, 0.6, 0.9
_SURVEYED, LEAST_SIDE = (2, 4, 6, 8), 24
_BY_CHANCE = 0.15
_TYPICAL, _SURVEYED_PLANES, _SPOT_REACH = 0.25, 3, 128
_BEYOND_SECTIONS, _SHORTFALL = 1.3, 0.8
_SAME_SIZE, _LEARNED_SUPPORT = 0.7, 1.5
_SIZE_COST, _RIVAL_COST, _STROKE_BONUS = 0.15, 0.1, 0.7
_MOST_OVERLAP, _MOST_OF_A_FIELD = 0.25, 0.75
WELL_EXPLAINED = 0.6


def zoom_of(level: int) -> float:
    """Give a level's magnification. Level 0 is the image's own, and two levels halve it."""
    return float(2 ** (-level / 2))


def nearest_level(radius: float) -> int:
    """Give the level at which objects of an inscribed radius come nearest to the network's own."""
    return round(2 * math.log2(radius / RADIUS))


def level_for(radius: float) -> int:
    """Choose the level at which to look for objects of an inscribed radius.

    Enlarging adds no detail, so it stops one level short. That halves the time at the same F1.
    """
    level = nearest_level(radius)
    return max(FINEST, level + (level < 0))


def likeness_to(pixels: Singles, wanted: Singles, background: Singles) -> Singles:
    """Place (channels, ...) pixels on the line from a background's values (0) to the wanted (1)."""
    contrast = wanted - background
    contrast /= contrast @ contrast + 1e-9
    return np.asarray(np.einsum("c,c...->...", contrast, pixels) - contrast @ background)


@dataclass(frozen=True, eq=False)
class View:
    """The objects that the network sees at one level."""

    level: int
    maps: Singles
    labels: Integers
    fit: Floats
    """For each label from 0, whose own is 0."""
    radii: Floats
    """For each label from 0, in the image's pixels."""
    struck: int = 0
    """How many sure objects the user has marked as background. Their fit is 0."""

    @classmethod
    def of(cls, level: int, maps: Singles, labels: Integers, steps: Sequence[float]) -> "View":
        """Judge the labels that were drawn from some maps of an image with these `steps`."""
        rows, radii = evidence(labels, maps, working_steps(steps[-labels.ndim :], zoom_of(level)))
        fit = fit_of(rows) * (np.bincount(labels.ravel()) > 0)
        fit[0] = 0
        # On whole pixels a radius reads too short, which must not count more in a coarser view.
        radii = (radii + _SHORTFALL) * RADIUS / (RADIUS + _SHORTFALL)
        return cls(level, maps, labels, fit, radii / zoom_of(level))

    @cached_property
    def areas(self) -> Floats:
        """The share of the image that each label from 0 covers."""
        return np.bincount(self.labels.ravel()) / self.labels.size

    def cover(self, shape: Sequence[int]) -> Floats:
        """Give each pixel of an image of this shape the fit of the object on it, or 0."""
        return nearest(self.fit.take(self.labels), shape)

    @property
    def support(self) -> float:
        """How much speaks for this level: its sure objects count, and the large ones for more."""
        return float(self.fit**4 @ self.areas**0.25)

    @property
    def typical_radius(self) -> float | None:
        """A radius among the smaller of its objects', since coarser levels serve the larger."""
        weights = self.fit**2 * (self.fit > LEAST_FIT)
        # Among many doubtful outlines, as in noise, a few will seem sure by chance.
        if np.mean(self.fit > _SURE) < _BY_CHANCE:
            return None
        return float(np.quantile(self.radii, _TYPICAL, weights=weights, method="inverted_cdf"))


class Search:
    """One plane or volume, as from `Levels.scaled`, with any marks. It keeps each level's view."""

    def __init__(
        self,
        network: Network,
        scaled: Singles,
        steps: Sequence[float],
        marks: Integers | None = None,
        missing: Mask | None = None,
    ) -> None:
        self._network, self.scaled, self.steps = network, scaled, steps
        self.marks = marks if marks is not None and marks.any() else None
        self.shape = scaled.shape[1:]
        self.missing = np.zeros(self.shape, bool) if missing is None else missing
        self._views: dict[int, View] = {}
        side = min(np.multiply(self.shape, steps)[-2:])
        self._surveyed = [k for k in _SURVEYED if side * zoom_of(k) >= LEAST_SIDE] or [0]

    def plane(self, z: int) -> "Search":
        marks = None if self.marks is None else self.marks[z]
        return Search(self._network, self.scaled[:, z], self.steps[1:], marks)

    def _merit(self, view: View) -> tuple[bool, float]:
        """Rank first the views that hold the user's strokes, whatever else is seen in others."""
        return self.explained(view) > WELL_EXPLAINED, view.support

    def _middle(self) -> "Search":
        box = grown(box_at(np.floor_divide(self.shape, 2).tolist()), _SPOT_REACH, self.shape)
        return Search(self._network, self.scaled[:, *box], self.steps)

    def level_for(self, radius: float) -> int:
        """Spare a volume the finest level, since each level trebles its voxels."""
        return max(level_for(radius), FINEST + (len(self.shape) == 3))

    def maps(self, level: int, progress: Progress = silent) -> Singles:
        return object_maps(self._network, self.scaled, self.steps, zoom_of(level), progress)

    def view(self, level: int, progress: Progress = silent) -> View:
        """Run the network at a level. No object takes a marked one's pixels."""
        if level not in self._views:
            maps = self.maps(level, progress)
            marks = None if self.marks is None else nearest(self.marks, maps.shape[1:])
            labels = objects_in_maps(maps if marks is None else maps * (marks <= 0))
            view = View.of(level, maps, labels, self.steps)
            if marks is not None:
                struck = np.unique(labels[(marks == BACKGROUND) & (maps[1] > CORE[labels.ndim])])
                view = replace(view, struck=int(np.count_nonzero(view.fit[struck] > _CERTAIN)))
                view.fit[struck] = 0
            else:  # What fills nearly all of a field is the lamp's own disc of light.
                view.fit[view.areas > _MOST_OF_A_FIELD] = 0
            self._views[level] = view
        return self._views[level]

    def typical_radius(
        self, learned: float | None = None, progress: Progress = silent
    ) -> float | None:
        """Estimate the objects' inscribed radius. That which was `learned` holds, if it fits.

        It is read at the best of some coarse levels, and again at the level that this suggests.
        """
        if len(self.shape) == 3:
            # Planes at fixed places could all be empty, so each part gives its busiest.
            spreads = self.scaled[..., ::4, ::4].std(axis=(0, 2, 3))
            parts = np.array_split(range(len(spreads)), min(len(spreads), _SURVEYED_PLANES))
            chosen = each([planes[spreads[planes].argmax()] for planes in parts], progress)
            radii = [self.plane(z).typical_radius(learned, share) for z, share in chosen]
            if not (found := list(filter(None, radii))):
                return None
            # Most sections miss their object's middle, as those that were learned from did.
            return _BEYOND_SECTIONS * float(np.median(found))
        surveyed = each(self._surveyed, part(progress, 0, 0.3))
        views = [self.view(level, share) for level, share in surveyed]
        radius = max(views, key=self._merit).typical_radius
        if learned and (radius is None or abs(math.log2(radius / learned)) < _SAME_SIZE):
            return learned
        views.append(self.view(0 if radius is None else level_for(radius), part(progress, 0.3, 1)))
        best = max(views, key=self._merit)
        if best.typical_radius is None:  # Spots of a few pixels show only when they are enlarged.
            best = self._middle().view(FINEST)
        if learned and _LEARNED_SUPPORT * self.view(level_for(learned)).support > best.support:
            return learned
        return best.typical_radius

    def objects(
        self, radius: float, main: int, likeness: Singles | None, progress: Progress
    ) -> tuple[Integers, Floats]:
        """Choose the surest objects of the `main` level and its rivals that do not overlap.

        It gives their labels and their fit. An object's mean `likeness` to the wanted kind, by
        other means, is added to its score.
        """
        rivals = self._surveyed if len(self.shape) == 2 else [main + 2]
        levels = [main, *sorted({*rivals} - {main})]
        views = [self.view(level, share) for level, share in each(levels, progress)]
        views += list(filter(None, map(self._of_strokes, views)))
        drawn, candidates = [], []
        for number, view in enumerate(views):
            scores = view.fit - _SIZE_COST * np.abs(np.log2(view.radii / radius)).clip(max=2)
            scores += self._bonus(view, likeness) - _RIVAL_COST * (view.level != main)
            is_wanted = (scores > LEAST_FIT) & (view.fit > 0)
            drawn.append(nearest(view.labels * is_wanted.take(view.labels), views[0].labels.shape))
            boxes = enumerate(ndimage.find_objects(drawn[-1]), 1)
            candidates += [(-scores[label], number, label, box) for label, box in boxes if box]
        taken, sizes = np.zeros(views[0].labels.shape, np.int32), [0]
        chosen: list[list[int]] = [[] for _ in views]
        for _, number, label, box in sorted(candidates, key=lambda candidate: candidate[:3]):
            mask = drawn[number][box] == label
            under = taken[box][mask]
            if np.count_nonzero(under) > _MOST_OVERLAP * len(under):
                continue
            # An outline round several surer objects is of the gap between them, or of their group.
            others = zip(*np.unique(under[under > 0], return_counts=True), strict=True)
            if sum(2 * count > sizes[other] for other, count in others) < 2:
                taken[box][mask] = np.where(under, under, len(sizes))
                sizes.append(len(under))
                chosen[number].append(label)
        labels = np.zeros(self.shape, np.int32)
        fit: list[float] = []
        # The finest outlines are the best, so they are drawn first.
        for view, own in sorted(zip(views, chosen, strict=True), key=lambda pair: pair[0].level):
            if own:
                numbers = np.zeros(len(view.fit), np.int32)
                numbers[own] = len(fit) + 1 + np.arange(len(own))
                more = redrawn(numbers.take(view.labels), view.maps, self.shape)
                np.copyto(labels, more, where=labels == 0)
                fit += view.fit[own].tolist()
        return labels, np.array(fit)

    def summary(self, level: int, labels: Integers) -> Bytes:
        """Give the first three maps, and how far the intensities are those of the objects."""
        summary = np.empty((SUMMARY_MAPS, *self.shape), np.uint8)
        for number, values in enumerate(self.view(level).maps[:3]):
            summary[number] = 255 * resize_space(values, self.shape).clip(0, 1)
        sample, inside = self.scaled[..., ::2, ::2], labels[..., ::2, ::2] > 0
        likeness = np.zeros(self.shape, np.float32)
        if 0 < inside.mean() < 1:
            background = np.median(sample[:, ~inside], 1)
            likeness = likeness_to(self.scaled, sample[:, inside].mean(1), background)
        summary[3] = (64 * (likeness + 1)).clip(0, 255)
        return summary

    @cached_property
    def strokes(self) -> Integers | None:
        """A number for each connected stroke on an object."""
        if self.marks is None or not (is_stroke := self.marks < BACKGROUND).any():
            return None
        return np.asarray(measure.label(-self.marks * is_stroke), np.int32)

    def _of_strokes(self, view: View) -> View | None:
        """Grow one object from each stroke, as a rival to those that the network sees by itself."""
        if self.strokes is None:
            return None
        seeds = nearest(self.strokes, view.labels.shape)
        seeded = View.of(view.level, view.maps, objects_in_maps(view.maps, seeds), self.steps)
        seeded.fit[seeds.max() + 1 :] = 0
        return seeded

    def _bonus(self, view: View, likeness: Singles | None) -> Floats:
        """Favour the objects that hold one stroke each, and those that are of the wanted kind."""
        bonus, labels = np.zeros(len(view.fit)), view.labels
        if likeness is not None:
            sums = np.bincount(labels.ravel(), resize_space(likeness, labels.shape).ravel())
            bonus += sums / (view.areas * labels.size).clip(1)
        if self.strokes is not None:
            bonus += _STROKE_BONUS * self._holding(view)
        return bonus

    def explained(self, view: View) -> float:
        """Score from 0 to 1 how well each stroke lies within one sure object of a view."""
        if self.strokes is None:
            return 1.0
        return float(view.fit @ self._holding(view).clip(0) ** 3 / self.strokes.max())

    def _holding(self, view: View) -> Floats:
        """Give 1 to each label that holds just one whole stroke, and less for less or for more."""
        assert self.strokes is not None
        labels, painted = nearest(view.labels, self.shape), self.strokes[self.strokes > 0]
        shares = 1 / np.bincount(painted)[painted]
        return 1 - np.abs(np.bincount(labels[self.strokes > 0], shares, len(view.fit)) - 1)
