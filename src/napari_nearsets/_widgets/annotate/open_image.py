"""The image of a folder that is in the viewer, with layers that are saved as they change."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress

from napari import Viewer
from napari.layers import Labels
from napari.utils.notifications import show_error
from qtpy.QtCore import QObject, QTimer, Signal

from ..._viewer.calibration import layer_options
from ..._viewer.events import Subscriptions
from ..._viewer.opening import add_picture
from ..._viewer.results import is_unedited_result_of
from ...annotation.workspace import Workspace
from ...core.arrays import Integers
from ...core.picture import Picture
from .objects import ObjectsLayer

_SAVE_MS = 250


class OpenImage(QObject):
    """It belongs to no dock, so that strokes are saved also while that is closed."""

    _failed = Signal(str)

    def __init__(
        self,
        viewer: Viewer,
        workspace: Workspace,
        name: str,
        levels: Sequence[Picture],
        arrays: Mapping[str, Integers],
    ) -> None:
        super().__init__()
        self._layers, self.workspace, self.name = viewer.layers, workspace, name
        self._picture, place = levels[0], layer_options(levels[0].geometry)
        self.images = add_picture(viewer, levels, name)
        self.accepted = Labels(arrays["accepted"], name=f"{name} accepted", opacity=0.4, **place)
        objects = Labels(arrays["objects"], name=f"{name} objects", **place)
        self.objects = ObjectsLayer(objects, arrays["proposed"], is_saved=True)
        self.strokes = Labels(arrays["strokes"], name=f"{name} strokes", **place)
        self.strokes.brush_size = max(3, min(self._picture.shape[-2:]) // 80)
        self._own = {"strokes": self.strokes, "accepted": self.accepted, "objects": objects}
        for layer in self.images:
            self.objects.attach(layer)
        self.has_results = bool(self.accepted.data.any() or objects.data.any())
        for layer in (self.accepted, objects, self.strokes):
            if layer is self.strokes or layer.data.any():
                viewer.add_layer(layer)

        self._soon = QTimer(self)
        self._soon.timeout.connect(self.save)
        self._failed.connect(self._complain)
        self._hooks = Subscriptions()
        for layer in self._own.values():
            edits = "data", "set_data", "visible", "paint"
            self._hooks.connect(layer.events, edits, lambda _: self._soon.start(_SAVE_MS))
        # Closing the viewer removes its layers, and no timer runs after that.
        self._hooks.connect(self._layers.events, ("removed",), lambda _: self._save_if_due())

    def save(self) -> Future[None]:
        self._soon.stop()
        arrays = {role: layer.data for role, layer in self._own.items()}
        arrays["proposed"] = self.objects.proposed
        names = self.strokes.metadata.get("label_names", {})
        saving = self.workspace.save(self.name, arrays, self._picture, names)
        saving.add_done_callback(self._check)
        return saving

    def close(self) -> None:
        """Remove its layers, and the results that the user has not edited."""
        self.save()
        self._hooks.clear()
        own = [*self.images, *self._own.values()]
        for layer in reversed(list(self._layers)):
            if layer in own or any(is_unedited_result_of(layer, at) for at in self.images):
                self._layers.remove(layer)

    def _save_if_due(self) -> None:
        if self._soon.isActive():
            self.save()

    def _check(self, saving: Future[None]) -> None:
        if error := saving.exception():
            with suppress(RuntimeError):  # Qt may be gone already
                self._failed.emit(f"Your work on {self.name} is not saved. {error}")

    def _complain(self, message: str) -> None:
        show_error(message)
