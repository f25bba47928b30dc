"""Arrays that may be in memory (NumPy) or lazy (dask), treated alike."""

import math
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Bytes: TypeAlias = NDArray[np.uint8]
Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
AnyArray: TypeAlias = NDArray[Any]
"""A NumPy array, or a dask array, which has the same interface and is checked as if it were one."""

MAX_PIXELS = 10**11
"""The most pixels that one call works on. A stack may have more, if it is taken plane by plane."""
MAX_CHUNKS = 10**7


def as_array(data: Any) -> AnyArray:
    """Give a NumPy array for what is in memory and a dask array for the rest. Nothing is read."""
    # NumPy would take the coarsest level of napari's pyramid without a word.
    if isinstance(data, Sequence) and len(set(map(np.shape, data))) > 1:
        raise InputError("These arrays differ in shape. Of a pyramid, pass the level to use.")
    if hasattr(data, "dims") and hasattr(data, "data"):  # xarray wraps either kind.
        data = data.data
    if isinstance(data, np.ndarray) or not hasattr(data, "chunks"):
        return np.asarray(data)
    import dask.array

    if isinstance(data, dask.array.Array):
        return data  # type: ignore[no-any-return]
    check_chunk_count(data.shape, data.chunks)
    # Unless the array is inlined, each read costs time for every chunk that there is.
    return dask.array.from_array(data, chunks=data.chunks or "auto", name=False, inline_array=True)  # type: ignore[no-any-return]


def check_chunk_count(shape: Sequence[int], chunks: Sequence[int] | None) -> None:
    if chunks:
        counts = [-(-length // side) for length, side in zip(shape, chunks, strict=True)]
        advice = "Save it in larger ones, or use a part of it."
        check_fits(counts, MAX_CHUNKS, "one array", advice, "chunks")


def check_fits(
    shape: Sequence[int],
    limit: int = MAX_PIXELS,
    job: str = "one call",
    advice: str = "Use a coarser level, fewer planes, or a part of it.",
    cells: str = "pixels",
) -> None:
    """Refuse an image with more pixels than a job can take, before any work is spent on it."""
    if math.prod(shape) > limit:
        raise InputError(
            f"An image of {shape_text(shape)} {cells} is too large for {job}: the limit is "
            f"{limit:,} {cells}. {advice}"
        )


def is_lazy(array: AnyArray) -> bool:
    return not isinstance(array, np.ndarray)


def load(arrays: Sequence[AnyArray]) -> list[NDArray[Any]]:
    """Read arrays together, so that a chunk which they share is read once."""
    if not any(map(is_lazy, arrays)):
        return list(arrays)
    import dask

    # The callers are threads already, and a cluster that the user has open is not ours to use.
    return [np.asarray(array) for array in dask.compute(*arrays, scheduler="synchronous")]


def shape_text(shape: Sequence[int]) -> str:
    return " × ".join(f"{length:,}" for length in shape)


def with_room(labels: AnyArray) -> Integers:
    """Copy labels into memory, in a type that has room for many more of them."""
    return np.array(labels, labels.dtype if labels.dtype.itemsize >= 4 else np.int32)


@cache
def shipped_arrays(module: str, name: str) -> dict[str, NDArray[Any]]:
    """Read a file of fitted arrays, which lies beside a module of this package."""
    with (files(module.rpartition(".")[0]) / name).open("rb") as file, np.load(file) as arrays:
        return dict(arrays)


def correlation(a: Singles | Floats, b: Singles | Floats) -> float:
    """Give the cosine of the angle between two vectors, or 0 if one is all zeros."""
    return float(a @ b / (np.sqrt((a @ a) * (b @ b)) + 1e-9))
