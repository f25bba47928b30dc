"""Putting a new image on the scale of the one that a classifier learned from."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import ndimage

from .arrays import load
from .intensity import ValueRange, type_factor
from .picture import Picture
from .sampling import sampled

Rule = Literal["follow", "keep", "given"]

_EMPTY_AND_FILLED = 7.5, 12
"""The detail of an empty and a filled image, in standard deviations of their noise."""
_LEEWAY = 1.3  # A range may be so much wider than its typical bright pixels call for.
_LIGHTING_SHARE = 6  # What varies over more than a sixth of the image is lighting, not detail.


@dataclass(frozen=True)
class Exposure:
    """The raw values of the image that was learned from, for each colour picture or channel."""

    ranges: tuple[ValueRange, ...]
    medians: tuple[float, ...]
    noises: tuple[float, ...]
    full_scale: float
    rule: Rule
    """Whether a new image is scaled by what it shows, keeps this gain, or keeps these ranges."""
    bodies: tuple[float, ...] = ()
    """Each `Spread.body`. Version 1 of the classifier file has none."""

    @classmethod
    def of(cls, picture: Picture) -> "Exposure":
        spreads = picture.intensity.spreads
        return cls(
            picture.stretched().ranges[: len(spreads)],
            tuple(spread.median for spread in spreads),
            tuple(spread.noise for spread in spreads),
            picture.intensity.full_scale(0),
            "given" if picture.given_ranges else "follow",
            tuple(spread.body for spread in spreads),
        )

    def keeping_gain(self) -> "Exposure":
        return replace(self, rule="keep") if self.rule == "follow" else self

    def applied_to(self, picture: Picture) -> Picture:
        """Give the picture the ranges that make it look as the first one did."""
        if picture.given_ranges:
            return picture
        ranges = [self._range(picture, group) for group in range(len(self.ranges))]
        return picture.with_range(ranges if picture.kind == "channels" else ranges[0])

    def _range(self, picture: Picture, group: int) -> ValueRange:
        (low, high), spread = self.ranges[group], picture.intensity.spreads[group]
        if self.rule == "given":
            return low, high
        # Most of an image is background, so the medians show where that lies in the range.
        background, span = (self.medians[group] - low) / (high - low), high - low
        filled, (start, stop) = 0.0, spread.stretched
        if self.rule == "keep":
            full = picture.intensity.full_scale(0)
            span *= type_factor(full, self.full_scale, np.ptp(spread.stretched), span)
        else:
            # An empty field has nothing but its noise to tell its gain by.
            filled = _filled(picture, group)
            if spread.noise and self.noises[group]:
                span *= spread.noise / self.noises[group]
            if self.bodies and self.bodies[group] and background < 0.5:
                # One very bright object must not set the range, and make all the others look dim.
                by_bodies = _LEEWAY * (high - low) * spread.body / self.bodies[group]
                stop = min(stop, start + max(by_bodies, span))
        empty = spread.median + span * (np.array([0, 1]) - background)
        start, stop = filled * np.array([start, stop]) + (1 - filled) * empty
        return float(start), float(stop)


def _filled(picture: Picture, group: int) -> float:
    """Score from 0 for an image of noise and uneven light, to 1 for one that shows something."""
    spread, details = picture.intensity.spreads[group], []
    if spread.low == spread.high or not spread.noise:
        return float(spread.low < spread.high)
    band = picture.intensity.groups[group][0]
    for sample in load([band[box] for box in sampled(band.shape)]):
        plane = np.nan_to_num(sample.reshape(sample.shape[-2:]).astype(float), nan=spread.median)
        plane = plane.clip(spread.low, spread.high)
        width = 1 + 2 * (max(plane.shape) // (2 * _LIGHTING_SHARE) + 1)
        padded = np.pad(plane, width, "reflect", reflect_type="odd")  # This keeps a slope straight.
        details.append(
            (padded - ndimage.uniform_filter(padded, width))[width:-width, width:-width].ravel()
        )
    detail = np.ptp(np.percentile(np.concatenate(details), [0.1, 99.9]))
    return float(np.interp(detail / spread.noise, _EMPTY_AND_FILLED, (0, 1)))
