"""Finding an image's objects, in a layer where what the user has done outlasts each search."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from napari.layers import Labels

from ..._viewer.docks import open_widget
from ..._viewer.images import ImageView
from ..._viewer.labels import FOUND_WITH, LabelsView
from ..._viewer.objects import found_objects, objects_layer, show_measurements, show_objects
from ..._viewer.workers import Job, background, finished
from ...annotation.propagation import Mode
from ...annotation.segmenting import with_classes
from ...annotation.strokes import NothingPainted
from ...core.errors import InputError
from ...core.progress import Progress
from ...objects.model import Objects, Verdict
from ..controls.forms import Form, row
from ..controls.proof_read import proof_read_button
from .state import AnnotateState, Inputs


class ObjectFinder(Form):
    def __init__(self, state: AnnotateState) -> None:
        super().__init__()
        self._state, panel = state, state.panel
        self.find_objects = panel.button(
            "Find objects",
            "Number and measure the separate objects: those like your strokes or, with no strokes, "
            "whatever stands out. Objects that you have accepted, corrected or deleted stay so.",
            self._start,
        )
        self.accept_objects = panel.button(
            "Accept objects",
            "Keep the present objects as they are. Find objects then looks for more like them.",
            lambda: self._accept(LabelsView.of(self._layer(), state.image.value, state.viewer)),
        )
        self.proof_read = proof_read_button(panel, self._layer, state.image)
        self.add(row(self.find_objects, self.accept_objects, self.proof_read))

    def _start(self) -> Job:
        state = self._state
        state.image.take_volume()
        state.update(result="objects")
        inputs, mode = (
            state.inputs() if state.labels.layer else None,
            state.panel.controls.mode.value,
        )
        return self._find(state.image.value, state.image.with_all_channels, inputs, mode)

    async def _find(
        self, image: ImageView, all_channels: ImageView, inputs: Inputs | None, mode: Mode
    ) -> None:
        state, fill, accepted, found_with = self._state, None, None, None
        settings = inputs.settings if inputs else state.settings()
        with suppress(NothingPainted):
            fill = await inputs.fill(mode) if inputs else None
        if inputs and (workspace := inputs.workspace) and (shown := state.shown):
            await finished(shown.save())
            path = workspace.files[shown.name]
            found_with = await background(
                lambda _: workspace.found_with(settings)(settings.read(path))
            )
            accepted = image.coords.take(shown.layers["accepted"].data)
        else:
            settings = replace(settings, limits={})  # Those are the folder's.
        layer = objects_layer(image, state.viewer)
        view = LabelsView.of(layer, image, state.viewer)

        def work(progress: Progress) -> tuple[Objects, Objects, pd.DataFrame]:
            known = view.objects()
            known = replace(known, source=np.array(known.source))
            elsewhere = np.array(view.array if view.coords.plane else [0])
            if view.coords.plane:  # A label has one row of features, whatever its plane.
                view.coords.take(elsewhere)[...] = 0
            taken = pd.unique(elsewhere.ravel())
            objects = settings.find_objects(
                image.picture().loaded(), fill, accepted, known, taken, progress
            )
            objects, table = settings.measured(
                with_classes(objects, fill, settings.background), all_channels.picture()
            )
            return known, objects, table.drop(columns=objects.features.columns)

        known, objects, table = await background(work)
        await show_objects(view, known.source, objects)
        show_measurements(layer, table, keep_others=bool(view.coords.plane))
        layer.metadata.update(
            {"nearsets": {"result": "objects", **image.settings}, FOUND_WITH: found_with}
        )
        state.show_preview(False)
        state.viewer.layers.selection.active = layer  # So it is what gets saved, and undone.
        source, kept = "by what stands out", int(table["label"].isin(known.confirmed).sum())
        if fill and fill.classifier:
            source = (
                f"with label {settings.background or fill.classifier.background} as the background"
            )
        elif fill:
            source = "from the regions"
        state.panel.status.say(
            f"Objects found: {len(table):,}, {source}."
            + f" Yours, and kept: {kept:,}." * bool(kept),
            "Measure and correct them",
            lambda: open_widget(state.viewer, "objects").choose(layer, all_channels.layers),
        )

    async def _accept(self, view: LabelsView) -> None:
        table = await background(lambda _: view.objects().table)
        new = table[table["status"] != "accepted"]
        view.add_verdicts(list(map(Verdict, new["position"], new["pixels"].tolist())))
        self._state.panel.status.say(
            f"Objects accepted: {len(table):,}. They will stay as they are."
        )

    def _layer(self) -> Labels:
        layer = found_objects(self._state.image.value.layer)
        if layer is None or layer not in self._state.viewer.layers:
            raise InputError("There are no objects yet. Press Find objects.")
        self._state.show_preview(False)
        return layer
