"""A folder's image and labels in the viewer. Mended labels are saved, never over the originals."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from napari import Viewer

from ..._viewer.autosave import Autosave
from ..._viewer.cache import checksum
from ..._viewer.calibration import layer_options
from ..._viewer.opening import add_labels, add_picture
from ..._viewer.workers import background
from ...annotation.folder_run import make_folder
from ...core.arrays import AnyArray, is_lazy
from ...core.errors import InputError
from ...core.picture import Picture
from ...evaluation.batch import Match
from ...evaluation.references import as_references
from ...io.reading import read_levels
from ...io.sources import as_labels
from ...io.stamps import stamp_of
from ...io.writing import write_labels

_writer = ThreadPoolExecutor(1)  # in order, and to the end even if Python is leaving


def as_mended(match: Match, target: Path | None) -> Match:
    return replace(match, labels=target) if target and target.exists() else match


class OpenLabels:
    def __init__(
        self,
        viewer: Viewer,
        match: Match,
        levels: list[Picture],
        labels: AnyArray,
        references: list[AnyArray],
    ) -> None:
        self.target: Path | None = None
        """Where the labels are saved once they differ from their file."""
        self._match, self._geometry = match, levels[0].geometry
        name, place = match.image.stem, layer_options(self._geometry)
        self.images = add_picture(viewer, levels, name)
        self.references = [
            add_labels(viewer, at, f"{name} reference", visible=False, **place) for at in references
        ]
        self.labels = add_labels(viewer, labels, f"{name} labels", opacity=0.3, **place)
        self._saved = {at: checksum(at.data) for at in (self.labels, *self.references)}
        self._stamps = {match.labels: stamp_of(match.labels)}
        self.save = Autosave(viewer, name, [self.labels], self._write).save

    @classmethod
    async def of(cls, viewer: Viewer, match: Match) -> "OpenLabels":
        levels = await background(lambda _: list(read_levels(match.image)))
        labels = await background(lambda _: as_labels(match.labels, levels[0].shape))
        truths = await background(lambda _: as_references(match.references, levels[0].shape))
        return cls(viewer, match, levels, labels, list(truths.labels))

    @property
    def has_unsaved_work(self) -> bool:
        return any(saved is None or saved != checksum(at.data) for at, saved in self._saved.items())

    def _write(self) -> Future[None]:
        layer, data, target = self.labels, self.labels.data, self.target

        def write() -> None:
            if target is None or is_lazy(data):
                return
            array = np.array(data)
            if (now := checksum(array)) is not None and now == self._saved[layer]:
                return
            if target.exists() and stamp_of(target) != self._stamps.get(target):
                raise InputError(f"{target} holds other work. Choose another folder to save to.")
            make_folder(target.parent)
            inputs = self._match.image, *self._match.references
            write_labels(target, array, geometry=self._geometry, inputs=inputs)
            self._saved[layer], self._stamps[target] = now, stamp_of(target)

        return _writer.submit(write)
