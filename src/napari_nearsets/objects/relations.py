"""Objects within objects: each one's parent, the counts of children, and a cell's compartments."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.arrays import AnyArray
from ..core.boxes import Box, map_blocks, read_box
from ..core.picture import Picture
from ..io.sources import LabelsLike, as_labels
from .model import Objects, as_objects, series_columns


def related(labels: LabelsLike | Objects, picture: Picture) -> Objects:
    """Read the objects that others are related to. A region of one plane holds in every plane."""
    if isinstance(labels, Objects):
        return labels
    if len(picture.shape) > 2 and np.ndim(labels) == 2:  # type: ignore[arg-type]
        labels = np.broadcast_to(as_labels(labels, picture.shape[-2:]), picture.shape)
    objects = as_objects(labels, picture)
    # A label image that is all one value is a region that covers everything.
    return objects if (objects.source == 0).any() else replace(objects, background=0, is_mask=False)


def commonest_under(objects: Objects, others: AnyArray, *, with_zero: bool) -> pd.DataFrame:
    """Return a row for each object at each time point, with the `other` label that covers most."""
    series = series_columns(objects.geometry)

    def count(box: Box, padded: Box) -> pd.DataFrame:
        labels, under = read_box(objects.labels, box), read_box(others, box)
        both = (labels != 0) & ((under != 0) | with_zero)
        pairs = pd.DataFrame({"label": labels[both].astype(int), "other": under[both].astype(int)})
        time = {name: span.start for name, span in zip(series, box, strict=False)}
        return pairs.value_counts(sort=False).reset_index().assign(**time)

    counts = pd.concat(map_blocks(count, others.shape, lazy=True))
    counts = counts.groupby(["label", *series, "other"]).sum().reset_index()
    # At a tie, an object is within the other.
    best = counts.assign(count=2 * counts["count"] + (counts["other"] != 0))
    best = best.sort_values("count", ascending=False, kind="stable").drop(columns="count")
    return best.drop_duplicates(["label", *series])


def parents_of(children: Objects, parents: Objects) -> pd.DataFrame:
    """Give each child its `parent`, or 0, and the number of that one's children."""
    table = commonest_under(children, parents.labels, with_zero=True)
    table = table.rename(columns={"other": "parent"})
    families = table.groupby(["parent", *series_columns(children.geometry)])["label"]
    return table.assign(parent_children=families.transform("size") * (table["parent"] != 0))


def compartments(cells: Objects, nuclei: Objects) -> dict[str, Objects]:
    """Part each cell into what the nuclei cover and the rest. Both keep the cell's label."""
    is_covered = nuclei.labels != 0
    return {
        name: Objects(cells.labels * mask, cells.geometry)
        for name, mask in (("nucleus", is_covered), ("cytoplasm", ~is_covered))
    }
