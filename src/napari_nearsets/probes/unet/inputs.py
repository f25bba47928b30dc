"""Turning the intensities of a plane into what the object network is given."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...core.arrays import Singles
from ...core.picture import Picture
from ...core.resampling import resize
from ...core.sampling import sampled

INPUTS = 4
# These are the shares of a channel's variance that lie between neighbouring pixels.
_STRUCTURED, _PURE_NOISE = 0.8, 0.96
_CELL = 8  # Local levels are medians over 7 × 7 cells of this many pixels a side.
_LEAST_STEPS = 128


@dataclass(frozen=True)
class Levels:
    """The intensity at which each channel starts, and how far it reaches from there."""

    low: NDArray[Any]
    span: NDArray[Any]

    @classmethod
    def of(cls, pixels: NDArray[Any]) -> "Levels":
        """Measure the levels of (channels, ...) intensities, leaving out those that are missing."""
        pixels = pixels.reshape(len(pixels), -1)
        pixels = pixels[:, np.isfinite(pixels).all(0)]
        if not pixels.size:
            pixels = np.zeros((len(pixels), 1))
        least, low, high, most = np.percentile(pixels, (0.01, 1, 99.5, 99.99), 1)
        # A field with few objects is nearly all noise, which must not be stretched in full.
        span = np.maximum(high - low, 0.1 * (most - least))
        span = np.maximum(span, 0.1 * span.max() or 1)
        # Nor must a few grey levels be, or the squares of a flat JPEG would pass for objects.
        span *= max(1, _LEAST_STEPS * _rounding_step(pixels[span.argmax()]) / span.max())
        if len(pixels) > 1 and pixels.shape[1] > 1:
            # Beside a channel that shows something, one of pure noise would pass for cytoplasm.
            variance = pixels.var(1, dtype=float).clip(1e-30)
            noisiness = np.diff(pixels).var(1, dtype=float) / (2 * variance)
            if (noisiness[most > least] < _STRUCTURED).any():
                span[noisiness > _PURE_NOISE] = np.inf
        dtype = np.result_type(np.float32, pixels)
        return cls(low.astype(dtype), span.astype(dtype))

    @classmethod
    def of_picture(cls, picture: Picture) -> "Levels":
        """Measure them on a sample of a plane or a volume."""
        samples = (raw_pixels(picture[box]) for box in sampled(picture.shape))
        return cls.of(np.hstack([sample.reshape(len(sample), -1) for sample in samples]))

    def scaled(self, pixels: NDArray[Any]) -> Singles:
        """Scale (channels, ...) intensities to about 0 to 1, in one channel or three.

        Two channels get a blank third. Of more than three, every third one is averaged.
        """
        along = (slice(None), *[None] * (pixels.ndim - 1))
        scaled = np.nan_to_num((pixels - self.low[along]) / self.span[along], nan=0, posinf=1)
        if len(scaled) == 2:
            scaled = np.concatenate([scaled, np.zeros_like(scaled[:1])])
        elif len(scaled) > 3:
            scaled = np.stack([scaled[first::3].mean(0) for first in range(3)])
        return np.asarray(scaled, np.float32)


def _rounding_step(values: NDArray[Any]) -> float:
    """Give the step to which values were rounded, or 0 if they are no run of several steps."""
    gaps = np.diff(np.unique(values))
    return float(gaps.min()) if len(gaps) > 1 and gaps.mean() < 1.5 * gaps.min() else 0.0


def raw_pixels(picture: Picture) -> NDArray[Any]:
    """Read a picture's bands, with NaN where they are missing. Only a given range clips them."""
    if picture.given_ranges:
        return picture.scaled(np.float32)
    picture = picture.loaded()
    pixels = np.stack(picture.bands, dtype=np.result_type(np.float32, *picture.bands))
    if (missing := picture.missing()) is not None:
        pixels[:, missing] = np.nan
    return pixels


def network_inputs(scaled: Singles) -> Singles:
    """Turn a plane from `Levels.scaled` into the network's (height, width, 4) inputs.

    Three inputs are the channels, with what lies far outside their range compressed. The fourth
    is the local contrast, which a very bright object, a glow or a padding does not flatten.
    """
    inputs = np.empty((*scaled.shape[1:], INPUTS), np.float32)
    centred = 2 * scaled - 1
    within = centred.clip(-1, 1)
    inputs[..., :3] = np.moveaxis(within + np.arcsinh(2 * (centred - within)) / 2, 0, -1)
    detail = scaled.mean(0)
    detail -= _local_median(detail)
    inputs[..., 3] = np.arcsinh(detail / (2 * _local_median(np.abs(detail)) + 0.004)) / 2
    return inputs


def _local_median(plane: Singles) -> Singles:
    cells = [-(-length // _CELL) for length in plane.shape]
    return resize(ndimage.median_filter(resize(plane, cells), 7), plane.shape)
