from dataclasses import replace

import numpy as np
import pandas as pd

import napari_nearsets as ns
from napari_nearsets.objects.renewal import renew


def test_corrected_deleted_and_stray_objects_outlast_a_search():
    proposed = np.repeat([[1, 0, 2, 0, 3, 0, 4, 0]], 20, axis=1)
    labels = proposed.copy()
    labels[0, 20], labels[0, 40:60], labels[0, 150] = 1, 0, 9
    found, told = np.repeat([[1, 0, 2, 0, 3, 4, 0, 0]], 20, axis=1), []

    confidence = pd.DataFrame({"confidence_estimate": [0.6, 0.7, 0.8, 0.9]}, [1, 2, 3, 4])

    def find(accepted):
        told.append(accepted)
        return replace(ns.as_objects(found), features=confidence)

    renewal = renew(replace(ns.as_objects(labels), proposed=proposed), find, taken=[3])
    np.testing.assert_array_equal(told[0], labels == 1)
    assert renewal.labels[0, 10::20].tolist() == [1, 0, 0, 0, 4, 5, 0, 9]
    assert renewal.features["confidence_estimate"].to_dict() == {1: 1, 4: 0.8, 5: 0.9, 9: 1}
    again = renew(renewal, find, taken=[3])
    np.testing.assert_array_equal(again.labels, renewal.labels)
