"""Laying one take of a scene on another: a shift, a small turn and scale, and a slight warp.

Cross-correlation finds the shift on small copies. Gauss-Newton steps then refine an affine map
and a smooth warp on larger and larger ones. Each place counts by how well it already agrees, so
that what has changed does not pull the images out of line.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import fft, ndimage
from skimage.registration import phase_cross_correlation

from ..core.arrays import Floats, Mask, Singles
from ..core.boxes import Box, box_shape, whole
from ..core.errors import InputError
from ..core.filters import gaussian
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from .guides import Guide, block_means, pyramid, scaling

_TURNS = (0, -4, 4, -8, 8, -12, 12)  # degrees
_SCALES = (1, 0.93, 1.07, 0.86, 1.15)
_SURE, _LEAST_AGREEMENT = 0.8, 0.48
_LEAST_OVERLAP = 0.3  # of the smaller image
_CELL = 8  # pixels of a guide between the warp's nodes
_WARP_SIGMA = 1.1  # in cells
_STIFFNESS = 0.004
_LARGEST_WARP = 4  # in pixels of a guide


class NotAligned(InputError):
    """The two images do not show one scene."""


@dataclass(frozen=True, eq=False)
class Alignment:
    """Where each pixel of the first image lies in the second."""

    matrix: Floats
    """The affine part, as a homogeneous matrix."""
    agreement: float = math.nan
    """The correlation of the two images' detail, once aligned; less if they overlap little."""
    warp: Singles | None = None
    """What is added to that, as (axes, *nodes), at the centres of cells of the first image."""
    cell: tuple[float, ...] = ()

    def places(self, box: Box, step: Any = 1) -> Singles:
        """As (axes, *box), for a box of the first image reduced `step` times."""
        steps = np.broadcast_to(step, len(box))
        along = [
            (np.arange(span.start, span.stop) + 0.5) * by - 0.5
            for span, by in zip(box, steps, strict=True)
        ]
        places = np.zeros((len(box), *box_shape(box)), np.float32)
        if self.warp is not None:
            moves = self.warp
            for axis, (at, cell) in enumerate(zip(along, self.cell, strict=True), 1):
                moves = _interpolated(moves, (at + 0.5) / cell - 0.5, axis)
            places += moves
        for out, row in zip(places, self.matrix, strict=False):
            for factor, at in zip(row, np.ix_(*along), strict=False):
                out += (factor * at + row[-1] / len(box)).astype(np.float32)
        return places


def align(a: Picture, b: Picture, progress: Progress = silent) -> Alignment:
    """Of two planes or two volumes. Raises `NotAligned` if they do not show one scene."""
    best = None
    for zoom in _zooms(a, b):
        levels = pyramid(a, b, zoom, part(progress, 0, 0.3))
        if not all(guide.detail.any() for guide in levels[0]):  # nothing to go by
            if a.shape == b.shape:
                return Alignment(np.eye(len(a.shape) + 1))
            continue
        found = _search(*levels[0], zoom, a.geometry.steps, part(progress, 0.3, 0.6))
        if best is None or found.agreement > best[0].agreement:
            best = found, levels
        if found.agreement > _SURE:
            break
    if best is None or best[0].agreement < _LEAST_AGREEMENT:
        raise NotAligned(
            "The two images do not align: they do not seem to show one scene, or one is turned "
            "or scaled too far. Compare what they are made of, or take them as they lie."
        )
    found, levels = best
    for done, (fixed, moving) in enumerate(levels[1:]):
        progress(0.6 + 0.3 * done / len(levels))
        found = _refined(found, fixed, moving, rounds=2)
    for _ in range(4):
        progress(0.9)
        found = _warped(found, *levels[-1])
    return replace(found, agreement=best[0].agreement)


def inside(places: Singles, shape: Sequence[int]) -> Mask:
    within = np.ones(places.shape[1:], bool)
    for at, length in zip(places, shape, strict=True):
        within &= (at >= -0.5) & (at <= length - 0.5)
    return within


def _zooms(a: Picture, b: Picture) -> Iterator[Floats]:
    """How many of b's pixels one of a's may span: by calibration, one, or by the images' sizes."""
    zooms = [np.ones(len(a.shape))]
    if a.unit and a.unit == b.unit:
        zooms.insert(0, np.divide(a.spacing, b.spacing))
    sizes = np.divide(b.shape, a.shape)
    if abs(math.log(sizes[-1] / sizes[-2])) < 0.05:
        zooms.append(sizes)
    for k, zoom in enumerate(zooms):
        if not any(np.allclose(zoom, tried, rtol=0.05) for tried in zooms[:k]):
            yield zoom


def _search(
    fixed: Guide, moving: Guide, zoom: Floats, steps: Sequence[float], progress: Progress
) -> Alignment:
    """The best affine map. Turns and scales are tried only if a shift alone does not do."""
    tries = list(itertools.product(_TURNS, _SCALES))
    shifted: list[Alignment] = []
    for turn, scale in tries:
        progress(len(shifted) / len(tries))
        cos, sin = scale * math.cos(math.radians(turn)), scale * math.sin(math.radians(turn))
        linear, aspect = np.eye(len(zoom)), steps[-1] / steps[-2]
        linear[-2:, -2:] = [[cos, -sin * aspect], [sin / aspect, cos]]
        shifted.append(_shifted(zoom[:, None] * linear, fixed, moving))
        if len(shifted) == 1 and (plain := _refined(shifted[0], fixed, moving)).agreement > _SURE:
            return plain
    likeliest = sorted(shifted[1:], key=lambda at: -at.agreement)[:2]
    refined = [plain, *(_refined(at, fixed, moving) for at in likeliest)]
    return max(refined, key=lambda at: at.agreement)


def _shifted(linear: Floats, fixed: Guide, moving: Guide) -> Alignment:
    """The linear map, with the shift that suits it best."""
    sizes = np.array([fixed.detail.shape, moving.detail.shape])
    # With this margin, no shift that leaves half of the smaller image in view wraps round.
    shape = np.array([fft.next_fast_len(int(at)) for at in sizes.max(0) + sizes.min(0) // 2])
    corner = (shape - sizes[0]) // 2
    padded = np.pad(fixed.detail, np.transpose([corner, shape - sizes[0] - corner]))
    between = linear * fixed.step / moving.step[:, None]
    offset = (sizes[1] - 1) / 2 - between @ (corner + (sizes[0] - 1) / 2)
    turned = ndimage.affine_transform(moving.detail, between, offset, tuple(shape), order=1)
    shift = np.zeros(len(shape))
    if turned.any():
        shift = phase_cross_correlation(padded, turned, normalization=None)[0]
    matrix = np.eye(len(shape) + 1)
    matrix[:-1, :-1], matrix[:-1, -1] = between, offset + between @ (corner - shift)
    found = Alignment(scaling(moving.step) @ matrix @ np.linalg.inv(scaling(fixed.step)))
    return _refined(found, fixed, moving, rounds=0)


def _sampled(found: Alignment, fixed: Guide, moving: Guide) -> tuple[Singles, Mask]:
    """The second guide on the first's pixels, and where both have data."""
    places = found.places(whole(fixed.detail.shape), fixed.step)
    for at, step in zip(places, moving.step.tolist(), strict=True):
        at[:] = (at + 0.5) / step - 0.5
    values = ndimage.map_coordinates(moving.detail, places, order=1, mode="nearest")
    return values, inside(places, moving.detail.shape) & fixed.present


def _linearised(found: Alignment, fixed: Guide, moving: Guide) -> tuple[Singles, Singles, Singles]:
    """The slopes along each axis, what is left between the guides, and each pixel's weight."""
    (b, valid), a = _sampled(found, fixed, moving), fixed.detail
    # Near a rim, detail depends on what lies beyond it.
    valid = ndimage.minimum_filter(valid, 5, mode="constant", axes=(-2, -1))
    shared = np.maximum(a * b, 0) * valid
    b *= (np.vdot(shared, np.abs(a)) + 1e-9) / (np.vdot(shared, np.abs(b)) + 1e-9)
    left, both = (a - b) * valid, a + b
    slopes = np.array(
        [ndimage.correlate1d(both, [-0.25, 0, 0.25], k, mode="nearest") for k in range(a.ndim)]
    )
    misfit = ndimage.uniform_filter(left * left, 7)
    usual = float(np.median(misfit[valid][::7])) if valid.any() else 0.0
    floor = 2 * usual + 0.02
    return slopes, left, valid * np.float32(floor) / (floor + misfit)


def _refined(found: Alignment, fixed: Guide, moving: Guide, rounds: int = 8) -> Alignment:
    """After Gauss-Newton steps on the affine map, with its agreement."""
    shape = np.array(fixed.detail.shape)
    ndim, centred = len(shape), np.eye(len(shape) + 1)
    centred[:-1] = np.c_[np.diag(2 / shape), (1 - shape) / shape]
    some = np.s_[..., :: 1 + int(shape.prod() > 2**16), :: 1 + int(shape.prod() > 2**16)]
    if rounds:
        pixels = np.indices(fixed.detail.shape)[some].reshape(ndim, -1)
        basis = (centred @ np.r_[pixels, np.ones((1, pixels.shape[1]))]).astype(np.float32)
    for _ in range(rounds):
        slopes, left, weights = (at[some] for at in _linearised(found, fixed, moving))
        terms = (slopes.reshape(ndim, 1, -1) * basis).reshape(-1, left.size)
        weighted = terms * weights.ravel()
        normal = (weighted @ terms.T).astype(float)
        normal += np.eye(len(normal)) * (1e-3 * np.trace(normal) / len(normal) + 1e-9)
        change = np.linalg.solve(normal, weighted @ left.ravel()).reshape(ndim, -1)
        move, to_pixels = np.eye(ndim + 1), scaling(fixed.step)
        move[:-1] += change @ centred
        found = Alignment(found.matrix @ to_pixels @ move @ np.linalg.inv(to_pixels))
        if np.abs(change).max() < 0.02:
            break
    b, valid = _sampled(found, fixed, moving)
    overlap = min(1.0, float(valid.sum() / min(fixed.present.sum(), moving.present.sum())))
    if overlap < _LEAST_OVERLAP:
        return replace(found, agreement=0.0)
    a, b = fixed.detail[valid], b[valid]
    correlation = float(a @ b / (np.sqrt((a @ a) * (b @ b)) + 1e-9))
    # In a small overlap, one cell that happens to lie on another would pass for a match.
    return replace(found, agreement=correlation * overlap**0.25)


def _warped(found: Alignment, fixed: Guide, moving: Guide) -> Alignment:
    """After one Lucas-Kanade step on a coarse grid. Blank areas follow their surroundings."""
    slopes, left, weights = _linearised(found, fixed, moving)
    ndim, weighted = len(slopes), slopes * weights
    cell = np.maximum(1, np.round(_CELL * min(fixed.steps) / np.array(fixed.steps))).astype(int)
    normal = block_means(weighted[:, None] * slopes, cell)
    pull = block_means(weighted * left, cell)
    to_second = found.matrix[:-1, :-1] * fixed.step
    if found.warp is not None:
        so_far = np.tensordot(np.linalg.inv(to_second), found.warp, 1)
        pull += np.einsum("ij...,j...->i...", normal, so_far)
    stiffness = _STIFFNESS * float(np.trace(normal).mean()) + 1e-9
    moves = np.zeros_like(pull)
    for sigma in (3 * _WARP_SIGMA, _WARP_SIGMA):
        matrices = np.moveaxis(gaussian(normal, sigma, (1,) * ndim), (0, 1), (-2, -1))
        sides = np.moveaxis(gaussian(pull, sigma, (1,) * ndim) + stiffness * moves, 0, -1)
        solved = np.linalg.solve(matrices + stiffness * np.eye(ndim), sides[..., None])
        moves = np.moveaxis(solved[..., 0], -1, 0).clip(-_LARGEST_WARP, _LARGEST_WARP)
    warp = np.tensordot(to_second, moves, 1).astype(np.float32)
    return replace(found, warp=warp, cell=tuple((cell * fixed.step).tolist()))


def _interpolated(values: Singles, at: Floats, axis: int) -> Singles:
    at = at.clip(0, values.shape[axis] - 1)
    below = at.astype(int)
    share = (at - below).astype(np.float32).reshape(-1, *[1] * (values.ndim - axis - 1))
    low, high = values.take(below, axis), values.take(below + 1, axis, mode="clip")
    between: Singles = low + share * (high - low)
    return between
