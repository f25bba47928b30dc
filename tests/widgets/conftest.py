import gc

import napari
import pytest
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication


@pytest.fixture
def viewer(qtbot):
    """A real viewer on screen, fresh for each test. An exception in a Qt slot fails the test."""
    # napari collects garbage at each removal of a layer, and numba leaves much to scan. What is
    # frozen stays so, and so this collection too scans only what the last test has left.
    gc.collect()
    gc.freeze()
    viewer = napari.Viewer()
    viewer.window.resize(1300, 900)
    QApplication.processEvents()
    yield viewer
    viewer.close()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
