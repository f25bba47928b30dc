"""The layer that shows an evaluation on the image."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from napari.layers import Image, Labels
from napari.utils.colormaps import Colormap

from ..._viewer.coordinates import Placed
from ..._viewer.labels import LabelsView
from ..._viewer.results import plain_colours
from ...evaluation.evaluation import Evaluation
from ...evaluation.overlays import disagreement, object_errors, paint_segments
from ...objects.model import as_objects
from ..controls.arguments import choice
from ..controls.readouts import LINE_COLOURS
from .state import Scored

FOREIGN, NSI, ERRORS, CONFIDENCE = "foreign tiles", "NSI", "missed and spurious", "confidence"
DISAGREEMENT = "disagreement"
_OVERLAYS = {
    "nothing": "",
    "foreign tiles: spilling over": FOREIGN,
    "segments coloured by NSI": NSI,
    "missed (blue), spurious (orange)": ERRORS,
    "estimated confidence": CONFIDENCE,
    "where two segmentations disagree": DISAGREEMENT,
}
_HELP = (
    "Foreign tiles look more like the rest of the image than like their segment. "
    "By NSI, brighter is more mixed. Missed objects are those of the first reference. "
    "Confidence is the estimated probability that an object is right: blue high, orange low. "
    "Of two segmentations, orange is in this one alone, and blue in the other alone."
)
OverlayChoice = Annotated[str, choice("Show", _OVERLAYS, _HELP)]
_ORANGE, _BLUE = LINE_COLOURS[:2]
_BY_CONFIDENCE = Colormap(  # from -1, which is the background
    ["#00000000", "#00000000", "#d55e00", "#f5f5f5", "#0072b2"],
    controls=[0, 0.45, 0.49, 0.75, 1],
    name="confidence",
)


def why_not(kind: str, evaluation: Evaluation, other: Labels | None) -> str | None:
    """Say why an overlay cannot be drawn, if it cannot."""
    if kind == ERRORS and not evaluation.per_reference:
        return "Missed and spurious objects need a reference. Tick or open one."
    if kind == ERRORS and not evaluation.matchings:
        return "These labels are too large to be taken apart into objects."
    if kind == DISAGREEMENT and other is None:
        return "Open the other segmentation, and choose it under “Against”."
    if kind == CONFIDENCE and (evaluation.per_reference or not evaluation.evidence):
        return "Confidence comes with the estimated F1: for objects, without a reference."
    return None


def draw(kind: str, scored: Scored, other: LabelsView | None) -> tuple[Placed, dict[str, Any]]:
    """Return an overlay, and the options that `Results.show` needs for it."""
    image, evaluation = scored.scoring.image, scored.evaluation
    with scored.scoring.using() as evaluator:
        objects, evidence = evaluator.objects, evaluation.evidence
        if kind == FOREIGN:
            tiles = evaluator.foreign_tiles().ravel()
            return image.place_tiles(evaluator.model.quotient.description, tiles), _marks(
                foreign="magenta"
            )
        if other:
            marks = disagreement(objects, as_objects(other.read(), objects.geometry))
            names = {"in the other alone": _BLUE, "in this one alone": _ORANGE}
            return image.coords.place(marks), _marks(**names)
        if kind == ERRORS:
            reference = evaluator.references[0]
            ours, theirs = (side.ids if evidence else side.source for side in (objects, reference))
            errors = object_errors(ours, evaluation.spurious, theirs, evaluation.missed[0])
            return image.coords.place(errors), _marks(missed=_BLUE, spurious=_ORANGE)
        if kind == CONFIDENCE:
            assert evidence is not None
            values = evidence.confidence.astype(np.float32)
            shown = paint_segments(objects.ids, evidence.matching.labels, values, -1)
            style = {"colormap": _BY_CONFIDENCE, "contrast_limits": (-1, 1)}
        else:
            labels, nsi = (
                evaluation.per_segment.label,
                evaluation.per_segment.nsi.astype(np.float32),
            )
            shown = paint_segments(objects.source, labels[labels > 0], nsi[labels > 0], np.nan)
            style = {"colormap": "inferno", "contrast_limits": (0, evaluation.nsi or 1)}
    return image.coords.place(shown), {"style": style | {"kind": Image, "opacity": 0.8}}


def _marks(**colours: str) -> dict[str, Any]:
    """Return the options for labels from 1 that have these names and colours."""
    features = pd.DataFrame({"what": ["", *colours]})
    return {"style": {"colormap": plain_colours(*colours.values())}, "features": features}
