"""The features of some painted pixels, which is all that a classifier learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..core.arrays import AnyArray, Floats, Integers, Mask, Singles
from ..core.boxes import box_shape, corner_of, read_box
from ..core.errors import InputError
from ..core.grid import TileGrid
from ..core.progress import Progress, each, silent
from ..core.sampling import spread_evenly
from .pyramid import PATH_WINDOW, Features, cores
from .strokes import check_painted

MAX_LABELS = 64

_PER_LABEL, _PER_IMAGE = 256, 512  # A label has at most so many examples in a block and an image.
_FULL_STROKE = 400  # A stroke of more pixels gets no more examples, or it would drown corrections.
_MOST_LOOKED_AT = 100_000  # So many of a block's painted pixels are enough to find its strokes.


@dataclass(frozen=True, eq=False)
class Examples:
    """Pixels of one image. Label 0 marks a sample from all over, to tell how common a label is."""

    labels: Integers
    strokes: Integers
    """Which stroke each is part of."""
    positions: Integers
    """(axes, examples)."""
    features: tuple[Singles, ...]
    """For each scale, (features, examples)."""
    image: str | None = None
    """A fingerprint of the image, which tells it from another of the same name."""

    def __getitem__(self, chosen: Mask | Integers) -> "Examples":
        features = tuple(table[:, chosen] for table in self.features)
        return Examples(
            self.labels[chosen], self.strokes[chosen], self.positions[:, chosen], features
        )

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        """Join examples so that the strokes of different parts stay different."""
        offsets = np.cumsum([0] + [part.strokes.max() + 1 for part in parts])
        axes = min(len(part.positions) for part in parts)
        return cls(
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.strokes + by for part, by in zip(parts, offsets, strict=False)]),
            np.hstack([part.positions[-axes:] for part in parts]),
            tuple(map(np.hstack, zip(*(part.features for part in parts), strict=True))),
        )


def gather_examples(
    features: Features, scribbles: AnyArray, progress: Progress = silent
) -> Examples:
    """Sample an image's strokes and its unpainted pixels. Only painted blocks are described."""
    painted = []
    for core in cores(features.picture):
        progress(0.0)
        if (block := read_box(scribbles, core)).any():
            painted.append((core, *_painted_pixels(block)))
    if not painted:
        check_painted(())
    parts, random, count = [], np.random.default_rng(0), -(-_PER_IMAGE // len(painted))
    for (core, pixels, labels, strokes), share in each(painted, progress):
        box, pyramid = features.around(core, share)
        anywhere = [random.integers(length, size=count) for length in box_shape(core)]
        positions = np.hstack([pixels, anywhere]) + np.c_[[*corner_of(core)]]
        pixels = positions - np.c_[[*corner_of(box)]]
        # Half precision is what a saved classifier holds.
        tables = (scale.of_pixels(pixels).astype("f2").astype("f4") for scale in pyramid.scales)
        labels, strokes = np.pad(labels, (0, count)), np.pad(strokes, (0, count))
        # A label that is painted only where the image is missing still needs some examples.
        present = ~pyramid.missing[*pixels]
        kept = present | ~np.isin(labels, labels[present])
        parts.append(Examples(labels, strokes, positions, tuple(tables))[kept])
    examples = Examples.joined(parts)
    chosen = _thinned(examples.labels, np.ones(len(examples.labels)), _PER_IMAGE)
    return replace(examples[chosen], image=features.fingerprint())


def _painted_pixels(block: Integers) -> tuple[Integers, Integers, Integers]:
    """Choose the pixels that serve as examples, and give their positions, labels and strokes."""
    places = np.flatnonzero(block != 0)
    places = places[spread_evenly(len(places), _MOST_LOOKED_AT)]
    pixels, labels = np.array(np.unravel_index(places, block.shape)), block.take(places)
    tiles = np.vstack([pixels[:-2], pixels[-2:] // PATH_WINDOW])
    strokes = np.zeros(len(places), np.int64)
    for label in distinct_labels(labels):
        has_label, mask = labels == label, np.zeros(TileGrid(block.shape, PATH_WINDOW).shape, bool)
        mask[*tiles[:, has_label]] = True
        pieces, _ = ndimage.label(mask, np.ones([3] * mask.ndim))
        strokes[has_label] = pieces[*tiles[:, has_label]] + strokes.max()
    order = np.argsort(strokes, kind="stable")
    weights = np.minimum(1, _FULL_STROKE / np.bincount(strokes)[strokes[order]])
    chosen = order[_thinned(labels[order], weights, _PER_LABEL)]
    return pixels[:, chosen], labels[chosen], strokes[chosen]


def _thinned(labels: Integers, weights: Floats, most: int) -> Integers:
    """Choose the indices of up to `most` of each label, evenly spread by weight."""
    chosen, shares = [], (np.arange(most) + 0.5) / most
    for label in np.unique(labels):
        group = np.flatnonzero(labels == label)
        ends = np.cumsum(weights[group])
        chosen.append(group[np.unique(ends.searchsorted(shares * ends[-1]))])
    return np.concatenate(chosen)


def distinct_labels(painted: Integers) -> Integers:
    """List the labels above 0, and refuse more than a classifier takes."""
    labels = np.unique(painted[painted != 0])
    check_painted(labels)
    if len(labels) > MAX_LABELS:
        raise InputError(
            f"{len(labels):,} labels are painted, and a classifier takes up to {MAX_LABELS}, one "
            "for each kind of thing. For a label on each object, fill in by regions."
        )
    return labels
