"""`nearsets gui`: the only command that loads napari."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from ..core.errors import InputError
from .options import takes_image

Widget = Literal[
    "annotate",
    "evaluate",
    "compare",
    "query",
    "objects",
    "tolerance",
    "quotient",
    "morphology",
    "probes",
]
_SAMPLES = {
    "objects": "rough_nuclei",
    "annotate": "nuclei",
    "evaluate": "rough_nuclei",
    "compare": "changed_nuclei",
}
_ROOMY = 1400, 850
_LAYOUT_MS = 300

if TYPE_CHECKING:
    from ..io.sources import ImageOptions


@takes_image
def gui(
    images: Annotated[
        list[Path] | None, Argument(metavar="[IMAGE]...", help="Default: a sample.")
    ] = None,
    labels: Annotated[
        list[Path] | None, Option(help="A label image or outlines to open too. Repeat for more.")
    ] = None,
    widget: Annotated[Widget, Option(help="Which widget to dock.")] = "annotate",
    *,
    image_options: "ImageOptions",
) -> None:
    """Open napari with images, or a sample, and a widget docked."""
    from ..io.label_files import read_label_names
    from ..io.reading import read_labels, read_levels
    from ..io.sources import as_labels, as_picture

    pictures = [
        ([as_picture(level, **image_options) for level in read_levels(path)], path.stem)
        for path in images or []
    ]
    shape = pictures[-1][0][0].shape if pictures else None  # outlines have none of their own
    segmentations = [(as_labels(read_labels(path, shape=shape)), path) for path in labels or []]
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        raise InputError("There is no screen to open napari on. The other commands need none.")
    try:
        import qtpy  # noqa: F401
    except ImportError:
        raise InputError("napari needs Qt: install this package with its `all` extra.") from None
    import napari
    from qtpy.QtCore import QSize, QTimer
    from qtpy.QtGui import QGuiApplication

    from .._viewer.docks import PLUGIN, open_widget
    from .._viewer.opening import add_labels, add_picture, place_over_image

    viewer = napari.Viewer()
    if screen := QGuiApplication.primaryScreen():  # napari's first size leaves no room for a dock
        roomy = QSize(*_ROOMY).boundedTo(screen.availableSize())
        if viewer.window.geometry()[2] < roomy.width():
            viewer.window.resize(roomy.width(), roomy.height())
    for picture, name in pictures:
        add_picture(viewer, picture, name)
    for array, path in segmentations:
        layer = add_labels(viewer, array, path.stem, **place_over_image(viewer, array.shape))
        layer.metadata["label_names"] = read_label_names(path)
    if not viewer.layers:
        viewer.open_sample(PLUGIN, _SAMPLES.get(widget, "photograph"))
    docked = open_widget(viewer, widget)
    if widget == "annotate":
        if segmentations:  # They are strokes to go on with, so their fill is shown.
            docked.state.update(result="labels")
        docked.state.paint_in(docked.labels.layer)
    QTimer.singleShot(_LAYOUT_MS, viewer.reset_view)  # the dock narrows the canvas
    napari.run()
