"""Driving a real viewer as a user would, with Qt mouse events on its canvas."""

import time

import numpy as np
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
NO_KEYS = Qt.KeyboardModifier.NoModifier


def dock(viewer, name):
    """Open one of the plugin's widgets as the menu does, and wait for its first result."""
    widget = viewer.window.add_plugin_dock_widget("napari-nearsets", name)[1]
    return settle(widget)


def settle(*widgets, timeout=240):
    """Run the event loop until the widgets have nothing left to do."""
    deadline, idle = time.monotonic() + timeout, 0
    while idle < 3:
        QApplication.processEvents()
        idle = 0 if any(widget.busy for widget in widgets) else idle + 1
        assert time.monotonic() < deadline, "the widget never came to rest"
        time.sleep(0.002)
    return widgets[0]


def on_canvas(viewer, world, viewbox=None):
    """The canvas point that shows the (y, x) of the world."""
    shown = list(viewer.dims.displayed)[-2:]
    origin, down, right = (
        viewer.canvas_to_world(at, viewbox)[shown] for at in [(0, 0), (1, 0), (0, 1)]
    )
    y, x = np.linalg.solve(np.transpose([down - origin, right - origin]), world[-2:] - origin)
    return QPointF(x, y)


def send_mouse(viewer, kind, point, keys=NO_KEYS):
    canvas = viewer.window._qt_viewer.canvas.native
    button = NO_BUTTON if kind == QEvent.Type.MouseMove else LEFT
    held = NO_BUTTON if kind == QEvent.Type.MouseButtonRelease else LEFT
    event = QMouseEvent(kind, point, canvas.mapToGlobal(point), button, held, keys)
    QApplication.sendEvent(canvas, event)
    QApplication.processEvents()


def drag(viewer, *path, keys=NO_KEYS, viewbox=None):
    """Press at the first world point, move through the others, and let go."""
    QApplication.processEvents()
    points = [on_canvas(viewer, np.asarray(at, float), viewbox) for at in path]
    send_mouse(viewer, QEvent.Type.MouseButtonPress, points[0], keys)
    for point in points[1:]:
        time.sleep(0.02)  # napari drops moves that follow one another too closely
        send_mouse(viewer, QEvent.Type.MouseMove, point, keys)
    send_mouse(viewer, QEvent.Type.MouseButtonRelease, points[-1], keys)


def hover(viewer, world):
    canvas, point = (
        viewer.window._qt_viewer.canvas.native,
        on_canvas(viewer, np.array(world, float)),
    )
    place = point, canvas.mapToGlobal(point)
    time.sleep(0.05)  # napari drops moves that follow one another too closely
    QApplication.sendEvent(
        canvas, QMouseEvent(QEvent.Type.MouseMove, *place, NO_BUTTON, NO_BUTTON, NO_KEYS)
    )
    QApplication.processEvents()


def press(viewer, key, modifiers=NO_KEYS, how=QTest.keyClick):
    how(viewer.window._qt_viewer.canvas.native, key, modifiers)


def click(viewer, world, **options):
    drag(viewer, world, **options)


def areas(viewer):
    """Open Annotate on its page for areas."""
    widget = dock(viewer, "Annotate")
    widget.kind.value = 1
    return settle(widget)
