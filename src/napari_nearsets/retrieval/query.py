"""An image or a region that is sought, and how like it each image of an index is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Protocol

import numpy as np
from scipy import ndimage

from ..comparison.images import Comparison
from ..comparison.matching import tile_matches
from ..core.arrays import Floats, Mask
from ..core.picture import Picture
from ..describing import describe
from ..io.sources import LabelsLike
from ..probes.description import Description
from ..sets.graph import count_tolerant
from . import signatures
from .cells import Cell
from .diffusion import diffused_scores
from .signatures import Vectors
from .store import Catalogue, mixed
from .working import Pixels, as_pixels, channel_order, present

_RESEMBLING = 0.2
"""How much it counts that an image is like a region as a whole, beside holding it."""
_SAME = 1e-3
"""At less than this distance an image is the query itself, decoded another way."""
_STANDING_OUT = 0.95
"""The nearest image stands out if its distance is under this share of the next one's."""
_COPY_GAP = 0.02
"""Layouts that correlate better than 1 less this are taken for one picture."""
_LEAST_COPY_FACTOR = 0.02
"""A copy keeps this share of its distance, so that copies are still ordered by their signatures."""
_SHAPE_WEIGHT_BY_DISTANCE, _MOST_SHAPE_WEIGHT = 2.7, 0.55
# A region as small as a cell has too few pixels to be known by, so it takes in the background round
# it, and the kind of image that it lies in counts too. Both fade as its share of the image grows.
_SMALL_AND_LARGE, _MARGIN, _CONTEXT = (0.02, 0.06), 5, 0.3
_CHANNEL_SHIFT = 211  # It shares no factor with the signature's length.
_ROWS_AT_ONCE = 10_000


class Tiling(Protocol):
    """What a query needs of its index's settings."""

    @property
    def probes(self) -> dict[str, float] | None: ...
    @property
    def window(self) -> int: ...
    @property
    def has_own_tiles(self) -> bool: ...


@dataclass(frozen=True, eq=False)
class Query:
    """An image, or a region of one, in the terms of an index. Its parts are made on demand."""

    settings: Tiling
    picture: Picture
    sheet: Picture
    """The picture at the working size."""
    region: Mask | None = None
    """The pixels of the sheet that are sought, if not all."""
    cell: Cell | None = None
    """What the region shows, if it is as small as one cell."""
    stored: Vectors | None = None
    """Its signature, if the index holds that already."""
    whole: Callable[[], tuple[Picture, LabelsLike | None]] | None = None
    """It gives the image at its full size, and the region on that."""

    def compared_with(self, other: Picture) -> Comparison:
        assert self.whole is not None
        picture, region = self.whole()
        return Comparison(picture, other, regions=(region, None))

    @cached_property
    def epsilon(self) -> float:
        """The default ε of the nearness measures."""
        if self.settings.has_own_tiles:
            return self.tiles.epsilon
        return Comparison(self.sheet, self.sheet).epsilon

    @cached_property
    def pixels(self) -> Pixels:
        return as_pixels(self.sheet)

    @cached_property
    def tiles(self) -> Description:
        """What the nearness measures and the heat map compare."""
        settings = self.settings
        return describe(self.pixels, window=settings.window, probes=settings.probes or "balanced")

    @property
    def sought_tiles(self) -> Description:
        """The tiles, with those outside the region missing."""
        inside = signatures.tiles_of_region(self.tiles, self.region)
        values = np.where(inside.reshape(*self.tiles.grid.shape, 1), self.tiles.values, np.nan)
        return replace(self.tiles, values=values)

    @cached_property
    def signature(self) -> Vectors:
        if self.stored is not None:
            return self.stored
        if self.settings.probes:
            return signatures.wave_signature(self.tiles, self.region)
        blend = signatures.histogram_signature(self.pixels, self._described)
        if self.sheet.kind != "channels":
            return blend
        # A blend can hide one channel behind another, so each one's own signature is added. It is
        # shifted by its own amount, so that it meets only the same channel of another image.
        shifted = [
            np.roll(
                signatures.histogram_signature(as_pixels(self.sheet.channel(k)), self._described),
                (k + 1) * _CHANNEL_SHIFT,
            )
            for k in range(len(self.sheet.bands))
        ]
        return signatures.unit(blend + signatures.unit(np.sum(shifted, axis=0)))

    def scores(
        self, catalogue: Catalogue, right: list[int], wrong: list[int], left_out: list[int]
    ) -> Floats:
        """Score each image from 0 to 1, or NaN for the rows that are left out."""
        likeness = make_up = self._by_make_up(catalogue.signatures)
        arranged = cache(self.arranged_as)
        for kind, rows in catalogue.kinds.items():
            if kind.kind == "channels" and (query := arranged(kind.channel_names)) is not self:
                for some in np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE):
                    make_up[some] = query._by_make_up(catalogue.signatures[some])
        weight, is_whole = 0.0, self.region is None
        if is_whole and not self.settings.probes:
            # Where some images are of much the same make-up, as micrographs and scenes are, their
            # shapes agree only by accident. Where none is, shape is the better guide. The very
            # nearest is left out, since it is often the query itself.
            distance = 1 - np.sort(make_up)[-4 : -1 if len(make_up) > 1 else None].mean()
            weight = np.clip(_SHAPE_WEIGHT_BY_DISTANCE * distance, 0, _MOST_SHAPE_WEIGHT)
            likeness = mixed(make_up, catalogue.shapes @ signatures.shape_of(self.pixels), weight)
        if is_whole:
            gaps = (1 - catalogue.layouts @ signatures.layout_of(self.pixels)) / _COPY_GAP
            factors = gaps.clip(_LEAST_COPY_FACTOR, 1)
            likeness, make_up = 1 - (1 - np.array([likeness, make_up])) * factors
        products = partial(catalogue.products, shape_weight=weight)
        scores = diffused_scores(likeness, products, right, wrong, left_out)
        if not is_whole:
            return scores
        # Diffusion favours an image with many neighbours, even over the query's own copy. And shape
        # hides the source of a crop, which stands out by its make-up alone.
        unmarked = (scores > 0) & (scores < 1)
        distances = np.where(unmarked, 1 - make_up, np.inf)
        nearest, next_nearest = np.partition(np.append(distances, 1), 1)[:2]
        stands_out = weight and not (right or wrong) and nearest < _STANDING_OUT * next_nearest
        if unmarked.any() and (stands_out or nearest < _SAME):
            scores[distances.argmin()] = np.nextafter(scores[unmarked].max(), 1)
        scores[unmarked & (catalogue.digests == signatures.digest_of(self.pixels))] = 1
        return scores

    def matches(self, result: Description, epsilon: float | None = None) -> tuple[Floats, Floats]:
        """Tell from 0 to 1 how well each tile of the query and of a result is matched; else NaN."""
        if self.region is None:
            of_query, of_result = tile_matches(self.tiles, result, epsilon=epsilon)
        else:
            # nNM's r would punish a result for holding more than the region, so these look one way.
            count = partial(count_tolerant, epsilon=result.epsilon if epsilon is None else epsilon)
            inside = signatures.tiles_of_region(self.tiles, self.region)
            sought, rest = self.tiles.points[inside], self.tiles.points[~inside]
            # A tile of the region is matched as far as the result has as many like it.
            of_query = np.full(len(inside), np.nan)
            of_query[inside] = count(sought, result.points) / count(sought, sought)

            def share_inside(points: Floats) -> Floats:
                alike = count(points, sought)
                return np.asarray(alike / np.maximum(1, alike + count(points, rest)))

            # A tile of the result is matched as far as the query's tiles that are like it lie in
            # the region, so that the grass between a horse's legs does not light the whole field.
            # That is relative to the region's own tiles, or a foal beside its mare would stay dim.
            of_result = share_inside(result.points) / np.median(share_inside(sought))
            of_result[~result.present] = np.nan
        return (
            of_query.clip(0, 1).reshape(self.tiles.grid.shape),
            of_result.clip(0, 1).reshape(result.grid.shape),
        )

    def arranged_as(self, names: tuple[str, ...]) -> "Query":
        """Put the channels in the order of a file's. One that only the file has is black."""
        if self.sheet.kind != "channels" or not (
            order := channel_order(self.sheet.channel_names, names)
        ):
            return self
        scaled = self.sheet.scaled(np.float32)
        bands = tuple(scaled[k] * (k >= 0) for k in order)
        sheet = replace(self.sheet, bands=bands, alpha=None, channel_names=names)
        return Query(self.settings, self.picture, sheet.with_range((0, 1)), self.region)

    @property
    def _smallness(self) -> float:
        share = 1 if self.region is None else self.region.mean()
        return float(np.interp(share, _SMALL_AND_LARGE, (1, 0)))

    @cached_property
    def _described(self) -> Mask | None:
        if not (margin := round(_MARGIN * self._smallness)):
            return self.region
        return np.asarray(ndimage.binary_dilation(self.region, None, margin, present(self.pixels)))

    def _by_make_up(self, others: Vectors) -> Vectors:
        """Score each image up to 1: how like its signature is, or how much of a region it holds."""
        likeness = others @ self.signature
        if self._described is None or self.settings.probes:
            return likeness
        held = signatures.histograms_holding(others, self.signature, float(self._described.mean()))
        held += _RESEMBLING * (likeness - held)
        if self._smallness:
            whole = replace(self, region=None).signature
            held += _CONTEXT * self._smallness * (others @ whole - held)
        return held
