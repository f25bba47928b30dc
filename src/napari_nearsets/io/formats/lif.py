"""Leica LIF, through liffile. The tiles of a mosaic are a series, and wavelengths are channels."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import liffile

from ...core.errors import InputError
from ..failures import cut_short
from ..lazy import is_large, lazy_array
from ..raster import Raster, Scene

_AXES = {"T": "t", "Z": "z", "C": "c", "Y": "y", "X": "x", "S": "s"}


@contextmanager
def scenes(path: Path) -> Iterator[list[Scene]]:
    with liffile.LifFile(path) as file:
        yield [Scene(one.path, [partial(_read, path, one, k)]) for k, one in enumerate(file.images)]


def _read(path: Path, image: Any, number: int) -> Raster:
    if image.is_flim:
        raise InputError("photon arrival times (FLIM) are not read; export an image of them")
    try:
        block = image.memory_block
    except KeyError:
        raise cut_short("it ends before this image's pixels") from None
    if block.offset + block.size > path.stat().st_size:
        raise cut_short("it ends before this image's last pixel")
    letters, coordinates = dict(_AXES), image.coords
    names = [
        channel.get("LUTName") for channel in image.xml_element.iterfind("Data/Image/*/Channels/*")
    ]
    names = names if "C" in image.dims else []
    spectrum = next((name for name in "λΛ" if name in coordinates), None)
    if spectrum and not {"C", "S"} & set(image.dims):
        letters[spectrum], names = (
            "c",
            [f"{metres * 1e9:.4g} nm" for metres in coordinates[spectrum]],
        )
    axes = "".join(letters.get(name, "q") for name in image.dims)
    spacing = {
        _AXES[name]: float(places[1] - places[0]) * (1 if name == "T" else 1e6)
        for name, places in coordinates.items()
        if name in "TZYX" and len(places) > 1
    }
    if is_large(image.shape, image.dtype):
        array = lazy_array(path, partial(_mapped, number=number), image, axes)
    else:
        array = image.asarray()
    return Raster(array, axes, spacing, "µm", names)


def _mapped(path: Path, number: int) -> Any:
    with liffile.LifFile(path) as file:
        image = file.images[number]
        # liffile puts colours in order in place, so those are mapped as a copy.
        return image.asarray(out="memmap", mode="c" if "S" in image.dims else "r")
