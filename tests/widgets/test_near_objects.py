"""The dock for near sets on objects, and the Objects dock's cells, parents and tracks."""

import numpy as np
import pandas as pd
import tifffile
from gui import click, dock, drag, settle
from scenes import cells, discs, rods_and_discs

import napari_nearsets as ns

IMAGE, LABELS, IS_ROD = rods_and_discs()


def centre_of(labels, label):
    return np.mean(np.nonzero(labels == label), axis=1)


def on_objects(viewer, layer, tab):
    widget = dock(viewer, "Tolerance classes")
    widget.objects.choose(layer)
    widget.tabs.setCurrentWidget(getattr(widget, tab))
    viewer.reset_view()
    return settle(widget)


def name_kinds(viewer, widget):
    for label, name in ((1, "disc"), (2, "rod")):
        widget.kinds.name.setText(name)
        click(viewer, centre_of(LABELS, label))
        settle(widget)


def test_a_click_lights_the_like_and_a_drag_widens_epsilon(viewer):
    viewer.add_image(IMAGE, name="field")
    widget = on_objects(viewer, viewer.add_labels(LABELS), "tolerance")
    click(viewer, start := centre_of(LABELS, 2))
    lit = settle(widget).viewer.layers["field neighbourhood"]
    assert np.array_equal(lit.data, np.r_[0, IS_ROD][LABELS])
    centre = viewer.scene.camera.center
    drag(viewer, start, np.add(start, (0, 40)), np.add(start, (0, 100)))
    assert np.array_equal(settle(widget).viewer.layers["field neighbourhood"].data, LABELS > 0)
    assert viewer.scene.camera.center == centre


def test_clicks_name_kinds_correct_one_and_go_into_the_classifier(viewer, tmp_path):
    viewer.add_image(IMAGE, name="field")
    widget = on_objects(viewer, layer := viewer.add_labels(LABELS), "kinds")
    name_kinds(viewer, widget)
    coloured = viewer.layers["field object classes"]
    assert np.array_equal(coloured.data, np.r_[0, 1 + IS_ROD][LABELS])
    for expected in ("rod", "disc"):  # The second click takes the first back.
        click(viewer, centre_of(LABELS, 3))
        settle(widget)
        assert layer.features.set_index("index")["class"][3] == expected
    annotate = dock(viewer, "Annotate")
    annotate.labels.choose(None)
    annotate.act(annotate.classifier.save_to, tmp_path / "kinds.nearsets")
    settle(annotate)
    found = ns.classify_objects(
        *rods_and_discs(1)[:2], ns.load_classifier(tmp_path / "kinds.nearsets")
    )
    assert found.tolist() == ["disc", "rod"] * 8


def test_a_projects_table_counts_the_kinds_that_were_clicked(viewer, tmp_path):
    (tmp_path / "images").mkdir()
    for seed in range(2):
        tifffile.imwrite(tmp_path / f"images/{seed}.tif", rods_and_discs(seed)[0])
    annotate = dock(viewer, "Annotate")
    annotate.folder.images.value, annotate.folder.output.value = (
        tmp_path / "images",
        tmp_path / "out",
    )
    settle(annotate).objects.find_objects.click()
    name_kinds(viewer, on_objects(viewer, settle(annotate).viewer.layers["0.tif objects"], "kinds"))
    annotate.folder.label_all.click()
    settle(annotate)
    counts = pd.read_csv(tmp_path / "out/images.csv")
    assert counts[["count_disc", "count_rod"]].to_numpy().tolist() == [[8, 8]] * 2
    assert ns.label_folder(tmp_path / "images", tmp_path / "out").counts["unchanged"] == 2


def test_two_populations_are_as_near_as_in_python(viewer):
    other, objects = discs(radius=8, side=4, pairs=False)
    for image, labels in ((other, objects), (IMAGE, LABELS)):
        viewer.add_image(image)
        layer = viewer.add_labels(labels)
    widget = on_objects(viewer, layer, "nearness")
    expected = ns.compare_objects((IMAGE, LABELS), (other, objects)).texts()
    assert {name: widget.nearness.readouts[name] for name in expected} == expected


def test_cells_are_grown_and_their_spots_counted(viewer):
    channels, nuclei, _, spots = cells()
    viewer.add_image(channels[1], name="actin")
    counted, _ = viewer.add_labels(spots), viewer.add_labels(nuclei, name="nuclei")
    widget = dock(viewer, "Objects")
    widget.assay.grow.click()
    table = settle(widget).measurements
    assert table["parent"].equals(table["label"])
    assert (table["cell_area"] > 4 * table["area"]).all()
    widget.labels.choose(viewer.layers["nuclei cells"])
    widget.assay.within.choose(None)
    widget.assay.counted.choose(counted)
    assert settle(widget).measurements["children"].tolist() == [k % 4 for k in range(1, 10)]


def test_linking_gives_tracks_and_a_plot_and_one_drag_corrects_it(viewer):
    image, labels = discs(side=2, pairs=False)
    place = {"axis_labels": ("t", "y", "x"), "scale": (30, 1, 1), "units": ("s", "um", "um")}
    viewer.add_image(np.array([image, image + 50, image + 100]), **place)
    viewer.add_labels(np.array([labels, 2 * labels, 3 * labels]), name="cells", **place)
    widget = dock(viewer, "Objects")
    widget.assay.expand(animate=False)
    widget.assay.link.click()
    linked = settle(widget).viewer.layers["cells linked"]
    assert np.array_equal(linked.data, [labels] * 3)
    assert viewer.layers["cells linked tracks"].data.shape == (12, 4)
    widget.table.choose_row(0)
    assert settle(widget).assay.plot.lines[""].xData.tolist() == [0, 30, 60]
    viewer.dims.set_current_step(0, 1)
    viewer.reset_view()
    widget.tools.buttons["Link"].click()
    drag(viewer, centre_of(labels, 1), centre_of(labels, 2))
    swapped = np.array([0, 2, 1, 3, 4])[labels]
    settle(widget)
    assert np.array_equal(linked.data, [labels, swapped, swapped])
    linked.undo()
    assert np.array_equal(linked.data, [labels] * 3)

    widget.labels.choose(unlinked := viewer.layers["cells"])
    unlinked.visible = True
    assert settle(widget).tools.tool == "Select"
    click(viewer, centre_of(labels, 1))
    assert np.array_equal(settle(widget).viewer.layers["cells"].data[1], 2 * labels)
