"""Small files that claim to be enormous, each given to the command under a cap on memory."""

import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import tifffile
import zarr

GREY = np.random.default_rng(0).random((40, 60))
CAP_BYTES, CAP_SECONDS = 2**31, 120
CAPPED = f"""
import resource, sys
from napari_nearsets.cli import main
resource.setrlimit(resource.RLIMIT_DATA, ({CAP_BYTES}, {CAP_BYTES}))
for command in ("classes {{0}}", "evaluate {{0}} {{0}}", "compare {{0}} {{0}}"):
    for name in sys.argv[1:]:
        assert main(["--threads", "1", *command.format(name).split()]) == 1
"""


def png(path):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">IIBBBBB", 100_000, 100_000, 8, 2, 0, 0, 0)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT") + chunk(b"IEND"))


def tiff(side, **options):
    def save(path):
        tifffile.imwrite(path, GREY, metadata=None, **options)
        with tifffile.TiffFile(path, mode="r+") as opened:
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                opened.pages[0].tags[tag].overwrite(side, dtype=4)

    return save


def ome(planes):
    def save(path):
        tifffile.imwrite(path, GREY, ome=True)
        declared = tifffile.tiffcomment(path).replace('SizeZ="1"', f'SizeZ="{planes}"')
        tifffile.tiffcomment(path, declared)

    return save


def store(shape, chunks):
    return lambda path: zarr.create_array(path, shape=shape, chunks=chunks, dtype="u2")


CLAIMS = {
    "wide.png": (png, "as TIFF or zarr"),
    "wide.tif": (tiff(500_000, compression="zlib"), "far more than the file holds"),
    "hollow.tif": (tiff(30_000, compression="zlib"), "far more than the file holds"),
    "bare.tif": (tiff(30_000), "far more than the file holds"),
    "hollow.ome.tif": (ome(300_000), "planes are missing"),
    "deep.ome.tif": (ome(2_000_000_000), "save it as zarr"),
    "wide.zarr": (store((10**6, 10**6), (1000, 1000)), "Use a coarser level"),
    "deep.zarr": (store((10**5, 2000, 2000), (1, 1000, 1000)), "fewer planes"),
    "crumbs.zarr": (store((300_000, 300_000), (1, 1)), "in larger ones"),
    "lump.zarr": (store((200_000, 200_000), (200_000, 200_000)), "in small chunks"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_each_is_refused_in_one_line_that_says_what_to_change(tmp_path):
    for name, (save, _) in CLAIMS.items():
        save(tmp_path / name)
    command = [sys.executable, "-c", CAPPED, *CLAIMS]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=CAP_SECONDS)
    assert run.returncode == 0, run.stderr
    for line, (_, advice) in zip(run.stderr.splitlines(), [*CLAIMS.values()] * 3, strict=True):
        assert advice in line
