"""The layer that shows an evaluation on the image."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from napari.layers import Image
from napari.utils.colormaps import Colormap

from ..._viewer.coordinates import Placed
from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ..._viewer.results import plain_colours
from ...core.arrays import AnyArray
from ...core.boxes import bounding_box, grown
from ...evaluation.evaluation import Evaluation
from ...evaluation.evaluator import Evaluator
from ...evaluation.overlays import MISSED, SPURIOUS, locate, object_errors, paint_segments
from ...objects.confidence import MATCHES
from ..controls.arguments import choice
from ..controls.readouts import LINE_COLOURS

FOREIGN, NSI, ERRORS, CONFIDENCE = "foreign tiles", "NSI", "missed and spurious", "confidence"
_OVERLAYS = {
    "nothing": "",
    "foreign tiles: spilling over": FOREIGN,
    "segments coloured by NSI": NSI,
    "missed (blue), spurious (orange)": ERRORS,
    "estimated confidence": CONFIDENCE,
}
_HELP = (
    "Foreign tiles look more like the rest of the image than like their segment. "
    "By NSI, brighter is more mixed. Missed objects are those of the first reference. "
    "Confidence is the estimated chance that an object is right: blue high, orange low."
)
OverlayChoice = Annotated[str, choice("Show", _OVERLAYS, _HELP)]
OUTLINE_WIDTH = 2
_ORANGE, _BLUE = LINE_COLOURS[:2]
_BY_CONFIDENCE = Colormap(  # from -1, which is the background
    ["#00000000", "#00000000", "#d55e00", "#f5f5f5", "#0072b2"],
    controls=[0, 0.45, 0.49, 0.75, 1],
    name="confidence",
)


def why_not(kind: str, found: Evaluation) -> str | None:
    """Why that overlay cannot be drawn, if it cannot."""
    if kind == ERRORS and not found.per_reference:
        return "Missed and spurious objects need a reference. Tick or open one."
    if kind == ERRORS and not found.matchings:
        return "These labels are too large to be taken apart into objects."
    if kind == CONFIDENCE and found.headline != "expected_f1":
        return "Confidence comes with the estimated F1: for objects, without a reference."
    return None


def draw(
    kind: str, image: ImageView, evaluator: Evaluator, found: Evaluation, labels: AnyArray
) -> tuple[Placed, dict[str, Any]]:
    """An overlay, and the options that `Results.show` needs for it."""
    if kind == CONFIDENCE:
        scores = found.object_scores
        assert scores is not None
        assert scores.chances is not None
        values = scores.chances[:, MATCHES].astype(np.float32)
        shown = paint_segments(evaluator.objects, scores.matchings[0].labels, values, -1)
        look = {"kind": Image, "colormap": _BY_CONFIDENCE, "contrast_limits": (-1, 1)}
        return image.coords.place(shown), {"style": look | {"opacity": 0.8}}
    if kind == NSI:
        painted = found.per_segment.labels > 0
        chosen, nsi = found.per_segment.labels[painted], found.per_segment.nsi[painted]
        placed = image.coords.place(paint_segments(labels, chosen, nsi.astype(np.float32), np.nan))
        style = {"kind": Image, "colormap": "inferno", "contrast_limits": (0, found.nsi or 1)}
        return placed, {"style": style | {"opacity": 0.8}}
    if kind == FOREIGN:
        description, marks = evaluator.model.quotient.description, {1: ("foreign", "magenta")}
        placed = image.place_tiles(description, evaluator.foreign_tiles().ravel())
    else:
        objects, reference = evaluator.objects, evaluator.reference_objects
        placed = image.coords.place(
            object_errors(objects, found.spurious, reference, found.missed[0])
        )
        marks = {MISSED: ("missed", _BLUE), SPURIOUS: ("spurious", _ORANGE)}
    colours = plain_colours(*(colour for _, colour in marks.values()))
    features = pd.DataFrame({"what": ["", *(name for name, _ in marks.values())]})
    return placed, {"style": {"colormap": colours}, "features": features}


def outline(label: int, view: LabelsView) -> tuple[tuple[int, ...], Placed] | None:
    """A pixel of a segment, and its mask within a box that leaves room for a line round it."""
    segment = view.read() == label
    if (pixel := locate(segment)) is None:
        return None
    rows, columns = grown(bounding_box(segment)[-2:], OUTLINE_WIDTH, segment.shape)
    mask = segment[..., rows, columns].astype(np.uint8)
    return pixel, view.image_coords.place(mask, corner=(rows.start, columns.start))
