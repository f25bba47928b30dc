"""What the widget hands to its background jobs: how to score, and where the labels changed."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView, edited_box
from ...core.boxes import Box
from ...core.progress import Progress, silent
from ...evaluation.evaluator import Evaluator


@dataclass(eq=False)
class Scoring:
    """An image, its references and settings. It and its evaluator are kept between strokes."""

    image: ImageView
    references: list[LabelsView]
    revision: object
    """Changes when the references do."""
    options: dict[str, Any]
    _evaluator: Evaluator | None = None
    _lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def key(self) -> tuple[object, ...]:
        places = [view.coords.key for view in self.references]
        return self.image.key, places, self.revision, self.options

    @property
    def scope(self) -> str:
        """Which part of a stack is scored; nothing for a single image."""
        plane = self.image.coords.plane
        if plane is None:
            return "all planes, a label being one segment through them"
        return f"plane {', '.join(map(str, plane))} only" if plane else ""

    @contextmanager
    def using(self, progress: Progress = silent) -> Iterator[Evaluator]:
        """The evaluator, for one job at a time. It is made on first use, off the main thread."""
        with self._lock:
            self._evaluator = self._evaluator or Evaluator(
                self.image.picture(),
                references=[view.read() for view in self.references],
                pixel_area=self.image.coords.pixel_size,
                progress=progress,
                **self.options,
            )
            yield self._evaluator


class Unscored:
    """Where a layer was edited since its scores were last shown."""

    def __init__(self) -> None:
        self._boxes: list[Box] | None = None

    def note(self, event: Any = None) -> None:
        """An event that names no box, such as an undo, or none at all, may mean anywhere."""
        box = None if event is None else edited_box(event)
        self._boxes = None if box is None or self._boxes is None else [*self._boxes, box]

    def clear(self) -> None:
        self._boxes = []

    def region(self, view: LabelsView) -> Box | None:
        if not self._boxes:
            return None
        return view.box_on_image(
            tuple(
                slice(min(span.start for span in spans), max(span.stop for span in spans))
                for spans in zip(*self._boxes, strict=True)
            )
        )
