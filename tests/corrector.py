"""A user who finds, corrects, proof-reads and compares objects at random, in planes and volumes."""

import time

import numpy as np
import pandas as pd
import scenes
import tifffile
from gui import click, drag, hover, press, settle
from napari.layers import Labels
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication

import napari_nearsets as ns
from napari_nearsets._viewer.docks import open_widget
from napari_nearsets._viewer.results import is_result

SCENES = scenes.discs(radius=5, side=3), scenes.balls((2, 1, 1), radius=5)


def spoiled(truth):
    """With two objects merged, and one missing."""
    return np.where(truth == 3, 0, np.where(truth == 2, 1, truth)).astype(np.int32)


class Corrector:
    def __init__(self, viewer, seed, folder):
        self.viewer, self.random, self.folder = viewer, np.random.default_rng(seed), folder
        self.widgets, self.checked = {}, set()
        self.originals = {}  # what each of the user's layers held when it came
        self.last_seen = {}  # by name, the layers of the folders' images
        image, truth = SCENES[0]
        for name, array in (("images", image), ("masks", spoiled(truth))):
            (folder / name).mkdir()
            for k in range(3):
                tifffile.imwrite(folder / name / f"{k}.tif", np.rot90(array, k))
        viewer.layers.events.inserted.connect(self.note_layer)

    def any_of(self, items):
        items = list(items)
        return items[self.random.integers(len(items))] if items else None

    def note_layer(self, event):
        if is_result(layer := event.value) or layer in self.originals:
            return
        self.originals[layer] = np.array(layer.data)
        if layer.name[0].isdigit() and isinstance(layer, Labels):
            before, self.last_seen[layer.name] = self.last_seen.get(layer.name), layer
            assert before is None or np.array_equal(before.data, layer.data), layer.name
            self.checked |= {"work that came back"} if before is not None else set()

    def own_labels(self):
        return [at for at in self.viewer.layers if isinstance(at, Labels) and not is_result(at)]

    def front(self, name):
        widget = self.widgets[name] = open_widget(self.viewer, name)
        QApplication.processEvents()
        return widget

    def rest(self):
        settle(*self.widgets.values())

    def spot(self):
        """In an object, more often than not."""
        places = np.argwhere(self.truth > 0 if self.random.random() < 0.8 else self.truth >= 0)
        return self.any_of(places)[-2:] + 0.0

    def start(self, scene):
        self.viewer.layers.clear()
        self.viewer.dims.ndisplay = 2
        image, self.truth = SCENES[scene]
        place = {"scale": (2, 1, 1)[-image.ndim :]}
        second = np.where(self.truth == 4, 600, image).astype(image.dtype)
        self.second = self.viewer.add_image(second, name="second", **place)
        self.image = self.viewer.add_image(image.copy(), name="first", **place)
        self.labels = self.viewer.add_labels(spoiled(self.truth), name="mine", **place)
        strokes = np.where(self.truth == 5, 2, 0)
        strokes[..., :2, :] = 1
        self.strokes = self.viewer.add_labels(strokes, name="strokes", **place)

    def take(self, name, labels):
        widget = self.front(name)
        widget.image.choose([self.image])
        widget.labels.choose(labels)
        self.viewer.reset_view()
        return widget

    def one_step(self, act):
        """At most one layer changes, and one undo brings it back. Or else it meets other jobs."""
        if self.random.random() < 0.4:
            act()
            return
        self.rest()
        before = {at: (at.data.copy(), len(at._undo_history)) for at in self.own_labels()}
        act()
        self.rest()
        changed = [at for at, (data, _) in before.items() if not np.array_equal(at.data, data)]
        assert len(changed) <= 1
        for layer in changed:
            assert len(layer._undo_history) == before[layer][1] + 1
            self.checked.add("one undo step")

    # The moves

    def use_a_tool(self):
        widget = self.take(self.any_of(["objects", "evaluate"]), self.labels)
        self.any_of(getattr(widget, "proofreader", widget).tools.buttons.values()).click()
        path = [self.spot() for _ in range(self.random.integers(1, 3))]
        self.one_step(lambda: drag(self.viewer, *path))

    def filter_objects(self):
        widget = settle(self.take("objects", self.labels))
        widget.filter.region.setRegion((widget.filter.region.getRegion()[0] * 1.1, 1e9))
        self.one_step(widget.remove_button.click)

    def proof_read(self):
        widget = self.take("evaluate", self.labels)
        widget.controls.overlay.native.setCurrentIndex(self.any_of([0, 0, 1, 4]))
        press(settle(widget).viewer, Qt.Key.Key_G)
        key = self.any_of([Qt.Key.Key_Y, Qt.Key.Key_Y, Qt.Key.Key_K])
        self.one_step(lambda: press(self.viewer, key))

    def annotate(self):
        widget = self.take("annotate", self.strokes)
        widget.controls.live.value = False  # It would change a second layer after a stroke.
        move = self.any_of(["find", "accept", "wand", "Add", "Keep"])
        widget.kind.value, widget.tool.value = move in ("accept", "wand"), move == "wand"
        if move in ("find", "accept"):
            button = widget.objects.find_objects if move == "find" else widget.scribbles.accept_all
            self.one_step(button.click)
            return
        if move != "wand":
            widget.objects.tools.buttons[move].click()
        widget.state.paint_in(self.strokes)
        hover(self.viewer, spot := self.spot())
        self.one_step(lambda: click(self.viewer, spot))

    def step_through_a_folder(self):
        widget = self.front("annotate")
        widget.folder.images.value = self.folder / "images"
        widget.folder.output.value = self.folder / "annotated"
        self.any_of([widget.folder.next, widget.folder.previous]).click()
        if self.random.random() < 0.7 and (shown := settle(widget).folder.shown):
            shown.layers["strokes"].paint((2, self.random.integers(70)), 1)
            shown.layers["strokes"].paint(np.argwhere(shown.images[0].data > 1100)[0], 2)
            self.any_of([widget.scribbles.accept_all, widget.objects.find_objects]).click()

    def proof_read_a_folder(self):
        folder = (widget := self.front("evaluate")).folder
        folder.images.value, folder.labels.value = self.folder / "images", self.folder / "masks"
        folder.output.value = self.folder / "corrected"
        if not len(folder.table.labels):
            folder.run_button.click()
        for key in (Qt.Key.Key_PageDown, Qt.Key.Key_G, Qt.Key.Key_Y):
            press(settle(widget).viewer, key)

    def compare(self):
        widget = self.front("compare")
        widget.use(self.image, self.second)
        widget.changes.look.value = self.any_of(["blink", "wipe", "overlay", "blink", "sides"])
        widget.changes.threshold.value = int(self.random.integers(4, 9))
        press(self.viewer, self.any_of([Qt.Key.Key_G, Qt.Key.Key_B]))

    def paint_or_undo(self):
        layer = self.any_of(self.own_labels())
        if self.random.random() < 0.5:
            self.any_of([layer.undo, layer.undo, layer.redo])()
        else:
            layer.paint(self.random.integers(layer.data.shape), int(self.random.integers(3)))

    def hide_or_show(self):
        layer = self.any_of([self.labels, self.strokes, self.any_of(self.viewer.layers)])
        layer.visible = self.random.random() < 0.6

    def change_the_view(self):
        if self.viewer.dims.ndim > 2:
            self.viewer.dims.set_current_step(0, int(self.random.integers(3, 11)))
            self.viewer.dims.ndisplay = self.any_of([2, 2, 2, 3])
            hover(self.viewer, self.spot())  # In 3-D, napari's status needs a line of sight.
            if widget := self.any_of(self.widgets.values()):
                picker = getattr(widget, "image", None) or widget.first
                picker.all_planes.value = bool(self.random.integers(2))

    def close_a_dock(self):
        if name := self.any_of(self.widgets):
            self.rest()  # or it would warn that it had not finished
            self.viewer.window.remove_dock_widget(self.widgets.pop(name))

    def play(self, moves):
        kinds = [self.use_a_tool, self.proof_read, self.paint_or_undo, self.annotate] * 2
        kinds += [self.filter_objects, self.compare, self.hide_or_show, self.change_the_view]
        kinds += [self.step_through_a_folder, self.proof_read_a_folder, self.close_a_dock]
        for move in range(moves):
            if move % len(kinds) == 0:
                self.random.shuffle(kinds)
            print(move, (kind := kinds[move % len(kinds)]).__name__)  # shown if a check fails
            kind()
            time.sleep(self.random.random() * 0.02)  # so that moves meet jobs at every stage
            QApplication.processEvents()
            if move % len(kinds) == len(kinds) - 1:
                self.check()

    def check(self):
        """What is shown is what a fresh call gives, and undo leads back to each layer's start."""
        self.viewer.dims.ndisplay, self.labels.visible = 2, True
        for name, check in FRESH.items():
            widget = self.front(name) if name == "compare" else self.take(name, self.labels)
            if name == "compare":
                widget.use(self.image, self.second)
            self.rest()
            if check(self, widget):
                self.checked.add(name)
        for layer in self.originals.keys() & set(self.viewer.layers):
            steps = len(getattr(layer, "_undo_history", ()))
            now = np.array(layer.data)
            for _ in range(steps):
                layer.undo()
            np.testing.assert_array_equal(layer.data, self.originals[layer], layer.name)
            for _ in range(steps):
                layer.redo()
            np.testing.assert_array_equal(layer.data, now, layer.name)
        for k in range(3):
            masks = tifffile.imread(self.folder / f"masks/{k}.tif")
            np.testing.assert_array_equal(masks, np.rot90(spoiled(SCENES[0][1]), k))

    def picture(self, layer, plane=None):
        return ns.as_picture(layer.data, spacing=tuple(layer.scale))[plane or ()]


def fresh_table(user, widget):
    if len(np.unique(user.labels.data)) < 3:  # `measure` would take a mask apart
        return False
    fresh = ns.measure(user.picture(user.image), user.labels.data)
    pd.testing.assert_frame_equal(widget.measurements[fresh.columns], fresh)
    return True


def fresh_scores(user, widget):
    plane = widget.image.value.coords.plane
    fresh = ns.evaluate(user.picture(user.image, plane), user.labels.data[plane or ()])
    for name in ("label", "area", "nsi"):
        found = (getattr(at.per_segment, name) for at in (widget.evaluation, fresh))
        np.testing.assert_allclose(*found)
    return True


def fresh_changes(user, widget):
    if found := widget.state.changes:
        pair = (
            user.picture(at, widget.first.value.coords.plane) for at in (user.image, user.second)
        )
        fresh = ns.differences(*pair).at(widget.changes.threshold.value)
        np.testing.assert_array_equal(found.labels, fresh.labels)
    return bool(found)


FRESH = {"compare": fresh_changes, "objects": fresh_table, "evaluate": fresh_scores}
