"""An image of a folder in the viewer, with Labels layers that are saved a moment after a change."""

import weakref
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels
from napari.utils.notifications import show_error
from qtpy.QtCore import QObject, QTimer, Signal

from ..core.picture import Picture
from ..folders.settings import Settings
from ..folders.work import Saver, Work, notes_on
from ..folders.workspace import Workspace
from ..objects.measurements import Limits, rescaled_limits
from .calibration import layer_options
from .coordinates import Coordinates
from .events import DATA_EVENTS, Subscriptions
from .images import ImageView
from .labels import CLASS_MARKS, FOUND_WITH, VERDICTS
from .layer_list import remove_layers
from .objects import NAMES, features_by_label, mark_as_objects, set_features
from .opening import add_picture
from .proposals import Proposals
from .results import is_unedited_result_of

_SAVE_MS = 250
_OPACITIES = {"accepted": 0.4, "labels": 0.3}


class OpenImage(QObject):
    """It belongs to no dock, so that work is saved also while that is closed."""

    _failed = Signal(str)

    def __init__(
        self, viewer: Viewer, name: str, levels: Sequence[Picture], work: Work, saver: Saver
    ) -> None:
        """Add the image, and a layer for each role. Blank "accepted" and "objects" wait unseen."""
        super().__init__()
        self._viewer, self.name, self.saver = viewer, name, saver
        self.images: list[Image] = add_picture(viewer, levels, name)
        self.place = layer_options(levels[0].geometry)
        self.layers = {
            role: Labels(
                work.arrays[role],
                name=f"{name} {role}",
                opacity=_OPACITIES.get(role, 0.7),
                metadata={"nearsets": {"role": role}},
                **self.place,
            )
            for role in ("accepted", "objects", "strokes", "labels")
            if role in work.arrays
        }
        self.others: list[Labels] = []
        """Layers that go with the image, but are not saved."""
        self._noted = self.layers.get("objects") or self.layers["labels"]
        self._noted.metadata.update(
            {VERDICTS: work.notes.get("verdicts", []), FOUND_WITH: work.notes.get("found_with")}
        )
        self._noted.metadata[CLASS_MARKS] = work.notes.get("classes", [])
        set_features(self._noted, work.features)
        if "proposed" in work.arrays:
            mark_as_objects(self._noted, self.images, work.arrays["proposed"], is_saved=True)
        self._soon, self._hooks = QTimer(self), Subscriptions()
        self._soon.timeout.connect(self.save)
        self._failed.connect(show_error)
        for role, layer in self.layers.items():
            if role in ("strokes", "labels") or layer.data.any():
                viewer.add_layer(layer)
            events = (*DATA_EVENTS, "metadata", "features")
            self._hooks.connect(layer.events, events, lambda _: self._soon.start(_SAVE_MS))
        # Closing the viewer removes its layers, and no timer runs after that.
        viewer.layers.events.removed.connect(self._save_if_due)
        self._choices: dict[str, Any] = {}

    @property
    def work(self) -> Work:
        """The live arrays, and notes as they are now."""
        arrays, noted = {role: layer.data for role, layer in self.layers.items()}, self._noted
        if proposals := Proposals.of(noted):
            arrays["proposed"] = proposals.current()
        said = {
            "verdicts": noted.metadata.get(VERDICTS),
            "classes": noted.metadata.get(CLASS_MARKS),
            "found_with": noted.metadata.get(FOUND_WITH),
        }
        return Work(arrays, notes_on(features_by_label(noted), **said))

    def save(self) -> Future[None]:
        self._soon.stop()
        names = self.layers.get("strokes", self._noted).metadata.get(NAMES, {})
        saving = self.saver.save(self.work, names)
        saving.add_done_callback(self._check)
        return saving

    def close(self) -> None:
        """Remove its layers, and the results that the user has not edited."""
        self.save()
        self._hooks.clear()
        ours = [*self.images, *self.layers.values(), *self.others]
        results = [
            layer
            for layer in self._viewer.layers
            if any(is_unedited_result_of(layer, source) for source in ours)
        ]
        remove_layers(self._viewer, ours + results)

    def follow(self, settings: Settings, view: ImageView) -> Settings:
        """Return the settings with what the user has changed about this image since the last call.

        What they have left alone stays as each file says.
        """
        if view.layer not in self.images:
            return settings
        geometry = Coordinates.of(view.layer, self._viewer, all_planes=True).unrolled().geometry
        choices: dict[str, Any] = {
            "channels": view.chosen_channels,
            "axes": geometry.axes,
            "spacing": (view.layer.scale.tolist(), view.layer.units),
            "value_range": view.value_range,
        }
        before, self._choices = self._choices or choices, choices
        changed: dict[str, Any] = {
            name: now for name, now in choices.items() if now != before[name]
        }
        if "spacing" in changed:
            factors = np.divide(choices["spacing"][0], before["spacing"][0])
            changed["limits"] = rescaled_limits(settings.limits, factors.tolist())
        if "spacing" in changed or ("axes" in changed and settings.spacing):
            changed |= {"spacing": geometry.spacing, "unit": geometry.unit}
        return replace(settings, **changed)

    def _save_if_due(self) -> None:
        if self._soon.isActive():
            self.save()

    def _check(self, saving: Future[None]) -> None:
        if error := saving.exception():
            with suppress(RuntimeError):  # Qt may be gone already.
                self._failed.emit(f"Your work on {self.name} is not saved as usual. {error}")


@dataclass
class Place:
    """Where the user is in a folder. It outlasts the dock, and others can see it."""

    workspace: Workspace
    settings: Settings
    """As they were last saved with the project."""
    queue: list[str] = field(default_factory=list)
    number: int = 0
    shown: OpenImage | None = None

    def set_limits(self, limits: Limits) -> None:
        self.settings = replace(self.settings, limits=limits)
        self.workspace.save_settings(self.settings)


places: weakref.WeakKeyDictionary[Viewer, Place] = weakref.WeakKeyDictionary()
