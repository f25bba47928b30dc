"""The separate objects of a classifier's fill."""

import numpy as np

from ..core.arrays import AnyArray, Singles
from ..core.boxes import Box, read_box
from ..core.progress import Progress, silent
from ..objects.model import Objects
from ..objects.segmentation import Foreground, find_objects
from .fill import Fill
from .strokes import check_labels


def objects_of(
    fill: Fill, background: int, accepted: AnyArray | None = None, progress: Progress = silent
) -> Objects:
    """Find the objects, and their confidence, wherever a fill is not `background`."""
    check_labels(fill.labels, background)

    def foreground_of(box: Box, intensities: Singles) -> Foreground:
        shape, painted = intensities.shape[1:], None
        probability = np.nan_to_num(1 - fill.probability(background, box).reshape(shape))
        if fill.scribbles is not None:
            painted = read_box(fill.scribbles, box).reshape(shape)
            painted = (painted != 0) & (painted != background)
        return Foreground(probability > 0.5, probability, painted)

    return find_objects(fill.prediction.picture, foreground_of, accepted, progress)
