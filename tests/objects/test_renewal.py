from dataclasses import replace

import numpy as np
import pandas as pd

import napari_nearsets as ns
from napari_nearsets.objects.marks import BACKGROUND, marks_on
from napari_nearsets.objects.renewal import renew


def test_corrected_deleted_and_stray_objects_outlast_a_search():
    proposed = np.repeat([[1, 0, 2, 0, 3, 0, 4, 0]], 20, axis=1)
    labels = proposed.copy()
    labels[0, 20], labels[0, 40:60], labels[0, 150] = 1, 0, 9
    found = np.repeat([[1, 0, 2, 0, 4, 3, 0, 0]], 20, axis=1)
    confidence = pd.DataFrame({"confidence_estimate": [0.6, 0.7, 0.9, 0.8]}, [1, 2, 3, 4])
    fresh = replace(ns.as_objects(found), features=confidence)

    known = replace(ns.as_objects(labels), proposed=proposed)
    marks = np.where(labels == 1, 1, BACKGROUND * (proposed == 2))
    np.testing.assert_array_equal(marks_on(known), marks)  # The stray pixel is no example.
    renewal = renew(known, fresh, taken=[4])
    assert renewal.labels[0, 10::20].tolist() == [1, 0, 0, 0, 3, 5, 0, 9]
    assert renewal.features["confidence_estimate"].to_dict() == {1: 1, 3: 0.8, 5: 0.9, 9: 1}
    np.testing.assert_array_equal(renew(renewal, fresh, taken=[4]).labels, renewal.labels)
