"""The image of a folder that is in the viewer, with layers that are saved as they change."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future

from napari import Viewer
from napari.layers import Labels

from ..._viewer.autosave import Autosave
from ..._viewer.calibration import layer_options
from ..._viewer.opening import add_picture
from ..._viewer.results import is_unedited_result_of, remove_layers
from ...annotation.workspace import Workspace
from ...core.arrays import Integers
from ...core.picture import Picture
from .objects import ObjectsLayer


class OpenImage:
    def __init__(
        self,
        viewer: Viewer,
        workspace: Workspace,
        name: str,
        levels: Sequence[Picture],
        arrays: Mapping[str, Integers],
    ) -> None:
        self._viewer, self.workspace, self.name = viewer, workspace, name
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

        self._autosave = Autosave(viewer, name, self._own.values(), self._write)
        self.save = self._autosave.save

    def close(self) -> None:
        """Remove its layers, and the results that the user has not edited."""
        self.save()
        self._autosave.stop()
        made = [
            layer
            for layer in self._viewer.layers
            if any(is_unedited_result_of(layer, at) for at in self.images)
        ]
        remove_layers(self._viewer, [*self.images, *self._own.values(), *made])

    def _write(self) -> Future[None]:
        arrays = {role: layer.data for role, layer in self._own.items()}
        arrays["proposed"] = self.objects.proposed
        names = self.strokes.metadata.get("label_names", {})
        return self.workspace.save(self.name, arrays, self._picture, names)
