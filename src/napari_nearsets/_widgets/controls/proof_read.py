"""The button that hands a layer of objects to the Evaluate widget."""

from collections.abc import Callable

from napari.layers import Labels
from qtpy.QtWidgets import QPushButton

from ..._viewer.docks import open_widget
from ..base import Panel
from .image import ImagePicker


def proof_read_button(
    panel: Panel, labels: Callable[[], Labels], image: ImagePicker
) -> QPushButton:
    def start() -> None:
        layer, images, all_planes = labels(), image.layers, image.all_planes.value
        layer.visible = True
        open_widget(panel.viewer, "evaluate").proof_read(layer, images, all_planes=all_planes)

    help = "Go through the objects that are likeliest to be wrong, and correct each with one key."
    return panel.button("Proof-read", help, start)
