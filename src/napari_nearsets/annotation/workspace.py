"""A folder that is being annotated: what the user has made for each image, and what it teaches."""

import json
import math
import threading
import zlib
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Integers, shape_text
from ..core.errors import InputError
from ..core.picture import Picture
from ..core.progress import Progress, silent
from ..io.failures import naming_the_file
from ..io.sources import as_labels, as_picture
from ..io.stamps import stamp_of
from ..io.writing import replacing, write_labels
from ..objects.segmentation import busiest_block
from ..probes.selection import ProbeChoice
from .classifier import Classifier
from .fill import Fill
from .folder_run import Summary, label_folder, make_folder, plan
from .labelling import Labeller
from .propagation import Propagator

ROLES = ("strokes", "accepted", "objects", "proposed")
"""Accepted labels are no strokes. For proposed objects, see `renew`."""

_LARGEST = 2**27  # pixels, since each role is held in memory and saved whole


@dataclass(frozen=True)
class Training:
    """All that a classifier depends on but the strokes."""

    loaded: Classifier | None = None
    """One to go on from."""
    window: int | None = None
    probes: ProbeChoice = None
    plain: bool = True
    names: Mapping[int, str] = field(default_factory=dict, compare=False)

    def own_name(self, name: str) -> str:
        """One under which new strokes add to the loaded ones of that image, and replace none."""
        while self.loaded and name in self.loaded.examples:
            name += "+"
        return name

    def fill(
        self,
        propagator: Propagator,
        strokes: Any,
        start: Classifier | None,
        name: str,
        progress: Progress = silent,
    ) -> Fill:
        fill = propagator.fill(
            strokes, mode="everywhere", start=start, name=self.own_name(name), progress=progress
        )
        assert fill.classifier is not None
        return replace(fill, classifier=fill.classifier.named(self.names))


class Workspace:
    """Any thread may use it. Annotations are kept in `output/annotations`, a file for each role."""

    def __init__(self, folder: Path, output: Path) -> None:
        self.folder, self.output, self.images = folder, output, plan(folder, output)
        self._own = output / "annotations"
        make_folder(self._own)
        self._writer = ThreadPoolExecutor(1)  # in order, and to the end even if Python is leaving
        self._checksums: dict[Path, int] = {}
        self._lock = threading.Lock()
        self._label_counts: dict[tuple[str, str | None], int] = {}
        self._chain: list[tuple[object, Classifier]] = []
        self._uncertainties: tuple[str, dict[str, float]] = "", {}

    def annotations(self, name: str) -> dict[str, Path]:
        return {role: path for role in ROLES if (path := self._path(name, role)).exists()}

    def load(self, name: str, picture: Picture) -> dict[str, Integers]:
        """An array for each role, blank if none was saved."""
        if math.prod(picture.shape) > _LARGEST:
            raise InputError(
                f"{name} ({shape_text(picture.shape)}) is too large to paint on here. "
                "Paint on a smaller image: Label all takes this one too."
            )
        self._wait()
        arrays: dict[str, Integers] = {role: np.zeros(picture.shape, np.uint32) for role in ROLES}
        for role, path in self.annotations(name).items():
            arrays[role][...] = as_labels(path, picture.shape, role)
        self._checksums |= {self._path(name, role): zlib.crc32(arrays[role].data) for role in ROLES}
        return arrays

    def save(
        self, name: str, arrays: Mapping[str, Integers], picture: Picture, names: Mapping[int, str]
    ) -> Future[None]:
        """Write those that have changed, in the background, each whole or not at all."""

        def write() -> None:
            for role, live in arrays.items():
                array, path = np.array(live, order="C"), self._path(name, role)
                if (checksum := zlib.crc32(array.data)) != self._checksums.get(path):
                    make_folder(path.parent)
                    own = names if role in ("strokes", "accepted") else None
                    write_labels(path, array, geometry=picture.geometry, names=own)
                    self._checksums[path] = checksum

        return self._writer.submit(write)

    def read_names(self) -> dict[int, str]:
        if not (path := self._own / "names.json").exists():
            return {}
        with naming_the_file(path):
            return {int(at): str(name) for at, name in json.loads(path.read_bytes()).items()}

    def save_names(self, names: Mapping[int, str]) -> None:
        with replacing(self._own / "names.json") as draft:
            draft.write_text(json.dumps(dict(names)))

    def classifier(
        self, training: Training, without: str | None = None, progress: Progress = silent
    ) -> Classifier | None:
        """That of the saved strokes. The order in which they were painted changes nothing."""
        self._wait()
        with self._lock:
            painted = [at for at in self._painted() if at[0] != without]
            classifier = training.loaded
            for done, (name, stamp) in enumerate(painted):
                progress(done / len(painted))
                key = training, name, stamp
                if done == len(self._chain) or self._chain[done][0] != key:
                    self._chain[done:] = [(key, self._learn(training, classifier, name))]
                classifier = self._chain[done][1]
        return classifier and classifier.named(training.names)

    def least_sure(
        self, training: Training, among: Iterable[str], progress: Progress = silent
    ) -> str:
        """Of those without annotations, the image with the highest mean uncertainty."""
        classifier = self.classifier(training, None, progress)
        if classifier is None or len(classifier.labels) < 2:
            raise InputError("Paint strokes in two labels first, or load a classifier.")
        if (key := Labeller(classifier).key) != self._uncertainties[0]:
            self._uncertainties = key, {}
        known = self._uncertainties[1]
        names = [name for name in among if not self.annotations(name)]
        if not names:
            raise InputError("All other images have strokes or accepted labels already.")
        for done, name in enumerate(names):
            progress(done / len(names))
            if name not in known:
                known[name] = _uncertainty(classifier, self.images[name])
        return max(names, key=known.__getitem__)

    def label_all(self, labeller: Labeller, progress: Progress = silent) -> Summary:
        """What the user has painted, accepted or corrected stays as it is."""
        self._wait()
        return label_folder(
            labeller, self.images, self.output, annotations=self.annotations, progress=progress
        )

    def _path(self, name: str, role: str) -> Path:
        return self._own / f"{name}.{role}.tif"

    def _wait(self) -> None:
        self._writer.submit(lambda: None).result()

    def _painted(self) -> list[tuple[str, str | None]]:
        """With their stamps. As in `learn`, the image with the most labels sets the scale."""
        counts = self._label_counts
        stamps = [(name, stamp_of(self._path(name, "strokes"))) for name in self.images]
        for name, stamp in stamps:
            if stamp is not None and (name, stamp) not in counts:
                strokes = np.asarray(as_labels(self._path(name, "strokes")))
                counts[name, stamp] = len(np.unique(strokes[strokes != 0]))
        return sorted(filter(counts.get, stamps), key=lambda at: -counts[at])

    def _learn(self, training: Training, start: Classifier | None, name: str) -> Classifier:
        try:
            propagator = Propagator(
                self.images[name],
                window=training.window,
                probes=training.probes,
                plain=training.plain,
            )
            fill = training.fill(propagator, self._path(name, "strokes"), start, name)
        except InputError as error:
            raise InputError(f"Cannot learn from the strokes on {name}. {error}") from error
        classifier: Classifier = fill.classifier
        return classifier


def _uncertainty(classifier: Classifier, image: Path) -> float:
    """Of a large image, that of one block. One that cannot be labelled comes last."""
    try:
        picture = classifier.prepare(as_picture(image))
        return float(classifier.fill(picture[busiest_block(picture)]).uncertainty.mean())
    except InputError:
        return -1.0
