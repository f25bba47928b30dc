"""`nearsets gui`: the only command that loads napari."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_PLUGIN = "napari-nearsets"


class Widget(StrEnum):
    ANNOTATE = "annotate"
    EVALUATE = "evaluate"
    COMPARE = "compare"
    QUERY = "query"
    TOLERANCE = "tolerance"
    QUOTIENT = "quotient"
    MORPHOLOGY = "morphology"
    PROBES = "probes"


_TITLES = {
    Widget.ANNOTATE: "Annotate",
    Widget.EVALUATE: "Evaluate segmentation",
    Widget.COMPARE: "Compare images",
    Widget.QUERY: "Folder query",
    Widget.TOLERANCE: "Tolerance classes",
    Widget.QUOTIENT: "Quotient set",
    Widget.MORPHOLOGY: "Perceptual morphology",
    Widget.PROBES: "Probe maps",
}


def gui(
    images: Annotated[
        list[Path] | None, Argument(metavar="[IMAGE]...", help="Default: a sample photograph.")
    ] = None,
    widget: Annotated[Widget, Option(help="Which widget to dock.")] = Widget.TOLERANCE,
) -> None:
    """Open napari with images, or a sample, and a widget docked."""
    from ..images.reading import read_image

    pictures = [(read_image(path), path.stem) for path in images or []]
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        raise ValueError("There is no screen to open napari on. The other commands need none.")
    try:
        import qtpy  # noqa: F401
    except ImportError:
        raise ValueError("napari needs Qt: install this package with its `all` extra.") from None
    import napari

    from .._viewer.opening import add_picture

    viewer = napari.Viewer()
    for picture, name in pictures:
        add_picture(viewer, picture, name)
    if not pictures:
        viewer.open_sample(_PLUGIN, "pair" if widget is Widget.COMPARE else "photograph")
    viewer.window.add_plugin_dock_widget(_PLUGIN, _TITLES[widget])
    napari.run()
