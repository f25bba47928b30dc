"""Heat maps of how well tiles are matched, from 0 to 1, and their legend."""

from typing import Any, Literal

import numpy as np
from napari.utils import Colormap
from qtpy.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QWidget

from .basic import tip

Lit = Literal["differences", "matches"]

# From 0 to 1, as red, green, blue and alpha: the image shows wherever nothing is lit.
_COLOURS = {
    "differences": [(255, 225, 40, 165), (235, 40, 130, 100), (130, 20, 170, 30), (60, 0, 110, 0)],
    "matches": [(0, 60, 110, 0), (0, 110, 190, 30), (0, 200, 200, 100), (90, 255, 170, 165)],
}


def heat_style(lit: Lit = "matches") -> dict[str, Any]:
    """Properties for an Image layer of matches."""
    colormap = Colormap(np.divide(_COLOURS[lit], 255), name=f"nearsets {lit}")
    return {
        "colormap": colormap,
        "contrast_limits": (0, 1),
        "rgb": False,
        "blending": "translucent",
    }


class Legend(QWidget):
    def __init__(self, lit: Lit = "matches") -> None:
        super().__init__()
        colours = _COLOURS[lit]
        stops = [f"stop:{k / (len(colours) - 1)} rgba{at}" for k, at in enumerate(colours)]
        bar = QLabel()
        bar.setFixedHeight(12)
        bar.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        bar.setStyleSheet(f"background: qlineargradient(x1:0, x2:1, {', '.join(stops)})")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for part in (QLabel("0 different"), bar, QLabel("1 alike")):
            layout.addWidget(part)
        tip(self, "1: tiles like this one are as common in the other image. 0: it has none.")
