"""Image and label files, read the way that their authors saw them."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..core.arrays import AnyArray
from ..core.errors import InputError
from ..core.intensity import full_scale
from ..core.picture import Kind, Picture, picture_from_bands
from .failures import FilePath as FilePath
from .failures import naming_the_file
from .photos import mode_and_orientation as mode_and_orientation
from .raster import Raster
from .scenes import IMAGE_SUFFIXES as IMAGE_SUFFIXES
from .scenes import chosen, open_scenes, split_scene, suffix_of
from .tiffs import TIFF_SUFFIXES, NoStack, stacked

OUTLINE_SUFFIXES = (".zip", ".roi", ".geojson")


def read_image(
    path: FilePath, *, scene: str | int | None = None, reduce_to: int | None = None
) -> Picture:
    """Read an image upright and at its full depth, with its axes, spacing and channel names.

    Parameters
    ----------
    path
        A file or a zarr store. Stores, slides and large files are read lazily.
    scene
        Of a file with several images, the name of one (see `scene_names`), or its number from 0.
        It may instead follow the path, as in "slide.czi/Scene 2".
    reduce_to
        Allows a smaller version that the file offers, if both its sides are at least so long.

    Returns
    -------
    Picture

    Examples
    --------
    >>> import tempfile
    >>> from napari_nearsets import write_labels
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = f"{folder.name}/a.tif"
    >>> write_labels(path, np.eye(4, dtype=int), names={1: "cell"})
    >>> read_image(path).shape
    (4, 4)
    >>> folder.cleanup()
    """
    with naming_the_file(path):
        finest, *coarser = _rasters(path, scene, reduce_to=reduce_to, every_level=bool(reduce_to))
        fitting = [
            raster
            for raster in coarser
            if min(raster.array.shape[raster.axes.index(axis)] for axis in "yx") >= (reduce_to or 0)
        ]
        return _picture([finest, *fitting][-1])


def read_levels(path: FilePath, *, scene: str | int | None = None) -> list[Picture]:
    """Read each level of an image's pyramid. Most files have one.

    Parameters
    ----------
    path, scene
        As for `read_image`.

    Returns
    -------
    list of Picture
        The finest first.

    Examples
    --------
    >>> import tempfile
    >>> from napari_nearsets import write_labels
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = f"{folder.name}/a.tif"
    >>> write_labels(path, np.eye(4, dtype=int), names={1: "cell"})
    >>> len(read_levels(path))
    1
    >>> folder.cleanup()
    """
    with naming_the_file(path):
        return list(map(_picture, _rasters(path, scene, every_level=True)))


def read_labels(
    path: FilePath, *, scene: str | int | None = None, shape: tuple[int, ...] | None = None
) -> AnyArray:
    """Read a label image, or the labels that an OME-Zarr image holds.

    A palette keeps its indices. True colours are numbered, and 0 is black, or else white.

    Parameters
    ----------
    path, scene
        As for `read_image`.
    shape
        The image's shape, into which outlines from ImageJ (.roi, .zip) or QuPath (.geojson) are
        drawn.

    Returns
    -------
    array
        A dask array for a store or a large file.

    Examples
    --------
    >>> import tempfile
    >>> from napari_nearsets import write_labels
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = f"{folder.name}/a.tif"
    >>> write_labels(path, np.eye(4, dtype=int), names={1: "cell"})
    >>> int(read_labels(path).sum())
    4
    >>> folder.cleanup()
    """
    with naming_the_file(path):
        if suffix_of(path) in OUTLINE_SUFFIXES:
            from .outlines import read_outlines  # scikit-image is slow to import.

            return read_outlines(Path(path), None if shape is None else tuple(shape))
        (raster,) = _rasters(path, scene, as_labels=True)
        if raster.axes == "yxc" and suffix_of(path) in TIFF_SUFFIXES:
            return np.moveaxis(raster.array, -1, 0)  # tifffile calls a first axis channels.
        if raster.axes[-1] == "c":
            raise InputError("it has several channels; save the one with the labels by itself")
        return _numbered(_picture(raster).loaded()) if raster.axes[-1] == "s" else raster.array


def _rasters(
    path: FilePath,
    scene: str | int | None,
    *,
    as_labels: bool = False,
    reduce_to: int | None = None,
    every_level: bool = False,
) -> list[Raster]:
    file, name = split_scene(path)
    scene = name if scene is None else scene
    with open_scenes(file, as_labels, reduce_to) as scenes:
        if scene is None and len(scenes) > 1 and suffix_of(file) in TIFF_SUFFIXES:
            with suppress(NoStack):
                return [stacked(list(scenes.values()), "q").arranged()]
        levels = chosen(scenes, scene, file).levels
        return [read().arranged() for read in levels[: None if every_level else 1]]


def _picture(raster: Raster) -> Picture:
    bands, last = _bands(raster), raster.axes[-1]
    alpha = bands.pop() if last == "s" and len(bands) in (2, 4) else None
    kind: Kind = "channels" if last == "c" else "colour"
    names = [*map(str, raster.channel_names)]
    picture = picture_from_bands(bands, kind, raster.geometry, alpha=alpha, names=names)
    picture = replace(picture, channel_colours=tuple(raster.colours))
    return picture._loading_by(partial(_bands, raster, True)) if raster.read_all else picture


def _bands(raster: Raster, in_memory: bool = False) -> list[AnyArray]:
    array = raster.read_all() if in_memory and raster.read_all else raster.array
    return [array[..., k] for k in range(array.shape[-1])] if raster.axes[-1] in "cs" else [array]


def _numbered(picture: Picture) -> AnyArray:
    shown = np.ones(picture.shape, bool) if picture.alpha is None else picture.alpha != 0
    if picture.kind == "grey":
        return np.where(shown, picture.bands[0], 0)
    codes = np.zeros(picture.shape, np.int64)
    for band in picture.bands:
        values = band if band.dtype.kind == "u" else np.unique(band, return_inverse=True)[1]
        codes = codes * (int(values.max()) + 1) + values.reshape(picture.shape)
    for background in (0, full_scale(picture.bands[0].dtype)):
        is_background = shown & np.all([band == background for band in picture.bands], axis=0)
        if is_background.any() or not shown.all():
            shown &= ~is_background
            break
    labels = np.zeros(picture.shape, np.uint32)
    labels[shown] = np.unique(codes[shown], return_inverse=True)[1] + 1
    return labels
