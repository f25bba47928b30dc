"""Hundreds of random moves with every widget open. NEARSETS_MOVES makes the run longer."""

import gc
import os
import time

import numpy as np
import psutil
import skimage.data
from gui import click, settle
from napari.layers import Labels
from npe2 import PluginManifest
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication

import napari_nearsets as ns

WIDGETS = PluginManifest.from_distribution("napari-nearsets").contributions.widgets
NAMES = [widget.display_name for widget in WIDGETS]
MOVES = int(os.environ.get("NEARSETS_MOVES", 300))
IMAGES = skimage.data.coffee()[::8, ::8], skimage.data.chelsea()[::6, ::6][:50, :75]
IMAGES += (IMAGES[0][..., 1], np.stack([IMAGES[1][..., 0]] * 5))


class Monkey:
    def __init__(self, viewer, seed):
        self.viewer, self.random = viewer, np.random.default_rng(seed)
        self.own = {}  # each of the user's layers, and what it should hold
        self.widgets = {name: self.open(name) for name in NAMES}

    def open(self, name):
        widget = self.viewer.window.add_plugin_dock_widget("napari-nearsets", name)[1]
        if name == "Compare images":  # in napari's grid, each change of layers is slow
            widget.side_by_side.setChecked(False)
        return widget

    def any_of(self, items):
        items = list(items)
        return items[self.random.integers(len(items))] if items else None

    def add_image(self):
        layer = self.viewer.add_image(self.any_of(IMAGES).copy())
        self.own[layer] = layer.data.copy()

    def add_labels(self):
        layer = self.viewer.add_labels(
            np.kron(self.random.integers(3, size=(2, 3)), np.ones((25, 25), int))
        )
        self.own[layer] = layer.data.copy()

    def delete(self):
        while len(self.viewer.layers) > self.random.integers(4, 14):
            layer = self.any_of(self.viewer.layers)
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
        if hasattr(widget, "tile_size"):
            widget.tile_size.setValue(int(self.random.integers(6, 14)))
        if hasattr(widget, "probes") and hasattr(widget.probes, "set_value"):
            widget.probes.set_value(self.any_of([None, "paper", "brightness"]))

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
            if move % 50 == 0:
                self.widgets["Compare images"].side_by_side.setChecked(True)
                self.check()
                self.widgets["Compare images"].side_by_side.setChecked(False)

    def check(self):
        settle(*self.widgets.values())
        for layer, data in self.own.items():
            assert np.array_equal(layer.data, data)
        widget = self.widgets["Quotient set"]
        source = widget.image.picker.layer
        if source is not None and (result := widget.results.find(source, "classes")) is not None:
            plane = widget.image.source().frame.plane
            options = {"window": widget.tile_size.value(), "probes": widget.probes.value()}
            fresh = ns.quotient_set(ns.describe(source.data[plane], **options))
            assert np.array_equal(result.data[plane], fresh.labels)

    def leftovers(self):
        """The viewer's callbacks and the process's memory, with no layer left."""
        self.viewer.layers.clear()
        self.own.clear()
        settle(*self.widgets.values())
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        emitters = [*self.viewer.layers.events.emitters.values(), self.viewer.dims.events.point]
        hooks = sum(len(at.callbacks) for at in emitters) + len(self.viewer.mouse_drag_callbacks)
        return hooks, psutil.Process().memory_info().rss


def test_random_moves_break_nothing(viewer):
    monkey = Monkey(viewer, seed=int(os.environ.get("NEARSETS_SEED", 0)))
    assert len(monkey.widgets) == len(
        PluginManifest.from_distribution("napari-nearsets").contributions.widgets
    )
    monkey.play(MOVES // 2)
    hooks, memory = monkey.leftovers()
    monkey.play(MOVES // 2)
    later_hooks, later_memory = monkey.leftovers()
    print(f"callbacks {hooks} → {later_hooks}, memory {memory >> 20} → {later_memory >> 20} MB")
    assert later_hooks <= hooks
    assert later_memory < 1.25 * memory
