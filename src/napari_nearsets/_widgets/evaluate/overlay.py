"""The layer that shows an evaluation on the image."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from napari.utils.colormaps import DirectLabelColormap

from ..._viewer.frames import Placed
from ..._viewer.labels import LabelsView
from ..._viewer.source import Source
from ...core.arrays import AnyArray
from ...core.boxes import bounding_box, grown
from ...evaluation.evaluation import Evaluation
from ...evaluation.evaluator import Evaluator
from ...evaluation.overlays import MISSED, SPURIOUS, locate, object_errors, paint_segments
from ..controls.readouts import LINE_COLOURS

FOREIGN, NSI, ERRORS = "foreign tiles", "NSI", "missed and spurious"
OVERLAYS = {
    "nothing": None,
    "foreign tiles: spilling over": FOREIGN,
    "segments coloured by NSI": NSI,
    "missed (blue), spurious (orange)": ERRORS,
}
OUTLINE_WIDTH = 2
_ORANGE, _BLUE = LINE_COLOURS[:2]


@dataclass(frozen=True)
class Drawing:
    role: str
    placed: Placed
    top_nsi: float


def draw(
    role: str, source: Source, evaluator: Evaluator, found: Evaluation, labels: AnyArray
) -> Drawing:
    """Off the main thread."""
    if role == FOREIGN:
        description = evaluator.model.quotient.description
        placed = source.place_tiles(description, evaluator.foreign_tiles().ravel())
    elif role == NSI:
        painted = found.per_segment.labels > 0
        chosen, nsi = found.per_segment.labels[painted], found.per_segment.nsi[painted]
        placed = source.frame.place(paint_segments(labels, chosen, nsi.astype(np.float32), np.nan))
    else:
        reference = evaluator.references.labels[0]
        errors = object_errors(labels, found.spurious, reference, found.missed[0])
        placed = source.frame.place(errors)
    return Drawing(role, placed, found.nsi)


def outline(label: int, view: LabelsView) -> tuple[tuple[int, ...], Placed] | None:
    """A pixel of a segment, and its mask within a box that leaves room for a line round it."""
    segment = view.read() == label
    if (pixel := locate(segment)) is None:
        return None
    rows, columns = grown(bounding_box(segment)[-2:], OUTLINE_WIDTH, segment.shape)
    mask = segment[..., rows, columns].astype(np.uint8)
    return pixel, view.image_frame.place(mask, corner=(rows.start, columns.start))


def looks(drawing: Drawing) -> dict[str, Any]:
    """Its layer's kind and colours, for `Results.show`."""
    if drawing.role == NSI:
        style = {
            "colormap": "inferno",
            "opacity": 0.8,
            "contrast_limits": (0, drawing.top_nsi or 1),
        }
        return {"kind": "image", "style": style}
    marks = {MISSED: ("missed", _BLUE), SPURIOUS: ("spurious", _ORANGE)}
    if drawing.role == FOREIGN:
        marks = {1: ("foreign", "magenta")}
    colours = {None: "transparent"} | {label: colour for label, (_, colour) in marks.items()}
    return {
        "style": {"colormap": DirectLabelColormap(color_dict=colours), "opacity": 0.7},
        "features": pd.DataFrame({"what": ["", *(name for name, _ in marks.values())]}),
    }
