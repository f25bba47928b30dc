"""What both tools work on."""

from dataclasses import dataclass
from typing import Any, TypeVar

from napari.layers import Labels

from ..._viewer.cache import cached
from ..._viewer.coordinates import Placed
from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ..._viewer.workers import background
from ...annotation.classifier import Classifier, checked
from ...annotation.fill import Fill, thinned
from ...annotation.propagation import Mode, Propagator
from ...annotation.wand import Wand
from ...annotation.workspace import Training, Workspace
from ...core.boxes import Box
from ...core.progress import Progress
from ...probes.selection import columns_key, select

Tool = TypeVar("Tool", Propagator, Wand)


@dataclass(frozen=True, eq=False)
class Inputs:
    """A snapshot of the image, the user's labels and the settings."""

    image: ImageView
    labels: LabelsView
    training: Training
    name: str
    """That of the image, among those that a classifier has learned from."""
    workspace: Workspace | None = None
    """The folder whose other images' strokes count too."""

    async def propagator(self) -> Propagator:
        return await self._prepared(Propagator, plain=self.training.plain)

    async def wand(self) -> Wand:
        return await self._prepared(Wand)

    async def fill(self, mode: Mode) -> Fill:
        propagator = await self.propagator()

        def work(progress: Progress) -> Fill:
            strokes, training, start = self.labels.read(), self.training, self.training.loaded
            if mode == "regions":
                return propagator.fill(strokes, mode=mode, progress=progress)
            if self.workspace:
                start = self.workspace.classifier(training, self.name, progress)
            return training.fill(propagator, strokes, start, self.name, progress)

        return await background(work)

    async def classifier(self) -> Classifier:
        classifier = (await self.fill("everywhere")).classifier
        assert classifier is not None
        return checked(classifier)

    def place(self, fill: Fill, region: Box | None) -> Placed:
        """A fill over the image. Of a large plane, only the `region` on screen is drawn."""
        coords = self.image.coords
        if region is None:
            return coords.place(fill.to_array(lazy=True) if len(coords.shape) > 2 else fill.draw())
        rows, columns = box = thinned(region)
        corner = region[0].start, region[1].start
        return coords.place(fill.draw(box), covers=(rows.step, columns.step), corner=corner)

    async def _prepared(self, tool: type[Tool], **options: Any) -> Tool:
        def work(progress: Progress) -> Tool:
            picture, window, probes = (
                self.image.picture(),
                self.training.window,
                self.training.probes,
            )
            columns = None if probes is None else columns_key(select(probes, picture))
            return cached(
                self.image.revisions,
                (tool.__name__, *options.values(), self.image.key, window, columns),
                lambda: tool(picture, window=window, probes=probes, progress=progress, **options),
            )

        return await background(work)


def colours_of(layer: Labels) -> Any:
    """The layer's colours for a layer of ours, which shows all labels whatever is selected."""
    colormap = layer.colormap
    fields = {name: getattr(colormap, name) for name in type(colormap).model_fields}
    return type(colormap)(**fields | {"use_selection": False})
