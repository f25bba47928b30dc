"""Laying one image of a scene on another: a shift, a small turn and scale, and a slight warp.

Cross-correlation finds the shift on small copies. Gauss-Newton steps then refine an affine map
and a smooth warp on larger and larger ones. Each place counts by how well it already agrees, so
that what has changed does not pull the images out of line.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, ndimage

from ..core.arrays import Floats, Integers, Mask, Singles, correlation
from ..core.boxes import Box, whole
from ..core.errors import InputError
from ..core.gaps import fill_gaps
from ..core.picture import Picture
from ..core.progress import Progress, each, part
from ..core.resampling import resized
from .sliding import interpolated, smoothed

_COARSEST_PIXELS, _FINEST_PIXELS, _MOST_PIXELS = 2**15, 2**18, 2**22
_MOST_REDUCTION = 4  # Beyond it, what is left of a misalignment nears a pixel.
_SHORTEST_HALVED = 32
_DEGREES, _SCALES = (0, -4, 4, -8, 8, -12, 12), (1, 0.93, 1.07, 0.86, 1.15)
_SURE, _LEAST_AGREEMENT = 0.8, 0.48
_LEAST_COARSE_AGREEMENT = 0.65  # Unrelated images agree more by chance when they are blurred.
_STAYING = 0.75  # The images stay if that matches this share of the detail that a move does.
_CLEARLY_LESS = 0.85  # A freer map must leave this share of the misfit, or less, in most places.
_LEAST_OVERLAP = 0.3  # This is a share of the smaller image.
_CELL, _LARGEST_WARP = 8, 4
"""The distance between the warp's nodes, and the most that one moves, in pixels of a guide."""
_WARP_SIGMAS = 3.3, 1.1
"""The warp is smoothed over so many cells: widely for blank areas, and then narrowly."""
_STIFFNESS = 0.004


class NotAligned(InputError):
    """The error that `differences` raises for two images that do not show one scene.

    Examples
    --------
    >>> from skimage import data
    >>> from napari_nearsets import differences
    >>> try:
    ...     differences(data.coins(), data.text())
    ... except NotAligned:
    ...     print("two scenes")
    two scenes
    """


@dataclass(frozen=True, eq=False)
class Alignment:
    """Where each pixel of the first image lies in the second."""

    matrix: Floats
    """The affine part, as a homogeneous matrix."""
    agreement: float = 0.0
    """The correlation of the two images' detail, once aligned; less if they overlap little."""
    warp: Singles | None = None
    """What is added to the affine part, as (axes, *nodes), at the centres of cells."""
    cell: ArrayLike = 1
    """The size of a cell in the first image's pixels."""

    def places(self, box: Box, step: ArrayLike = 1) -> Singles:
        """Give the places, as (axes, *box), for a box of the first image reduced `step` times."""
        _, steps, cells = np.broadcast_arrays(range(len(box)), step, self.cell)
        along = [(np.r_[span] + 0.5) * by - 0.5 for span, by in zip(box, steps, strict=True)]
        grid = np.ix_(*(positions.astype(np.float32) for positions in along))
        rows = self.matrix[:-1].astype(np.float32)
        places = np.array([sum(map(np.multiply, row, grid), row[-1]) for row in rows])
        if (moves := self.warp) is not None:
            for positions, cell in zip(along, cells, strict=True):
                # This interpolates along the first axis of nodes, and moves that axis to the end.
                count = moves.shape[1]
                nodes = ((positions + 0.5) / cell - 0.5).clip(0, count - 1)
                shares = (1 - abs(nodes - np.c_[:count])).clip(0).astype(np.float32)
                moves = np.tensordot(moves, shares, (1, 0))
            places += moves
        return places


@dataclass(frozen=True, eq=False)
class _Guide:
    """A small grey copy of an image, without noise and shading, to align it by."""

    detail: Singles
    present: Mask
    step: Floats
    """How many of the image's pixels one of these spans, along each axis."""
    spacing: Floats
    """The distance between its pixels, in the finest of a plane's."""

    @classmethod
    def of(cls, grey: Singles, step: Floats, spacing: Floats) -> "_Guide":
        gaps = np.isnan(grey)
        grey, steps = fill_gaps(grey, gaps), spacing.tolist()
        detail = (smoothed(grey, 0.8, steps) - smoothed(grey, 3, steps)) * ~gaps
        spread = float(detail.std())
        # It is compressed, so that one bright thing does not outweigh the rest of the scene.
        return cls(
            np.arcsinh(detail / spread) if spread > 1e-6 else 0 * detail, ~gaps, step, spacing
        )

    @property
    def cell(self) -> Integers:
        """How many of these pixels lie between the warp's nodes, along each axis."""
        return np.asarray((_CELL * min(self.spacing) / self.spacing).round().clip(1), int)

    @property
    def to_image(self) -> Floats:
        """The homogeneous matrix from these pixels to the image's."""
        return _affine(np.diag(self.step), (self.step - 1) / 2)


def align(a: Picture, b: Picture, progress: Progress, may_turn: bool = True) -> Alignment:
    """Align two planes or two volumes, or raise `NotAligned` if they do not show one scene."""
    lying = best = Alignment(np.eye(len(a.shape) + 1))
    finer: list[tuple[_Guide, _Guide]] = []
    for zoom in _zooms(a, b):
        levels = _pyramid(a, b, zoom, part(progress, 0, 0.3))
        if not all(guide.detail.any() for guide in levels[1]):
            if a.shape == b.shape:  # A blank image gives nothing to go by.
                return lying
            continue
        for level, least in ((1, _LEAST_AGREEMENT), (0, _LEAST_COARSE_AGREEMENT)):
            guides, searching = levels[level], part(progress, 0.3, 0.6)
            found = _search(*guides, zoom, a.geometry.steps, may_turn, searching)
            if np.allclose(zoom, 1):
                found = _or_staying(found, *guides)
            if found.agreement >= least:
                if found.agreement > best.agreement:
                    best, finer = found, levels[level:]
                break
        if best.agreement > _SURE:
            break
    if not finer:
        raise NotAligned(
            "The two images do not align: they do not seem to show one scene, or one is turned "
            "or scaled too far. Compare what they are made of, or take them as they lie."
        )
    guides = finer[0]
    for finest, _ in each(finer[1:], part(progress, 0.6, 0.8)):
        # Neighbouring sections share no fine detail, which would only lead them astray.
        if (refined := _refined(best, *finest, 2, may_turn)).agreement < best.agreement / 2:
            break
        best, guides = refined, finest
    return _simplest(best, *guides, may_turn, part(progress, 0.8, 1))


def _or_staying(found: Alignment, fixed: _Guide, moving: _Guide) -> Alignment:
    """Prefer no move. If one of two cells has gone, the other fits just as well on its place."""
    staying = _scored(np.eye(len(found.matrix)), fixed, moving)
    matched = [
        float(fixed.detail[valid] @ values[valid])
        for values, valid in (_sampled(it, fixed, moving) for it in (staying, found))
    ]
    if matched[0] <= _STAYING * matched[1]:
        return found
    return replace(staying, agreement=max(staying.agreement, found.agreement))


def _simplest(
    affine: Alignment, fixed: _Guide, moving: _Guide, may_turn: bool, progress: Progress
) -> Alignment:
    """Go from no move to a shift, an affine map and a warp, as far as the images clearly show."""
    ndim, warped = fixed.detail.ndim, affine
    centre = fixed.to_image @ [*np.divide(fixed.detail.shape, 2), 1]
    shift = Alignment(_affine(np.eye(ndim), (affine.matrix @ centre - centre)[:-1]))
    candidates = [_refined(shift, fixed, moving, 2, may_turn=False), affine]
    for _ in each(range(4 * may_turn), progress):
        warped = _warped(warped, fixed, moving)

    def misfits(alignment: Alignment) -> tuple[Singles, Singles]:
        """For each cell, the misfit, and how much detail both images have there."""
        b, valid = _sampled(alignment, fixed, moving)
        maps = np.array([(fixed.detail - b) ** 2, fixed.detail**2, b**2]) * valid
        misfit, *details = _block_means(maps, fixed.cell)
        return misfit + _block_means(~valid * np.float32(9), fixed.cell), np.minimum(*details) ** 2

    best = Alignment(np.eye(ndim + 1))
    left = misfits(best)[0]
    for candidate in (*candidates, warped):
        misfit, weights = misfits(candidate)
        if weights[misfit < _CLEARLY_LESS * left - 1e-3].sum() > weights.sum() / 2:
            best, left = candidate, misfit
    return best


def inside(places: Singles, shape: Sequence[int]) -> Mask:
    """Mark the places, given as (axes, ...), that lie on an image of that shape."""
    limits = zip(places, shape, strict=True)
    return np.asarray(np.all([(row >= -0.5) & (row <= n - 0.5) for row, n in limits], axis=0))


def _zooms(a: Picture, b: Picture) -> Iterator[Floats]:
    """Guess how many of b's pixels one of a's spans: by calibration, one, or by their sizes."""
    sizes = np.divide(b.shape, a.shape)
    zooms = [np.ones(len(sizes))]
    if a.unit and a.unit == b.unit:
        zooms.insert(0, np.divide(a.spacing, b.spacing))
    if abs(math.log(sizes[-1] / sizes[-2])) < 0.05:
        zooms.append(sizes)
    for k, zoom in enumerate(zooms):
        if not any(np.allclose(zoom, tried, rtol=0.05) for tried in zooms[:k]):
            yield zoom


def _pyramid(
    a: Picture, b: Picture, zoom: Floats, progress: Progress
) -> list[tuple[_Guide, _Guide]]:
    """Make guides to both, the coarsest first. One of a's pixels spans `zoom` of b's.

    The first pair is coarser than a search needs, unless the images share only their outlines.
    """
    fewer, more = sorted([math.prod(a.shape), math.prod(b.shape) / zoom.prod()])
    wanted = min(math.sqrt(fewer / _FINEST_PIXELS), _MOST_REDUCTION)
    factor = max(1, round(wanted), math.sqrt(more / _MOST_PIXELS), 1 / zoom[-2:].min())
    greys, steps = [], []
    for (picture, by), step in each([(a, np.ones(2)), (b, zoom[-2:])], progress):
        height, width = (max(1, round(length)) for length in picture.shape[-2:] / (factor * by))
        greys.append(resized(picture, (height, width), step).scaled(np.float32).mean(axis=0))
        steps.append(np.divide(picture.shape, greys[-1].shape))
    levels: list[tuple[_Guide, _Guide]] = []
    while True:
        spacing = steps[0] * a.geometry.steps
        spacing /= spacing[-2:].min()
        fixed, moving = map(_Guide.of, greys, steps, [spacing] * 2)
        levels.insert(0, (fixed, moving))
        halved = 1 + (spacing < 1.5) * (np.minimum(*map(np.shape, greys)) >= _SHORTEST_HALVED)
        if len(levels) > 1 and min(it.detail.size for it in levels[1]) <= _COARSEST_PIXELS:
            return levels
        if halved.max() == 1:
            return [levels[0], *levels]
        greys, steps = [_block_means(grey, halved) for grey in greys], list(steps * halved)


def _search(
    fixed: _Guide,
    moving: _Guide,
    zoom: Floats,
    steps: Sequence[float],
    may_turn: bool,
    progress: Progress,
) -> Alignment:
    """Find the best affine map. Turns and scales are tried only if a shift alone does not do."""
    tries, aspect = [], steps[-1] / steps[-2]
    for (degrees, scale), _ in each(list(itertools.product(_DEGREES, _SCALES)), progress):
        turn, linear = scale * np.exp(1j * math.radians(degrees)), np.eye(len(zoom))
        linear[-2:, -2:] = [turn.real, -turn.imag * aspect], [turn.imag / aspect, turn.real]
        tries.append(_shifted(zoom[:, None] * linear, fixed, moving))
        if len(tries) == 1:
            plain = _refined(tries[0], fixed, moving, may_turn=may_turn)
            if plain.agreement > _SURE or not may_turn:
                return plain
    agreement = attrgetter("agreement")
    return max(plain, _refined(max(tries[1:], key=agreement), fixed, moving), key=agreement)


def _shifted(linear: Floats, fixed: _Guide, moving: _Guide) -> Alignment:
    """Complete a linear map with the shift that suits it best."""
    sizes = np.array([fixed.detail.shape, moving.detail.shape])
    # With this margin, no shift that leaves half of the smaller image in view wraps round.
    shape = np.array(list(map(fft.next_fast_len, sizes.max(0) + sizes.min(0) // 2)))
    between = linear * fixed.step / moving.step[:, None]
    offset = (sizes[1] - 1) / 2 - between @ (shape // 2)
    turned = ndimage.affine_transform(moving.detail, between, offset, tuple(shape), order=1)
    products = fft.irfftn(fft.rfftn(turned) * fft.rfftn(fixed.detail, shape).conj(), shape)
    # The first guide's middle lies at the peak, which tells it only up to a whole period.
    middle = sizes[0] // 2
    shift = (np.unravel_index(products.argmax(), shape) + middle) % shape - middle
    matrix = moving.to_image @ _affine(between, offset + between @ shift)
    return _scored(matrix @ np.linalg.inv(fixed.to_image), fixed, moving)


def _sampled(alignment: Alignment, fixed: _Guide, moving: _Guide) -> tuple[Singles, Mask]:
    """Give the second guide on the first's pixels, and where both have data."""
    places = alignment.places(whole(fixed.detail.shape), fixed.step)
    for row, step in zip(places, moving.step.tolist(), strict=True):
        row[:] = (row + 0.5) / step - 0.5
    values = interpolated(moving.detail[None], places)[0]
    return values, inside(places, moving.detail.shape) & fixed.present


def _linearised(alignment: Alignment, fixed: _Guide, moving: _Guide) -> list[Singles]:
    """Give the slopes along each axis, the same weighted, and what is left between the guides."""
    (b, valid), a = _sampled(alignment, fixed, moving), fixed.detail
    residual, both = (a - b) * valid, a + b
    slopes = np.array(
        [ndimage.correlate1d(both, [-0.25, 0, 0.25], k, mode="nearest") for k in range(a.ndim)]
    )
    misfit = ndimage.uniform_filter(residual**2, 7)
    floor = 0.02 + 2 * np.median(misfit[valid][::7]) if valid.any() else 1
    return [slopes, slopes * (valid * floor / (floor + misfit)), residual]


def _refined(
    alignment: Alignment, fixed: _Guide, moving: _Guide, rounds: int = 8, may_turn: bool = True
) -> Alignment:
    """Take Gauss-Newton steps on the affine map, or on its shift alone."""
    shape, matrix = np.array(fixed.detail.shape), alignment.matrix
    ndim, centred = len(shape), _affine(np.diag(2 / shape), 1 / shape - 1)
    # In a large guide, every other row and column is enough.
    skip = 2 if fixed.detail.size > 2**16 else 1
    some = np.s_[..., ::skip, ::skip]
    pixels = np.indices(fixed.detail.shape)[some].reshape(ndim, -1)
    basis = (centred @ np.insert(pixels, ndim, 1, axis=0)).astype(np.float32)
    basis[:-1] *= may_turn
    for _ in range(rounds):
        *slopes, residual = (maps[some] for maps in _linearised(Alignment(matrix), fixed, moving))
        terms, weighted = (np.concatenate(rows.reshape(ndim, 1, -1) * basis) for rows in slopes)
        normal = weighted @ terms.T
        ridge = np.eye(len(normal)) * (1e-3 * normal.diagonal().mean() + 1e-9)
        change = np.linalg.solve(normal + ridge, weighted @ residual.ravel()).reshape(ndim, -1)
        move = np.eye(ndim + 1) + np.eye(ndim + 1, ndim) @ change @ centred
        matrix = matrix @ fixed.to_image @ move @ np.linalg.inv(fixed.to_image)
        if np.abs(change).max() < 0.02:
            break
    return _scored(matrix, fixed, moving)


def _scored(matrix: Floats, fixed: _Guide, moving: _Guide) -> Alignment:
    """Give an affine map with its agreement."""
    b, valid = _sampled(Alignment(matrix), fixed, moving)
    overlap = min(1, valid.sum() / min(fixed.present.sum(), moving.present.sum()))
    # In a small overlap, one cell that happens to lie on another would pass for a match.
    weight = overlap**0.25 * (overlap >= _LEAST_OVERLAP)
    return Alignment(matrix, weight * correlation(fixed.detail[valid], b[valid]))


def _warped(alignment: Alignment, fixed: _Guide, moving: _Guide) -> Alignment:
    """Take one Lucas-Kanade step on a coarse grid. Blank areas follow their surroundings."""
    slopes, weighted, residual = _linearised(alignment, fixed, moving)
    ndim, cell = len(slopes), fixed.cell
    normal = _block_means(weighted[:, None] * slopes, cell)
    pull = _block_means(weighted * residual, cell)
    to_second = alignment.matrix[:-1, :-1] * fixed.step
    if alignment.warp is not None:
        pull += np.einsum("ij...,jk,k...->i...", normal, np.linalg.inv(to_second), alignment.warp)
    stiffness, moves = _STIFFNESS * np.trace(normal).mean() + 1e-9, np.zeros_like(pull.T)
    for sigma in _WARP_SIGMAS:
        # Transposing puts the small symmetric matrices last, where the solver wants them.
        matrices, sides = (smoothed(array, sigma, [1] * ndim).T for array in (normal, pull))
        sides = (sides + stiffness * moves)[..., None]
        moves = np.linalg.solve(matrices + stiffness * np.eye(ndim), sides)[..., 0]
        moves = moves.clip(-_LARGEST_WARP, _LARGEST_WARP)
    return replace(
        alignment, warp=(moves @ to_second.T).T.astype(np.float32), cell=cell * fixed.step
    )


def _affine(linear: Floats, offset: Floats) -> Floats:
    matrix = np.eye(len(linear) + 1)
    matrix[:-1] = np.c_[linear, offset]
    return matrix


def _block_means(values: Singles, sides: Integers) -> Singles:
    """Average over blocks of the last axes. The border repeats to fill the last block."""
    for axis, side in enumerate(sides.tolist(), -len(sides)):
        starts = np.arange(0, values.shape[axis], side)
        values = sum(values.take(starts + k, axis, mode="clip") for k in range(side)) / side
    return values
