"""Make the manual's screenshots from bundled samples.

xvfb-run -a -s "-screen 0 1600x1000x24" .venv/bin/python scripts/screenshots.py [NAME…]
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
from scipy import ndimage
from skimage import filters, measure, morphology, segmentation

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from gui import click, drag, settle  # noqa: E402
from gui import dock as open_widget  # noqa: E402


def dock(viewer, name):
    widget = open_widget(viewer, name)
    viewer.reset_view()
    return widget


def tolerance(viewer):
    viewer.add_image(skimage.data.coffee(), name="coffee")
    widget = dock(viewer, "Tolerance classes")
    widget.tile_size.setValue(6)
    click(viewer, (290, 160))
    return widget


def dilation(viewer):
    viewer.open_sample("napari-nearsets", "photograph")
    return dock(viewer, "Perceptual morphology")


def annotate(viewer):
    viewer.add_image(skimage.data.coffee(), name="coffee")
    widget = dock(viewer, "Annotate")
    widget.status.action.click()
    strokes = [
        (9, [(150, 235), (140, 290), (150, 345)]),
        (6, [(100, 190), (55, 240), (50, 330), (100, 390)]),
        (10, [(180, 100), (280, 115), (350, 210), (365, 290)]),
        (10, [(150, 440), (230, 455), (310, 415)]),
        (2, [(30, 90), (180, 30), (360, 60)]),
        (2, [(40, 470), (190, 550), (370, 500)]),
    ]
    for label, path in strokes:
        settle(widget).labels.layer.selected_label = label
        drag(viewer, *path)
    return widget


def evaluate(viewer):
    coins = skimage.data.coins()
    viewer.add_image(coins, name="coins")
    seeds = np.select([coins < 30, coins > 150], [1, 2])
    found = segmentation.watershed(filters.sobel(coins), seeds) == 2
    labels = measure.label(morphology.opening(ndimage.binary_fill_holes(found), morphology.disk(3)))
    labels[218:240, 60:200] = labels[195, 102]  # a spill, to be mended
    viewer.add_labels(labels, name="watershed")
    widget = dock(viewer, "Evaluate segmentation")
    layer = widget.labels.layer
    layer.mode, layer.brush_size = "erase", 26
    for path in ([(229, 205), (229, 180)], [(229, 180), (229, 160)], [(229, 160), (229, 140)]):
        drag(viewer, *path)
        settle(widget)
    return widget


def compare(viewer):
    left, right, _ = skimage.data.stereo_motorcycle()
    right = right.copy()
    right[350:470, 40:190] = skimage.data.rocket()[60:180, 240:390]
    viewer.add_image(left, name="left view")
    viewer.add_image(right, name="right view, with a patch")
    viewer.canvas.grid.shape = (2, 1)
    widget = dock(viewer, "Compare images")
    widget.answers.details.toggle.click()
    return widget


def query(viewer):
    folder = Path("photos")
    folder.mkdir()
    names = "astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry", "hubble_deep_field"
    for name in names:
        for k in range(4):
            crop = getattr(skimage.data, name)()[25 * k : 220 + 25 * k, 45 * k : 300 + 45 * k]
            Image.fromarray(crop).save(folder / f"{name} {k + 1}.jpg")
    viewer.add_image(skimage.data.chelsea(), name="cat")
    widget = dock(viewer, "Folder query")
    widget.folder.line.setText(str(folder))
    widget.folder.line.editingFinished.emit()
    return widget


def main():
    scenes = {at.__name__: at for at in (tolerance, dilation, annotate, evaluate, compare, query)}
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("names", nargs="*", default=list(scenes))
    arguments.add_argument("--theme", default="dark")
    arguments.add_argument("--into", type=Path, default=ROOT / "docs" / "images")
    options = arguments.parse_args()
    into = options.into.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["NEARSETS_CACHE"] = str(Path(folder) / "cache")
        for name in options.names:
            viewer = napari.Viewer()
            viewer.theme = options.theme
            viewer.window.resize(1300, 800)
            settle(scenes[name](viewer))
            shot = viewer.screenshot(canvas_only=False, flash=False)
            Image.fromarray(shot[..., :3]).save(into / f"{name}.png", optimize=True)
            viewer.close()


if __name__ == "__main__":
    main()
