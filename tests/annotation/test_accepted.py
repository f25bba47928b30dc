import numpy as np

from napari_nearsets.annotation.accepted import renew
from napari_nearsets.objects.segmentation import Objects


def test_corrected_deleted_and_stray_objects_outlast_a_search():
    proposed = np.repeat([[1, 0, 2, 0, 3, 0, 4, 0]], 20, axis=1)
    labels = proposed.copy()
    labels[0, 20], labels[0, 40:60], labels[0, 150] = 1, 0, 9
    found, told = np.repeat([[1, 0, 2, 0, 3, 4, 0, 0]], 20, axis=1), []

    def find(accepted):
        told.append(accepted)
        return Objects(found, np.array([0.6, 0.7, 0.8, 0.9]))

    renewal = renew(labels, proposed, find, taken=[3])
    np.testing.assert_array_equal(told[0], labels == 1)
    assert renewal.labels[0, 10::20].tolist() == [1, 0, 0, 0, 4, 5, 0, 9]
    assert renewal.confidence == {1: 1, 4: 0.8, 5: 0.9, 9: 1}
    again = renew(renewal.labels, renewal.proposed, find, taken=[3])
    np.testing.assert_array_equal(again.labels, renewal.labels)
