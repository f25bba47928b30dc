"""Holding back the window's next frame must never leave it undrawn."""

import pytest
from qtpy.QtWidgets import QWidget

from napari_nearsets._widgets.controls import frame


class Counting(QWidget):
    frames, is_busy = 0, True

    def paintEvent(self, event):
        self.frames += 1


@pytest.fixture
def window(qtbot):
    qtbot.addWidget(window := Counting())
    with qtbot.waitExposed(window):
        window.show()
    qtbot.waitUntil(lambda: window.frames > 0)
    qtbot.wait(50)
    window.frames = 0
    return window


def test_the_steps_of_a_job_are_drawn_as_one_frame(window, qtbot, monkeypatch):
    monkeypatch.setattr(frame, "_LONGEST_SECONDS", 600)
    frame.FrameHold(window, lambda: window.is_busy).hold()
    for _ in range(3):
        window.update()
        qtbot.wait(10)
    assert window.frames == 0
    window.is_busy = False
    qtbot.waitUntil(lambda: window.frames == 1)


def test_a_long_job_does_not_freeze_the_window(window, qtbot):
    frame.FrameHold(window, lambda: True).hold()
    for frames in (1, 2):
        window.update()
        qtbot.waitUntil(lambda frames=frames: window.frames >= frames)
