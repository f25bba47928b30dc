"""What the Compare dock compares, and what it has found out."""

import json
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from napari.layers import Layer

from ..._viewer.cache import cached
from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ..._viewer.workers import background
from ...comparison.alignment import NotAligned
from ...comparison.change_map import Differences, aligned_colours
from ...comparison.differences import differences
from ...comparison.figure import Colours, save_differences, save_nearness
from ...comparison.images import Comparison
from ...comparison.result import Nearness
from ...core.errors import InputError
from ...core.progress import Progress
from ...io.sources import segment_of
from ...probes.selection import columns_key, select


class Input(NamedTuple):
    """A snapshot of one side, which any thread may read."""

    image: ImageView
    labels: LabelsView | None
    label: int | None
    revision: Hashable

    @property
    def layers(self) -> list[Layer]:
        return [*self.image.layers] + ([self.labels.layer] if self.labels else [])

    @property
    def settings(self) -> dict[str, Any]:
        region = {"region": self.labels.layer.name, "label": self.label} if self.labels else {}
        return self.image.settings | region


class Aligned(NamedTuple):
    """Two images of one scene: their differences, and both on the first's pixels."""

    differences: Differences
    first: Colours
    second: Colours


@dataclass
class CompareState:
    """The dock fills this in as results come, and its controls show it."""

    inputs: list[Input] = field(default_factory=list)
    aligned: Aligned | None = None
    """It is None while the map of kinds is shown."""
    anchor: ImageView | None = None
    """The first image at the plane in view, on which the aligned pair and its changes lie."""
    changes: Differences | None = None
    """The differences at the present threshold."""
    pair: Comparison | None = None
    nearness: Nearness | None = None
    """The score comes first, and the measures over classes join it later."""
    aspects: Mapping[str, float] = field(default_factory=dict)
    relations: Mapping[str, bool] = field(default_factory=dict)

    @property
    def settings(self) -> dict[str, Any]:
        return {"inputs": [side.settings for side in self.inputs]}

    @property
    def record(self) -> dict[str, Any]:
        """Every figure with its settings, or nothing before there is a score."""
        if not (nearness := self.nearness):
            return {}
        record = {"score": nearness.score, **nearness.to_dict(), **self.settings}
        record |= {"aspects": self.aspects, **self.relations}
        if changes := self.changes:
            rows = changes.regions.to_dict("records")
            record["differences"] = changes.summary() | {"table": rows}
        return record

    def as_json(self) -> str:
        return json.dumps(self.record, indent=2, ensure_ascii=False)

    async def save_figure(self, path: Path) -> None:
        state = replace(self)  # The worker must not see the next result arrive.
        names = [
            ", ".join([*image.names, *(f"plane {k}" for k in image.coords.plane or ())])
            for image, *_ in self.inputs
        ]

        def save(_: Progress) -> None:
            if state.changes:
                save_differences(path, state.changes, names)
            elif state.pair and state.nearness:
                save_nearness(path, state.pair, state.nearness, state.aspects, names)
            else:
                raise InputError("There is no result yet.")

        await background(save)


def comparison_of(inputs: list[Input], settings: dict[str, Any], progress: Progress) -> Comparison:
    """Describe both sides. It is cached, so that moving ε describes nothing again."""
    x, y = (side.image for side in inputs)

    def make() -> Comparison:
        regions = [
            segment_of(labels.read(), label) if labels else None for _, labels, label, _ in inputs
        ]
        pair = Comparison(x.picture(), y.picture(), regions=regions, progress=progress, **settings)
        pair.class_sides  # noqa: B018  # The main thread reads them, and must not wait.
        return pair

    keys = (side.labels and (side.label, side.revision) for side in inputs)
    probes = columns_key(select(settings["probes"], x.whole_picture()))
    return cached(x.revisions + y.revisions, (x.key, y.key, *keys, repr(settings), probes), make)


def aligned_of(
    inputs: list[Input], options: Mapping[str, Any], left_out: Input | None, progress: Progress
) -> Aligned | None:
    """Find what changed, or None if the two do not align. Either answer is cached."""
    x, y = (side.image for side in inputs)

    def make() -> Aligned | None:
        ignore = left_out.labels.read() if left_out and left_out.labels else None
        try:
            changes = differences(
                x.picture(), y.picture(), ignore=ignore, progress=progress, **options
            )
        except NotAligned:
            return None
        return Aligned(changes, *aligned_colours(changes))

    key = "aligned", x.key, y.key, repr(options), left_out and left_out.revision
    return cached(x.revisions + y.revisions, key, make)


def length_of(image: ImageView) -> int:
    """Count the planes along the first axis that is not in view, which is time if there is any."""
    return image.coords.layer_shape[image.coords.order[0]] if image.coords.plane else 0


def at_plane(image: ImageView, number: int | None) -> ImageView:
    """Move a view along the axis that `length_of` counts."""
    if number is None or not image.coords.plane:
        return image
    if number >= length_of(image):
        raise InputError(f"The last plane of “{image.names[0]}” is {length_of(image) - 1}.")
    return replace(image, coords=replace(image.coords, plane=(number, *image.coords.plane[1:])))
