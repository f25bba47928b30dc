"""What napari makes of a file through our reader. A viewer's model needs no window."""

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from npe2 import PluginManager, PluginManifest
from PIL import ExifTags, Image

import napari_nearsets as ns
from napari_nearsets._viewer.reader import get_reader
from napari_nearsets.core.geometry import Geometry
from napari_nearsets.io.reading import IMAGE_SUFFIXES, OUTLINE_SUFFIXES

STACK = np.random.default_rng(0).integers(250, size=(2, 32, 48), dtype=np.uint8)


def opened(path):
    PluginManager.instance().discover()
    return ViewerModel().open(path, plugin="napari-nearsets")


def test_it_takes_what_the_command_takes_but_no_plain_folder(tmp_path):
    (reader,) = PluginManifest.from_distribution("napari-nearsets").contributions.readers
    suffixes = {*IMAGE_SUFFIXES, *OUTLINE_SUFFIXES, ".zarr"}
    assert {pattern[1:] for pattern in reader.filename_patterns} == suffixes
    assert get_reader(str(tmp_path)) is None


def test_a_turned_photograph_lies_as_the_command_reads_it(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(STACK[0]).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(opened(tmp_path / "a.png")[0].data, np.rot90(STACK[0], -1))


def test_each_scene_and_channel_is_a_calibrated_layer(tmp_path):
    about = {"axes": "CYX", "PhysicalSizeX": 0.5, "Channel": {"Name": ["DAPI", "GFP"]}}
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        for name in ("left", "right"):
            tiff.write(STACK, metadata=about | {"Name": name})
    layers = opened(tmp_path / "a.ome.tif")
    assert [at.name for at in layers if at.visible] == ["a left DAPI", "a left GFP"]
    assert (layers[3].name, tuple(layers[3].scale)) == ("a right GFP", (0.5, 0.5))
    assert np.array_equal(layers[3].data, STACK[1])


@pytest.mark.parametrize("channels", [1, 2])
def test_a_large_image_shows_the_levels_in_its_file(tmp_path, monkeypatch, channels):
    monkeypatch.setattr("napari_nearsets._viewer.opening.LARGEST_PLANE", 500)
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(STACK[:channels], subifds=1, tile=(16, 16), metadata={"axes": "CYX"})
        tiff.write(~STACK[:channels, ::2, ::2], subfiletype=1, tile=(16, 16))
    layer = opened(tmp_path / "a.ome.tif")[0]
    assert np.array_equal(layer.data[1], ~STACK[0, ::2, ::2])


def test_a_store_of_labels_is_a_labels_layer(tmp_path):
    ns.write_labels(tmp_path / "a.ome.zarr", STACK, geometry=Geometry.of(3, "zyx", (3, 1, 1), "Å"))
    (layer,) = opened(tmp_path / "a.ome.zarr")
    assert (type(layer).__name__, layer.name, tuple(layer.scale)) == ("Labels", "a", (3, 1, 1))
