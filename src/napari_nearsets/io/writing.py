"""Writing files whole or not at all, and never over an input."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tifffile
from numpy.typing import DTypeLike
from PIL import Image

from ..core.arrays import AnyArray, Floats, Singles, is_lazy
from ..core.errors import InputError
from ..core.geometry import Geometry
from ..core.progress import Progress, silent
from .failures import FilePath
from .label_files import shaped_tags, write_ome_zarr, write_tiff
from .reading import OUTLINE_SUFFIXES
from .scenes import split_scene
from .sources import as_labels
from .zarrs import ome_attributes

LABEL_SUFFIXES = (".tif", ".tiff", ".png", ".zarr", ".zip", ".geojson")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_output(
    path: FilePath, inputs: Iterable[FilePath] = (), *, suffixes: Sequence[str] = ()
) -> Path:
    """Refuse an output that cannot be written or is an input, before any work is spent on it."""
    target = Path(path)
    if suffixes and target.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {target}: end the name in {' or '.join(suffixes)}.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: there is no folder {target.parent}.")
    if target.exists():
        read = (split_scene(name)[0].resolve() for name in inputs)
        # A store is an input too if one of its levels or wells is.
        if any(one.exists() and any(map(target.samefile, (one, *one.parents))) for one in read):
            raise InputError(f"{target} is an input. Choose another name for the output.")
    if target.is_dir() and "image-label" not in ome_attributes(target):
        raise InputError(f"Cannot write {target}: it is a folder or an image. Choose another name.")
    return target


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Give a temporary path with the same suffix, which becomes `path` if the block succeeds."""
    target = check_output(path)
    draft, old = (target.with_name(f".{uuid.uuid4().hex}{target.suffix}") for _ in range(2))
    try:
        yield draft
        if draft.is_dir() and target.exists():  # A folder cannot be renamed over another.
            target.rename(old)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}.") from error
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        for spare in (draft, old):
            if spare.is_dir() and not spare.is_symlink():
                shutil.rmtree(spare, ignore_errors=True)
            else:
                spare.unlink(missing_ok=True)


def write_labels(
    path: FilePath,
    labels: AnyArray,
    *,
    geometry: Geometry | None = None,
    names: Mapping[int, str] | None = None,
    dtype: DTypeLike | None = None,
    inputs: Iterable[FilePath] = (),
    scheduler: Any = None,
    progress: Progress = silent,
) -> None:
    """Save a label image, in a type that holds its largest label.

    Parameters
    ----------
    path
        It ends in .tif (as ImageJ writes it), .ome.tif, .ome.zarr or .png. Or it is a file
        of outlines: a RoiSet for ImageJ in .zip, or .geojson for QuPath.
    labels
        An array. A lazy one is computed and written block by block.
    geometry
        The axes and calibration to save with it: `picture.geometry`. A PNG holds none.
    names
        What the labels stand for. They go in a TIFF's description, or an OME-Zarr's properties.
    dtype
        The least type for a TIFF. napari's own reader takes only 32 bits or more for labels.
    inputs
        Files that must not be overwritten.
    scheduler
        A `dask.distributed.Client` whose workers compute and write the blocks of an OME-Zarr.
        They must see the folder at the same path.
    progress
        Called with the share of the work that is done.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_labels(f"{folder}/cells.tif", np.eye(4, dtype=int), names={1: "cell"})
    """
    target = check_output(path, inputs, suffixes=LABEL_SUFFIXES)
    suffix, labels = target.suffix.lower(), as_labels(labels)
    if labels.ndim < 2 or (geometry and len(geometry.axes) != labels.ndim):
        axes = geometry.axes if geometry else "yx"
        raise InputError(f"Labels with {labels.ndim} axes do not fit the axes {axes!r}.")
    names = {int(label): name for label, name in (names or {}).items()}
    layout = geometry or Geometry.of(labels.ndim)
    with replacing(path) as draft:
        if suffix in OUTLINE_SUFFIXES:
            from .outlines import write_outlines  # scikit-image is slow to import.

            write_outlines(draft, labels, layout, progress)
        elif suffix == ".png":
            if labels.ndim != 2 or (labels := np.asarray(labels)).max() > 2**16 - 1:
                raise InputError(
                    "A PNG holds one plane with labels up to 65,535. End the name in .tif."
                )
            Image.fromarray(labels.astype(_stored_type(labels))).save(draft)
        elif suffix == ".zarr":
            dtype = _stored_type(labels, widest=8)
            write_ome_zarr(draft, labels, dtype, layout, names, scheduler, progress)
        else:
            is_ome = target.stem.lower().endswith(".ome")
            stored = np.promote_types(_stored_type(labels), dtype or np.uint8)
            write_tiff(draft, labels, stored, geometry, names, is_ome, progress)


def _stored_type(labels: AnyArray, widest: int = 4) -> np.dtype[Any]:
    """Choose the smallest type. Lazy labels keep their width, up to `widest` bytes.

    Finding their largest would compute them twice, but ImageJ opens no 64-bit TIFF.
    """
    if is_lazy(labels) and labels.dtype.itemsize <= widest:
        return np.dtype(f"u{labels.dtype.itemsize}")
    return np.min_scalar_type(int(labels.max()))


def write_maps(
    path: FilePath, values: Floats | Singles, names: Sequence[str], geometry: Geometry
) -> None:
    """Save (..., rows, columns, maps) as a TIFF with a channel for each map."""
    maps = np.moveaxis(values, -1, -3).astype(np.float32)
    tags = shaped_tags(geometry)
    about = tags["metadata"]
    about |= {"axes": f"{about['axes'][:-2]}CYX", "channels": list(names)}
    with replacing(path) as draft:
        tifffile.imwrite(draft, maps, photometric="minisblack", **tags)


def write_table(path: FilePath, table: pd.DataFrame) -> None:
    """Save a CSV in which Excel keeps accents, and takes no text for a formula."""
    safe = table.rename(columns=_as_text)
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].map(_as_text)
    with replacing(path) as draft:
        # pandas holds the GIL for each chunk, and a long one would stall the viewer.
        safe.to_csv(
            draft, index=False, encoding="utf-8-sig", errors="backslashreplace", chunksize=256
        )


def _as_text(cell: object) -> object:
    if isinstance(cell, str | os.PathLike) and str(cell).startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
