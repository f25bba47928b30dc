"""What is compared: two images, or a labelled region of each, and how."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from napari import Viewer
from napari.layers import Image, Layer

from ..._viewer.cache import cached
from ..._viewer.channels import blended_with, is_image
from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ...comparison.images import Comparison
from ...core.arrays import AnyArray
from ...core.progress import Progress
from ...io.sources import segment_of
from ...probes.selection import columns_key, select
from ..controls.image import ImagePicker


@dataclass(frozen=True, eq=False)
class Input:
    """A snapshot of one side, which any thread may read."""

    image: ImageView
    labels: LabelsView | None
    label: int | None
    revision: Hashable

    @property
    def key(self) -> Hashable:
        return self.image.key, self.labels and (self.revision, self.label)

    @property
    def layers(self) -> list[Layer]:
        return [*self.image.layers] + ([self.labels.layer] if self.labels else [])

    @property
    def settings(self) -> dict[str, Any]:
        region = {"region": self.labels.layer.name, "label": self.label} if self.labels else {}
        return self.image.settings | region

    @property
    def title(self) -> str:
        plane = self.image.coords.plane
        return ", ".join([*self.image.names, *(f"plane {at}" for at in plane or ())])

    def region(self) -> AnyArray | None:
        return self.labels and segment_of(self.labels.read(), self.label)


def comparison_of(inputs: list[Input], settings: dict[str, Any], progress: Progress) -> Comparison:
    """Cached, so that moving ε describes nothing again."""
    x, y = inputs

    def make() -> Comparison:
        planes = x.image.picture(), y.image.picture()
        return Comparison(*planes, regions=(x.region(), y.region()), progress=progress, **settings)

    revisions = x.image.revisions + y.image.revisions
    probes = columns_key(select(settings["probes"], x.image.whole_picture()))
    return cached(revisions, (x.key, y.key, repr(settings), probes), make)


def _bytes_held(comparison: Comparison) -> int:
    return sum(
        2 * side.description.values.nbytes + sum(band.nbytes for band in side.picture.bands)
        for side in comparison.sides
    )


def pair_pickers(viewer: Viewer) -> tuple[ImagePicker, ImagePicker]:
    """They start on the two selected images, or else the top two, each with its channels."""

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
        ImagePicker(viewer, name, upright=True, rank=prefers, together=together)
        for name, prefers in (("First", prefers_first), ("Second", prefers_second))
    )
    first.excluded, second.but = lambda: second.picker.layer, lambda: first.picker.layer
    first.picker.changed.connect(second.channels.update_choices)
    second.picker.changed.connect(first.channels.update_choices)
    first.all_planes.changed.connect(second.all_planes.set_value)
    second.all_planes.changed.connect(first.all_planes.set_value)
    return first, second
