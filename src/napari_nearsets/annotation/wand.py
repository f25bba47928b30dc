"""Selecting by a click, and growing or shrinking a segment, by tolerance between tiles."""

from typing import Unpack

import numpy as np
from scipy import ndimage

from ..core.arrays import Floats, Mask
from ..core.boxes import blocks, bounding_box, box_at, box_shape, corner_of, grown, shifted
from ..core.errors import InputError
from ..core.filters import connectivity
from ..core.grid import checked_pixel
from ..core.progress import Progress, part, silent
from ..core.sampling import spread_evenly
from ..describing import describe
from ..io.sources import ImageLike, ImageOptions, LabelsLike, as_labels, as_picture
from ..objects.clicking import ClickedObject, objects_at
from ..objects.segmentation import Segmenter
from ..probes.selection import ProbeChoice
from ..sets.graph import count_tolerant, distinct_rows
from ..sets.neighbourhood import neighbourhood
from ..sets.space import Space
from .appearance import annotation_grid
from .borders import TileProbabilities
from .fill import Fill

_FINE_WINDOW, _MOST_TILES = 4, 1_000_000  # A click is quick, so its tiles can be fine.
_SAMPLED_MEMBERS = 512


class Wand:
    """A plane or a stack made ready for clicks. Its masks have borders at pixel level.

    Parameters
    ----------
    image, **options
        As for `as_picture`.
    window
        The side of a tile in pixels. By default it follows the image's size.
    probes
        What "alike" means, as for `describe`: by default the same colour or brightness.
    progress
        Called with the share of the work that is done.

    Examples
    --------
    >>> wand = Wand(np.array([[0, 0, 200, 0, 0]], np.uint8))
    >>> wand.select(0, 1).astype(int), wand.select(0, 1, connected=False).astype(int)
    (array([[1, 1, 0, 0, 0]]), array([[1, 1, 0, 1, 1]]))
    """

    def __init__(
        self,
        image: ImageLike,
        *,
        window: int | None = None,
        probes: ProbeChoice = None,
        progress: Progress = silent,
        **options: Unpack[ImageOptions],
    ) -> None:
        self._segmenter = Segmenter(as_picture(image, **options))
        self.picture = picture = self._segmenter.picture.stretched()
        window = annotation_grid(picture.shape, window, _FINE_WINDOW, _MOST_TILES).window
        halfway = 1.0 if probes is None else 0.2
        self.description = describe(picture, window=window, progress=part(progress, 0, halfway))
        self._intensities = self.description.maps()
        if probes is not None:
            rest = part(progress, halfway, 1)
            self.description = describe(picture, window=window, probes=probes, progress=rest)
        self.epsilon = self.description.epsilon
        self._touching = connectivity(self.description.steps, diagonal=True)

    @property
    def nbytes(self) -> int:
        return self._intensities.nbytes + 2 * self.description.values.nbytes

    def tiles_like(
        self, *pixel: float, epsilon: float | None = None, connected: bool = True
    ) -> Mask:
        """Find the tiles that are tolerant with a clicked one.

        Parameters
        ----------
        *pixel
            The place of the click, as (y, x), or (..., y, x) in a stack.
        epsilon
            How far apart tiles may be and still be alike. By default it is the probes' own.
        connected
            False to take all such tiles, and not only those connected to the click.

        Returns
        -------
        ndarray of bool
            A mask over the tiles.

        Examples
        --------
        >>> wand = Wand(np.uint8([[0, 0, 200, 0, 0]]))
        >>> wand.tiles_like(0, 4).astype(int)
        array([[0, 0, 0, 1, 1]])
        """
        clicked = self.description.tile_at(*pixel)
        tiles = np.zeros(self.description.grid.shape, bool)
        tiles.flat[neighbourhood(self.description, clicked, epsilon=self._checked(epsilon))] = True
        if connected:
            pieces, _ = ndimage.label(tiles, connectivity(self.description.steps))
            tiles &= pieces == pieces.flat[clicked]
        return tiles

    def outline(self, tiles: Mask) -> Fill:
        """Settle the border of some tiles at pixel level.

        Parameters
        ----------
        tiles
            A mask over the tiles, as from `tiles_like`.

        Returns
        -------
        Fill
            Labels 0 and 1, of which it can draw any part.

        Examples
        --------
        >>> wand = Wand(np.uint8([[0, 0, 200, 0, 0]]))
        >>> wand.outline(wand.tiles_like(0, 2)).to_array()
        array([[0, 0, 1, 0, 0]], dtype=uint8)
        """
        probabilities = np.stack([~tiles, tiles]).astype(np.float32)
        prediction = TileProbabilities(
            self.picture, self.description.grid, self._intensities, probabilities
        )
        return Fill(prediction, np.array([0, 1], np.uint8))

    def select(self, *pixel: float, epsilon: float | None = None, connected: bool = True) -> Mask:
        """Select the pixels that look like a clicked spot.

        Parameters
        ----------
        *pixel
            The place of the click, as (y, x), or (..., y, x) in a stack.
        epsilon
            How far apart tiles may be and still be alike. By default it is the probes' own.
        connected
            False to take all such tiles, and not only those connected to the click.

        Returns
        -------
        ndarray of bool
            A mask of the image's shape.

        Examples
        --------
        >>> wand = Wand(np.uint8([[0, 0, 200, 0, 0]]))
        >>> wand.select(0, 2).astype(int)
        array([[0, 0, 1, 0, 0]])
        """
        tiles = self.tiles_like(*pixel, epsilon=epsilon, connected=connected)
        mask, spot = self._pixels(tiles), checked_pixel(pixel, self.picture.shape)
        if not mask[spot]:  # A lone tile can lose its own pixels to the tiles round it.
            grid = self.description.grid
            tile = grid.pixels_of(grid.tiles_of(box_at(spot)))
            present = ~np.isnan(self.picture[tile].scaled()[0])
            mask[tile] |= present & present[tuple(np.subtract(spot, corner_of(tile)))]
        return mask

    def object_at(self, *pixel: float) -> Mask:
        """Select the one object under a click, and not those that it touches.

        Parameters
        ----------
        *pixel
            The place of the click, as (y, x), or (..., y, x) in a stack.

        Returns
        -------
        ndarray of bool
            A mask of the image's shape, which is empty if there is no object.

        Examples
        --------
        >>> from skimage import data
        >>> bool(1000 < Wand(data.coins()).object_at(54, 44).sum() < 2000)
        True
        """
        mask = np.zeros(self.picture.shape, bool)
        for clicked in self.objects_at(*pixel)[:1]:
            mask[clicked.box] = clicked.mask
        return mask

    def objects_at(self, *pixel: float) -> list[ClickedObject]:
        """Find the few objects that a click may mean.

        Parameters
        ----------
        *pixel
            The place of the click, as (y, x), or (..., y, x) in a stack.

        Returns
        -------
        list
            The likeliest first, each with its `box` and its `mask` within that.

        Examples
        --------
        >>> from skimage import data
        >>> Wand(data.coins()).objects_at(54, 44)[0].mask.ndim
        2
        """
        return objects_at(self._segmenter, pixel)

    def grow(self, mask: LabelsLike, *, epsilon: float | None = None) -> Mask:
        """Add to a segment the adjacent tiles that are tolerant with one of its own.

        Parameters
        ----------
        mask
            The segment: all that is not 0, in an array of the image's shape.
        epsilon
            How far apart tiles may be and still be alike. By default it is the probes' own.

        Returns
        -------
        ndarray of bool

        Examples
        --------
        >>> wand = Wand(np.uint8([[0, 0, 200, 0, 0]]))
        >>> wand.grow([[1, 0, 0, 0, 0]]).astype(int)
        array([[1, 1, 0, 0, 0]])
        """
        segment, cover = self._cover(mask)
        # Tiles that it only partly covers would let in whatever lies on their other side.
        members = cover == cover.max()
        adjacent = ndimage.binary_dilation(cover >= cover.max() / 2, self._touching)
        adjacent = (adjacent | (cover > 0)) & ~members
        inner = distinct_rows(self._points(members))[0]
        members[adjacent] = (
            count_tolerant(self._points(adjacent), inner, self._checked(epsilon)) > 0
        )
        return segment | self._pixels(members)

    def shrink(self, mask: LabelsLike, *, epsilon: float | None = None) -> Mask:
        """Drop from a segment the tiles of its border that are foreign to it.

        A tile is foreign if it is tolerant with under half as many of the segment's tiles as the
        median one of them is.

        Parameters
        ----------
        mask, epsilon
            As for `grow`.

        Returns
        -------
        ndarray of bool

        Examples
        --------
        >>> Wand(np.uint8([[0, 0, 0, 200, 200]])).shrink([[1, 1, 1, 1, 0]]).astype(int)
        array([[1, 1, 1, 0, 0]])
        """
        segment, cover = self._cover(mask)
        members, touched = cover >= cover.max() / 2, cover > 0
        border = touched & ~ndimage.binary_erosion(members, self._touching, border_value=1)
        points = self._points(members)
        sample = points[spread_evenly(len(points), _SAMPLED_MEMBERS)]
        epsilon = self._checked(epsilon)
        usual = np.median(count_tolerant(sample, sample, epsilon))
        foreign = np.zeros_like(border)
        foreign[border] = count_tolerant(self._points(border), sample, epsilon) < usual / 2
        kept = self._pixels(touched & ~foreign) | ~self.description.grid.expand(foreign)
        shrunk: Mask = segment & kept
        return shrunk

    def _checked(self, epsilon: float | None) -> float:
        space = Space.of(self.description)
        return space.checked_epsilon(self.epsilon if epsilon is None else epsilon)

    def _points(self, tiles: Mask) -> Floats:
        return self.description.points[tiles.ravel()]

    def _pixels(self, tiles: Mask) -> Mask:
        """Draw only the box round the tiles, so that a click costs the same on any image."""
        grid, outline = self.description.grid, self.outline(tiles)
        mask = np.zeros(grid.image_shape, bool)
        if tiles.any():
            reach = grid.pixels_of(grown(bounding_box(tiles), 1, grid.shape))
            for block in blocks(box_shape(reach)):
                box = shifted(block, corner_of(reach))
                mask[box] = outline.draw(box)
        return mask

    def _cover(self, mask: LabelsLike) -> tuple[Mask, Floats]:
        """Give a segment's pixels, and the share that it holds of each tile."""
        description = self.description
        segment = np.asarray(as_labels(mask, description.grid.image_shape, "segment")) != 0
        cover = description.count_pixels(segment) / description.count_pixels().clip(1)
        if not cover.any():
            raise InputError("The label is not painted here. Paint or click some of it first.")
        return segment, cover.reshape(description.grid.shape)
