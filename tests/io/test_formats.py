"""Files that microscopes wrote, and the same formats written here by their own libraries."""

import pickle
import shutil
import struct
import sys
from functools import partial

import mrcfile
import nibabel
import numpy as np
import pydicom
import pytest

import napari_nearsets as ns

VOLUME = np.random.default_rng(0).integers(4000, size=(5, 12, 14), dtype=np.uint16)

# Axes, shape, spacing, unit, and the number of bands with the last one's name.
REAL = {
    "czi/tiles.czi": ("yx", (512, 510), (0.8303,) * 2, "µm", 2, "T PMT"),
    "czi/LLS7_small.czi": ("tzyx", (2, 3, 64, 64), (0.145,) * 3, "µm", 2, "LatticeLightsheet 2-T2"),
    "czi/RGB-multichannel.czi": ("yx", (81, 147), (2.9585,) * 2, "µm", 21, "Pol_75 blue"),
    "czi/S3_1Pos_2Mosaic_T1_Z1_CH1.czi/TR2": ("yx", (237, 352), (1.6, 1.6), "µm", 1, "DAPI"),
    "nd2/cluster.nd2": (
        "tzyx",
        (3, 10, 31, 38),
        (0.5, 0.1678, 0.1678),
        "µm",
        2,
        "FM 4-64/2% CHAPS",
    ),
    "nd2/example-multichannel.nd2": ("yx", (256, 256), (0.3234,) * 2, "µm", 4, "TRITC BP"),
    "nd2/example-timelapse.nd2": ("tyx", (53, 64, 64), (0.325,) * 2, "µm", 1, "GFP 488 nm"),
    "lif/PR2729_frameOrderCombinedScanTypes.lif": (
        "tqzyx",
        (2, 4, 3, 64, 64),
        (6.228, 3.968, 3.968),
        "µm",
        2,
        "Red",
    ),
    "lif/LeicaLASX_wavelength-sweep_example.lif/0": (
        "yx",
        (64, 64),
        (0.1048,) * 2,
        "µm",
        20,
        "740 nm",
    ),
    "lif/LeicaLASX_xz-plane_example.lif/x-z-t": (
        "tyx",
        (10, 128, 128),
        (0.1984,) * 2,
        "µm",
        1,
        None,
    ),
    "lif/LeicaLASX_xz-plane_example.lif/x-z-y": (
        "zyx",
        (64, 38, 128),
        (0.2728, 0.2701, 0.2728),
        "µm",
        1,
        None,
    ),
    "mrc/EMD-3001.map": ("zyx", (73, 25, 43), (0.45875, 0.3925, 0.44825), "Å", 1, None),
    "nifti/functional.nii": ("tzyx", (20, 3, 21, 17), (8, 4, 4), "mm", 1, None),
    "nifti/example_nifti2.nii.gz": ("tzyx", (2, 12, 20, 32), (2.2, 2, 2), "mm", 1, None),
    "dicom/MR_small.dcm": ("yx", (64, 64), (0.3125,) * 2, "mm", 1, None),
    "dicom/sm_image.dcm": ("yx", (50, 50), (0.000499,) * 2, "mm", 3, None),
    "svs/sample.svs": ("yx", (2967, 2220), (0.499,) * 2, "µm", 3, None),
    "ome_tiff/input11.ome.tiff/5": ("yx", (5, 5), (0.65,) * 2, "µm", 4, "3"),
    "ome_tiff/master/multifile-Z1.ome.tiff": ("zyx", (5, 24, 18), (1, 1, 1), None, 1, None),
    "ome_zarr/plate_ones_mip.zarr": ("yx", (1080, 1280), (0.1625,) * 2, "µm", 2, "some-label-2"),
    "ome_zarr/input9.zarr": ("zyx", (2, 100, 100), (1, 1, 1), "µm", 1, None),
    "imagej_tiff/multi_m.tiff": ("tzyx", (2, 3, 169, 169), (0.125, 0.1242, 0.1242), "µm", 2, "1"),
    "imagej_tiff/image2.tif": ("yx", (200, 200), (0.3459,) * 2, "µm", 6, "RS8"),
}


def read_lazily(monkeypatch, path):
    """As if it were large, and in another process."""
    with monkeypatch.context() as patch:
        patch.setattr("napari_nearsets.io.lazy.LARGEST_IN_MEMORY", 0)
        picture = ns.read_image(path)
    return pickle.loads(pytest.importorskip("cloudpickle").dumps(picture))


@pytest.mark.parametrize("name", REAL)
def test_a_real_file_gives_what_it_holds_at_once_or_lazily(public_data, monkeypatch, name):
    axes, shape, spacing, unit, bands, last = REAL[name]
    picture = ns.read_image(public_data / "formats" / name)
    assert (picture.axes, picture.shape, picture.unit) == (axes, shape, unit)
    assert picture.spacing == pytest.approx(spacing, rel=1e-3)
    assert (len(picture.bands), (None, *picture.channel_names)[-1]) == (bands, last)
    lazy = read_lazily(monkeypatch, public_data / "formats" / name)
    assert lazy.is_lazy or name.endswith((".gz", "MR_small.dcm"))
    part = np.s_[..., 1::3, 2:40]
    np.testing.assert_array_equal(lazy[part].loaded().bands, picture[part].loaded().bands)


def test_real_pixels_are_those_of_each_format_s_reader(public_data):
    import liffile
    import nd2

    def bands(name):
        return np.array(ns.read_image(public_data / "formats" / name).bands)

    name = "nd2/cluster.nd2"
    assert np.array_equal(
        np.moveaxis(bands(name), 0, 2), nd2.imread(public_data / "formats" / name)
    )
    name = "lif/PR2729_frameOrderCombinedScanTypes.lif"
    assert np.array_equal(
        np.moveaxis(bands(name), 0, 3), liffile.imread(public_data / "formats" / name)
    )
    tiles = pydicom.dcmread(public_data / "formats/dicom/sm_image.dcm").pixel_array
    assert np.array_equal(np.dstack(bands("dicom/sm_image.dcm"))[10:20, 20:30], tiles[7])
    organoids = ns.read_labels(public_data / "formats/ome_zarr/plate_ones_mip.zarr")
    assert np.unique(np.asarray(organoids)).tolist() == [0, 1, 2, 3]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "kind", ["czi", "nd2", "lif", "mrc", "nifti", "dicom", "svs", "imagej_tiff"]
)
def test_a_real_file_that_is_cut_short_or_misnamed_is_refused(public_data, tmp_path, kind):
    for source in (public_data / "formats" / kind).iterdir():
        content, copy = source.read_bytes(), tmp_path / source.name
        for damaged in (content[: len(content) // 2], b"Not an image. " * 200):
            copy.write_bytes(damaged)
            with pytest.raises(ns.InputError, match=f"^Cannot read .*{copy.name}[^\n]*$"):
                [ns.read_image(image).loaded() for image in ns.images_in(copy)]


def new_czi(path):
    from pylibCZIrw import czi

    return czi.create_czi(str(path))


def write_czi(path):
    with new_czi(path) as file:
        for scene, z in np.ndindex(2, 5):
            plane = VOLUME[z, :, :, None] + scene
            file.write(plane, plane={"Z": z}, scene=scene, location=(100 * scene, -7))
        file.write_metadata(channel_names={0: "GFP"}, scale_x=5e-7, scale_y=5e-7, scale_z=2e-6)


def write_mrc(path):
    mrcfile.write(path, VOLUME, voxel_size=(0.5, 0.5, 2))


def write_nifti(path):
    nibabel.save(nibabel.Nifti1Image(VOLUME.T, np.diag([0.5, 0.5, 2, 1])), path)


def write_dicom(path, photometric="MONOCHROME2", pixels=VOLUME, **tags):
    about = pydicom.Dataset()
    about.set_pixel_data(pixels, photometric, 12)
    about.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    about.update({"PixelSpacing": [0.5, 0.5], "SpacingBetweenSlices": 2, **tags})
    about.save_as(path, enforce_file_format=True)


WRITERS = {"a.czi": write_czi, "a.mrc": write_mrc, "a.nii": write_nifti, "a.dcm": write_dicom}


@pytest.mark.parametrize("name", WRITERS)
def test_a_written_volume_comes_back_and_half_of_it_is_refused(tmp_path, monkeypatch, name):
    WRITERS[name](tmp_path / name)
    first = ns.images_in(tmp_path)[0]
    for picture in (ns.read_image(first), read_lazily(monkeypatch, first).loaded()):
        assert np.array_equal(picture.bands[0], VOLUME)
        assert picture.spacing == pytest.approx((2, 0.5, 0.5))
    content = (tmp_path / name).read_bytes()
    (cut := tmp_path / f"cut {name}").write_bytes(content[: len(content) // 2])
    with pytest.raises(ns.InputError, match=f"Cannot read .*cut {name}"):
        ns.read_image(cut)


def test_dicom_is_known_without_a_suffix_and_read_in_its_own_units(tmp_path):
    write_dicom(tmp_path / "IM0001", RescaleSlope=2, RescaleIntercept=-1000)
    assert np.array_equal(ns.read_image(tmp_path / "IM0001").bands[0], VOLUME * 2.0 - 1000)
    write_dicom(tmp_path / "film.dcm", "MONOCHROME1")
    assert np.array_equal(ns.read_image(tmp_path / "film.dcm").bands[0], 4095 - VOLUME)


def test_czi_scenes_have_their_own_planes_and_a_missing_one_is_not_black(tmp_path):
    planes = [range(5), range(2), (0, 1, 3), range(2)]
    with new_czi(path := tmp_path / "a.czi") as file:
        for scene, depths in enumerate(planes):
            for z in depths:
                file.write(VOLUME[z, :, :, None], (1000 * scene, 0), {"Z": z}, scene=scene)
        file.write(VOLUME[0, :, :, None], (3000, VOLUME.shape[1]), {"Z": 0}, scene=3)
    assert np.array_equal(ns.read_image(path, scene=1).bands[0], VOLUME[:2])
    for scene, problem in ((2, "1 of its 4 planes"), (3, "1 of its 2 planes")):
        with pytest.raises(ns.InputError, match=f"a.czi: {problem} are missing"):
            ns.read_image(path, scene=scene)


@pytest.mark.parametrize("step", [2, 3])
def test_a_czi_pyramid_gives_its_levels(tmp_path, monkeypatch, step):
    fine, coarse = (
        np.random.default_rng(0).integers(1, 255, (k * 40, k * 50, 1), np.uint8) for k in (step, 1)
    )
    with new_czi(path := tmp_path / "a.czi") as file:
        file.write(fine)
        file.write(coarse)
        file.write_metadata(scale_x=5e-7, scale_y=5e-7)
    content = path.read_bytes()  # the writer makes no levels, so the second tile is stretched
    for axis, size in ((b"Y", 40), (b"X", 50)):
        entry = partial(struct.pack, "<4siifi", axis, 0)
        content = content.replace(entry(size, 0, size), entry(size * step, 0, size))
    path.write_bytes(content)
    for _ in ("in memory", "lazily"):
        levels = ns.read_levels(path)
        for level, pixels, size in zip(levels, (fine, coarse), (0.5, step / 2), strict=True):
            assert np.array_equal(level.loaded().bands[0], pixels[..., 0])
            assert level.spacing == pytest.approx((size, size))
        monkeypatch.setattr("napari_nearsets.io.lazy.LARGEST_IN_MEMORY", 0)


def test_a_folder_of_dicom_slices_is_a_volume_unless_it_has_a_gap(tmp_path, monkeypatch):
    def write(name, z, **tags):
        place = {
            "ImagePositionPatient": [7, 3 * z, 0],
            "ImageOrientationPatient": [1, 0, 0, 0, 0, -1],
        }
        write_dicom(tmp_path / name, pixels=VOLUME[z], **place, **tags)

    for name, z in zip("abcde", (3, 0, 4, 1, 2), strict=True):
        write(name, z, RescaleSlope=1, RescaleIntercept=-z)
    for picture in (ns.read_image(tmp_path), read_lazily(monkeypatch, tmp_path).loaded()):
        assert np.array_equal(picture.bands[0], VOLUME - np.arange(5.0)[:, None, None])
        assert (picture.axes, picture.spacing, picture.unit) == ("zyx", (3, 0.5, 0.5), "mm")
    for spoil, problem in (
        ((tmp_path / "e").unlink, "missing after d"),
        (lambda: write("f", 0), "in one place"),
        (lambda: write("f", 2, SeriesInstanceUID="1.2"), "2 DICOM series"),
    ):
        spoil()
        with pytest.raises(ns.InputError, match=problem):
            ns.read_image(tmp_path)


def test_a_missing_reader_is_named_and_the_index_tries_again_once_it_is_there(
    tmp_path, monkeypatch
):
    write_mrc(tmp_path / "a.mrc")
    shutil.copy(tmp_path / "a.mrc", tmp_path / "b.mrc")
    index = ns.FolderIndex(tmp_path)
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "napari_nearsets.io.formats.mrc", raising=False)
        patch.setitem(sys.modules, "mrcfile", None)
        index.update()
    assert ["napari-nearsets[formats]" in reason for reason in index.skipped.values()] == [True] * 2
    index.update()
    assert not index.skipped
