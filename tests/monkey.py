"""A user who makes random moves in a viewer with every widget open."""

import gc
import time
import weakref

import numpy as np
import pytest
import skimage.data
from gui import click, settle
from napari.layers import Labels
from npe2 import PluginManifest
from PIL import Image
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication

import napari_nearsets as ns
from napari_nearsets._viewer.results import Results, _records
from napari_nearsets.sets.morphology import describe_for_nsi
from napari_nearsets.sets.quotient import readable_levels

WIDGETS = PluginManifest.from_distribution("napari-nearsets").contributions.widgets
TABS = "Probe maps", "Quotient set", "Tolerance classes", "Perceptual morphology"
DOCKS = [entry.display_name for entry in WIDGETS if entry.display_name not in TABS]
IMAGES = skimage.data.coffee()[::8, ::8], skimage.data.chelsea()[::6, ::6][:50, :75]
IMAGES += (IMAGES[0][..., 1], np.stack([IMAGES[1][..., 0] // k for k in range(1, 6)]))
CHECK_EVERY = 25


class Monkey:
    def __init__(self, viewer, seed, folder):
        self.viewer, self.random, self.folder = viewer, np.random.default_rng(seed), folder
        self.own = {}  # each of the user's layers, and what it should hold
        self.arrays = []  # weakly, all that were ever added
        self.checked = set()
        for k, image in enumerate(IMAGES[:3]):
            Image.fromarray(image).save(folder / f"{k}.png")
        self.widgets = {name: self.open(name) for name in ("Near sets", *DOCKS)}

    def open(self, name):
        name = self.any_of(TABS) if name == "Near sets" else name
        widget = self.viewer.window.add_plugin_dock_widget("napari-nearsets", name)[1]
        if name == "Compare images":  # in napari's grid, each change of layers is slow
            widget.controls.side_by_side.native.setChecked(False)
            widget.controls.look.value = "blink"
        if name == "Annotate":  # `Corrector` works on its page for objects.
            widget.kind.value = 1
        if name == "Folder query":
            widget.folder.value = self.folder
        return widget

    def any_of(self, items):
        items = list(items)
        return items[self.random.integers(len(items))] if items else None

    def add(self, add_layer, data):
        self.own[add_layer(data)] = data.copy()
        self.arrays.append(weakref.ref(data))

    def add_image(self):
        self.add(self.viewer.add_image, self.any_of(IMAGES).copy())

    def add_labels(self):
        patches = self.random.integers(3, size=(2, 3))
        self.add(self.viewer.add_labels, patches.repeat(25, 0).repeat(25, 1))

    def delete(self):
        for _ in range(len(self.viewer.layers) - self.random.integers(6, 16)):
            layer = self.any_of(self.viewer.layers)
            if layer is not None:  # results go with their source
                self.viewer.layers.remove(layer)
                self.own.pop(layer, None)

    def rename_hide_or_select(self):
        if (layer := self.any_of(self.viewer.layers)) is not None:
            layer.name, layer.visible = f"<i>{self.random.integers(99)}", self.random.random() < 0.7
            self.viewer.layers.selection = [layer]

    def paint_or_undo(self):
        if (layer := self.any_of(at for at in self.own if isinstance(at, Labels))) is not None:
            if self.random.random() < 0.3:
                layer.undo()
            else:
                layer.paint(self.random.integers(50, size=2), int(self.random.integers(4)))
            self.own[layer] = layer.data.copy()

    def click_or_slide(self):
        active = self.viewer.layers.selection.active
        if not self.viewer.canvas.grid.enabled and (active is None or active.mode == "pan_zoom"):
            click(self.viewer, self.random.integers(-5, 60, 2))
        self.viewer.dims.set_current_step(0, int(self.random.integers(5)))

    def change_a_setting(self):
        widget = self.any_of(self.widgets.values())
        if hasattr(widget.controls, "window"):
            widget.controls.window.value = int(self.random.integers(6, 14))
        if hasattr(widget.controls, "probes"):
            widget.controls.probes.value = self.any_of([None, "paper", "brightness"])
        if hasattr(widget, "spotlight"):
            widget.tabs.value = int(self.random.integers(len(TABS)))
        source = widget.first if hasattr(widget, "first") else widget.image
        source.all_planes.native.setChecked(bool(self.random.integers(2)))

    def reopen_a_dock(self):
        name = self.any_of(self.widgets)
        self.viewer.window.remove_dock_widget(self.widgets[name])
        self.widgets[name] = self.open(name)

    def play(self, moves):
        kinds = [self.add_image, self.add_labels, self.delete, self.delete, self.reopen_a_dock]
        kinds += [self.rename_hide_or_select, self.click_or_slide]
        kinds += [self.paint_or_undo, self.change_a_setting] * 2
        for move in range(1, moves + 1):
            self.any_of(kinds)()
            time.sleep(self.random.random() * 0.02)  # so that moves meet jobs at every stage
            QApplication.processEvents()
            if move % CHECK_EVERY == 0:
                self.check()

    def try_the_grid(self):
        self.widgets["Compare images"].controls.side_by_side.native.setChecked(True)
        self.check()
        self.widgets["Compare images"].controls.side_by_side.native.setChecked(False)

    def check(self):
        """The user's layers are as they left them, and what is shown is what a fresh call gives."""
        settle(*self.widgets.values())
        for layer, data in self.own.items():
            assert np.array_equal(layer.data, data)
        for name, widget in self.widgets.items():
            self.checked |= {it for it in CHECKS.get(name, ()) if it(widget)}

    def check_each(self):
        """Give every widget something to work on, which random moves may never do."""
        self.viewer.layers.clear()
        self.own.clear()
        for image in IMAGES[:2]:
            self.add(self.viewer.add_image, image.copy())
        self.add_labels()
        for name in self.widgets:
            self.viewer.window.remove_dock_widget(self.widgets[name])
            self.widgets[name] = self.open("Quotient set" if name == "Near sets" else name)
            if name == "Annotate":
                self.give_strokes(self.widgets[name])
            self.check()

    def give_strokes(self, annotate):
        strokes = np.zeros(annotate.image.value.coords.layer_shape, np.uint8)
        strokes[..., 2:5, :], strokes[..., -5:-2, :] = 1, 2
        self.add(self.viewer.add_labels, strokes)
        annotate.kind.value = 1
        annotate.state.paint_in(self.viewer.layers[-1])

    def leftovers(self):
        """With no layer left: the callbacks, and the arrays and Qt widgets that live on."""
        self.viewer.layers.clear()
        self.own.clear()
        settle(*self.widgets.values())
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        emitters = [*self.viewer.layers.events.emitters.values(), self.viewer.dims.events.point]
        hooks = sum(len(at.callbacks) for at in emitters) + len(self.viewer.mouse_drag_callbacks)
        return {
            "callbacks": hooks,
            "arrays kept": sum(array() is not None for array in self.arrays),
            "Qt widgets": len(QApplication.allWidgets()),
        }


def pixels(picker):
    """What a picker stands for, straight from its layer. A plane keeps its stack's range."""
    return ns.as_picture(picker.picker.layer.data)[picker.value.coords.plane or ()]


def settings(widget):
    return {"window": widget.controls.window.value, "probes": widget.controls.probes.value}


def shown(widget, source, role):
    """The part of a result that was worked on, if the widget has no complaint."""
    complains = bool(widget.status.message.styleSheet())
    if source is None or complains or not (at := Results(widget.viewer, role).layers(source)):
        return None
    if _records[at[0]].withdrawn:
        return None
    return at[0].data[widget.image.value.coords.plane or ()]


def on_image(widget, labels):
    return np.broadcast_to(labels.data, widget.image.value.coords.shape)


def fresh_classes(widget):
    if widget.tab is not widget.quotient:
        return False
    if (result := shown(widget, widget.image.picker.layer, "classes")) is not None:
        fresh = describe_for_nsi(pixels(widget.image), **settings(widget))
        assert np.array_equal(result, ns.quotient_set(fresh, levels=readable_levels(fresh)).labels)
    return result is not None


def fresh_preview(widget):
    if (result := shown(widget, widget.image.picker.layer, "preview")) is not None:
        strokes = on_image(widget, widget.labels.layer)
        assert np.array_equal(
            result,
            ns.propagate(
                pixels(widget.image), strokes, mode=widget.controls.mode.value, **settings(widget)
            ),
        )
    return result is not None


def fresh_nsi(widget):
    if is_shown := widget.segment.nsi.text()[0].isdigit():
        quotient = ns.quotient_set(describe_for_nsi(pixels(widget.image), **settings(widget)))
        labels = on_image(widget, layer := widget.segment.picker.layer)
        chosen = labels == layer.selected_label
        fresh = ns.nsi(quotient, chosen if chosen.any() else labels)
        assert widget.segment.nsi.text() == f"{fresh:.3f} bits"
    return is_shown


def fresh_scores(widget):
    if widget.evaluation is not None:
        labels = on_image(widget, widget.labels.layer)
        fresh = ns.evaluate(pixels(widget.image), labels, **settings(widget))
        # An estimate depends on the first labels, and on the verdicts.
        ours, theirs = (at.summary() | {"expected_f1": None} for at in (widget.evaluation, fresh))
        assert ours == theirs
    return widget.evaluation is not None


def fresh_comparison(widget):
    if widget.state.record and widget.first.picker.layer is not widget.second.picker.layer:
        pair = map(pixels, (widget.first, widget.second))
        fresh = ns.compare(*pair, measures="nnm", **settings(widget))
        assert widget.state.record["score"] == pytest.approx(fresh.score)
    return bool(widget.state.record)


def fresh_ranking(widget):
    if widget.state.search is not None:
        index = ns.FolderIndex(widget.folder.value, probes=widget.controls.probes.value)
        assert widget.gallery.rows.ranking.equals(index.query(pixels(widget.image), None))
    return widget.state.search is not None


CHECKS = {
    "Near sets": [fresh_classes, fresh_nsi],
    "Annotate": [fresh_preview],
    "Evaluate segmentation": [fresh_scores],
    "Compare images": [fresh_comparison],
    "Folder query": [fresh_ranking],
}
