"""Segmentations to choose among: a sweep over one setting of a segmenter."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from skimage import segmentation

from ..core.errors import InputError
from ..core.picture import Picture
from ..core.progress import Progress, each, silent
from ..io.sources import ImageLike, as_picture
from .evaluation import HIGHER_IS_BETTER, Evaluation
from .mean_shift import mean_shift
from .segmenting import Segmentation, segment_planes


@dataclass(frozen=True)
class Sweep:
    """A segmenter with all its settings fixed but one."""

    title: str
    setting: str
    values: tuple[float, ...]
    """A range that is worth trying."""
    segment: Callable[[float, Picture, Progress], Segmentation]
    """Of one plane, for a value of the setting."""


def _by_scikit_image(method: Callable[..., Any], picture: Picture, **options: Any) -> Segmentation:
    pixels = np.moveaxis(picture.scaled(), 0, -1)
    missing = np.isnan(pixels[..., 0])
    labels: Segmentation = np.zeros(picture.shape, np.int32)
    segments = method(np.nan_to_num(pixels), channel_axis=-1, **options)
    labels[~missing] = np.unique(segments[~missing], return_inverse=True)[1] + 1
    return labels


def _felzenszwalb(picture: Picture, scale: float = 400, min_size: float = 100) -> Segmentation:
    options = {"scale": scale, "sigma": 0.8, "min_size": round(min_size)}
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of many channels
        return _by_scikit_image(segmentation.felzenszwalb, picture, **options)


def _slic(picture: Picture, count: float = 100, compactness: float = 10) -> Segmentation:
    colour = picture.kind == "colour"
    # Compactness is weighed against L*, which runs to 100 where other pixels run to 1.
    options = {"convert2lab": colour, "compactness": compactness / (1 if colour else 100)}
    return _by_scikit_image(segmentation.slic, picture, n_segments=max(1, round(count)), **options)


SWEEPS = {
    "mean-shift-colour": Sweep(
        "Mean shift",
        "colour bandwidth",
        (3, 7, 11, 15, 19, 23),
        lambda value, picture, progress: mean_shift(picture, colour=value, progress=progress),
    ),
    "mean-shift-spatial": Sweep(
        "Mean shift",
        "spatial bandwidth",
        (3, 5, 7, 10, 14),
        lambda value, picture, progress: mean_shift(picture, spatial=value, progress=progress),
    ),
    "felzenszwalb-scale": Sweep(
        "Felzenszwalb",
        "scale",
        (50, 150, 400, 1000, 2500),
        lambda value, picture, _: _felzenszwalb(picture, scale=value),
    ),
    "felzenszwalb-size": Sweep(
        "Felzenszwalb",
        "smallest size",
        (20, 60, 200, 600, 2000),
        lambda value, picture, _: _felzenszwalb(picture, min_size=value),
    ),
    "slic-segments": Sweep(
        "SLIC",
        "segments",
        (5, 10, 25, 50, 100, 300),
        lambda value, picture, _: _slic(picture, count=value),
    ),
    "slic-compactness": Sweep(
        "SLIC",
        "compactness",
        (1, 3, 10, 30, 100),
        lambda value, picture, _: _slic(picture, compactness=value),
    ),
}


def sweep(
    image: ImageLike,
    name: str,
    values: Sequence[float] | None = None,
    *,
    progress: Progress = silent,
) -> Iterator[tuple[float, Segmentation]]:
    """Yield each value of a setting, with the segmentation that it gives, plane by plane.

    `name` is a key of `SWEEPS`. Labels are from 1, with 0 at missing pixels.
    """
    if name not in SWEEPS:
        raise InputError(f"There is no sweep {name!r}. Choose from: {', '.join(SWEEPS)}.")
    values = SWEEPS[name].values if values is None else values
    if not (len(values) and all(0 < value < np.inf for value in values)):
        raise InputError(f"Give one or more values of the {SWEEPS[name].setting}, all above 0.")
    picture, segment = as_picture(image), SWEEPS[name].segment
    for value, share in each(values, progress):
        yield value, segment_planes(picture, partial(segment, value), share)


def ranking(evaluations: Sequence[Evaluation]) -> tuple[str, list[float]]:
    """Return the one score by which to compare segmentations of an image, and each one's value.

    Scores of different names cannot be compared. So it is the headline that most of them have, or
    on a tie the first one's, and a segmentation without that score has NaN.
    """
    if not evaluations:
        raise InputError("There is no candidate to choose.")
    headlines = Counter(filter(None, (evaluation.headline for evaluation in evaluations)))
    if not headlines:
        raise InputError(f"The candidates cannot be ranked. {evaluations[0].caveat}")
    name = headlines.most_common(1)[0][0]
    scores = [getattr(evaluation, name) for evaluation in evaluations]
    return name, [np.nan if score is None else score for score in scores]


def best(evaluations: Sequence[Evaluation]) -> int:
    """Tell which of some segmentations of one image is best, by their `ranking`."""
    name, scores = ranking(evaluations)
    return int(np.nanargmax(scores) if name in HIGHER_IS_BETTER else np.nanargmin(scores))
