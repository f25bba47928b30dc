"""Files and stores that hold several images or levels, and images spread over several files."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr

import napari_nearsets as ns

STACK = np.random.default_rng(0).integers(100, 4000, (3, 64, 80), np.uint16)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def listed(folder="."):
    return [path.as_posix() for path in ns.images_in(folder)]


def write_series(path, planes):
    with tifffile.TiffWriter(path) as tiff:
        for name, plane in planes:
            tiff.write(plane, metadata={"Name": name})


def write_image(path, plane=STACK[0]):
    group = zarr.open_group(path, mode="w", zarr_format=2)
    group["0"] = plane
    axes = [{"name": name, "type": "space"} for name in "yx"]
    group.attrs["multiscales"] = [{"axes": axes, "datasets": [{"path": "0"}]}]


def test_a_series_is_chosen_by_name_or_number_and_none_is_dropped():
    write_series("a.ome.tif", [("left", STACK[0]), ("../right", STACK[1, :9])])
    assert listed() == ["a.ome.tif/_right", "a.ome.tif/left"]
    assert ns.scene_names("a.ome.tif") == ["left", "_right"]
    for picture in (ns.read_image("a.ome.tif", scene=1), ns.as_picture("a.ome.tif/_right")):
        assert np.array_equal(picture.bands[0], STACK[1, :9])
    with pytest.raises(ns.InputError, match="holds 2 images; name one of left, _right"):
        ns.read_image("a.ome.tif")
    with pytest.raises(ns.InputError, match="has no image 'top'"):
        ns.read_image("a.ome.tif", scene="top")
    with pytest.raises(ns.InputError, match="is an input"):
        ns.write_labels("a.ome.tif", STACK, inputs=["a.ome.tif/left"])


def test_series_of_one_name_are_told_apart():
    write_series("a.ome.tif", [("well", STACK[0]), ("Well", STACK[1])])
    assert ns.scene_names("a.ome.tif") == ["0 well", "1 Well"]


@pytest.mark.parametrize("companion", [False, True])
def test_a_set_of_ome_tiffs_is_one_image_and_needs_all_its_files(companion):
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="z{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(3)
    )
    image = (
        '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint16" SizeX="80" '
        f'SizeY="64" SizeZ="3" SizeC="1" SizeT="1"><Channel ID="Channel:0:0"/>{planes}'
        "</Pixels></Image>"
    )
    Path("z.companion.ome").write_text(f'<?xml version="1.0"?><OME UUID="urn:uuid:9">{image}</OME>')
    for z, plane in enumerate(STACK):
        body = '<BinaryOnly MetadataFile="z.companion.ome"/>' if companion else image
        ome = f'<?xml version="1.0"?><OME UUID="urn:uuid:{z}">{body}</OME>'
        tifffile.imwrite(f"z{z}.ome.tif", plane, description=ome, metadata=None)
    assert listed() == ["z0.ome.tif"]
    assert np.array_equal(ns.read_image("z0.ome.tif").bands[0], STACK)
    Path("z1.ome.tif").unlink()
    with pytest.raises(ns.InputError, match=r"missing.*z1\.ome\.tif"):
        ns.read_image("z0.ome.tif")


def test_stores_of_every_layout_and_name_are_images():
    write_image("embryo")
    zarr.open_group("raw.zarr", zarr_format=2).attrs["bioformats2raw.layout"] = 3
    write_image("raw.zarr/0")
    wells = ["A/1", "B/2"]
    plate = zarr.open_group("plate.zarr", zarr_format=2)
    plate.attrs["plate"] = {"wells": [{"path": well} for well in wells]}
    for well, plane in zip(wells, STACK, strict=False):
        plate.create_group(well).attrs["well"] = {"images": [{"path": "0"}]}
        write_image(f"plate.zarr/{well}/0", plane)
    assert listed() == ["embryo", "plate.zarr/A/1/0", "plate.zarr/B/2/0", "raw.zarr"]
    assert listed("plate.zarr") == listed()[1:3]
    assert [ns.read_image(path).shape for path in listed()] == [(64, 80)] * 4
    assert np.array_equal(ns.read_image("plate.zarr", scene="B/2/0").loaded().bands[0], STACK[1])


def test_the_index_holds_scenes_and_stores_and_notices_a_changed_chunk():
    Path("images").mkdir()
    write_series("images/a.ome.tif", [("left", STACK[0]), ("right", STACK[1])])
    write_image("images/b.zarr", STACK[2])
    index = ns.FolderIndex("images")
    assert index.update().read == 3
    assert Path(index.query("images/a.ome.tif/right")["path"][0]).name == "right"
    assert index.update().read == 0
    zarr.open_array("images/b.zarr/0")[:9] = 0
    assert index.update().read == 1


def test_a_pyramid_opens_lazily_with_its_levels():
    with tifffile.TiffWriter("a.ome.tif") as tiff:
        about = {"axes": "CYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
        options = {"tile": (32, 32), "compression": "zlib", "photometric": "minisblack"}
        tiff.write(STACK, subifds=1, metadata=about, **options)
        tiff.write(STACK[:, ::2, ::2], subfiletype=1, **options)
    fine, coarse = ns.read_levels("a.ome.tif")
    assert (fine.is_lazy, fine.spacing, coarse.spacing) == (True, (0.5, 0.5), (1, 1))
    assert np.array_equal(fine.loaded().bands, STACK)
    assert np.array_equal(coarse.loaded().bands, STACK[:, ::2, ::2])
    assert ns.read_image("a.ome.tif", reduce_to=32).shape == coarse.shape


@pytest.mark.parametrize("options", [{"byteorder": ">"}, {"compression": "zlib"}])
def test_a_large_tiff_is_lazy(monkeypatch, options):
    monkeypatch.setattr("napari_nearsets.io.lazy.LARGEST_IN_MEMORY", 1000)
    tifffile.imwrite("a.tif", STACK, imagej=True, metadata={"axes": "ZYX"}, **options)
    picture = ns.read_image("a.tif")
    assert picture.is_lazy
    assert np.array_equal(picture.loaded().bands[0], STACK)


@pytest.mark.parametrize("orientation", [1, 6])
def test_loading_a_lazy_file_whole_gives_what_its_blocks_give(tmp_path, monkeypatch, orientation):
    monkeypatch.setattr("napari_nearsets.io.lazy.LARGEST_IN_MEMORY", 0)
    planes = np.random.default_rng(0).integers(0, 255, (2, 20, 30, 3), np.uint8)
    for plane in planes:  # Appending makes each page a series, and those are stacked.
        tags = [(274, "H", 1, orientation, True)]
        tifffile.imwrite(tmp_path / "pages.tif", plane, append=True, extratags=tags)
    tifffile.imwrite(tmp_path / "one.tif", planes, extratags=tags)
    for name in ("pages.tif", "one.tif"):
        picture = ns.read_image(tmp_path / name)
        assert picture.is_lazy
        assert picture.shape == ((2, 20, 30) if orientation == 1 else (2, 30, 20))
        np.testing.assert_array_equal(picture.loaded().bands, np.array(picture.bands))
