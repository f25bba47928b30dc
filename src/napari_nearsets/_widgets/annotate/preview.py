"""Showing a fill over the image. Of a large plane, only what is on screen is drawn."""

from typing import Any

from napari.layers import Labels

from ..._viewer.frames import Frame, Placed
from ...annotation.fill import Fill, thinned
from ...core.boxes import Box


def colours_of(layer: Labels) -> Any:
    """The layer's colours for a layer of ours, which shows all labels whatever is selected."""
    colormap = layer.colormap
    fields = {name: getattr(colormap, name) for name in type(colormap).model_fields}
    return type(colormap)(**fields | {"use_selection": False})


def place_fill(fill: Fill, frame: Frame, region: Box | None) -> Placed:
    if region is None:
        return frame.place(fill.to_array(lazy=True) if len(frame.shape) > 2 else fill.draw())
    rows, columns = thinned(region)
    corner = region[0].start, region[1].start
    return frame.place(fill.draw((rows, columns)), covers=(rows.step, columns.step), corner=corner)
