"""Selecting by a click, and growing or shrinking a segment, by tolerance between tiles."""

from typing import Any

import numpy as np
from scipy import ndimage

from ..core.arrays import Floats, Mask
from ..core.boxes import blocks, bounding_box, box_shape, grown, shifted
from ..core.errors import InputError
from ..core.filters import connectivity
from ..core.grid import TileGrid, checked_pixel
from ..core.progress import Progress, part, silent
from ..io.sources import as_labels, as_picture
from ..objects.clicking import ClickedObject, objects_at
from ..probes.description import describe
from ..probes.selection import ProbeChoice
from ..sets.graph import count_tolerant, distinct_rows
from ..sets.neighbourhood import neighbourhood
from ..sets.space import Space
from .appearance import check_tile_count, default_window
from .borders import TileProbabilities
from .fill import Fill
from .strokes import spread_evenly

_FINE_WINDOW, _MOST_TILES = 4, 1_000_000  # a click costs less than a stroke, so tiles can be finer
_SAMPLED_MEMBERS = 512


class Wand:
    """A plane or a stack made ready for clicks. Its masks have borders at pixel level.

    `probes`, as for `describe`, say what "alike" means: by default the same colour or brightness.
    Wherever `epsilon` is None it is the probes' default.

    Examples
    --------
    >>> wand = Wand(np.array([[0, 0, 200, 0, 0]], np.uint8))
    >>> wand.select(0, 1).astype(int), wand.select(0, 1, connected=False).astype(int)
    (array([[1, 1, 0, 0, 0]]), array([[1, 1, 0, 1, 1]]))
    """

    def __init__(
        self,
        image: Any,
        *,
        window: int | None = None,
        probes: ProbeChoice = None,
        channel_axis: int | None = None,
        value_range: Any = None,
        progress: Progress = silent,
    ) -> None:
        picture = as_picture(image, channel_axis=channel_axis, value_range=value_range)
        self.picture = picture = picture.stretched()
        window = (
            default_window(picture.shape, _FINE_WINDOW, _MOST_TILES) if window is None else window
        )
        check_tile_count(TileGrid(picture.shape, window))
        halfway = 1.0 if probes is None else 0.2
        self.description = describe(picture, window=window, progress=part(progress, 0, halfway))
        self._tones = self.description.maps()
        if probes is not None:
            rest = part(progress, halfway, 1)
            self.description = describe(picture, window=window, probes=probes, progress=rest)
        self.epsilon = self.description.epsilon
        self._touching = connectivity(self.description.steps, diagonal=True)

    @property
    def nbytes(self) -> int:
        return self._tones.nbytes + 2 * self.description.values.nbytes

    def tiles_like(
        self, *pixel: float, epsilon: float | None = None, connected: bool = True
    ) -> Mask:
        """The tiles tolerant with the one at pixel (..., y, x): all, or those connected to it."""
        clicked = self.description.tile_at(*pixel)
        tiles = np.zeros(self.description.grid.shape, bool)
        tiles.flat[neighbourhood(self.description, clicked, epsilon=self._checked(epsilon))] = True
        if connected:
            pieces, _ = ndimage.label(tiles, connectivity(self.description.steps))
            tiles &= pieces == pieces.flat[clicked]
        return tiles

    def outline(self, tiles: Mask) -> Fill:
        """Tiles as a fill of 0 and 1, which can draw any part of itself at pixel level."""
        probabilities = np.stack([~tiles, tiles]).astype(np.float32)
        prediction = TileProbabilities(
            self.picture, self.description.grid, self._tones, probabilities
        )
        return Fill(prediction, np.array([0, 1], np.uint8))

    def select(self, *pixel: float, epsilon: float | None = None, connected: bool = True) -> Mask:
        """The pixels that a click at (y, x) selects; in a stack, at (..., y, x)."""
        tiles = self.tiles_like(*pixel, epsilon=epsilon, connected=connected)
        mask, spot = self._pixels(tiles), checked_pixel(pixel, self.picture.shape)
        if not mask[spot]:  # a lone tile can lose its own pixels to the tiles round it
            grid = self.description.grid
            tile = grid.pixels_of(grid.tiles_of(tuple(slice(at, at + 1) for at in spot)))
            present = ~np.isnan(self.picture[tile].scaled()[0])
            mask[tile] |= present & present[tuple(np.subtract(spot, [at.start for at in tile]))]
        return mask

    def object_at(self, *pixel: float) -> Mask:
        """The one object under a click, and not those that it touches; empty if there is none."""
        mask = np.zeros(self.picture.shape, bool)
        for found in self.objects_at(*pixel)[:1]:
            mask[found.box] = found.mask
        return mask

    def objects_at(self, *pixel: float) -> list[ClickedObject]:
        """The few objects that a click may mean, the likeliest first, each within its box."""
        return objects_at(self.picture, pixel)

    def grow(self, mask: Any, *, epsilon: float | None = None) -> Mask:
        """The segment with the adjacent tiles that are tolerant with one of its own."""
        segment, cover = self._cover(mask)
        # Tiles that it only partly covers would let in whatever lies on their other side.
        members = cover == cover.max()
        adjacent = ndimage.binary_dilation(cover >= cover.max() / 2, self._touching)
        adjacent = (adjacent | (cover > 0)) & ~members
        own = distinct_rows(self._points(members))[0]
        members[adjacent] = count_tolerant(self._points(adjacent), own, self._checked(epsilon)) > 0
        return segment | self._pixels(members)

    def shrink(self, mask: Any, *, epsilon: float | None = None) -> Mask:
        """The segment without the tiles of its rim that are foreign to it.

        A tile is foreign if it is tolerant with under half as many of the segment's tiles as the
        median one of them is.
        """
        segment, cover = self._cover(mask)
        members, touched = cover >= cover.max() / 2, cover > 0
        rim = touched & ~ndimage.binary_erosion(members, self._touching, border_value=1)
        points = self._points(members)
        sample, epsilon = (
            points[spread_evenly(len(points), _SAMPLED_MEMBERS)],
            self._checked(epsilon),
        )
        usual = np.median(count_tolerant(sample, sample, epsilon))
        foreign = np.zeros_like(rim)
        foreign[rim] = count_tolerant(self._points(rim), sample, epsilon) < usual / 2
        kept = self._pixels(touched & ~foreign) | ~self.description.grid.expand(foreign)
        shrunk: Mask = segment & kept
        return shrunk

    def _checked(self, epsilon: float | None) -> float:
        space = Space.of(self.description)
        return space.checked_epsilon(self.epsilon if epsilon is None else epsilon)

    def _points(self, tiles: Mask) -> Floats:
        return self.description.points[tiles.ravel()]

    def _pixels(self, tiles: Mask) -> Mask:
        """Only the box round the tiles is drawn, so a click costs the same on any image."""
        grid, outline = self.description.grid, self.outline(tiles)
        mask = np.zeros(grid.image_shape, bool)
        if tiles.any():
            reach = grid.pixels_of(grown(bounding_box(tiles), 1, grid.shape))
            for block in blocks(box_shape(reach)):
                box = shifted(block, [span.start for span in reach])
                mask[box] = outline.draw(box)
        return mask

    def _cover(self, mask: Any) -> tuple[Mask, Floats]:
        """A segment's pixels, and the share that it holds of each tile."""
        description = self.description
        segment = np.asarray(as_labels(mask, description.grid.image_shape, "segment")) != 0
        cover = description.count_pixels(segment) / description.count_pixels().clip(1)
        if not cover.any():
            raise InputError("The label is not painted here. Paint or click some of it first.")
        return segment, cover.reshape(description.grid.shape)
