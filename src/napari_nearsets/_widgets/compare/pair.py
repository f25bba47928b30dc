"""Choosing the two images. One may be several layers, if those show as its channels."""

from napari import Viewer
from napari.layers import Image, Layer

from ..._viewer.channels import blended_with, is_image
from ..controls.source import SourcePicker


def pair_pickers(viewer: Viewer) -> tuple[SourcePicker, SourcePicker]:
    """They start on the two images that are selected, or else on the top two."""

    def images() -> list[list[Image]]:
        layers = [layer for layer in viewer.layers if is_image(layer)]
        for among in ([layer for layer in layers if layer in viewer.layers.selection], layers):
            pictures = {(run := blended_with(layer, viewer))[0]: run for layer in among}
            if len(pictures) > 1:
                return list(pictures.values())
            if len(among) == 2:  # two channels of one image
                return [[layer] for layer in among]
        return [[layer] for layer in layers]

    def together(layer: Image) -> list[Image]:
        return next((run for run in images() if layer in run), blended_with(layer, viewer))

    def prefers_first(layer: Layer) -> bool:
        return layer is first.picker.layer or layer is images()[-2:][0][0]

    def prefers_second(layer: Layer) -> bool:
        return layer not in first.layers and layer is together(layer)[0]

    first, second = (
        SourcePicker(viewer, name, upright=True, prefers=prefers, together=together)
        for name, prefers in (("First", prefers_first), ("Second", prefers_second))
    )
    first.all_planes.toggled.connect(second.all_planes.setChecked)
    second.all_planes.toggled.connect(first.all_planes.setChecked)
    return first, second
