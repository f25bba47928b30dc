"""Make the manual's screenshots from bundled samples.

xvfb-run -a -s "-screen 0 1600x1000x24" .venv/bin/python scripts/screenshots.py [SCENE…]

A scene yields after each step, with the name of its picture. Those that the manual does not show
are made only with --all, for a look at the whole walk-through.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import napari
import numpy as np
import skimage.data
from PIL import Image
from qtpy.QtTest import QTest

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from gui import click, drag, settle  # noqa: E402

from napari_nearsets import measure, segment_objects  # noqa: E402
from napari_nearsets._viewer import samples  # noqa: E402
from napari_nearsets._viewer.docks import PLUGIN, open_widget  # noqa: E402


def dock(viewer, command):
    widget = settle(open_widget(viewer, command))
    viewer.reset_view()
    return widget


def explore(viewer):
    _, segment = viewer.open_sample(PLUGIN, "photograph")
    segment.visible = False
    widget = dock(viewer, "tolerance")
    widget.controls.window.value = 6
    click(viewer, (290, 160))
    yield "tolerance"
    widget.show_all.click()
    for command, name in (("morphology", "dilation"), ("quotient", "quotient"), ("probes", "maps")):
        segment.visible = command == "morphology"
        dock(viewer, command)
        yield name


def alike(viewer):
    image, strokes = viewer.open_sample(PLUGIN, "nuclei")
    viewer.layers.remove(strokes)
    nuclei = viewer.add_labels(segment_objects(image.data), name="objects", visible=False)
    widget = dock(viewer, "tolerance")
    widget.objects.choose(nuclei)
    table = measure(image.data, nuclei.data).query("~touches_rim").sort_values("intensity_mean")
    settle(widget).epsilon.value = 0.36
    settle(widget)
    click(viewer, table[["centroid_y", "centroid_x"]].to_numpy()[-20])
    yield "alike-objects"


def assay(viewer):
    dna, *_ = viewer.open_sample(PLUGIN, "fly_cells")
    viewer.add_labels(segment_objects(dna.data), name="nuclei", opacity=0.4)
    widget = dock(viewer, "objects")
    widget.assay.toggle.click()
    widget.assay.grow.click()
    yield "assay"


def nuclei(viewer):
    viewer.open_sample(PLUGIN, "nuclei")
    widget = dock(viewer, "annotate")
    yield "annotate-nuclei"
    widget.objects.find_objects.click()
    yield "annotate"


def annotate(viewer):
    viewer.add_image(skimage.data.coffee(), name="coffee")
    widget = dock(viewer, "annotate")
    yield "annotate-start"
    widget.controls.mode.value, widget.kind.value = "regions", 1
    settle(widget).status.action.click()
    for label, path in samples.STROKES:
        settle(widget).labels.layer.selected_label = label
        drag(viewer, *path)
    yield "annotate-regions"
    widget.controls.uncertainty.native.click()
    yield "annotate-uncertainty"
    widget.controls.uncertainty.native.click()
    settle(widget).scribbles.accept_all.click()
    yield "annotate-accepted"


def stack(viewer):
    z, y, x = np.ogrid[:9, :200, :260]
    random, bright = np.random.default_rng(0), 0
    for row, column in np.ndindex(4, 5):
        centre = np.array([28 + 48 * row, 32 + 49 * column]) + random.integers(-7, 8, 2)
        bright |= (y - centre[0]) ** 2 + (x - centre[1]) ** 2 + (2 * z - 8) ** 2 < 220
    viewer.add_image(random.poisson(60 + 90 * bright).astype(np.uint16), name="nuclei")
    widget = dock(viewer, "annotate")
    widget.kind.value = 1
    settle(widget).status.action.click()
    widget.image.all_planes.native.click()
    widget.tool.setCurrentIndex(1)
    settle(widget).labels.layer.selected_label = 9
    click(viewer, (28, 32))
    yield "annotate-wand"


def objects(viewer):
    coins = skimage.data.coins()
    viewer.add_image(coins, name="coins")
    viewer.add_labels(segment_objects(coins), name="objects", opacity=0.5)
    widget = dock(viewer, "objects")
    click(viewer, (185, 210))
    widget.filter.region.setRegion((1300, 9999))
    yield "objects"


def evaluate(viewer):
    viewer.open_sample(PLUGIN, "rough_nuclei")
    widget = dock(viewer, "evaluate")
    widget.proofreader.next_button.click()
    yield "evaluate-worst"
    for _ in range(3):
        settle(widget).proofreader.correct_button.click()
    settle(widget).controls.overlay.native.setCurrentText("estimated confidence")
    widget.proofreader.put_away()
    viewer.reset_view()
    yield "evaluate"
    widget.candidates.toggle.click()
    widget.chooser.run_button.click()
    yield "evaluate-candidates"


def compare(viewer):
    left, right, _ = skimage.data.stereo_motorcycle()
    right = right.copy()
    right[350:470, 40:190] = skimage.data.rocket()[60:180, 240:390]
    viewer.add_image(left, name="left view")
    viewer.add_image(right, name="right view")
    viewer.canvas.grid.shape = (2, 1)
    widget = dock(viewer, "compare")
    widget.controls.show.value = "kinds"
    widget.answers.details.toggle.click()
    yield "compare"
    click(viewer, (190, 420), viewbox=(0, 0))
    yield "compare-class"


def changes(viewer):
    before = skimage.data.coins()
    after = before.copy()
    after[98:152, 18:74] = np.linspace(before[98, 18:74], before[151, 18:74], 54)
    after[170:185, 300:315] = 230
    noise = np.random.default_rng(0).normal(0, 3, after.shape)
    viewer.add_image(before, name="before")
    viewer.add_image((0.7 * after + noise)[6:, 9:], name="after")
    viewer.canvas.grid.shape = (2, 1)
    widget = dock(viewer, "compare")
    yield "changes"
    widget.changes.look.value = "overlay"
    yield "changes-overlay"


def query(viewer):
    (folder := Path("photos")).mkdir()
    names = "astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry", "hubble_deep_field"
    for name in names:
        for k in range(4):
            crop = getattr(skimage.data, name)()[25 * k : 220 + 25 * k, 45 * k : 300 + 45 * k]
            Image.fromarray(crop).save(folder / f"{name} {k + 1}.jpg")
    viewer.add_image(skimage.data.chelsea(), name="cat")
    widget = dock(viewer, "query")
    widget.folder.value = folder
    yield "query"
    widget.tabs.setCurrentWidget(widget.overview)
    widget.overview.count.value, widget.overview.listing.value = 6, "to annotate"
    yield "overview"
    widget.tabs.setCurrentWidget(widget.browser)
    settle(widget)
    widget.gallery.go_to(2)
    settle(widget).browser.menu.actions()[1].trigger()
    settle(widget)
    yield "query-compared"


def main():
    every = [explore, alike, nuclei, annotate, stack, objects, assay]
    every += [evaluate, compare, changes, query]
    scenes = {at.__name__: at for at in every}
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("scenes", nargs="*", default=list(scenes))
    arguments.add_argument("--theme", default="dark")
    arguments.add_argument("--into", type=Path, default=ROOT / "docs" / "images")
    arguments.add_argument("--all", action="store_true")
    options = arguments.parse_args()
    into = options.into.resolve()
    manual = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["NEARSETS_CACHE"] = str(Path(folder) / "cache")
        for scene in options.scenes:
            viewer = napari.Viewer()
            viewer.theme = options.theme
            viewer.window.resize(1300, 800)
            for name in scenes[scene](viewer):
                settle(*viewer.window.dock_widgets.values())
                QTest.qWait(200)
                if options.all or f"images/{name}.png" in manual:
                    shot = viewer.screenshot(canvas_only=False, flash=False)
                    Image.fromarray(shot[..., :3]).save(into / f"{name}.png", optimize=True)
            viewer.close()


if __name__ == "__main__":
    main()
