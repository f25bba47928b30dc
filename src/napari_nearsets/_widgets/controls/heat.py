"""Heat maps of how well tiles are matched, from 0 to 1, and their legend."""

from typing import Any, Literal

import numpy as np
from napari.layers import Image
from napari.utils import Colormap
from qtpy.QtWidgets import QLabel, QSizePolicy, QWidget

from .forms import row, tip

Lit = Literal["differences", "matches"]

# From 0 to 1, as red, green, blue and alpha: differences glow, and matches show through a veil.
_COLOURS = {
    "differences": [(255, 225, 40, 165), (235, 40, 130, 100), (130, 20, 170, 30), (60, 0, 110, 0)],
    "matches": [(20, 0, 50, 225), (30, 0, 70, 160), (40, 0, 90, 55), (40, 0, 90, 0)],
}
_UNDER = 170  # This grey stands for the image in the legend.


def heat_style(lit: Lit = "matches") -> dict[str, Any]:
    """Give the style of `Results` that show matches."""
    colormap = Colormap(np.divide(_COLOURS[lit], 255), name=f"nearsets {lit}")
    return {"kind": Image, "colormap": colormap, "contrast_limits": (0, 1), "rgb": False}


def legend(lit: Lit = "matches") -> QWidget:
    rgba = np.array(_COLOURS[lit])
    colours = (_UNDER + (rgba[:, :3] - _UNDER) * rgba[:, 3:] // 255).tolist()
    stops = [f"stop:{k / (len(colours) - 1)} rgb{tuple(rgb)}" for k, rgb in enumerate(colours)]
    bar = QLabel()
    bar.setFixedHeight(12)
    bar.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    bar.setStyleSheet(f"background: qlineargradient(x1:0, x2:1, {', '.join(stops)})")
    made = row(QLabel("0 different"), bar, QLabel("1 alike"))
    tip(made, "1: tiles like this one are as common in the other image. 0: it has none.")
    return made
