"""The objects that a click may mean, the likeliest first. Only the pixels round it are read."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import expit

from ..core.arrays import Mask, Singles
from ..core.boxes import Box, grown
from ..core.errors import InputError
from ..core.filters import gaussian
from ..core.grid import checked_pixel
from ..core.picture import Picture
from ..core.resampling import resize
from .candidates import Candidates, ball_radius, propose
from .confidence import MATCHES, network, quality
from .field import Field
from .likeness import intensities_of, is_significant
from .probes import describe_objects
from .selection import at_resolution

RADII = (2.5, 5, 10, 20, 40, 80)
"""The sizes that are tried, in pixels."""

_REACH = 4  # radii on each side of the click
_WORKING_RADIUS = 7
_LEVELS = (0.25, 0.45, 0.65, 0.85)
_LEAST_CONFIDENCE = 0.04
_MOST_OFFERED, _ALIKE = 5, 0.8  # the IoU above which two candidates are offered as one


@dataclass(frozen=True, eq=False)
class ClickedObject:
    box: Box
    mask: Mask
    """In the shape of the box."""
    confidence: float
    """The estimated probability that it is a true object."""


@dataclass(frozen=True, eq=False)
class Guess:
    """The candidates under a click, if the object is of about one size."""

    box: Box
    likeness: Singles
    candidates: Candidates
    inputs: Singles
    """For the network."""


def objects_at(picture: Picture, position: tuple[float, ...]) -> list[ClickedObject]:
    """Empty where nothing stands out. The picture must be scaled already."""
    pixel = checked_pixel(position, picture.shape)
    spot = tuple(slice(index, index + 1) for index in pixel)
    if np.isnan(picture[spot].scaled()).any():
        raise InputError("The image has no data there.")
    series = picture.geometry.series_ndim
    picture, point = picture[pixel[:series]], pixel[series:]
    radii: tuple[float, ...] = RADII
    if len(point) == 3:  # the plane tells the size, at a fraction of the cost
        ranked = _ranked([guess(picture[point[0]], point[1:], radius) for radius in RADII])
        radii = tuple(RADII[size] for size, _, _ in ranked[:1])
    guesses = [guess(picture, point, radius) for radius in radii]
    offered: list[ClickedObject] = []
    for size, number, confidence in _ranked(guesses)[: 3 * _MOST_OFFERED]:
        drawn = _drawn(guesses[size], number, point, confidence)
        is_new = all(_overlap(drawn, other) < _ALIKE for other in offered)
        area = math.pi * radii[size] ** len(point)
        if is_new and is_significant(drawn.mask, guesses[size].likeness, area)[1]:
            offered.append(drawn)
        if len(offered) == _MOST_OFFERED:
            break
    return [
        ClickedObject(
            spot[:series] + earlier.box, earlier.mask[(None,) * series], earlier.confidence
        )
        for earlier in offered
    ]


def guess(picture: Picture, point: tuple[int, ...], radius: float) -> Guess:
    """The likeness runs from the surround's intensity to that of the spot itself."""
    steps = picture.geometry.steps
    reach = [math.ceil(_REACH * radius / step) for step in steps]
    box = grown(tuple(slice(index, index + 1) for index in point), reach, picture.shape)
    intensities, missing = intensities_of(picture[box])
    zoom = min(2, _WORKING_RADIUS / radius)
    shape = [
        max(1, round(n * zoom * step))
        for n, step in zip(missing.shape[-2:], steps[-2:], strict=True)
    ]
    working_steps, working_radius = (*(step * zoom for step in steps[:-2]), 1.0, 1.0), radius * zoom
    small = gaussian(resize(intensities, shape), 0.8, working_steps)
    scales = np.divide(small.shape[1:], missing.shape)
    centre = ((np.subtract(point, [span.start for span in box]) + 0.5) * scales).astype(int)
    offsets = np.ogrid[
        tuple(slice(-index, n - index) for index, n in zip(centre, small.shape[1:], strict=True))
    ]
    distance = (
        np.sqrt(
            sum((offset * step) ** 2 for offset, step in zip(offsets, working_steps, strict=True))
        )
        / working_radius
    )
    inner, outer = small[:, distance <= 0.55], small[:, distance >= min(1.3, distance.max())]
    within = np.atleast_2d(np.cov(inner, bias=True)) + 0.3 * np.atleast_2d(np.cov(outer, bias=True))
    within += (0.1 * np.trace(within) + 1e-9) * np.eye(len(small))
    axis = np.linalg.solve(within, inner.mean(axis=1) - outer.mean(axis=1))
    axis = (axis / (np.linalg.norm(axis) or 1)).astype(np.float32)
    top, (background, middle) = np.median(axis @ inner), np.percentile(axis @ outer, [25, 50])
    contrast = float(max(top - background, 1e-6))

    def likeness_of(bands: Singles) -> Singles:
        return np.asarray(
            (np.einsum("b,b...->...", axis, bands) - background) / contrast, np.float32
        )

    field = Field(likeness_of(small), working_steps, working_radius)
    candidates = propose(field, _LEVELS)
    clicked = np.ravel_multi_index(tuple(centre), field.likeness.shape)
    owners = np.repeat(np.arange(len(candidates)), candidates.sizes)
    candidates = candidates[owners[candidates.pixels == clicked]]
    starts, own_radius = (
        np.cumsum(candidates.sizes) - candidates.sizes,
        ball_radius(candidates.sizes, working_steps),
    )
    apart = distance.take(candidates.pixels) * working_radius
    context = math.log(contrast), (middle - background) / contrast, np.std(axis @ outer) / contrast
    inputs = np.column_stack(
        [
            describe_objects(candidates),
            np.add.reduceat(apart, starts) / candidates.sizes / own_radius,
            np.maximum.reduceat(apart, starts) / own_radius,
            np.tile(np.clip(context, -6, 4), (len(candidates), 1)),
        ]
    )
    return Guess(box, likeness_of(intensities) * ~missing, candidates, inputs.astype(np.float32))


def _ranked(guesses: list[Guess]) -> list[tuple[int, int, float]]:
    """The guess, number and confidence of each candidate, the best first."""
    if not guesses:
        return []
    probabilities = expit(network("click")(np.vstack([guess.inputs for guess in guesses])))
    names = [
        (size, number) for size, guess in enumerate(guesses) for number in range(len(guess.inputs))
    ]
    order: list[int] = np.argsort(-quality(probabilities), kind="stable").tolist()
    ranked = [(*names[k], float(probabilities[k, MATCHES])) for k in order]
    return [entry for entry in ranked if entry[-1] > _LEAST_CONFIDENCE]


def _drawn(guess: Guess, number: int, point: tuple[int, ...], confidence: float) -> ClickedObject:
    field = guess.candidates.field
    labels = np.zeros(field.likeness.shape, np.uint8)
    labels.put(guess.candidates[np.array([number])].pixels, 1)
    mask = at_resolution(labels, field, guess.likeness) > 0
    spot = tuple(index - span.start for index, span in zip(point, guess.box, strict=True))
    mask[spot] = True
    pieces = ndimage.label(mask)[0]
    return ClickedObject(guess.box, pieces == pieces[spot], confidence)


def _overlap(one: ClickedObject, other: ClickedObject) -> float:
    def shared(box: Box) -> Iterator[slice]:
        for a, b, span in zip(one.box, other.box, box, strict=True):
            yield slice(max(a.start, b.start) - span.start, min(a.stop, b.stop) - span.start)

    both = np.count_nonzero(one.mask[*shared(one.box)] & other.mask[*shared(other.box)])
    return float(both / (one.mask.sum() + other.mask.sum() - both))
