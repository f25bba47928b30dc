"""Axes, spacing and channel names come from files, and go back into them with labels."""

import dask.array
import numpy as np
import pytest
import tifffile
import zarr

import napari_nearsets as ns
from napari_nearsets._viewer.reader import layers_in
from napari_nearsets.core.geometry import Geometry
from napari_nearsets.io.writing import write_maps

STACK = np.random.default_rng(0).integers(4000, size=(2, 5, 12, 14), dtype=np.uint16)
GEOMETRIES = [
    Geometry.of(2, None, (0.25, 0.5), "µm"),
    Geometry.of(3, "zyx", (11.4, 2.5, 2.5), "Å"),
    Geometry.of(3, "tyx", (0.5, 0.5), "mm", 2.5),
    Geometry.of(3, "qyx", (0.5, 0.5), "nm"),
    Geometry.of(4, "tzyx", (2, 0.25, 0.25), "µm", 10),
    Geometry.of(3, "zyx", (10, 1, 1)),
]


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.ome.zarr"])
@pytest.mark.parametrize("geometry", GEOMETRIES, ids=lambda at: f"{at.axes} {at.unit}")
def test_labels_keep_their_geometry(tmp_path, name, geometry):
    labels = STACK[(0,) * (4 - len(geometry.axes))].astype(int) * 99
    ns.write_labels(tmp_path / name, labels, geometry=geometry)
    assert np.array_equal(np.asarray(ns.read_labels(tmp_path / name)), labels)
    found = ns.read_image(tmp_path / name).geometry
    axes = geometry.axes.replace("q", "t") if name == "a.ome.tif" else geometry.axes
    assert (found.axes, found.unit, found.time_step) == (axes, geometry.unit, geometry.time_step)
    assert found.spacing == pytest.approx(geometry.spacing)


def test_the_calibration_is_where_imagej_looks(tmp_path):
    ns.write_labels(tmp_path / "a.tif", STACK, geometry=GEOMETRIES[4])
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        about = tiff.imagej_metadata
        assert (tiff.series[0].axes, tiff.pages.first.resolution) == ("TZYX", (4, 4))
    assert (about["unit"], about["spacing"], about["finterval"]) == ("um", 2, 10)


def test_a_stack_that_does_not_say_what_it_is_stays_a_guess(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", STACK[0], resolution=(2e4, 4e4), resolutionunit="centimeter"
    )
    geometry = ns.read_image(tmp_path / "a.tif").geometry
    assert (geometry.is_guessed, geometry.unit) == (True, "µm")
    assert geometry.spacing == pytest.approx((0.25, 0.25, 0.5))
    ns.write_labels(tmp_path / "b.tif", STACK[0], geometry=geometry)
    again = ns.read_image(tmp_path / "b.tif").geometry
    assert (again, again.is_guessed) == (geometry, True)


def test_a_screen_s_resolution_is_no_calibration(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK[0, 0], resolution=(72, 72), resolutionunit="inch")
    assert ns.read_image(tmp_path / "a.tif").unit is None


def test_ome_axes_are_put_in_order_and_its_units_made_one(tmp_path):
    about = {"axes": "ZTYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 900}
    about |= {"PhysicalSizeZUnit": "nm", "TimeIncrement": 2, "TimeIncrementUnit": "min"}
    tifffile.imwrite(tmp_path / "a.ome.tif", STACK, metadata=about)
    picture = ns.read_image(tmp_path / "a.ome.tif")
    assert picture.geometry == Geometry.of(4, "tzyx", (0.9, 0.5, 0.5), "µm", 120)
    assert np.array_equal(picture.bands[0], STACK.swapaxes(0, 1))


@pytest.mark.parametrize(
    "options",
    [
        {"ome": True, "metadata": {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}},
        {"imagej": True, "metadata": {"axes": "CYX", "Labels": ["DAPI", "GFP"]}},
    ],
)
def test_channels_keep_their_names(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", STACK[:, 0], **options)
    assert ns.read_image(tmp_path / "a.tif").channel_names == ("DAPI", "GFP")


@pytest.mark.parametrize("geometry", [None, Geometry.of(3), Geometry.of(3, "zyx")])
@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
def test_a_stack_one_pixel_wide_is_written(tmp_path, name, geometry):
    ns.write_labels(tmp_path / name, STACK[0, ..., :1], geometry=geometry)
    assert np.array_equal(np.asarray(ns.read_labels(tmp_path / name)), STACK[0, ..., :1])


def test_lazy_labels_are_computed_once_and_get_a_pyramid(tmp_path):
    labels, calls = np.arange(30 * 2100, dtype=np.int32).reshape(30, 2100), []
    blocks = dask.array.from_array(labels, chunks=(16, 700))
    lazy = blocks.map_blocks(lambda block: calls.append(1) or block, meta=labels[:0, :0])
    ns.write_labels(tmp_path / "a.ome.zarr", lazy, geometry=GEOMETRIES[0])
    assert len(calls) == 6
    group = zarr.open_group(tmp_path / "a.ome.zarr", mode="r")
    assert np.array_equal(group["2"], labels[::4, ::4])
    assert ns.read_levels(tmp_path / "a.ome.zarr")[2].spacing == (1, 2)


def test_a_cluster_writes_a_store_from_a_store(tmp_path):
    distributed = pytest.importorskip("distributed")
    ns.write_labels(tmp_path / "a.zarr", STACK)
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        ns.write_labels(tmp_path / "b.zarr", ns.read_labels(tmp_path / "a.zarr"), scheduler=client)
    assert np.array_equal(np.asarray(ns.read_labels(tmp_path / "b.zarr")), STACK)


def test_a_store_replaces_labels_but_no_image_or_input(tmp_path):
    for labels in (STACK, STACK[0]):
        ns.write_labels(tmp_path / "a.zarr", labels)
    assert ns.read_labels(tmp_path / "a.zarr").shape == STACK[0].shape
    with pytest.raises(ns.InputError, match="is an input"):
        ns.write_labels(tmp_path / "a.zarr", STACK, inputs=[tmp_path / "a.zarr/0"])
    zarr.save_array(tmp_path / "b.zarr", STACK)
    with pytest.raises(ns.InputError, match="a folder or an image"):
        ns.write_labels(tmp_path / "b.zarr", STACK)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.zarr", "b.zarr"]


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.ome.zarr"])
@pytest.mark.parametrize("geometry", [None, Geometry.of(2, spacing=(2, 2), unit="µm")])
def test_label_names_come_back(tmp_path, name, geometry):
    names = {1: 'a "µ" = <b> &amp; {c}\n', 7: "noyau"}
    ns.write_labels(tmp_path / name, np.eye(4, dtype=np.uint8), geometry=geometry, names=names)
    assert ns.read_label_names(tmp_path / name) == names
    ((_, options, kind),) = layers_in(str(tmp_path / name))
    assert (kind, options["metadata"]["label_names"]) == ("labels", names)
    ns.write_labels(tmp_path / name, np.eye(4, dtype=np.uint8), geometry=geometry)
    assert ns.read_label_names(tmp_path / name) == {}


def test_maps_keep_their_calibration_and_names(tmp_path):
    geometry = Geometry.of(4, "tzyx", (3, 0.5, 0.25), "µm", 7)
    write_maps(tmp_path / "a.tif", np.ones((2, 3, 8, 9, 2)), ["cell", "wall"], geometry)
    picture = ns.read_image(tmp_path / "a.tif")
    assert (picture.geometry, picture.channel_names) == (geometry, ("cell", "wall"))
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert tiff.pages.first.get_resolution(tifffile.RESUNIT.MICROMETER) == (4, 2)
