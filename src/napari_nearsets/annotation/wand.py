"""Selecting by a click, and growing or shrinking a segment, by tolerance between tiles."""

import math
from typing import Any

import numpy as np
from scipy import ndimage, spatial

from ..description import describe
from ..images.arrays import Floats, Mask, bounding_box
from ..images.blocks import blocks, grown, shifted
from ..images.sources import as_labels, as_picture
from ..probes.selection import ProbeChoice
from ..runtime.progress import Progress, part, silent
from ..tolerance.neighbourhood import neighbourhood
from ..tolerance.space import SLACK, Space
from .appearance import Recipe, default_window, least_window
from .borders import Ballot
from .fill import Fill

_FINE_WINDOW = 4
_MOST_TILES = 1_000_000
_SAMPLED_MEMBERS = 512


def wand_window(shape: tuple[int, ...]) -> int:
    """A click costs far less than a stroke, so the wand can afford finer tiles."""
    needed = math.ceil(math.sqrt(shape[-2] * shape[-1] / _MOST_TILES))
    return max(needed, min(default_window(shape[-2:]), _FINE_WINDOW), least_window(shape))


class Wand:
    """A plane or a stack made ready for clicks. Its masks have borders at pixel level.

    `probes`, as for `describe`, say what "alike" means: by default the same colour or brightness.
    Wherever `epsilon` is None it is the probes' default, which is lowered for a dim image.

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
        window = wand_window(picture.shape) if window is None else window
        self.appearance = Recipe(window).appearance_of(picture, part(progress, 0, 0.4))
        self.description = describe(
            picture, window=window, probes=probes, progress=part(progress, 0.4, 1)
        )
        self.epsilon = self.description.epsilon
        if probes is None:
            self.epsilon /= self.appearance.plain.gain

    def tiles_like(
        self, *pixel: float, epsilon: float | None = None, connected: bool = True
    ) -> Mask:
        """The tiles tolerant with the one at pixel (..., y, x): all, or those connected to it."""
        clicked = self.description.tile_at(*pixel)
        tiles = np.zeros(self.description.grid.shape, bool)
        tiles.flat[neighbourhood(self.description, clicked, epsilon=self._checked(epsilon))] = True
        if connected:
            pieces, _ = ndimage.label(tiles)
            tiles &= pieces == pieces.flat[clicked]
        return tiles

    def outline(self, tiles: Mask) -> Fill:
        """Tiles as a fill of 0 and 1, which can draw any part of itself at pixel level."""
        votes = np.stack([~tiles, tiles]).astype(np.float32)
        return Fill(Ballot(self.appearance, votes), np.array([0, 1], np.uint8))

    def select(self, *pixel: float, epsilon: float | None = None, connected: bool = True) -> Mask:
        """The pixels that a click at (y, x) selects; in a stack, at (..., y, x)."""
        return self._pixels(self.tiles_like(*pixel, epsilon=epsilon, connected=connected))

    def grow(self, mask: Any, *, epsilon: float | None = None) -> Mask:
        """The segment with the adjacent tiles that are tolerant with one of its own."""
        segment, cover = self._cover(mask)
        # Tiles that it only partly covers would let in whatever lies on their other side.
        members = cover == cover.max()
        adjacent = ndimage.binary_dilation(cover >= cover.max() / 2, np.ones((3,) * cover.ndim))
        adjacent = (adjacent | (cover > 0)) & ~members & self.appearance.plain.present
        tree = spatial.KDTree(np.unique(self._points(members), axis=0))
        reach = self._checked(epsilon) + SLACK
        gaps, _ = tree.query(self._points(adjacent), distance_upper_bound=reach)
        members[adjacent] = np.isfinite(gaps)
        return segment | self._pixels(members)

    def shrink(self, mask: Any, *, epsilon: float | None = None) -> Mask:
        """The segment without the tiles of its rim that are foreign to it.

        A tile is foreign if it is tolerant with under half as many of the segment's tiles as the
        median one of them is.
        """
        segment, cover = self._cover(mask)
        members, touched = cover >= cover.max() / 2, cover > 0
        rim = touched & ~ndimage.binary_erosion(members, np.ones((3,) * cover.ndim), border_value=1)
        points = self._points(members)
        sample = points[np.linspace(0, len(points) - 1, _SAMPLED_MEMBERS).round().astype(int)]
        tree, reach = spatial.KDTree(sample), self._checked(epsilon) + SLACK
        usual = np.median(tree.query_ball_point(sample, reach, return_length=True))
        foreign = np.zeros_like(rim)
        foreign[rim] = (
            tree.query_ball_point(self._points(rim), reach, return_length=True) < usual / 2
        )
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
        mask, side = np.zeros(grid.image_shape, bool), grid.window
        for plane in np.ndindex(*grid.shape[:-2]):
            if tiles[plane].any():
                core = [slice(at.start * side, at.stop * side) for at in bounding_box(tiles[plane])]
                rows, columns = grown(core, side, mask.shape)
                for _, part_of_box in blocks(mask[plane][rows, columns].shape):
                    box = shifted(part_of_box, rows.start, columns.start)
                    mask[plane][box] = outline.draw(box, plane)
        return mask

    def _cover(self, mask: Any) -> tuple[Mask, Floats]:
        """A segment's pixels, and the share that it holds of each tile."""
        description = self.description
        segment = np.asarray(as_labels(mask, description.grid.image_shape, "segment")) != 0
        cover = description.count_pixels(segment) / description.count_pixels().clip(1)
        if not cover.any():
            raise ValueError("The label is not painted here. Paint or click some of it first.")
        return segment, cover.reshape(description.grid.shape)
