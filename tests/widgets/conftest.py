import gc

import napari
import pytest
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication


@pytest.fixture
def viewer(qtbot):
    """A real viewer on screen, fresh for each test. An exception in a Qt slot fails the test."""
    gc.collect()
    gc.freeze()  # napari collects garbage at each removal of a layer, and numba leaves much to scan
    viewer = napari.Viewer()
    viewer.window.resize(1300, 900)
    QApplication.processEvents()
    yield viewer
    viewer.close()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.unfreeze()
