"""What other programs mean by their files, where that is not what the bytes first suggest."""

import struct
from collections import Counter
from types import SimpleNamespace

import imagecodecs
import mrcfile
import numpy as np
import pydicom
import pytest
import roifile
import tifffile
from napari.components import ViewerModel
from npe2 import PluginManager

import napari_nearsets as ns
from napari_nearsets._viewer.reader import layers_in
from napari_nearsets._viewer.saving import write_labels_layer
from napari_nearsets.core.geometry import Geometry
from napari_nearsets.io.formats import nd2
from napari_nearsets.io.raster import Raster
from napari_nearsets.io.tiff_metadata import stated_by

BYTES = np.arange(240, dtype=np.uint8).reshape(12, 20)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def values_of(path):
    (band,) = ns.read_image(path).bands
    return band


def test_imagej_microns_with_tags_per_centimetre():
    tags = {"resolution": (40_000, 40_000), "resolutionunit": "centimeter", "metadata": None}
    tifffile.imwrite("a.tif", BYTES, description="ImageJ=1.51s\nunit=um\n", **tags)
    assert ns.read_image("a.tif").spacing == pytest.approx((0.25, 0.25))


@pytest.mark.parametrize("order", "<>")
def test_imagej_signed_values(order):
    signed = BYTES.astype(np.int16) * 200 - 24_000
    text = "ImageJ=1.54f\ncf=0\nc0=-32768.0\nc1=1.0\n"
    stored = (signed.astype(int) + 32_768).astype(np.uint16)
    tifffile.imwrite("a.tif", stored, description=text, metadata=None, byteorder=order)
    assert np.array_equal(values_of("a.tif"), signed)


def test_a_table_that_marks_its_ends_is_no_palette_but_a_few_colours_are():
    table = np.tile(257 * np.arange(256, dtype=np.uint16), (3, 1))
    table[2, 0], table[1:, -1] = 65_535, 0
    tifffile.imwrite("a.tif", BYTES, imagej=True, colormap=table)
    assert np.array_equal(values_of("a.tif"), BYTES)
    table[:] = 0
    table[:, :3] = 65_535 * np.eye(3)
    tifffile.imwrite("a.tif", BYTES % 3, imagej=True, colormap=table)
    assert ns.read_image("a.tif").kind == "colour"


@pytest.mark.parametrize(
    ("stated", "shown"), [("Mikron", "micrometer"), ("my steps", "pixel"), ("Schritt", "pixel")]
)
def test_any_unit_opens_in_the_viewer(stated, shown):
    tifffile.imwrite("a.tif", BYTES, imagej=True, resolution=(4, 4), metadata={"unit": stated})
    ((data, options, _),) = layers_in("a.tif")
    layer = ViewerModel().add_image(data, **options)
    assert (layer.scale[0], str(layer.units[0])) == (0.25, shown)


@pytest.mark.parametrize("is_legacy", [False, True])
def test_the_order_of_colours_in_nd2(is_legacy):
    file = SimpleNamespace(
        sizes={"Y": 2, "X": 2, "S": 3},
        attributes=SimpleNamespace(sequenceCount=1),
        read_frame=lambda _: np.full((2, 2, 3), (1, 2, 3)),
        metadata=None,
        experiment=[],
        dtype=np.uint8,
        is_legacy=is_legacy,
    )
    assert nd2._read(None, file, 0).array[0, 0].tolist() == ([1, 2, 3] if is_legacy else [3, 2, 1])


def test_the_time_step_of_an_nd2_that_states_none(public_data):
    geometry = ns.read_image(public_data / "formats/nd2/cluster.nd2").geometry
    assert geometry.time_step == pytest.approx(10.6, abs=0.2)


def test_a_line_scan_has_time_down_the_page():
    assert Raster(BYTES, "tx").arranged().axes == "yx"


@pytest.mark.parametrize(("flags", "dtype"), [(0, np.uint8), (1, np.int8)])
def test_imod_bytes_without_the_formats_stamps(flags, dtype, tmp_path):
    mrcfile.write("a.mrc", BYTES.view(np.int8))
    data = bytearray((tmp_path / "a.mrc").read_bytes())
    data[152:160], data[208:216] = b"IMOD" + struct.pack("<i", flags), bytes(8)
    (tmp_path / "a.mrc").write_bytes(data)
    assert np.array_equal(values_of("a.mrc"), BYTES.view(dtype))


@pytest.fixture
def scan(public_data):
    return pydicom.dcmread(public_data / "formats/dicom/MR_small.dcm")


def test_dicom_in_jpeg_ls_keeps_negative_values(scan):
    values = scan.pixel_array - 500
    scan.PixelData = pydicom.encaps.encapsulate(
        [bytes(imagecodecs.jpegls_encode(values.view("u2")))]
    )
    scan["PixelData"].VR, scan["PixelData"].is_undefined_length = "OB", True
    scan.file_meta.TransferSyntaxUID = pydicom.uid.JPEGLSLossless
    scan.save_as("a.dcm")
    assert np.array_equal(values_of("a.dcm"), values)


def test_dicom_frames_with_a_scale_each(scan):
    scan.NumberOfFrames, scan.PixelData = 2, np.full((2, 64, 64), 7, np.int16).tobytes()
    scan.PerFrameFunctionalGroupsSequence = [pydicom.Dataset(), pydicom.Dataset()]
    for group, slope in zip(scan.PerFrameFunctionalGroupsSequence, (1, 0.5), strict=True):
        (scale := pydicom.Dataset()).update({"RescaleSlope": slope, "RescaleIntercept": 0})
        group.PixelValueTransformationSequence = [scale]
    scan.save_as("a.dcm")
    assert values_of("a.dcm")[:, 0, 0].tolist() == [7, 3.5]


def test_a_spline_through_four_points_of_a_circle_is_nearly_that_circle():
    roi = roifile.ImagejRoi.frompoints(np.array([[50.0, 10], [90, 50], [50, 90], [10, 50]]))
    roi.roitype, roi.options = (
        roifile.ROI_TYPE.POLYGON,
        roi.options | roifile.ROI_OPTIONS.SPLINE_FIT,
    )
    roi.tofile("a.roi")
    area = ns.read_labels("a.roi", shape=(100, 100)).sum()
    assert area == pytest.approx(np.pi * 40**2, rel=0.04)


def test_saved_labels_say_that_they_are_labels():
    ns.write_labels("a.tif", BYTES // 100)
    assert layers_in("a.tif")[0][2] == "labels"
    layer = ViewerModel().add_labels(BYTES // 100)
    write_labels_layer("b.tif", *layer.as_layer_data_tuple()[:2])
    assert tifffile.imread("b.tif").dtype == np.uint32


def test_labels_keep_an_unnamed_depth_and_an_atomic_pixel():
    geometry = Geometry.of(3, None, (4e-10, 1e-10, 1e-10), "m")
    ns.write_labels("a.tif", np.stack([BYTES] * 5), geometry=geometry)
    again = ns.read_image("a.tif").geometry
    assert (again.spacing, again.unit) == (pytest.approx((0.4, 0.1, 0.1)), "nm")
    assert again.is_guessed


@pytest.mark.parametrize(
    ("shape", "axes", "expected"),
    [
        ((4, 8, 8), "tyx", (3, 0, 0)),
        ((4, 3, 8, 8), None, (8, 0, 0)),
        ((4, 3, 8, 8), "tzyx", (0, 2, 3)),
        ((4, 2, 8, 8), "tcyx", (0, 0, 3)),
    ],
)
def test_rois_have_a_plain_position_where_imagej_opens_a_plain_stack(shape, axes, expected):
    picture = ns.as_picture(np.zeros(shape), axes=axes)
    labels = np.zeros(picture.shape, np.uint8)
    labels[(2, 1)[: labels.ndim - 2]][2:5, 2:5] = 1
    ns.write_labels("a.zip", labels, geometry=picture.geometry)
    (roi,) = roifile.roiread("a.zip")
    assert (roi.position, roi.z_position, roi.t_position) == expected
    assert np.array_equal(ns.read_labels("a.zip", shape=labels.shape), labels)


def test_ome_zarr_is_not_written_with_time_second():
    with pytest.raises(ns.InputError, match="time first"):
        ns.write_labels("a.zarr", np.ones((2, 3, 4, 4), int), geometry=Geometry.of(4, "qtyx"))


def test_channels_open_in_the_colours_of_their_file(public_data):
    ((data, options, _),) = layers_in(str(public_data / "formats/nd2/example-multichannel.nd2"))
    bright_field, dapi, *_ = ViewerModel().add_image(data, **options)
    assert bright_field.colormap.colors[-1] == pytest.approx([1, 1, 1, 1])
    assert dapi.colormap.colors[-1] == pytest.approx([0, 0.2, 1, 1])


def test_raw_airyscan_in_a_czi_is_named_as_the_cause():
    from napari_nearsets.io.formats import czi

    planes = Counter({(("C", 0), ("H", k)): 64 for k in range(32)} | {(("C", 1), ("H", 0)): 64})
    file = SimpleNamespace(total_bounding_box=dict.fromkeys("XYCH"))
    with pytest.raises(ns.InputError, match="Airyscan"):
        czi._spans(file, czi._Stored(planes))


def test_micro_manager_gives_the_time_step_of_its_ome_xml():
    xml = (
        '<OME><Image><Pixels PhysicalSizeX="0.25" PhysicalSizeY="0.25" TimeIncrement="1500" '
        'TimeIncrementUnit="ms"><Channel Name="GFP"/></Pixels></Image></OME>'
    )
    series = SimpleNamespace(kind="mmstack", keyframe=None)
    spacing, unit, names = stated_by(SimpleNamespace(ome_metadata=xml, series=[series]), series)
    assert (spacing["x"], spacing["t"], unit, names) == (0.25, 1.5, "µm", ["GFP"])


def test_the_palette_of_an_lsm_is_only_a_display_colour():
    header = np.zeros((), tifffile.TIFF.CZ_LSMINFO)
    sizes = {"X": 20, "Y": 12, "Z": 1, "Channels": 1, "Time": 1}
    facts = {"MagicNumber": 0x0400494C, "StructureSize": header.nbytes}
    for name, value in (facts | {f"Dimension{axis}": n for axis, n in sizes.items()}).items():
        header[name] = value
    reds = np.outer([257, 0, 0], range(256)).astype(np.uint16)
    tags = [("CZ_LSMINFO", "B", header.nbytes, header.tobytes(), True)]
    with tifffile.TiffWriter("a.lsm") as file:
        file.write(BYTES, colormap=reds, extratags=tags, metadata=None)
        file.write(np.zeros((3, 4, 4), np.uint8), photometric="rgb", subfiletype=1, metadata=None)
    assert np.array_equal(values_of("a.lsm"), BYTES)


def test_an_ending_of_ours_chooses_the_writer_that_keeps_the_pixel_size():
    PluginManager.instance().discover()
    layer = ViewerModel().add_labels(BYTES, scale=(0.5, 0.5), units="µm")
    for name in ("a.labels.tif", "a.ome.tif"):
        layer.save(name)
        assert ns.read_image(name).spacing == (0.5, 0.5)


def test_labels_that_napari_saved_open_as_labels():
    PluginManager.instance().discover()
    ViewerModel().add_labels(BYTES // 64).save("a.tif", plugin="napari")
    tifffile.imwrite("counts.tif", BYTES.astype(np.int32) + 100)
    assert [layers_in(name)[0][2] for name in ("a.tif", "counts.tif")] == ["labels", "image"]
