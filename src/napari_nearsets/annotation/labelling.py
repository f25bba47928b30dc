"""From one image to its file of labels, probabilities or objects."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..core.arrays import AnyArray, is_lazy, shape_text
from ..core.errors import InputError
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from ..io.sources import as_labels, as_picture
from ..io.writing import write_labels, write_maps
from ..objects.measurements import measure
from ..objects.segmentation import Objects, find_objects
from .accepted import renew
from .classifier import Classifier
from .fill import Fill
from .segmenting import objects_of

Result = Literal["labels", "probabilities", "objects"]
Annotations = Mapping[str, Path]
"""The files that the user has made for an image: "strokes", "accepted", "objects", "proposed"."""

_MOST_PROBABILITIES = 2**29


def objects_in(
    picture: Picture,
    fill: Fill | None,
    background: int | None,
    accepted: AnyArray | None,
    progress: Progress,
) -> Objects:
    """Those of a classifier's fill or, without one, whatever stands out."""
    if fill is None:
        return find_objects(picture.stretched(), None, accepted, progress)
    return objects_of(fill, background, accepted, progress)


def measure_found(
    picture: Picture, objects: AnyArray, fill: Fill | None, confidence: Any
) -> pd.DataFrame:
    """With each object's class, if there are several kinds or they have names."""
    names = fill.classifier.names if fill and fill.classifier else {}
    classes = fill.to_array() if fill and (names or len(fill.labels) > 2) else None
    return measure(picture, objects, classes=classes, names=names, confidence=confidence)


def probability_names(classifier: Classifier) -> list[str]:
    return [classifier.names.get(at, f"label {at}") for at in classifier.labels.tolist()]


@dataclass(frozen=True, eq=False)
class Labeller:
    """What to make of each image. Only objects can do without a classifier."""

    classifier: Classifier | None
    result: Result = "labels"
    background: int | None = None
    value_range: tuple[float, float] | None = None
    scheduler: Any = field(default=None, repr=False)
    """A client of the cluster that labels the blocks of a lazy image."""

    def __post_init__(self) -> None:
        if self.classifier is None and self.result != "objects":
            raise InputError("Paint strokes in two labels first, or load a classifier.")
        if self.background is not None and (
            self.classifier is None or self.background not in self.classifier.labels
        ):
            raise InputError(f"No stroke has the label {self.background}. Choose a painted one.")

    @cached_property
    def key(self) -> str:
        """Two with the same key give the same results."""
        about: list[object] = [version("napari-nearsets"), self.result, self.background]
        about.append(self.value_range)
        arrays = hashlib.sha256()
        if classifier := self.classifier:
            about += [classifier.settings, classifier.kind, classifier.exposure, classifier.names]
            model = classifier.model
            points = [array for scale in model.scales for array in (scale.axes, *scale.points)]
            for array in (model.labels, model.weights, model.biases, *points):
                arrays.update(array.tobytes())
        return f"{about} {arrays.hexdigest()}"

    def read(self, image: Path) -> Picture:
        return as_picture(image, value_range=self.value_range)

    def write(
        self,
        picture: Picture,
        path: Path,
        annotations: Annotations | None = None,
        progress: Progress = silent,
    ) -> pd.DataFrame | None:
        """Returns the table of the objects, if those are the result."""
        own = {role: as_labels(at, picture.shape, role) for role, at in (annotations or {}).items()}
        fill = self._fill(picture, own.get("strokes"))
        if self.result == "objects":
            return self._write_objects(picture, fill, path, own, progress)
        assert fill is not None
        assert self.classifier is not None
        if self.result == "probabilities":
            _write_probabilities(self.classifier, picture, path, progress)
            return None
        labels = fill.to_array(part(progress, 0, 0.1 if picture.is_lazy else 0.9))
        if "accepted" in own:
            labels = np.where(own["accepted"] != 0, own["accepted"], labels)
        write_labels(
            path,
            labels,
            geometry=picture.geometry,
            names=self.classifier.names,
            scheduler=self.scheduler,
            progress=part(progress, 0.1 if is_lazy(labels) else 0.9, 1),
        )
        return None

    def measure(self, picture: Picture, path: Path) -> pd.DataFrame:
        """The table of a file of objects that the user has edited. Their confidence is unknown."""
        return measure_found(picture, as_labels(path, picture.shape), self._fill(picture, None), {})

    def _fill(self, picture: Picture, strokes: AnyArray | None) -> Fill | None:
        return self.classifier.fill(picture, strokes) if self.classifier else None

    def _write_objects(
        self,
        picture: Picture,
        fill: Fill | None,
        path: Path,
        own: Mapping[str, AnyArray],
        progress: Progress,
    ) -> pd.DataFrame:
        def find(accepted: AnyArray | None) -> Objects:
            return objects_in(picture, fill, self.background, accepted, part(progress, 0, 0.9))

        found: Any
        if "objects" in own:
            labels = np.asarray(own["objects"])
            found = renew(labels, np.asarray(own.get("proposed", np.zeros_like(labels))), find)
        else:
            found = find(None)
        table = measure_found(picture, found.labels, fill, found.confidence)
        write_labels(path, found.labels, geometry=picture.geometry)
        return table


def _write_probabilities(
    classifier: Classifier, picture: Picture, path: Path, progress: Progress
) -> None:
    if len(classifier.labels) * math.prod(picture.shape) > _MOST_PROBABILITIES:
        raise InputError(
            f"The probabilities of {shape_text(picture.shape)} pixels are too large for a TIFF. "
            "Ask for labels, or use `Classifier.probabilities`, which is lazy."
        )
    maps = np.asarray(classifier.probabilities(picture, progress=progress))
    write_maps(path, np.moveaxis(maps, 0, -1), probability_names(classifier), picture.geometry)
