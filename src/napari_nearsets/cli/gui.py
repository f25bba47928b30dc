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
    from npe2 import PluginManifest

    from .._viewer.opening import add_picture

    viewer = napari.Viewer()
    for picture, name in pictures:
        add_picture(viewer, picture, name)
    if not pictures:
        viewer.open_sample(_PLUGIN, "pair" if widget is Widget.COMPARE else "photograph")
    offered = PluginManifest.from_distribution(_PLUGIN).contributions.widgets or []
    (title,) = (at.display_name for at in offered if at.command == f"{_PLUGIN}.{widget}")
    viewer.window.add_plugin_dock_widget(_PLUGIN, title)
    napari.run()
