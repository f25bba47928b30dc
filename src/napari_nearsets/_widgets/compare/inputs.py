"""What is compared: two images, or a labelled region of each, and how."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from napari import Viewer
from napari.layers import Layer
from qtpy.QtCore import Signal

from ..._viewer.cache import cached
from ..._viewer.labels import LabelsView
from ..._viewer.source import Source
from ...comparison.images import Comparison
from ...core.arrays import AnyArray
from ...core.progress import Progress
from ...io.sources import segment_of
from ...probes.selection import columns_key, select
from ..controls.basic import Form
from ..controls.layers import LayerPicker, is_labels
from ..controls.settings import label_box
from ..controls.source import SourcePicker


class RegionPicker(Form):
    changed = Signal()

    def __init__(self, viewer: Viewer, name: str) -> None:
        super().__init__()
        self.revision = object()
        """A new one for each edit of the region."""
        self.labels = LayerPicker(
            viewer, name, is_labels, "Compare only a painted region of it.", none="the whole image"
        )
        self.label = label_box()
        self.add(None, self.labels)
        self.add("Label", self.label)
        for signal in (self.labels.changed, self.labels.touched, self.label.valueChanged):
            signal.connect(self._change)
        self._change()

    def _change(self, *_: object) -> None:
        self.revision = object()
        self.show_row(self.label, self.labels.layer is not None)
        self.changed.emit()


@dataclass(frozen=True, eq=False)
class Input:
    """A snapshot of one side, which any thread may read."""

    source: Source
    labels: LabelsView | None
    label: int | None
    revision: Hashable

    @classmethod
    def of(cls, image: SourcePicker, region: RegionPicker, viewer: Viewer) -> "Input":
        source, layer = image.source(), region.labels.layer
        if layer is None:
            return cls(source, None, None, None)
        return cls(
            source,
            LabelsView.of(layer, source, viewer),
            region.label.value() or None,
            region.revision,
        )

    @property
    def key(self) -> Hashable:
        return self.source.key, self.revision

    @property
    def layers(self) -> list[Layer]:
        return [*self.source.layers] + ([self.labels.layer] if self.labels else [])

    @property
    def settings(self) -> dict[str, Any]:
        region = {"region": self.labels.layer.name, "label": self.label} if self.labels else {}
        return self.source.settings | region

    def region(self) -> AnyArray | None:
        return self.labels and segment_of(self.labels.read(), self.label)


def comparison_of(x: Input, y: Input, settings: dict[str, Any], progress: Progress) -> Comparison:
    """Cached, so that moving ε describes nothing again."""

    def make() -> Comparison:
        planes = x.source.picture(), y.source.picture()
        return Comparison(*planes, regions=(x.region(), y.region()), progress=progress, **settings)

    revisions = x.source.revisions + y.source.revisions
    probes = columns_key(select(settings["probes"], x.source.whole_picture()))
    return cached(revisions, (x.key, y.key, repr(settings), probes), make, size=_bytes_held)


def _bytes_held(comparison: Comparison) -> int:
    return sum(
        2 * side.description.values.nbytes + sum(band.nbytes for band in side.picture.bands)
        for side in comparison.sides
    )
