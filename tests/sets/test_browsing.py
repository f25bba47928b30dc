import numpy as np
import pytest

import napari_nearsets as ns
from napari_nearsets.sets.browsing import ClassBrowser

POINTS = np.random.default_rng(0).random((250, 5))
KNOWN = [found.tolist() for found in ns.tolerance_classes(POINTS, epsilon=0.8, containing=3)]


def test_any_class_can_be_asked_for_and_the_last_leads_to_the_first():
    browser = ClassBrowser(POINTS, 3, 0.8)
    for number in (0, 200, 199, 1, len(KNOWN) - 1):
        assert browser.get(number)[1].tolist() == KNOWN[number]
    assert browser.get(len(KNOWN))[0] == 0
    assert browser.count == len(KNOWN)


def test_a_cancelled_step_does_not_end_the_classes():
    def cancel(done):
        raise ns.Cancelled

    browser = ClassBrowser(POINTS, 3, 0.8)
    with pytest.raises(ns.Cancelled):
        browser.get(5, cancel)
    assert browser.get(5)[1].tolist() == KNOWN[5]
