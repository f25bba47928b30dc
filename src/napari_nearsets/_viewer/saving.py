"""A writer for File ▸ Save Selected Layers, since napari's own drops the pixel size."""

from typing import Any

import numpy as np
import tifffile
from napari.utils.notifications import show_warning

from ..core.arrays import as_array
from ..io.reading import OUTLINE_SUFFIXES
from ..io.scenes import suffix_of
from ..io.writing import write_labels
from .calibration import axis_kinds, geometry_of


def write_labels_layer(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    labels = as_array(data[0] if attributes["multiscale"] else data)
    is_tiff = suffix_of(path) not in OUTLINE_SUFFIXES
    if is_tiff and labels.dtype.kind == "i" and labels.min() < 0:  # only napari allows them
        tifffile.imwrite(path, np.asarray(labels), photometric="minisblack")
        show_warning("These labels have negative values, so they were saved without a pixel size.")
        return [path]
    units = attributes["units"]
    kinds = axis_kinds(attributes["axis_labels"], units)
    to_world = np.asarray(attributes["affine"])[:-1, :-1] * attributes["scale"]
    geometry = geometry_of(kinds, np.linalg.norm(to_world, axis=0).tolist(), units)
    names = attributes["metadata"].get("label_names")
    write_labels(path, labels, geometry=geometry, names=names, dtype=np.uint32)
    return [path]
