"""What Evaluate's parts share: the layers and settings, the evaluator, and the last scores."""

import re
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeGuard

from napari.layers import Image, Labels, Layer
from qtpy.QtCore import QObject, Signal

from ..._viewer.history import edited_box
from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ..._viewer.objects import rank_as_objects
from ..._viewer.open_image import OpenImage, places
from ..._viewer.results import is_result
from ..._viewer.workers import background
from ...core.boxes import Box, union
from ...core.errors import InputError
from ...core.progress import Progress, silent
from ...evaluation.evaluation import Evaluation
from ...evaluation.evaluator import Evaluator
from ...folders.rulings import Rulings
from ...folders.settings import Settings
from ...probes.selection import ProbeChoice
from ..base import Panel
from ..controls.arguments import AUTOMATIC, AutoLevels, AutoTileSize, Entropy, choice, number
from ..controls.files import FolderPicker
from ..controls.image import ImagePicker
from ..controls.layers import LayerList, LayerPicker, is_labels
from ..controls.probes import ProbePicker

_WIDTH = AUTOMATIC | number(
    "Object width", 10_000, "How wide the image's many small objects are, if any.", unit=" px"
)
_KIND = choice(
    "Kind",
    {"automatic": "", "objects": "objects", "classes": "classes", "regions": "regions"},
    "Objects: a number for each, on a background. Classes: a few labels, each in many places; a "
    "mask is one class. Regions: a partition with no background. Each has its own score.",
)
_IGNORE = {
    "label": "Label to ignore",
    "tooltip": "A label of the references whose pixels are not judged, such as 255 or -1. "
    "Type 0 if they are labelled only in places.",
}
_TOLERANCE = {
    "label": "Outline tolerance",
    "tooltip": "How far apart two outlines may lie for the surface Dice, in the image's unit. "
    "At 0 it is one pixel.",
    "step": 0.01,
    "max": 1e6,
}


@dataclass(eq=False)
class Scoring:
    """An image, its references and settings. It and its evaluator are kept between strokes."""

    image: ImageView
    references: list[LabelsView]
    settings: Settings
    key: object
    in_folder: tuple[Rulings, str] | None
    """Where the image's rulings are shared with other images, and its name there."""
    _evaluator: Evaluator | None = None
    _layer: weakref.ref[Labels] | None = None
    _lock: threading.RLock = field(default_factory=threading.RLock)

    @contextmanager
    def using(self, progress: Progress = silent) -> Iterator[Evaluator]:
        """Lend the evaluator to one job at a time. It is made on first use, in the background."""
        with self._lock:
            self._evaluator = self._evaluator or Evaluator(
                self.image.picture(),
                references=[view.read() for view in self.references],
                pixel_area=self.image.coords.pixel_size,
                progress=progress,
                **self.settings.evaluating(bool(self.references)),
            )
            yield self._evaluator

    def update(self, view: LabelsView, region: Box | None, progress: Progress) -> Evaluation:
        with self.using(progress) as evaluator:
            if self._layer is None or self._layer() is not view.layer:
                evaluator.restart()  # Another layer is no correction of the last one.
                self._layer = weakref.ref(view.layer)
            before = None if evaluator.latest is None else len(evaluator.rulings)
            if self.in_folder and before is None:
                evaluator.taught = self.in_folder[0].of_others(self.in_folder[1])
            evaluation = evaluator.update(view.objects(guess=False), region, progress=progress)
            if self.in_folder and before not in (None, len(evaluator.rulings)):
                self.in_folder[0].keep(self.in_folder[1], evaluator.rulings)
            evaluation.problems  # noqa: B018 - They are worked out here, off the main thread.
            return evaluation


@dataclass(frozen=True, eq=False)
class Scored:
    scoring: Scoring
    view: LabelsView
    evaluation: Evaluation


class EvaluateState(QObject):
    changed = Signal(object)
    """With the new `Scored`, or None."""
    restarted = Signal()
    """The image, the references or the settings are others, so no earlier score compares."""

    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        self.panel, self.viewer = panel, panel.viewer
        self.scored: Scored | None = None
        self._scoring: Scoring | None = None
        self._edited: list[Box | None] = [None]
        """Where the layer was edited since it was scored. None may be anywhere."""
        self.image = ImagePicker(self.viewer)
        help = "The segmentation to score."
        self.labels = LayerPicker(self.viewer, "Labels", is_labels, help, rank=rank_as_objects)
        self._followed: OpenImage | None = None
        self._of_project = Rulings()
        self.folder_of: Callable[[Image | None], tuple[Rulings, str] | None] = lambda image: None
        """Gives `Scoring.in_folder` for an image that the tab Folder has opened."""
        help = "The other segmentation. What only one of the two has is coloured."
        self.other = LayerPicker(self.viewer, "Against", self._may_be_reference, help)
        help = "Tick the layers that hold a right answer, if you have any."
        self.references = LayerList(self.viewer, "", self._may_be_reference, help)
        for control in (self.image, self.labels):
            panel.body.add(control)
        help = "Other images' references. They show what agreement chance gives, which NPR needs."
        baseline = FolderPicker("Baseline", help)
        panel.add_settings(self._settings, probes=ProbePicker(self.image), baseline=baseline)
        self.labels.changed.connect(self.clear)
        self.labels.changed.connect(self.references.update_choices)
        self.labels.changed.connect(self.other.update_choices)
        self.other.edited.connect(panel.schedule)
        self.labels.edited.connect(self.note_edit)
        self.references.edited.connect(panel.schedule)

    def settings(self) -> Settings:
        settings: Settings = self.panel.call(self._settings)
        return settings

    def choose(
        self, labels: Labels, images: Sequence[Image] = (), all_planes: bool | None = None
    ) -> None:
        """What is not given stays as it is. Another image's references are unticked."""
        if images and images[0] is not self.image.picker.layer:
            self.references.choose([])
        self.image.choose(images)
        if all_planes is not None and labels.ndim > 2:
            self.image.all_planes.value = all_planes
        self.labels.choose(labels)
        self.viewer.layers.selection.active = labels

    def follow_the_folder(self) -> None:
        """Score each image that Annotate's folder opens in the channels that were chosen there."""
        place = places.get(self.viewer)
        if place and (shown := place.shown) and shown is not self._followed:
            self._followed = shown
            if self.image.picker.layer in shown.images:
                self.image.choose_as(shown.images, place.settings)

    def scoring(self) -> Scoring:
        """Return the last one if only the labels have changed, so that a stroke stays cheap."""
        scoring = None
        try:
            image, settings = self.image.value, self.settings()
            views = [LabelsView.of(layer, image, self.viewer) for layer in self.references.layers]
            references = [(view.coords.key, self.references.revision) for view in views]
            key = image.key, references, settings
            scoring = Scoring(image, views, settings, key, self._in_folder())
        finally:
            if not (scoring and self._scoring and scoring.key == self._scoring.key):
                self._scoring = scoring
                self.clear()
                self.restarted.emit()
        assert self._scoring is not None
        return self._scoring

    async def score(self, labels: Labels) -> Scored:
        scoring, boxes = self.scoring(), list(filter(None, self._edited))
        view = LabelsView.of(labels, scoring.image, self.viewer)
        region = view.box_on_image(union(boxes)) if boxes and boxes == self._edited else None

        evaluation = await background(partial(scoring.update, view, region))
        last, self.scored = self.scored, Scored(scoring, view, evaluation)
        self._edited = []
        if last is None or last.evaluation is not self.scored.evaluation:
            self.changed.emit(self.scored)
        return self.scored

    def note_edit(self, event: Any = None) -> None:
        self._edited.append(event and edited_box(event))
        self.panel.schedule()

    def clear(self) -> None:
        self.scored, self._edited = None, [None]
        self.changed.emit(None)

    def _in_folder(self) -> tuple[Rulings, str] | None:
        place, layer = places.get(self.viewer), self.image.picker.layer
        if place and place.shown and layer in place.shown.images:
            if self._of_project.project is not place.workspace:
                self._of_project = Rulings(place.workspace)
            return self._of_project, place.shown.name
        return self.folder_of(layer)

    def _may_be_reference(self, layer: Layer) -> TypeGuard[Labels]:
        return is_labels(layer) and not is_result(layer) and layer is not self.labels.layer

    def _settings(
        self,
        kind: Annotated[str, _KIND] = "",
        *,
        probes: ProbeChoice,
        window: AutoTileSize = None,
        levels: AutoLevels = None,
        object_width: Annotated[int | None, _WIDTH] = None,
        entropy: Entropy = "shannon",
        ignore: Annotated[str, _IGNORE] = "",
        tolerance: Annotated[float, _TOLERANCE] = 0.0,
        baseline: str = "",
    ) -> Settings:
        if not re.fullmatch(r"\s*(-?\d+)?\s*", ignore := ignore.replace("−", "-")):
            raise InputError(f"The label to ignore must be a whole number, not “{ignore}”.")
        return Settings.of(
            kind=kind or None,
            window=window,
            probes=probes,
            levels=levels or "auto",
            object_width=object_width,
            entropy=entropy,
            ignore=int(ignore) if ignore.strip() else None,
            tolerance=tolerance or None,
            baseline=Path(baseline) if baseline else None,
        )
