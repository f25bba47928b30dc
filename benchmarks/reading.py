"""`read_image` beside each format's own reader, which gives the pixels and the metadata."""

import tempfile
from pathlib import Path

import liffile
import mrcfile
import nd2
import nibabel
import numpy as np
import pydicom
import tifffile
import zarr
from PIL import Image
from pylibCZIrw import czi

import napari_nearsets as ns

from .support.data import photograph
from .support.report import main, race


def bare_czi(path):
    with czi.open_czi(str(path)) as file:
        planes = np.ndindex(*(file.total_bounding_box[axis][1] for axis in "TZC"))
        pixels = [file.read(plane=dict(zip("TZC", at, strict=True))) for at in planes]
        return np.stack(pixels), file.metadata


def bare_nd2(path):
    with nd2.ND2File(path) as file:
        return file.asarray(), file.metadata


def bare_lif(path):
    with liffile.LifFile(path) as file:
        return file.images[0].asarray(), file.images[0].coords


BARE = {
    ".czi": bare_czi,
    ".nd2": bare_nd2,
    ".lif": bare_lif,
    ".dcm": lambda path: pydicom.dcmread(path).pixel_array,
    ".nii": lambda path: np.asarray(nibabel.load(path, mmap=False).dataobj),
    ".zarr": lambda path: zarr.open_group(path, mode="r")["0"][...],
    **dict.fromkeys((".mrc", ".map"), mrcfile.read),
    **dict.fromkeys((".tif", ".tiff", ".svs"), tifffile.imread),
    **dict.fromkeys((".png", ".jpg"), lambda path: np.asarray(Image.open(path))),
}
REAL = (
    "czi/LLS7_small.czi",
    "nd2/cluster.nd2",
    "lif/PR2729_frameOrderCombinedScanTypes.lif",
    "mrc/EMD-3001.map",
    "nifti/functional.nii",
    "dicom/MR_small.dcm",
    "imagej_tiff/multi_m.tiff",
    "svs/sample.svs",
    "ome_zarr/5d_dataset_v4.ome.zarr",
)


def written(folder):
    """A volume of 64 MB in each format that has a writer, a photograph, and a slide."""
    volume = np.random.default_rng(0).integers(400, 464, (32, 1024, 1024), np.uint16)
    tifffile.imwrite(folder / "imagej.tif", volume, imagej=True, metadata={"axes": "ZYX"})
    tifffile.imwrite(folder / "zlib.ome.tif", volume, compression="zlib", metadata={"axes": "ZYX"})
    slide = {"tile": (256, 256), "compression": "jpeg", "description": "Aperio |MPP = 0.5"}
    tifffile.imwrite(folder / "slide.svs", photograph(4000, 6000), metadata=None, **slide)
    ns.write_labels(folder / "volume.ome.zarr", volume)
    mrcfile.write(folder / "volume.mrc", volume)
    nibabel.save(nibabel.Nifti1Image(volume.T, np.eye(4)), folder / "volume.nii")
    with czi.create_czi(str(folder / "volume.czi")) as file:
        for z, plane in enumerate(volume):
            file.write(plane[..., None], plane={"Z": z})
    about = pydicom.Dataset()
    about.set_pixel_data(volume, "MONOCHROME2", 16)
    about.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    about.save_as(folder / "volume.dcm", enforce_file_format=True)
    for name in ("photograph.png", "photograph.jpg"):
        Image.fromarray(photograph(2000, 3000)).save(folder / name, compress_level=1)
    return sorted(folder.iterdir())


def compared(path):
    entrants = {
        "ours": lambda: ns.read_image(path).loaded(),
        "bare": lambda: BARE[path.suffix](path),
    }
    ours, bare = race(entrants, rounds=15).values()
    return ours / bare


def speed(data):
    with tempfile.TemporaryDirectory() as folder:
        kinds = {
            "large files of ten kinds": written(Path(folder)),
            "small real files of nine kinds": [data / "formats" / name for name in REAL],
        }
        for kind, paths in kinds.items():
            ratios = {path.name: compared(path) for path in paths}
            print(ratios)
            least, median, most = np.percentile([*ratios.values()], [0, 50, 100])
            row = {"time over the bare reader's": kind, "least": least, "median": median}
            yield row | {"most": most}


if __name__ == "__main__":
    main(__file__, __doc__, speed)
