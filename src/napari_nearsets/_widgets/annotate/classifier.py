"""Keeping the classifier, going on from a kept one, and what else it can show."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from napari.layers import Image
from qtpy.QtWidgets import QFileDialog

from ..._viewer.channels import blended_with
from ..._viewer.images import ImageView
from ..._viewer.labels import CLASS_MARKS, LabelsView
from ..._viewer.objects import found_objects, name_labels
from ..._viewer.results import Results
from ..._viewer.workers import Job, background
from ...annotation.classifier import (
    Classifier,
    blank_classifier,
    free_name,
    load_classifier,
    trained,
)
from ...annotation.object_classes import CLICKS
from ...annotation.storage import SUFFIX
from ...core.errors import InputError
from ...core.progress import Progress
from ...folders.labelling import probability_names
from ..controls.forms import Form, row
from ..controls.image import ImagePicker
from ..controls.layers import is_labels
from .finding import Teaching
from .state import AnnotateState, Inputs, colours_of


class ClassifierTool(Form):
    def __init__(self, state: AnnotateState) -> None:
        super().__init__()
        panel, viewer = state.panel, state.viewer
        self._state, self._panel = state, panel
        self.fills = Results(viewer, "fill")
        self._maps = Results(viewer, "probability", kind=Image, colormap="magma", opacity=0.7)
        self.save = panel.save_button(
            "Save…",
            "Save the classifier, for other images and other days.",
            f"classifier{SUFFIX}",
            self.save_to,
        )
        self.load = panel.button(
            "Load…", "Start from a saved classifier. New strokes add to it.", self._ask_to_load
        )
        self.forget = panel.button(
            "Unload",
            "Go by your present strokes alone, without the loaded classifier.",
            lambda: setattr(self, "value", None),
        )
        self.probabilities = panel.button(
            "Show probabilities",
            "Add a layer for each label, with its estimated probability at each pixel.",
            lambda: self._show_probabilities(state.inputs()),
        )
        self.other = ImagePicker(
            viewer,
            "Other image",
            in_3d=True,
            rank=lambda layer: layer not in state.image.layers,
            together=lambda layer: blended_with(layer, viewer) if state.image.layers[1:] else [],
        )
        self.apply = panel.button(
            "Apply to the other image",
            "Label that image by the classifier, in a new layer.",
            lambda: self._apply(state.inputs(), self.other.value),
        )
        for part in (row(self.save, self.load, self.forget), self.probabilities, self.other):
            self.add(part)
        self.add(self.apply)
        self.forget.setEnabled(False)
        state.changed.connect(lambda: self.forget.setEnabled(state.loaded is not None))
        state.preview_toggled.connect(self._hide_results)

    @property
    def value(self) -> Classifier | None:
        """The one that was loaded."""
        return self._state.loaded

    @value.setter
    def value(self, classifier: Classifier | None) -> None:
        self._state.update(loaded=classifier, finder=None)
        self._state.show_preview()
        self._panel.schedule()

    def _hide_results(self, hidden: bool) -> None:
        self.fills.set_visible(not hidden)
        if hidden:
            self._maps.clear()  # They would be out of date.

    async def save_to(self, path: Path) -> None:
        """Save what the strokes and corrections have taught, with their examples."""
        teaching = await Teaching.of(self._state)
        settings, picture, views = (
            teaching.settings,
            teaching.image.picture,
            self._classed(teaching),
        )
        whole = self._state.image.with_all_channels.picture

        def save(progress: Progress) -> None:
            classifier = settings.classifier or blank_classifier(picture())
            lessons = {**classifier.lessons}
            if teaching.lessons:
                lessons[free_name(None, lessons)] = tuple(teaching.lessons)
            classes = teaching.of_project() if teaching.of_project else classifier.object_classes
            if views and not teaching.of_project:
                classes = teaching.classes(whole(), views[-1].objects())[1]
            if classes:  # New clicks must add to these when it is loaded, and not replace them.
                classes = classes.with_image_renamed(CLICKS, free_name(None, classes.examples))
            classifier = replace(classifier, lessons=lessons, object_classes=classes)
            trained(classifier, progress, settings.background).save(path)

        await background(save)

    def _classed(self, teaching: Teaching) -> list[LabelsView]:
        """Give the image's layers of objects. Those with clicked examples come last."""
        viewer, views = self._panel.viewer, []
        for layer in filter(is_labels, viewer.layers):
            if layer.metadata.get(CLASS_MARKS) or layer is found_objects(teaching.image.layer):
                with suppress(InputError):  # It belongs to another image.
                    views.append(LabelsView.of(layer, teaching.image, viewer))
        return sorted(views, key=lambda view: bool(view.class_marks))

    async def load_from(self, path: Path) -> None:
        state, classifier = self._state, await background(lambda _: load_classifier(path))
        if classifier.finder or classifier.object_classes:
            state.update(result="objects")
        elif state.labels.layer is None and state.image.layers:
            state.paint_in(state.image.add_blank_labels())
        state.names.value = {**state.names.value, **classifier.names}
        self._panel.controls.mode.value, self.value = "everywhere", classifier

    def _ask_to_load(self) -> Job | None:
        kinds = f"Classifiers (*{SUFFIX});;All (*)"
        path = QFileDialog.getOpenFileName(self, "Load a classifier", "", kinds)[0]
        return self.load_from(Path(path)) if path else None

    async def _show_probabilities(self, inputs: Inputs) -> None:
        image, classifier = inputs.image, await inputs.classifier()
        maps = await background(
            lambda progress: classifier.probabilities(image.picture(), progress=progress)
        )
        placed = await background(lambda _: list(map(image.coords.place, maps)))
        self._state.show_preview(False)
        self._maps.clear()
        names = probability_names(classifier)
        for label, name, probability in zip(classifier.labels.tolist(), names, placed, strict=True):
            self._maps.show(
                image.layer,
                probability,
                image.settings | {"label": label},
                part=f"probability {label}",
                name=f"{image.layer.name} {name} probability (estimate)",
                style={"contrast_limits": (0, 1), "visible": probability is placed[-1]},
            )

    async def _apply(self, inputs: Inputs, other: ImageView) -> None:
        classifier = await inputs.classifier()
        labels = await background(
            lambda progress: classifier.apply(other.picture(), progress=progress)
        )
        placed = await background(lambda _: other.coords.place(labels))
        if other.layer not in self._panel.viewer.layers:
            raise InputError(f"“{other.layer.name}” was removed before it was labelled.")
        self._state.show_preview(False)
        settings = other.settings | {"learned_from": list(classifier.examples)}
        style = {"opacity": 0.4, "colormap": colours_of(inputs.labels.layer)}
        name_labels(self.fills.show(other.layer, placed, settings, style=style), classifier.names)
