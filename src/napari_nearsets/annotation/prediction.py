"""Classifying an image, block by block."""

import itertools
import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..core.arrays import AnyArray, Integers, Singles
from ..core.boxes import Box, box_shape, corner_of, crop, read_box, within
from ..core.cache import Cache
from ..core.grid import TileGrid, tile_means, tile_sums
from ..core.picture import Picture
from ..core.resampling import resize
from ..core.threads import run_each
from .borders import MISSING, Choices, winners_of
from .edge_costs import path_costs
from .fitting import SHARPNESS, Model
from .likeness import softmax
from .pyramid import PATH_WINDOW, Features, Pyramid, block_shape, cores

_STEP_COST = 0.25  # Crossing an average edge costs 1.
_HEIGHT, _REACH = 2.0, 4.0  # A stroke adds the first to its label's score, over about this cost.
_SUMMARY_WINDOW, _MOST_SUMMARY_TILES = 8, 2**22


def block_scores(model: Model, pyramid: Pyramid, painted: Integers | None = None) -> Singles:
    """Score each label at each pixel of a block. Only the differences between labels matter."""

    def score(k: int) -> tuple[int, Singles]:
        if k < 0:
            return PATH_WINDOW, _nearby(model, pyramid, painted)  # type: ignore[arg-type]
        scale = pyramid.scales[k]
        scores = model.scales[k].scores(scale.table)
        return scale.window, scale.as_maps((scores[1:] - scores[0]) * np.float32(model.weights[k]))

    used = [*np.flatnonzero(model.weights), *[-1] * (painted is not None)]
    (window, total), *finer = sorted(run_each(score, used), key=lambda scored: -scored[0])
    biases = (model.biases[1:] - model.biases[0]).reshape(-1, *[1] * len(pyramid.shape))
    for next_window, scores in [*finer, (1, biases)]:
        if next_window < window:
            shape = TileGrid(pyramid.shape, next_window).shape[-2:]
            total = resize(total, shape, [length * next_window / window for length in shape])
        window = next_window
        total += scores
    scores = np.concatenate([np.zeros((1, *pyramid.shape), np.float32), total])
    if len(scores) == 2:  # Each label's pull is the other's, reversed, so one is enough.
        scores[1] += pyramid.local.pull(scores[1] > 0)
    elif len(scores) > 2:
        winners = winners_of(scores)
        for k in range(len(scores)):
            scores[k] += pyramid.local.pull(winners == k) / 2
    return scores


def _nearby(model: Model, pyramid: Pyramid, painted: AnyArray) -> Singles:
    """Raise each label's score round its strokes, so that a correction acts there first."""
    steps = np.full(pyramid.edges.maps.shape[1:], _STEP_COST, np.float32)
    scores = np.zeros((len(model.labels), *steps.shape), np.float32)
    for k, label in enumerate(model.labels):
        if len(sources := np.flatnonzero(tile_sums(painted == label, PATH_WINDOW, np.uint8))):
            costs = path_costs(sources, steps, pyramid.edges)
            scores[k] = _HEIGHT * np.exp(-np.minimum(costs / _REACH, 30))
    differences: Singles = scores[1:] - scores[0]
    return differences


def as_probabilities(scores: Singles) -> Singles:
    return softmax(scores * SHARPNESS)


@dataclass(frozen=True, eq=False)
class ClassifierPrediction:
    """A classifier's view of an image, whose blocks are classified when first asked for."""

    features: Features
    model: Model
    scribbles: AnyArray | None = None
    _blocks: Cache = field(default_factory=Cache)

    @property
    def picture(self) -> Picture:
        return self.features.picture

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
            out[:, *self.grid.tiles_of(core)] = self._block(core)[1]
        return out

    def scores(self, core: Box) -> Singles:
        """Score each label at the pixels of a box, with NaN where they are missing."""
        box, pyramid = self.features.around(core)
        inner = within(core, box)
        painted = None if self.scribbles is None else read_box(self.scribbles, box)
        scores = crop(block_scores(self.model, pyramid, painted), inner)
        if (missing := pyramid.missing[inner]).any():
            scores[:, missing] = np.nan
        return scores

    def probability(self, choice: int, box: Box) -> Singles:
        probability: Singles = as_probabilities(self.scores(box))[choice]
        return probability

    def choices(self, box: Box) -> Choices:
        out = np.empty(box_shape(box), np.int32)
        for parts in itertools.product(*map(_pieces, box, self.block_shape, self.picture.shape)):
            core, inner, placed = zip(*parts, strict=True)
            out[placed] = self._block(core)[0][inner]
        return out

    def _block(self, core: Box) -> tuple[Integers, Singles]:
        """Give a block's choices, and the mean probabilities of its tiles."""

        def classify() -> tuple[Integers, Singles]:
            scores = self.scores(core)
            choices = winners_of(scores).astype(np.int8)
            choices[np.isnan(scores[0])] = MISSING
            # Every other pixel is enough for a summary.
            summary = tile_means(as_probabilities(scores[..., ::2, ::2]), self.grid.window // 2)
            return choices, np.nan_to_num(summary, nan=1 / len(summary))

        return self._blocks.get(corner_of(core), classify)


def _pieces(span: slice, side: int, length: int) -> Iterator[tuple[slice, slice, slice]]:
    """Yield each block that a span meets along one axis, its part of that, and where that goes."""
    places = range(*span.indices(length))
    for start in range(span.start // side * side, span.stop, side):
        placed = slice(bisect_left(places, start), bisect_left(places, start + side))
        if inside := places[placed]:
            inner = slice(inside[0] - start, inside[-1] - start + 1, inside.step)
            yield slice(start, min(start + side, length)), inner, placed
