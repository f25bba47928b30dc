from pathlib import Path

import numpy as np
import pandas as pd

import napari_nearsets as ns

LABELS = np.zeros((8, 9), np.uint8)
LABELS[:2, :2], LABELS[3:6, 3:6] = 1, 2


def save(name, array, **calibration):
    Path(name).parent.mkdir(exist_ok=True)
    ns.write_labels(name, array, geometry=ns.as_picture(array, **calibration).geometry)


def test_an_image_is_measured_in_its_unit(nearsets):
    save("a.tif", 10 * LABELS, spacing=(0.5, 0.5), unit="µm")
    save("a.zip", LABELS)
    (found,) = nearsets("measure", "a.tif", "a.zip", "--exclude-rim", "--json").json["objects"]
    assert (found["area"], found["unit"], found["intensity_mean"]) == (2.25, "µm", 20)
    assert "solidity" in nearsets("measure", "a.tif", "a.zip", "--property", "solidity").out
    assert "cannot measure" in nearsets("measure", "a.tif", "a.zip", "--property", "x").error


def test_a_folder_gives_objects_and_counts_and_a_bad_file_stops_no_other(nearsets):
    for name in "abc":
        save(f"images/{name}.tif", LABELS)
    save("labels/a.geojson", LABELS)
    save("labels/b.png", 0 * LABELS)
    save("labels/c.png", LABELS[1:])
    save("images/d.tif", np.array([LABELS] * 2), axes="tyx")
    save("labels/d.tif", np.array([0 * LABELS, LABELS]))
    outcome = nearsets("measure", "images", "labels", "-o", "o.csv", "--images", "i.csv")
    assert "skipped" in outcome.error
    assert pd.read_csv("o.csv").area.tolist() == [4, 9, 4, 9]
    images = pd.read_csv("i.csv")
    assert images["count"].tolist() == [2, 0, 0, 2]
    np.testing.assert_array_equal(images.mean_area, [6.5, np.nan, np.nan, 6.5])
