"""Learning from what the user has marked, and finding an image's objects again by that."""

import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from napari.layers import Image, Labels

from ..._viewer.history import join_last_step_to
from ..._viewer.images import ImageView
from ..._viewer.labels import FOUND_WITH, LabelsView
from ..._viewer.objects import (
    classes_behind,
    found_objects,
    objects_layer,
    show_measurements,
    show_objects,
)
from ..._viewer.workers import background, finished
from ...annotation.classifier import free_name
from ...annotation.fill import Fill
from ...annotation.object_classes import CLICKS, ObjectClasses, taught
from ...core.picture import Picture
from ...core.progress import Progress, part
from ...folders.settings import Settings
from ...objects.marks import Lesson
from ...objects.model import Objects
from .state import AnnotateState, Inputs

_PAUSE_SECONDS = 1.0
# Outside a project, this keeps what is marked on an image's other planes, by channels and plane.
_marked: weakref.WeakKeyDictionary[Image, dict[object, dict[object, list[Lesson]]]] = (
    weakref.WeakKeyDictionary()
)


@dataclass(frozen=True, eq=False)
class Teaching:
    """All that the object network is to learn from, as it was at one moment."""

    image: ImageView
    settings: Settings
    """With the classifier that the strokes have given, if there are any."""
    fill: Fill | None
    lessons: list[Lesson]
    of_project: Callable[[], ObjectClasses | None] | None = None

    def classes(self, picture: Picture, objects: Objects) -> tuple[ObjectClasses | None, ...]:
        """Give the examples of classes without the clicks on these objects, and with them."""
        if self.of_project:
            return None, self.of_project()
        classes = self.settings.object_classes
        if self.fill and (names := self.settings.class_names):
            name = free_name(None, classes.examples if classes else ())
            unclicked = replace(objects, class_marks=())
            classes = taught(classes, name, picture, unclicked, self.fill.scribbles, names)
        if not objects.class_marks:
            return classes, classes
        return classes, taught(classes, CLICKS, picture, objects)

    @classmethod
    async def of(cls, state: AnnotateState) -> "Teaching":
        image, settings, place, shown = (
            state.image.value,
            state.settings(),
            state.place,
            state.shown,
        )
        inputs: Inputs | None = state.inputs() if state.labels.layer else None
        fill = await inputs.any_fill() if inputs else None
        learned = replace(settings, classifier=fill.classifier) if fill else settings
        if place and shown:
            await finished(shown.save())
            path = place.workspace.files[shown.name]
            lessons = await background(lambda progress: place.workspace.lessons(settings, progress))
            learned = await background(lambda _: place.workspace.partners(learned, path))
            return cls(
                image, learned, fill, lessons, partial(place.workspace.all_classes, settings)
            )
        layer = found_objects(image.layer)
        view = (
            LabelsView.of(layer, image, state.viewer)
            if layer and layer in state.viewer.layers
            else None
        )
        planes = _marked.setdefault(image.layer, {}).setdefault((image.revisions, image.colour), {})
        if image.coords.plane is None or None in planes:
            planes.clear()
        planes[image.coords.plane] = await background(
            lambda _: settings.lessons(
                image.picture(), fill.scribbles if fill else None, view.objects() if view else None
            )
        )
        # The limits are those of the folder, which this image is no part of.
        lessons = [lesson for of_plane in planes.values() for lesson in of_plane]
        return cls(image, replace(learned, limits={}), fill, lessons)


class Finding:
    """One run of Find objects. What the user has made stays as it is."""

    def __init__(self, state: AnnotateState) -> None:
        self._state = state
        self.is_writing = False
        """Whether the changes to the layer are this run's own."""

    async def after_a_pause(self, correction: object) -> Objects | None:
        """Run once the user has paused. One undo takes back the result with that `correction`."""

        def wait(progress: Progress) -> None:
            for _ in range(20):
                time.sleep(_PAUSE_SECONDS / 20)
                progress(0)

        await background(wait)
        return await self.run(correction, by_itself=True)

    async def run(self, correction: object = None, by_itself: bool = False) -> Objects | None:
        """Find the objects and show them. A run `by_itself` drops an outdated result."""
        state, accepted, found_with = self._state, None, None
        all_channels, chosen = state.image.with_all_channels, state.settings()
        teaching = await Teaching.of(state)
        image, settings, fill = teaching.image, teaching.settings, teaching.fill
        if (place := state.place) and (shown := state.shown):
            workspace, path = place.workspace, place.workspace.files[shown.name]
            found_with = await background(lambda _: workspace.found_with(chosen)(chosen.read(path)))
            accepted = image.coords.take(shown.layers["accepted"].data)
        layer = found_objects(image.layer) if by_itself else objects_layer(image, state.viewer)
        if layer is None:
            return None
        view = LabelsView.of(layer, image, state.viewer)

        def work(progress: Progress) -> tuple[Objects, Objects, pd.DataFrame, ObjectClasses | None]:
            known = view.objects()
            known = replace(known, source=np.array(known.source))
            elsewhere = np.array(view.array if view.coords.plane else [0])
            if view.coords.plane:  # A label has one row of features, whatever its plane.
                view.coords.take(elsewhere)[...] = 0
            taken, halfway = pd.unique(elsewhere.ravel()), 0.8 * bool(teaching.lessons)
            state.finder = finder = settings.finder(teaching.lessons, part(progress, 0, halfway))
            whole, rest = all_channels.picture(), part(progress, halfway, 1)
            objects = settings.find_objects(
                image.picture().loaded(), finder, fill, accepted, known, taken, rest, whole
            )
            objects = replace(objects, class_marks=known.class_marks)
            own = replace(settings, background=finder.background or settings.background)
            behind, classes = teaching.classes(whole, objects)
            objects, table = own.measured(objects, whole, fill, classes)
            return known, objects, table.drop(columns=objects.features.columns), behind

        known, objects, table, behind = await background(work)
        if by_itself and (layer not in state.viewer.layers or (view.read() != known.source).any()):
            return None
        if behind:
            classes_behind[layer] = behind
        await self._show(view, known, objects, correction)
        show_measurements(layer, table, keep_others=bool(view.coords.plane))
        about = {"result": "objects", "diameter": objects.diameter, **image.settings}
        layer.metadata.update({"nearsets": about, FOUND_WITH: found_with})
        return objects

    async def _show(
        self, view: LabelsView, known: Objects, objects: Objects, correction: object
    ) -> None:
        self.is_writing = True
        try:
            await show_objects(view, known.source, objects)
        finally:
            self.is_writing = False
        join_last_step_to(view.layer, correction)


def was_searched(layer: Labels) -> bool:
    """Tell whether a layer holds objects that we have found, and not only those of clicks."""
    return bool(layer.metadata.get(FOUND_WITH) or "diameter" in layer.metadata.get("nearsets", ()))
