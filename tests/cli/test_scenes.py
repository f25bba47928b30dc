from pathlib import Path

import numpy as np
import tifffile

import napari_nearsets as ns

Y, X = np.indices((48, 64))
DISC = np.hypot(Y - 18, X - 20) < 13
GREY = np.random.default_rng(0).normal(np.where(DISC, 180, 40), 5).astype(np.uint8)


def test_each_scene_and_store_of_a_folder_is_scored_past_a_damaged_file(nearsets):
    for folder in ("images", "labels/a.ome.tif"):
        Path(folder).mkdir(parents=True)
    with tifffile.TiffWriter("images/a.ome.tif") as tiff:
        for name in ("pH 7.0", "pH 7.4"):
            tiff.write(GREY, metadata={"Name": name})
            ns.write_labels(f"labels/a.ome.tif/{name}.png", DISC)
    ns.write_labels("images/b.ome.zarr", GREY)
    ns.write_labels("labels/b.ome.tif", DISC)
    Path("images/c.tif").write_bytes(Path("images/a.ome.tif").read_bytes()[:2000])
    ns.write_labels("labels/c.ome.zarr", DISC)
    done = nearsets("evaluate", "images", "labels", "-o", "scores.csv")
    assert "c.tif: it is incomplete" in done.error
    rows = Path("scores.csv").read_text(encoding="utf-8").splitlines()[1:]
    assert [Path(row.split(",")[0]).name for row in rows] == ["pH 7.0", "pH 7.4", "b.ome.zarr"]


def test_a_command_s_labels_keep_the_pixel_size(nearsets):
    tifffile.imwrite("a.tif", GREY, imagej=True, resolution=(4, 4), metadata={"unit": "um"})
    ns.write_labels("mask.png", DISC)
    for command in (["classes", "a.tif"], ["dilate", "a.tif", "mask.png"]):
        assert nearsets(*command, "-o", "labels.tif").status == 0
        assert ns.read_image("labels.tif").geometry == ns.read_image("a.tif").geometry
