import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.data
import tifffile
from gui import LEFT, NO_KEYS, dock, drag, settle
from PIL import Image
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt
from qtpy.QtGui import QDesktopServices, QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication
from skimage.draw import disk

import napari_nearsets as ns
from napari_nearsets._viewer.docks import open_widget
from napari_nearsets._widgets.query.gallery import Gallery
from napari_nearsets.retrieval.settings import IndexSettings

QUERY = skimage.data.coffee()[10:210, 10:310]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NEARSETS_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "photos").mkdir()
    for name in ("coffee", "chelsea", "rocket"):
        for k in range(2):
            crop = getattr(skimage.data, name)()[:200, 60 * k : 300 + 20 * k]
            Image.fromarray(crop).save(folder / f"{name}{k}.png")
    return folder


@pytest.fixture
def widget(viewer, folder):
    viewer.add_image(QUERY, name="query", scale=(2, 2), translate=(30, 50))
    widget = dock(viewer, "Folder query")
    assert "Choose a folder" in widget.status.text()
    widget.folder.line.setText(str(folder))
    QTest.keyClick(widget.folder.line, Qt.Key.Key_Return)
    return settle(widget)


def pick(widget, row):
    gallery = widget.gallery
    QTest.mouseClick(
        gallery.viewport(), LEFT, pos=gallery.visualRect(gallery.rows.index(row)).center()
    )
    settle(widget)
    return gallery.rows.paths[row]


def act(widget, text):
    next(action for action in widget.gallery.actions() if action.text() == text).trigger()
    settle(widget)


def edges(layer):
    return layer.extent.world + np.outer([-0.5, 0.5], layer.scale)


def test_clicks_and_keys_show_results_beside_the_query(viewer, widget, folder):
    index = ns.FolderIndex(folder)
    paths = index.query(QUERY)["path"].tolist()
    assert widget.gallery.rows.paths == paths
    assert not widget.gallery.rows.thumbnail(paths[0]).isNull()
    query, result, heat = viewer.layers
    pick(widget, 1)
    np.testing.assert_array_equal(result.data, Image.open(paths[1]))
    QTest.keyClick(widget.gallery, Qt.Key.Key_Right)
    settle(widget)
    assert list(viewer.layers) == [query, result, heat]
    np.testing.assert_array_equal(result.data, Image.open(paths[2]))
    np.testing.assert_array_equal(heat.data, index.matches(QUERY, paths[2])[1])
    np.testing.assert_allclose(edges(heat), edges(result))
    np.testing.assert_allclose(edges(result)[:, 0], edges(query)[:, 0])
    assert edges(result)[0, 1] > edges(query)[1, 1]
    viewer.layers.remove(result)
    path = pick(widget, 0)
    assert viewer.layers[-1].metadata["nearsets"]["path"] == path
    viewer.layers.remove(query)
    assert "Open an image" in settle(widget).status.text()
    assert len(viewer.layers) == widget.gallery.rows.rowCount() == 0


def test_marks_and_a_painted_region(viewer, widget, folder):
    index = ns.FolderIndex(folder)
    wrong = pick(widget, 1)
    QTest.mouseClick(widget.browser.wrong, LEFT)
    right = pick(widget, 4)
    QTest.mouseClick(widget.browser.right, LEFT)
    QTest.mouseClick(widget.browser.again, LEFT)
    expected = index.query(QUERY, right=[right], wrong=[wrong])
    pd.testing.assert_frame_equal(settle(widget).gallery.rows.ranking, expected)
    QTest.mouseClick(widget.paint, LEFT)
    assert "region is empty" in settle(widget).status.text()
    drag(viewer, (200, 200), (220, 300), (240, 400))
    painted = viewer.layers["query region"].data
    assert painted[95, 125]
    expected = index.query(QUERY, region=painted)
    pd.testing.assert_frame_equal(settle(widget).gallery.rows.ranking, expected)


def test_cells_like_a_painted_one_are_ringed(viewer, tmp_path, monkeypatch):
    monkeypatch.setenv("NEARSETS_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "fields").mkdir()
    places, fields = [(20, 30), (70, 90), (45, 60)], np.zeros((3, 100, 120), np.uint8)
    for field, place in zip(fields, places, strict=True):
        field[disk(place, 7)] = 200
    tifffile.imwrite(folder / "two planes.tif", fields[:2])
    viewer.add_image(fields[2])
    widget = dock(viewer, "Folder query")
    widget.region.choose(viewer.add_labels(fields[2] // 200))
    widget.folder.line.setText(str(folder))
    QTest.keyClick(widget.folder.line, Qt.Key.Key_Return)
    settle(widget)
    rings, result = viewer.layers["such cells"], viewer.layers["result: two planes.tif"]
    on_result = [result.world_to_data(rings.data_to_world(at)) for at in rings.data]
    np.testing.assert_allclose(on_result, [(20, 30), (70, 120 + 90)], atol=1.5)
    widget.region.choose(None)
    settle(widget)
    assert "such cells" not in viewer.layers


def test_what_can_be_done_with_a_result(viewer, widget, folder, monkeypatch):
    shown = []
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: not shown.append(url))
    path = pick(widget, 3)
    act(widget, "Copy path")
    assert QApplication.clipboard().text() == path
    act(widget, "Show in file manager")
    assert [Path(url.toLocalFile()) for url in shown] == [folder]
    for row in (3, 4):
        path = pick(widget, row)
        act(widget, "Use as the query")
        assert widget.gallery.rows.paths[0] == path
        assert [layer.name for layer in viewer.layers][:2] == ["query", Path(path).stem]
        assert len(viewer.layers) == 4
    widget.act(widget.use_file, folder / "missing.png")
    assert "Cannot read" in settle(widget).status.text()
    other = pick(widget, 1)
    act(widget, "Compare with the query")
    compare = dock(viewer, "Compare images")
    assert compare.first.picker.layer.name == Path(path).stem
    np.testing.assert_array_equal(compare.second.picker.layer.data, Image.open(other))


def test_measures_are_plotted_and_saved(widget, folder, tmp_path):
    (folder / "<b>bad.png").write_text("no image")
    widget.controls.shortlist.value = 3
    widget.controls.measure.native.setCurrentText("tHM")
    assert "shortlist of 3 of the 6 images, ranked by tHM" in settle(widget).status.text()
    assert "<b>bad.png: it is not an image" in widget.browser.skipped.toPlainText()
    assert len(widget.browser.plot.lines) == 5
    widget.act(widget.browser.save, tmp_path / "out.csv")
    settle(widget)
    table = pd.read_csv(tmp_path / "out-thm.csv")
    assert table["file"].tolist() == [Path(path).name for path in widget.gallery.rows.paths]
    np.testing.assert_allclose(widget.browser.plot.lines["tHM"].getData()[1], table["thm"])
    assert len(list(tmp_path.glob("out-*.csv"))) == 5


def test_cancelling_leaves_no_old_result_in_view(viewer, widget, monkeypatch, qtbot):
    go_on, entry = threading.Event(), IndexSettings.entry
    monkeypatch.setattr(IndexSettings, "entry", lambda *given: go_on.wait(60) and entry(*given))
    widget.controls.probes.value = "colour"
    qtbot.waitUntil(widget.status.cancel.isVisible, timeout=60_000)
    QTest.mouseClick(widget.status.cancel, LEFT)
    go_on.set()
    assert settle(widget).gallery.rows.rowCount() == 0
    assert [layer.visible for layer in viewer.layers] == [True, False, False]
    QTest.mouseClick(widget.status.action, LEFT)
    assert settle(widget).gallery.rows.rowCount() == 6
    assert all(layer.visible for layer in viewer.layers)


def test_a_stack_is_queried_by_the_plane_in_view(viewer, folder):
    planes = [np.asarray(Image.open(folder / f"{name}0.png")) for name in ("rocket", "chelsea")]
    viewer.add_image(np.stack(planes, axis=1), rgb=True)
    viewer.dims.order = 1, 0, 2
    widget = dock(viewer, "Folder query")
    widget.folder.value = folder
    for plane, name in enumerate(("rocket0", "chelsea0")):
        viewer.dims.set_point(1, plane)
        assert Path(settle(widget).gallery.current).stem == name
        np.testing.assert_array_equal(viewer.layers[1].data[:, 0], planes[plane])
        assert viewer.layers[1].translate[1] == plane


def test_a_huge_gallery_fetches_only_what_is_in_view(qtbot):
    fetched, gallery = [], Gallery({})
    qtbot.addWidget(gallery)
    gallery.resize(380, 400)
    gallery.show()
    ranking = pd.DataFrame({"path": [f"{k}.jpg" for k in range(100_000)], "score": 0.5})
    gallery.rows.show(ranking, lambda paths: fetched.extend(paths) or [None] * len(paths))
    qtbot.waitUntil(lambda: "0.jpg" in fetched, timeout=60_000)
    qtbot.waitUntil(
        lambda: gallery.visualRect(gallery.rows.index(99_999)).isValid(), timeout=60_000
    )
    gallery.scrollToBottom()
    qtbot.waitUntil(lambda: "99999.jpg" in fetched, timeout=60_000)
    assert len(fetched) < 100


def test_a_file_of_channels_is_queried_with_all_of_them(viewer, folder, tmp_path):
    channels = np.moveaxis(np.asarray(Image.open(folder / "rocket1.png")), -1, 0)
    tifffile.imwrite(tmp_path / "stains.tif", channels, imagej=True, metadata={"axes": "CYX"})
    widget = dock(viewer, "Folder query")
    widget.folder.value = folder
    widget.act(widget.use_file, tmp_path / "stains.tif")
    ranking = settle(widget).gallery.rows.ranking
    pd.testing.assert_frame_equal(ranking, ns.FolderIndex(folder).query(tmp_path / "stains.tif"))


def test_the_overview_maps_lists_and_hands_over(viewer, widget, folder, tmp_path):
    Image.open(folder / "rocket0.png").rotate(180).save(folder / "turned.png")
    overview = widget.overview
    viewer.window.show()
    overview.listing.value = "copies"
    widget.tabs.setCurrentWidget(overview)
    settle(widget)
    assert [Path(at).name for at in overview.gallery.rows.paths] == ["rocket0.png", "turned.png"]

    plot, points = overview.map, widget.state.survey.points.set_index("path")
    port, cat = plot.viewport(), str(folder / "chelsea0.png")
    spot = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(*points.loc[cat])))

    def move(to, buttons):
        kind, place = QEvent.Type.MouseMove, QPointF(to)
        event = QMouseEvent(kind, place, place, Qt.MouseButton.NoButton, buttons, NO_KEYS)
        QApplication.sendEvent(port, event)

    move(spot, Qt.MouseButton.NoButton)
    settle(widget)
    assert plot.preview.isVisible()
    assert plot.preview.pixmap().toImage() == overview.gallery.rows.thumbnail(cat).toImage()
    QTest.mouseClick(port, LEFT, pos=spot)
    settle(widget)
    np.testing.assert_array_equal(widget.image.layers[0].data, Image.open(cat))

    corners = [spot + QPoint(*at) for at in ((-30, -30), (30, -30), (30, 30), (-30, 30))]
    QTest.mousePress(port, LEFT, pos=corners[0])
    for corner in corners:
        move(corner, LEFT)
    QTest.mouseRelease(port, LEFT, pos=corners[-1])
    widget.act(overview.save, tmp_path / "list.csv")
    settle(widget)
    assert pd.read_csv(tmp_path / "list.csv")["path"].tolist() == [cat, cat.replace("0.p", "1.p")]

    widget.paint.click()
    region = widget.region.layer
    widget.act(widget.use_file, folder / "coffee0.png")
    settle(widget)
    assert region not in viewer.layers

    overview.count.value, overview.listing.value = 3, "to annotate"
    picks = settle(widget).overview.gallery.rows.paths
    assert picks == ns.FolderIndex(folder).pick(3)["path"].tolist()
    QTest.mouseClick(overview.hand_over, LEFT)
    annotate = settle(open_widget(viewer, "annotate"))
    annotate.folder.output.value = tmp_path / "labels"
    settle(annotate)
    assert any(Path(picks[0]).stem in layer.name for layer in annotate.image.layers)
