"""Every object of an image, by the object network and whatever the user has marked."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..core.arrays import AnyArray, Bytes, Floats, Integers, Singles
from ..core.boxes import Box, box_at, box_shape, corner_of, grown, read_box, whole, within
from ..core.cache import Cache
from ..core.errors import check_positive
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from ..probes.unet.inputs import Levels, raw_pixels
from ..probes.unet.maps import working_steps
from ..probes.unet.targets import RADIUS
from .areas import Areas, prefers_areas
from .blockwise import block_shape, busiest_block, in_blocks, in_reading_order, part_in
from .fit import FIT
from .flooding import largest_pieces
from .learning import Finder
from .model import Objects
from .search import WELL_EXPLAINED, Search, level_for, zoom_of

_MARGIN_RADII, _LEAST_MARGIN = {2: 8, 3: 3}, {2: 64, 3: 0}
_LIKENESS, _LIKENESS_IF_LEARNED = 2, 0.3
_FORGOTTEN = 0.35
_SURVEYED_REACH = 256
_VOLUME_BLOCK = 64, 512, 512  # In pixels of the maps, which bounds the memory at any spacing.


@dataclass(frozen=True, eq=False)
class Segmenter:
    """A picture with all that guides the search for its objects."""

    picture: Picture
    finder: Finder = field(default_factory=Finder)
    marks: AnyArray | None = None
    likeness: Callable[[Box], Singles] | None = None
    """For a box, the probability that each pixel is of the wanted kind, by a fill from strokes."""
    coarser: int = 0
    """By so many levels the image is seen smaller than suits its objects best."""
    _cache: Cache = field(default_factory=Cache)

    def radius(self, progress: Progress = silent) -> float | None:
        """Estimate the objects' inscribed radius in the busiest block. None if it shows none."""
        return self._busiest[1].typical_radius(self.finder.radius, progress)

    def objects(
        self, diameter: float | None = None, progress: Progress = silent, maps: Bytes | None = None
    ) -> Objects:
        """Find the objects, at one size in all blocks, so that those agree on what they share.

        Half of what `Search.summary` gives is added to any `maps`, so two calls give their mean.
        """
        check_positive(diameter, "diameter in pixels")
        picture, (first, search) = self.picture, self._busiest
        radius = diameter / 2 if diameter else self.radius(part(progress, 0, 0.3))
        if (untaught := self._fallback(radius)) is not None:
            return untaught.objects(diameter, progress, maps)
        ndim = picture.geometry.spatial_ndim
        sides = block_shape(picture)
        if ndim == 3:
            zoom, steps = zoom_of(self._level(radius or RADIUS)), picture.geometry.steps[-3:]
            scale = zoom * np.divide(steps, working_steps(steps, zoom))
            counts = np.ceil(picture.shape[-3:] * scale / _VOLUME_BLOCK)
            sides[-3:] = np.ceil(picture.shape[-3:] / counts).astype(int).tolist()
        as_areas = self._prefers_areas(first, search)

        def find(core: Box, box: Box, share: Progress = silent) -> tuple[Integers, Floats]:
            own = search if box == first else self.search(box)
            labels, fit = self._find(box, own, radius, as_areas, share)
            if maps is not None and radius and not as_areas:
                summary = own.summary(self._level(radius), labels).reshape(-1, *box_shape(box))
                maps[:, *core] += summary[:, *within(core, box)] // 2
            return labels, fit

        if tuple(sides) == picture.shape and not picture.is_lazy:
            labels, fit = find(whole(picture.shape), whole(picture.shape), part(progress, 0.3, 1))
        else:
            margin = max(_LEAST_MARGIN[ndim], _MARGIN_RADII[ndim] * (radius or RADIUS))
            labels, fit = in_blocks(find, picture, sides, margin, part(progress, 0.3, 1))
        features = pd.DataFrame({FIT: fit}, 1 + np.arange(len(fit)))
        return Objects(
            labels.reshape(picture.shape),
            picture.geometry,
            features=features,
            diameter=None if as_areas else radius and 2 * radius,
        )

    @cached_property
    def typical_radius(self) -> float:
        """The radius that was learned, or else an estimate from the middle of the busiest block."""
        if self.finder.radius:
            return self.finder.radius
        box = busiest_block(self.picture)
        middle = box_at([(span.start + span.stop) // 2 for span in box])
        search = self.search(grown(middle, _SURVEYED_REACH, self.picture.shape))
        return (search if len(search.shape) == 2 else search.plane(0)).typical_radius() or RADIUS

    @cached_property
    def _busiest(self) -> tuple[Box, Search]:
        return (box := busiest_block(self.picture)), self.search(box)

    def search(self, box: Box) -> Search:
        """Prepare a box of one time point, on the intensity levels of that whole time point."""
        time, block = (
            corner_of(box)[: self.picture.geometry.series_ndim],
            part_in(self.picture, box),
        )
        levels = self._cache.get(time, lambda: Levels.of_picture(self.picture[time]))
        pixels = raw_pixels(block)
        marks = None if self.marks is None else read_box(self.marks, box).reshape(block.shape)
        missing = np.isnan(pixels[0])
        return Search(
            self.finder.network, levels.scaled(pixels), block.geometry.steps, marks, missing
        )

    def _level(self, radius: float) -> int:
        return self._busiest[1].level_for(radius) + self.coarser

    def _fallback(self, radius: float | None) -> "Segmenter | None":
        """Give the shipped network for an image whose look learning has made the network forget."""
        finder, search = self.finder, self._busiest[1]
        if not finder.radius or finder.is_selective or self.marks is not None or self.likeness:
            return None
        untaught = replace(self, finder=Finder())
        if not (seen := untaught.radius()):
            return None
        ours, theirs = (
            search.view(level_for(radius or seen)),
            untaught._busiest[1].view(level_for(seen)),
        )
        return untaught if ours.support < _FORGOTTEN * theirs.support else None

    def _likeness_in(self, box: Box, search: Search) -> Singles | None:
        return self.likeness and np.nan_to_num(self.likeness(box)).reshape(search.shape)

    def _prefers_areas(self, box: Box, search: Search) -> bool:
        if self.finder.explained > WELL_EXPLAINED:
            return False
        likeness, untaught = self._likeness_in(box, search), replace(self, finder=Finder())
        return likeness is not None and prefers_areas(likeness, untaught.search(box))

    def _find(
        self, box: Box, search: Search, radius: float | None, as_areas: bool, progress: Progress
    ) -> tuple[Integers, Floats]:
        likeness, marks = self._likeness_in(box, search), search.marks
        if as_areas and likeness is not None:
            areas = Areas.of(likeness, search)
            labels, fit = areas.labels, areas.fit
        elif radius := radius or search.typical_radius(self.finder.radius, part(progress, 0, 0)):
            # Once the network has learned from the same strokes, the fill only tells kinds apart.
            is_needed = self.finder.is_selective or not self.finder.key
            weight = _LIKENESS if is_needed else _LIKENESS_IF_LEARNED
            bonus = None if likeness is None else weight * (likeness - 0.5)
            labels, fit = search.objects(radius, self._level(radius), bonus, progress)
        else:
            labels, fit = np.zeros(search.shape, np.int32), np.empty(0)
        labels[search.missing] = 0
        labels = largest_pieces(labels)
        if marks is not None and (is_outlined := marks > 0).any():
            numbers = np.unique(marks[is_outlined], return_inverse=True)[1]
            labels[is_outlined] = len(fit) + 1 + numbers
            fit = np.r_[fit, np.ones(numbers.max() + 1)]
        return in_reading_order(labels, fit)
