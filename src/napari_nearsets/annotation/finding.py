"""Finding objects with the help of a fill from strokes."""

from ..core.arrays import AnyArray
from ..core.picture import Picture
from ..objects.learning import Finder
from ..objects.marks import with_background
from ..objects.segmentation import Segmenter
from .fill import Fill


def segmenter_for(
    picture: Picture,
    finder: Finder,
    marks: AnyArray | None,
    fill: Fill | None,
    background: int | None,
) -> Segmenter:
    """Look for objects wherever a fill is not `background`. One of a single label says nothing."""
    marks = None if marks is None else with_background(marks, background)
    if fill is None or background is None or len(fill.labels) < 2 or background not in fill.labels:
        return Segmenter(picture, finder, marks)
    return Segmenter(picture, finder, marks, lambda box: 1 - fill.probability(background, box))
