"""Classifying an image, block by block."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..core.arrays import AnyArray, Integers, Singles
from ..core.boxes import Box, box_shape, crop, read_box, within
from ..core.grid import TileGrid, tile_means, tile_sums
from ..core.picture import Picture
from ..core.progress import Progress, silent
from ..core.resampling import resize
from ..core.threads import run_each
from .borders import MISSING, Choices, winners_of
from .fitting import SHARPNESS, Model
from .likeness import softmax
from .paths import path_costs
from .pyramid import PATH_WINDOW, Pyramid, block_shape, cores, with_halo

_STEP_COST = 0.25  # beside 1 for an average edge
_HEIGHT, _REACH = 2.0, 4.0  # what a stroke adds to its label's score, and over what cost
_SUMMARY_WINDOW, _MOST_SUMMARY_TILES = 8, 2**22
_KEPT_PIXELS = 2**27


def block_scores(model: Model, pyramid: Pyramid, painted: AnyArray | None = None) -> Singles:
    """Each label's score at each pixel of a block. Only their differences matter."""

    def score(k: int) -> tuple[int, Singles]:
        if k < 0:
            return PATH_WINDOW, _nearby(model, pyramid, painted)
        scale = pyramid.scales[k]
        scores = model.scales[k].scores(scale.table)
        return scale.window, scale.as_maps((scores[1:] - scores[0]) * np.float32(model.weights[k]))

    used = [*np.flatnonzero(model.weights).tolist(), *([] if painted is None else [-1])]
    (window, total), *finer = sorted(run_each(score, used), key=lambda found: -found[0])
    for next_window, scores in [*finer, (1, None)]:
        if next_window < window:
            shape = TileGrid(pyramid.shape, next_window).shape[-2:]
            total = resize(total, shape, [length * next_window / window for length in shape])
        window = next_window
        if scores is not None:
            total += scores
    total += (model.biases[1:] - model.biases[0]).reshape(-1, *[1] * len(pyramid.shape))
    scores = np.concatenate([np.zeros((1, *pyramid.shape), np.float32), total])
    if len(scores) == 2:  # each label's pull is the other's, reversed
        scores[1] += pyramid.tones.pull(scores[1] > 0)
    elif len(scores) > 2:
        winners = winners_of(scores)
        for k, own in enumerate(scores):
            own += pyramid.tones.pull(winners == k) / 2
    return scores


def _nearby(model: Model, pyramid: Pyramid, painted: AnyArray) -> Singles:
    """A stroke counts for more in the area round it, so that a correction mends just that."""
    steps = np.full(pyramid.edges.maps.shape[1:], _STEP_COST, np.float32)
    scores = np.zeros((len(model.labels), *steps.shape), np.float32)
    for label, own in zip(model.labels, scores, strict=True):
        if len(sources := np.flatnonzero(tile_sums(painted == label, PATH_WINDOW, np.uint8))):
            costs = path_costs(sources, steps, pyramid.edges)
            own += _HEIGHT * np.exp(-np.minimum(costs / _REACH, 30))
    return np.asarray(scores[1:] - scores[0])


def as_probabilities(scores: Singles) -> Singles:
    return softmax(scores * np.float32(SHARPNESS))


@dataclass(frozen=True, eq=False)
class ClassifierPrediction:
    """Blocks are classified when they are first asked for."""

    picture: Picture
    model: Model
    pyramid_of: Callable[[Box, Progress], Pyramid]
    scribbles: AnyArray | None = None
    _kept: dict[tuple[int, ...], tuple[Integers, Singles]] = field(default_factory=dict)

    @property
    def block_shape(self) -> tuple[int, ...]:
        return block_shape(self.picture)

    @cached_property
    def grid(self) -> TileGrid:
        excess = TileGrid(self.picture.shape, _SUMMARY_WINDOW).count / _MOST_SUMMARY_TILES
        doublings = min(4, max(0, math.ceil(math.log(excess, 4))))
        return TileGrid(self.picture.shape, _SUMMARY_WINDOW << doublings)

    @cached_property
    def probabilities(self) -> Singles:
        out = np.empty((len(self.model.labels), *self.grid.shape), np.float32)
        for core in cores(self.picture):
            crop(out, self.grid.tiles_of(core))[:] = self._block(core)[1]
        return out

    def scores(self, core: Box) -> Singles:
        """Those of a box, with NaN at missing pixels."""
        box = with_halo(core, self.picture)
        pyramid, inner = self.pyramid_of(box, silent), within(core, box)
        painted = None if self.scribbles is None else read_box(self.scribbles, box)
        scores = crop(block_scores(self.model, pyramid, painted), inner)
        if (missing := pyramid.missing[inner]).any():
            scores[:, missing] = np.nan
        return scores

    def choices(self, box: Box) -> Choices:
        out = np.empty(box_shape(box), np.int32)
        for parts in itertools.product(*map(_pieces, box, self.block_shape, self.picture.shape)):
            core, inner, placed = zip(*parts, strict=True)
            out[placed] = self._block(core)[0][inner]
        return out

    def _block(self, core: Box) -> tuple[Integers, Singles]:
        key = tuple(span.start for span in core)
        if (found := self._kept.get(key)) is None:
            scores = self.scores(core)
            choices = winners_of(scores).astype(np.int8)
            choices[np.isnan(scores[0])] = MISSING
            # Every other pixel is enough for a summary.
            summary = tile_means(as_probabilities(scores[..., ::2, ::2]), self.grid.window // 2)
            found = choices, np.nan_to_num(summary, nan=1 / len(summary))
            if len(self._kept) * choices.size > _KEPT_PIXELS:
                self._kept.clear()
            self._kept[key] = found
        return found


def _pieces(span: slice, side: int, length: int) -> list[tuple[slice, slice, slice]]:
    """Along one axis, each block that a span meets, its part of that, and where that goes."""
    places, pieces = range(span.start, span.stop, span.step or 1), []
    for start in range(span.start // side * side, span.stop, side):
        first, last = (
            len(range(span.start, min(end, span.stop), places.step))
            for end in (start, start + side)
        )
        if own := places[first:last]:
            inner = slice(own[0] - start, own[-1] - start + 1, own.step)
            pieces.append((slice(start, min(start + side, length)), inner, slice(first, last)))
    return pieces
