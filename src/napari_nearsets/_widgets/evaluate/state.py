"""What Evaluate's parts share: the layers and settings, the evaluator, and the last scores."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeGuard

from napari.layers import Image, Labels, Layer
from qtpy.QtCore import QObject, Signal

from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView, edited_box
from ..._viewer.objects import rank_as_objects
from ..._viewer.open_image import OpenImage, places
from ..._viewer.results import is_result
from ..._viewer.workers import background
from ...core.boxes import Box, union
from ...core.progress import Progress, silent
from ...evaluation.evaluation import Evaluation
from ...evaluation.evaluator import Evaluator
from ...folders.settings import Settings
from ...probes.selection import ProbeChoice
from ..base import Panel
from ..controls.arguments import AUTOMATIC, AutoLevels, AutoTileSize, Entropy, choice, number, tick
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
_IGNORE_ZERO = tick(
    "0 in a reference is unlabelled",
    "Leave those pixels out of the comparison. Otherwise they are the background.",
)


@dataclass(eq=False)
class Scoring:
    """An image, its references and settings. It and its evaluator are kept between strokes."""

    image: ImageView
    references: list[LabelsView]
    settings: Settings
    key: object
    _evaluator: Evaluator | None = None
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
        help = "Tick the layers that hold a right answer, if you have any."
        self.references = LayerList(self.viewer, "", self._may_be_reference, help)
        for control in (self.image, self.labels):
            panel.body.add(control)
        help = "Other images' references. They show what agreement chance gives, which NPR needs."
        baseline = FolderPicker("Baseline", help)
        panel.add_settings(self._settings, probes=ProbePicker(self.image), baseline=baseline)
        self.labels.changed.connect(self.clear)
        self.labels.changed.connect(self.references.update_choices)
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
            scoring = Scoring(image, views, settings, (image.key, references, settings))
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

        def work(progress: Progress) -> Evaluation:
            with scoring.using(progress) as evaluator:
                evaluation = evaluator.update(view.objects(guess=False), region, progress=progress)
                evaluation.problems  # noqa: B018 - They are worked out here, off the main thread.
                return evaluation

        last, self.scored = self.scored, Scored(scoring, view, await background(work))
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
        ignore_zero: Annotated[bool, _IGNORE_ZERO] = False,
        baseline: str = "",
    ) -> Settings:
        return Settings.of(
            kind=kind or None,
            window=window,
            probes=probes,
            levels=levels or "auto",
            object_width=object_width,
            entropy=entropy,
            ignore_zero=ignore_zero,
            baseline=Path(baseline) if baseline else None,
        )
