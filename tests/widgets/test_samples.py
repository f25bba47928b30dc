import numpy as np

import napari_nearsets as ns
from napari_nearsets._viewer import samples


def test_the_strokes_of_the_first_sample_count_its_nuclei():
    (image, *_), (strokes, *_) = samples.nuclei()
    assert abs(int(ns.segment_objects(image, strokes).max()) - 110) <= 5  # by BBBC038's labels


def test_the_rough_sample_has_merged_nuclei_to_correct():
    (image, *_), (labels, *_) = samples.rough_nuclei()
    assert (ns.evaluate(image, labels).problems.kind == "two merged").sum() > 5


def test_the_volume_is_calibrated():
    ((stack, options, _),) = samples.volume()
    assert stack.shape == (11, 128, 128)
    np.testing.assert_allclose(options["scale"], (6, 0.3234, 0.3234), atol=1e-4)
