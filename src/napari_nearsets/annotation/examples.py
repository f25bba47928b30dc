"""The features of some painted pixels, which is all that a classifier learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.arrays import AnyArray, Integers, Mask, Singles
from ..core.boxes import Box, read_box, within
from ..core.errors import InputError
from ..core.filters import connectivity
from ..core.grid import TileGrid
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from .pyramid import PATH_WINDOW, Pyramid, cores, with_halo
from .strokes import NothingPainted, spread_evenly

MAX_LABELS = 64

_PER_LABEL, _UNPAINTED = 256, 512  # in one image
_FULL_STROKE = 400  # pixels; a larger area gets no more examples, or it would drown the corrections
_MOST_LOOKED_AT = 100_000  # painted pixels of a block


@dataclass(frozen=True, eq=False)
class Examples:
    """Pixels of one image. Those of label 0 lie all over it, and tell how common a label is."""

    labels: Integers
    strokes: Integers
    """Which stroke each is part of."""
    positions: Integers
    """(axes, examples)."""
    features: tuple[Singles, ...]
    """For each scale, (features, examples)."""

    def __getitem__(self, chosen: Mask | Integers) -> "Examples":
        features = tuple(own[:, chosen] for own in self.features)
        return Examples(
            self.labels[chosen], self.strokes[chosen], self.positions[:, chosen], features
        )

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        """Strokes of different parts stay different."""
        offsets = np.cumsum([0] + [part.strokes.max() + 1 for part in parts])
        axes = min(len(part.positions) for part in parts)
        return cls(
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.strokes + by for part, by in zip(parts, offsets, strict=False)]),
            np.hstack([part.positions[-axes:] for part in parts]),
            tuple(map(np.hstack, zip(*(part.features for part in parts), strict=True))),
        )


def gather_examples(
    picture: Picture,
    scribbles: AnyArray,
    pyramid_of: Callable[[Box, Progress], Pyramid],
    progress: Progress = silent,
) -> Examples:
    """Only the blocks that are painted are described."""
    painted = []
    for core in cores(picture):
        progress(0.0)
        if (block := read_box(scribbles, core)).any():
            painted.append((core, *_painted_pixels(block, picture.geometry.steps)))
    if not painted:
        raise NothingPainted("Nothing is painted. Paint a stroke in each label, from 1 up.")
    parts, random = [], np.random.default_rng(0)
    for done, (core, pixels, labels, strokes) in enumerate(painted):
        box = with_halo(core, picture)
        pyramid = pyramid_of(box, part(progress, done / len(painted), (done + 1) / len(painted)))
        count = -(-_UNPAINTED // len(painted))
        anywhere = [random.integers(span.stop - span.start, size=count) for span in core]
        pixels = np.hstack([pixels, anywhere]) + [[span.start] for span in within(core, box)]
        # Half precision is what a saved classifier holds.
        features = [
            scale.at(pixels).astype(np.float16).astype(np.float32) for scale in pyramid.scales
        ]
        found = Examples(
            np.pad(labels, (0, count)),
            np.pad(strokes, (0, count)),
            pixels + [[span.start] for span in box],
            tuple(features),
        )
        # A label that is painted only where the image is missing still needs some examples.
        present = ~pyramid.missing[*pixels]
        parts.append(found[present | ~np.isin(found.labels, found.labels[present])])
    examples = Examples.joined(parts)
    return examples[_thinned(examples.labels, np.ones(len(examples.labels)), _UNPAINTED)]


def _painted_pixels(
    block: Integers, steps: tuple[float, ...]
) -> tuple[Integers, Integers, Integers]:
    """The positions, labels and strokes of the pixels that serve as examples."""
    places = np.flatnonzero(block != 0)
    places = places[spread_evenly(len(places), _MOST_LOOKED_AT)]
    pixels, labels = np.array(np.unravel_index(places, block.shape)), block.take(places)
    kinds = np.unique(labels)
    if kinds[0] < 0:
        raise InputError(f"The scribbles must not be negative, but one is {kinds[0]}.")
    check_label_count(len(kinds))
    tiles = np.vstack([pixels[:-2], pixels[-2:] // PATH_WINDOW])
    strokes = np.zeros(len(places), np.int64)
    for label in kinds:
        own, mask = labels == label, np.zeros(TileGrid(block.shape, PATH_WINDOW).shape, bool)
        mask[*tiles[:, own]] = True
        pieces, _ = ndimage.label(mask, connectivity(steps, diagonal=True))
        strokes[own] = pieces[*tiles[:, own]] + strokes.max()
    order = np.argsort(strokes, kind="stable")
    weights = np.minimum(1, _FULL_STROKE / np.bincount(strokes)[strokes[order]])
    chosen = order[_thinned(labels[order], weights, _PER_LABEL)]
    return pixels[:, chosen], labels[chosen], strokes[chosen]


def _thinned(labels: Integers, weights: np.ndarray, most: int) -> Integers:
    """The indices of up to `most` of each label, evenly spread by weight."""
    chosen = []
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        ends = np.cumsum(weights[own])
        chosen.append(own[np.unique(ends.searchsorted((np.arange(most) + 0.5) / most * ends[-1]))])
    return np.concatenate(chosen)


def check_label_count(count: int) -> None:
    if count > MAX_LABELS:
        raise InputError(
            f"{count:,} labels are painted, and a classifier takes up to {MAX_LABELS}, one for "
            "each kind of thing. For a label on each object, fill in by regions."
        )
