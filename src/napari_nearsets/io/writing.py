"""Writing files whole or not at all, and never over an input."""

import math
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tifffile
from PIL import Image

from ..core.arrays import AnyArray, Floats, is_lazy
from ..core.boxes import READ_SIDE, blocks, read_box
from ..core.errors import InputError
from .reading import FilePath
from .sources import as_labels

LABEL_SUFFIXES = (".tif", ".tiff", ".png")
_LARGEST_PAGE = 2**26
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
    if target.exists() and any(Path(p).exists() and target.samefile(p) for p in inputs):
        raise InputError(f"{target} is an input. Choose another name for the output.")
    return target


@contextmanager
def replacing(path: FilePath, inputs: Iterable[FilePath] = ()) -> Iterator[Path]:
    """A temporary path with the same suffix, which becomes `path` if the block succeeds."""
    target = check_output(path, inputs)
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield draft
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)


def write_labels(path: FilePath, labels: AnyArray, *, inputs: Iterable[FilePath] = ()) -> None:
    """Save a label image as TIFF or PNG, in a type that holds its largest label."""
    suffix = check_output(path, inputs, suffixes=LABEL_SUFFIXES).suffix.lower()
    labels = as_labels(labels)
    largest = int(labels.max())
    if suffix == ".png" and (labels.ndim != 2 or largest > 65535):
        raise InputError("A PNG holds one plane with labels up to 65,535. End the name in .tif.")
    dtype = np.min_scalar_type(largest)
    with replacing(path) as draft:
        if suffix == ".png":
            Image.fromarray(np.asarray(labels.astype(dtype))).save(draft)
        else:
            _write_in_pieces(draft, labels, dtype)


def _write_in_pieces(path: Path, labels: AnyArray, dtype: np.dtype[Any]) -> None:
    """Page by page. Only a huge lazy plane is tiled, since ImageJ does not open tiles."""
    is_tiled = is_lazy(labels) and math.prod(labels.shape[-2:]) > _LARGEST_PAGE
    side = READ_SIDE if is_tiled else max(labels.shape[-2:])
    pieces = (read_box(labels, box)[(0,) * (labels.ndim - 2)] for box in blocks(labels.shape, side))
    tifffile.imwrite(
        path,
        (piece.astype(dtype) for piece in pieces),
        shape=labels.shape,
        dtype=dtype,
        tile=(side, side) if is_tiled else None,
        bigtiff=labels.size * dtype.itemsize >= 2**31,
        photometric="minisblack",
        compression="zlib",
    )


def write_maps(path: FilePath, values: Floats, names: Sequence[str]) -> None:
    """Save (..., rows, columns, maps) as a TIFF with a channel for each map."""
    maps = np.moveaxis(values, -1, -3).astype(np.float32)
    metadata = {"axes": "Q" * (maps.ndim - 3) + "CYX", "channels": list(names)}
    with replacing(path) as draft:
        tifffile.imwrite(draft, maps, photometric="minisblack", metadata=metadata)


def write_table(path: FilePath, table: pd.DataFrame, *, inputs: Iterable[FilePath] = ()) -> None:
    """Save a CSV in which Excel keeps accents, and takes no text for a formula."""
    safe = table.rename(columns=_as_text)
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].map(_as_text)
    with replacing(path, inputs) as draft:
        safe.to_csv(draft, index=False, encoding="utf-8-sig", errors="backslashreplace")


def _as_text(cell: object) -> object:
    if isinstance(cell, str | os.PathLike) and str(cell).startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
