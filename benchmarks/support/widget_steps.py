"""The widgets' rows of everything.py: what a user does in each, and how the main thread stalls.

A stall is a gap between the ticks of a timer, less the time that the thread waited for a core.
*undrawn* leaves out painting the window, which is slow without a graphics card. *ours* also leaves
out napari's adding and removing of layers, and Python's collecting of garbage.
"""

import gc
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import napari
import numpy as np
from napari.components import LayerList
from qtpy.QtCore import QEvent, QTimer
from qtpy.QtWidgets import QApplication

import napari_nearsets as ns
from napari_nearsets._viewer.docks import open_widget
from napari_nearsets._viewer.opening import add_labels, add_picture, place_over_image
from tests.gui import click, drag, hover, settle

_WAITS = Path("/proc/thread-self/schedstat")


def now():
    waited = int(_WAITS.read_text().split()[1]) / 1e9 if _WAITS.exists() else 0
    return time.perf_counter() - waited


class Watch:
    def __init__(self):
        self.spent, self.longest, self._inside, self._last = Counter(), {}, [None], now()
        self._timer, self._collection = QTimer(), None
        self._timer.timeout.connect(self.tick)
        self._timer.start(5)
        gc.callbacks.append(self._collecting)

    def _charge(self):
        self.spent[self._inside[-1]] += (at := now()) - self._last
        self._last = at

    @contextmanager
    def within(self, part):
        self._charge()
        self._inside.append(part)
        try:
            yield
        finally:
            self._charge()
            self._inside.pop()

    def _collecting(self, phase, about):
        """A full collection walks all of napari's objects, and stops every thread meanwhile."""
        if about["generation"] == 2 and phase == "start":
            self._collection = time.perf_counter()
        else:
            self._end_collection()

    def _end_collection(self):
        """The main thread may get its turn before a worker has told of its collection's end."""
        start, self._collection = self._collection, None
        if start is not None:
            seconds = time.perf_counter() - start
            self.spent["napari"] += seconds
            self.spent[self._inside[-1]] -= seconds

    def count_as(self, part, owner, name, when=lambda *_: True):
        def wrapped(*arguments, plain=getattr(owner, name)):  # noqa: B008
            if not when(*arguments):
                return plain(*arguments)
            with self.within(part):
                return plain(*arguments)

        setattr(owner, name, wrapped)

    def tick(self):
        self._end_collection()
        self._charge()
        spent, self.spent = self.spent, Counter()
        gaps = {"stall": spent.total(), "undrawn": spent[None] + spent["napari"]}
        for name, gap in (gaps | {"ours": spent[None]}).items():
            self.longest[name] = max(gap, self.longest.get(name, 0))


def time_steps(feature, files):
    from napari._qt.qt_main_window import _QtMainWindow
    from napari._vispy.canvas import VispyCanvas
    from vispy.app.backends._qt import CanvasBackendDesktop

    viewer = napari.Viewer()
    viewer.window.resize(1300, 900)
    viewer.add_image(np.zeros((8, 8)))  # napari's first layers load much
    viewer.add_labels(np.zeros((8, 8), np.int32))
    viewer.layers.clear()
    watch, painting = Watch(), QEvent.Type.UpdateRequest
    watch.count_as("drawing", _QtMainWindow, "event", lambda _, event: event.type() == painting)
    watch.count_as("drawing", CanvasBackendDesktop, "paintGL")
    for name in ("insert", "__delitem__"):
        watch.count_as("napari", LayerList, name)
    watch.count_as("napari", VispyCanvas, "_update_scenegraph")
    for name, act in globals()[feature](viewer, files):
        QApplication.processEvents()
        watch.tick()
        watch.longest, start, used = {}, time.perf_counter(), time.process_time()
        act()
        settle(*viewer.window.dock_widgets.values(), timeout=900)
        watch.tick()
        times = {"seconds": time.perf_counter() - start, "CPU": time.process_time() - used}
        yield {"step": name} | times | watch.longest
    viewer.close()


def load(viewer, files, labels=None):
    """As `nearsets gui` does. It returns the labels, and the middle of an object in the world."""
    image, *_ = add_picture(viewer, ns.read_levels(files["IMAGE"]), "image")
    truth = ns.read_labels(files["TRUTH"])
    plane = (2,) * (truth.ndim - 2)
    corner = np.asarray(truth[plane][:256, :256])
    inner = corner[64:192, 64:192]
    middle = np.argwhere(corner == np.bincount(inner[inner > 0]).argmax()).mean(axis=0)
    layer = None
    if labels:
        array = ns.read_labels(files[labels])
        if Path(files[labels]).is_dir():  # a copy in zarr, which can be painted on
            import zarr

            array = zarr.create_array({}, data=np.asarray(array), chunks=(1024, 1024))
            layer = viewer.add_labels(array, name="labels")
        else:
            layer = add_labels(viewer, array, "labels", **place_over_image(viewer, array.shape))
    if plane:
        viewer.dims.set_current_step(0, *plane)
    viewer.scene.camera.center, viewer.scene.camera.zoom = (128, 128), 2
    return layer, np.array(image.data_to_world((*plane, *middle)))[-2:]


def dock(viewer, command):
    """The widget, and a step that ends when it has its first result. Imports are not timed."""
    widget = open_widget(viewer, command)
    if hasattr(widget, "image"):
        widget.image.all_planes.value = viewer.dims.ndim > 2
    return widget, (f"open {command}", widget.schedule)


def annotate(viewer, files):
    layer, spot = load(viewer, files, "STROKES")
    widget, opening = dock(viewer, "annotate")
    widget.kind.value = 1
    yield opening
    widget.state.paint_in(layer)
    layer.selected_label, layer.brush_size = 2, 3
    yield "stroke", lambda: drag(viewer, spot, spot + 2)
    yield "accept", widget.scribbles.accept_all.click
    yield "undo", layer.undo
    yield "take the wand", lambda: widget.tool.setCurrentWidget(widget.wand)
    yield "wand", lambda: click(viewer, spot + 1)
    yield (
        "regions",
        lambda: (widget.controls.mode.set_value("regions"), widget.tool.setCurrentIndex(0)),
    )


def find(viewer, files):
    _, spot = load(viewer, files)
    widget, opening = dock(viewer, "annotate")
    widget.objects.tools.buttons["Add"].click()
    yield opening
    yield "first click", lambda: click(viewer, spot)
    viewer.layers.selection.active.undo()
    yield "click", lambda: click(viewer, spot)
    viewer.layers.selection.active.undo()
    yield "hover", lambda: hover(viewer, spot)
    yield "click after hover", lambda: click(viewer, spot)
    yield "find objects", widget.objects.find_objects.click


def objects(viewer, files):
    layer, spot = load(viewer, files, "LABELS")
    widget, opening = dock(viewer, "objects")
    yield opening
    yield "select", lambda: click(viewer, spot)
    for tool in ("Cut", "Delete"):
        widget.tools.buttons[tool].click()
        yield tool.lower(), lambda: click(viewer, spot)
        yield "undo", layer.undo
    yield (
        "sort",
        lambda: widget.table.header.setSortIndicator(1, widget.table.header.sortIndicatorOrder()),
    )
    yield "filter", widget.filter.border.click
    yield "remove", widget.remove_button.click
    yield "save", lambda: widget.act(widget.save, Path("out.csv"))


def evaluate(viewer, files):
    layer, _ = load(viewer, files, "LABELS")
    widget, opening = dock(viewer, "evaluate")
    yield opening
    buttons = widget.proofreader
    yield "first next", buttons.next_button.click
    yield "next", buttons.next_button.click
    yield "correct", buttons.correct_button.click
    yield "it is right", buttons.right_button.click
    yield "undo", layer.undo
    yield "segments", lambda: widget.tabs.setCurrentWidget(widget.segments)
    yield "overlay", lambda: widget.controls.overlay.set_value("confidence")


def compare(viewer, files):
    load(viewer, files)
    add_picture(viewer, ns.read_levels(files["SECOND"]), "second")
    viewer.layers.select_all()
    widget, opening = dock(viewer, "compare")
    widget.first.all_planes.value = viewer.dims.ndim > 2
    yield opening
    changes = widget.changes
    yield "next", changes.next.click
    yield "threshold", lambda: changes.threshold.set_value(8)
    yield "take blink", changes.blink_button.click
    yield "blink", changes.blink_button.click
    yield "take wipe", lambda: changes.look.set_value("wipe")
    yield "wipe", lambda: changes.wipe.set_value(30)
    yield "kinds", lambda: widget.controls.show.set_value("kinds")


def explore(viewer, files):
    _, spot = load(viewer, files, "STROKES")
    for command in ("quotient", "tolerance", "morphology", "probes"):
        yield dock(viewer, command)[1]
        if command in ("quotient", "tolerance"):
            yield "click", lambda: click(viewer, spot)


def alike(viewer, files):
    layer, spot = load(viewer, files, "LABELS")
    widget, opening = dock(viewer, "tolerance")
    yield opening
    yield "describe objects", lambda: widget.objects.choose(layer)
    yield "first click", lambda: click(viewer, spot)
    plane = viewer.dims.current_step[:-2]
    places = np.argwhere(np.asarray(layer.data[plane][:200, :200]))
    other = np.array(layer.data_to_world((*plane, *places[len(places) // 4])))[-2:]
    yield "click", lambda: click(viewer, other)
    yield "click back", lambda: click(viewer, spot)


def label(viewer, files):
    widget, opening = dock(viewer, "annotate")
    widget.act(widget.classifier.load_from, Path("c.nearsets"))
    yield opening
    yield "open folder", lambda: widget.work_through(ns.images_in("images"), "out")
    yield "step", widget.folder.next.click
    yield "least sure", widget.folder.least_sure.click
    widget.kind.value = 0
    yield "label all", widget.folder.label_all.click


def scores(viewer, files):
    folder = dock(viewer, "evaluate")[0].folder
    folder.images.value, folder.labels.value = "images", "labels"
    yield "score folder", folder.run_button.click
    yield "open image", folder.table.step
    yield "step", folder.table.step


def search(viewer, files):
    add_picture(viewer, ns.read_image("images/0.tif"), "query")
    widget, opening = dock(viewer, "query")
    widget.folder.value = "images"
    yield opening
    yield "result", lambda: widget.gallery.go_to(3)
    yield "outliers", lambda: widget.tabs.setCurrentWidget(widget.overview)
    for listing in ("copies", "to annotate"):
        yield listing, lambda listing=listing: widget.overview.listing.set_value(listing)
