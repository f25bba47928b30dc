"""Label all counts what the user chose, corrected and accepted in the viewer."""

import numpy as np
import pandas as pd
import pytest
import scenes
import tifffile
from gui import dock, settle
from scipy import ndimage

import napari_nearsets as ns

IMAGE, TRUTH = scenes.discs(radius=12, side=3, pairs=False)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project/images").mkdir(parents=True)
    return tmp_path / "project"


def push(button, widget):
    assert button.isEnabled()
    button.click()
    return settle(widget)


def opened(viewer, root):
    widget = dock(viewer, "Annotate")
    widget.folder.images.value, widget.folder.output.value = root / "images", root / "out"
    return settle(widget)


def counts(widget, root):
    widget.kind.setCurrentWidget(widget.objects)
    push(settle(widget).folder.label_all, widget)
    return pd.read_csv(root / "out/images.csv")["count"].tolist()


def colony():
    """Give six grainy cells that touch, a stroke of its own label on each, and their labels."""
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:256, :256]
    centres = [(row, column) for row in (98, 158) for column in (68, 128, 188)]
    distances = np.array([np.hypot(y - row, x - column) for row, column in centres])
    cells = (distances.argmin(0) + 1) * (distances.min(0) < 48)
    grain = ndimage.gaussian_filter(rng.normal(size=cells.shape), 1.2)
    image = 120 + rng.normal(0, 2, cells.shape) + 40 * grain * (cells > 0)
    strokes = np.zeros(cells.shape, np.uint32)
    strokes[15:20, 10:246] = strokes[236:241, 10:246] = 1
    for label, (row, column) in enumerate(centres, 2):
        strokes[row - 2 : row + 3, column - 18 : column + 18] = label
    return image.astype(np.uint8), strokes, cells


def test_each_chosen_channel_gives_its_own_count(viewer, root):
    spots = np.zeros(IMAGE.shape)
    spots[15::33, 15::33] = 2e4
    spots = np.random.default_rng(0).poisson(100 + ndimage.gaussian_filter(spots, 1.6))
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "FISH"]}}
    stack = np.array([IMAGE, spots], np.uint16)
    tifffile.imwrite(root / "images/a.ome.tif", stack, metadata=metadata)
    widget = opened(viewer, root)
    for channel, count in (("DAPI", 9), ("FISH", 36)):
        widget.image.choose([viewer.layers[f"a.ome.tif {channel}"]])
        push(settle(widget).objects.find_objects, widget)
        assert len(np.unique(viewer.layers["a.ome.tif objects"].data)) - 1 == count
        assert counts(widget, root) == [count]


def test_a_stack_that_the_user_calls_time_is_counted_frame_by_frame(viewer, root):
    tifffile.imwrite(root / "images/a.tif", np.stack([IMAGE] * 5), photometric="minisblack")
    widget = opened(viewer, root)
    widget.image.stack.value = "t"
    push(settle(widget).objects.find_objects, widget)
    assert [len(np.unique(it)) - 1 for it in viewer.layers["a.tif objects"].data] == [9] * 5
    assert counts(widget, root) == [9] * 5


def test_corrections_reach_the_counts_after_both_folders_have_moved(viewer, root):
    tifffile.imwrite(root / "images/a.tif", IMAGE)
    widget = opened(viewer, root)
    assert counts(widget, root) == [9]
    root = root.rename(root.with_name("renamed"))
    widget.folder.images.value = widget.folder.output.value = ""
    settle(widget).folder.images.value = root / "images"
    widget.folder.output.value = root / "out"
    push(settle(widget).objects.find_objects, widget)
    for label in (1, 2, 3):
        viewer.layers["a.tif objects"].fill(ndimage.center_of_mass(label == TRUTH), 0)
    assert counts(settle(widget), root) == [6]


@pytest.mark.parametrize("is_accepted", [False, True])
def test_the_cells_that_regions_shows_become_the_objects(viewer, root, is_accepted):
    image, strokes, cells = colony()
    tifffile.imwrite(root / "images/a.tif", image)
    widget = opened(viewer, root)
    widget.kind.setCurrentWidget(widget.tool)
    widget.controls.mode.value = "regions"
    viewer.layers["a.tif strokes"].data = strokes
    preview = settle(widget).viewer.layers["a.tif preview"].data
    assert scenes.f1(preview * (preview > 1), cells) == 1
    if is_accepted:
        push(widget.scribbles.accept_all, widget)
    else:
        widget.kind.setCurrentWidget(widget.objects)
        push(settle(widget).objects.find_objects, widget)
        assert scenes.f1(viewer.layers["a.tif objects"].data, cells) == 1
    assert counts(widget, root) == [6]
    assert scenes.f1(ns.read_labels(root / "out/a.tif.objects.tif"), cells) == 1


def test_an_object_that_was_painted_out_of_the_accepted_labels_is_not_counted(viewer, root):
    tifffile.imwrite(root / "images/a.tif", IMAGE)
    widget = opened(viewer, root)
    widget.kind.setCurrentWidget(widget.tool)
    strokes = 2 * ndimage.binary_erosion(TRUTH == 1, iterations=5).astype(np.uint32)
    strokes[:3] = 1
    viewer.layers["a.tif strokes"].data = strokes
    push(settle(widget).scribbles.accept_all, widget)
    debris = ndimage.binary_dilation(TRUTH == 7, iterations=3)
    viewer.layers["a.tif accepted"].data_setitem(np.nonzero(debris), 1)
    assert counts(settle(widget), root) == [8]


@pytest.mark.parametrize("channel", [0, np.int64(1)])
def test_a_project_opens_with_the_channel_that_a_script_chose_by_number(viewer, root, channel):
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "FISH"]}}
    tifffile.imwrite(root / "images/a.ome.tif", np.array([IMAGE] * 2), metadata=metadata)
    ns.label_folder(root / "images", root / "out", ns.Settings(channels=channel, result="objects"))
    chosen = opened(viewer, root).image.layers
    assert [layer.name for layer in chosen] == [f"a.ome.tif {('DAPI', 'FISH')[channel]}"]
