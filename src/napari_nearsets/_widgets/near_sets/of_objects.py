"""The tabs that only objects have: their named classes, and how near two populations are."""

from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Labels
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QLineEdit, QListWidget, QListWidgetItem

from ..._viewer.channels import blended_with
from ..._viewer.labels import LabelsView
from ..._viewer.objects import classes_behind, features_by_label, set_features
from ..._viewer.open_image import places
from ..._viewer.results import Results, plain_colours
from ..._viewer.workers import background, finished
from ...annotation.object_classes import CLICKS, ObjectClasses, named_objects
from ...core.errors import InputError
from ...core.progress import Progress
from ...folders.populations import populations_of
from ...objects.description import ObjectDescription
from ..base import Panel
from ..controls.forms import tip
from ..controls.image import ImagePicker
from ..controls.layers import LayerPicker, is_labels
from ..controls.readouts import LINE_COLOURS, Readouts
from .things import Tab, Things

_COLOURS = (*LINE_COLOURS, "#f0e442", "#999999")
_READOUTS = {
    "score": (
        "Score (nNM)",
        "1 if each kind of object is as common in both; 0 if they share none.",
    ),
    "objects": ("Objects", "How many each has."),
    "parted by": ("Parted by", "The probes by which they differ most, each with its own score."),
}


class Kinds(Tab):
    def __init__(self, panel: Panel, image: ImagePicker) -> None:
        results = Results(panel.viewer, "object classes", single=True, opacity=0.5)
        text = "Name a kind, and click a few objects of it. A click also corrects one."
        super().__init__(panel, text, results)
        self._image, self._names = image, list[str]()
        self._described: tuple[object, ObjectClasses, ObjectDescription] | None = None
        self.name: QLineEdit = tip(QLineEdit(), "The kind that your next clicks are examples of.")
        self.name.setPlaceholderText("such as mitotic")
        self.name.returnPressed.connect(self.setFocus)  # Otherwise the box would swallow the keys.
        self.counts: QListWidget = tip(QListWidget(), "Click a kind to give it more examples.")
        self.counts.setFixedHeight(84)
        self.counts.itemClicked.connect(
            lambda it: self.name.setText(self._names[self.counts.row(it)])
        )
        self.add(self.name, "Kind")
        self.add(self.counts)
        self.add_settings()

    async def mark(self, view: LabelsView, pixel: tuple[int, ...]) -> None:
        """Make an object an example. A second click as the same kind takes that back."""
        if not (name := self.name.text().strip()) or name.casefold() == "background":
            raise InputError("Type the name of a kind of object first.")
        labels, marks = await background(lambda _: ((it := view.objects()).labels, it.class_marks))
        if not labels[pixel]:
            raise InputError("There is no object there.")
        same = [mark for mark in marks if labels[mark[0]] == labels[pixel]]
        is_undone = [name] == [given for _, given in same]
        view.replace_class_marks(same, [] if is_undone else [(pixel, name)])

    async def refresh(self, things: Things, /) -> None:
        view, image = things.objects, self._image.with_all_channels
        assert view is not None
        known, is_in_project = await self._known(view.layer)

        def work(progress: Progress) -> tuple[pd.Series, int]:
            objects, picture = view.objects(), image.picture()
            classes = known or ObjectClasses.for_images_like(picture)
            key = things.description, image.key, classes.exposure
            if not (self._described and self._described[0] == key):
                self._described = key, classes, classes.describe(picture, objects, progress)
            description = self._described[2]
            named = named_objects(description, objects)
            if not is_in_project:
                classes = classes.with_examples(CLICKS, description, named)
            rows = range(description.grid.count)
            given = (
                classes.classify(description, named) if classes.names[1:] else map(named.get, rows)
            )
            labels = None if objects.is_renumbered else description.grid.keys["label"]
            return pd.Series(list(given), labels, dtype=object), len(named)

        classes, examples = await background(work)
        self._names += sorted({*classes.dropna()} - {*self._names})
        numbers = pd.Categorical(classes, self._names).codes.astype(np.uint8) + 1
        placed = await background(lambda _: things.place(numbers))
        table = pd.DataFrame({"class": ["", *self._names]})
        colours = plain_colours(*_COLOURS)
        self.results[0].show(things.image.layer, placed, features=table, colormap=colours)
        if classes.index.name and (classes.notna().any() or examples):
            features = features_by_label(view.layer).drop(columns="class", errors="ignore")
            by_label = classes[~classes.index.duplicated()].rename("class")
            set_features(view.layer, features.join(by_label, how="outer"))
        self._show_counts(np.bincount(numbers, minlength=1 + len(self._names))[1:].tolist())
        self.panel.status.say(
            f"{examples:,} examples here. Annotate saves them with its classifier, and Objects "
            "lists each one's class."
            if classes.nunique() > 1
            else "Give examples of two kinds or more, and every object gets a class."
        )

    async def take(self) -> None:
        raise InputError("The classes are in the features of your layer already.")

    async def _known(self, layer: Labels) -> tuple[ObjectClasses | None, bool]:
        """Give the examples of the open project, or else those by which the objects were found."""
        place = places.get(self.panel.viewer)
        if not (place and place.shown and layer is place.shown.layers["objects"]):
            return classes_behind.get(layer), False
        await finished(place.shown.save())
        return await background(lambda _: place.workspace.all_classes(place.settings)), True

    def _show_counts(self, counts: list[int]) -> None:
        self.counts.clear()
        for k, (name, count) in enumerate(zip(self._names, counts, strict=True)):
            (swatch := QPixmap(12, 12)).fill(QColor(_COLOURS[k % len(_COLOURS)]))
            self.counts.addItem(QListWidgetItem(QIcon(swatch), f"{name}: {count:,}"))


class Nearness(Tab):
    def __init__(self, panel: Panel, image: ImagePicker, objects: LayerPicker[Labels]) -> None:
        super().__init__(panel, "How near these objects are to those of another image.")
        viewer = panel.viewer
        self.image = ImagePicker(
            viewer,
            "Other image",
            rank=lambda layer: layer not in image.layers,
            together=lambda layer: blended_with(layer, viewer) if image.layers[1:] else [],
        )
        self.objects = LayerPicker(
            viewer,
            "Its objects",
            is_labels,
            "The objects of the other image.",
            rank=lambda layer: -1 if layer is objects.layer else 1,
        )
        self.readouts = Readouts(_READOUTS, headline="score")
        for part in (self.image, self.objects, self.readouts):
            self.add(part)
        for signal in (self.image.changed, self.objects.changed, self.objects.edited):
            signal.connect(panel.schedule)
        image.all_planes.changed.connect(self.image.all_planes.set_value)
        objects.changed.connect(self.objects.update_choices)
        self.add_settings()

    async def refresh(self, things: Things, /) -> None:
        self.readouts.set_texts({})
        if (layer := self.objects.layer) is None:
            raise InputError("Open another image with its objects.")
        image = self.image.value
        view = LabelsView.of(layer, image, self.panel.viewer)
        probes = self.panel.controls.probes.value
        both: Any = [
            things.description,
            await image.describe_objects(view.objects, probes, self.objects.revision),
        ]
        result = await background(
            lambda progress: populations_of(both, [0, 1], things.epsilon, progress)
        )
        self.readouts.set_texts(result.texts())

    async def take(self) -> None:
        raise InputError("There is no class to take here.")
