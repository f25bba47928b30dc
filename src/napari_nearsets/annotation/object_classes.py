"""Named classes of objects, such as mitotic and interphase, from a few examples of each."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import AnyArray, Floats, Singles
from ..core.boxes import bounding_box, box_at, grown
from ..core.exposure import Exposure
from ..core.image_kind import ImageKind
from ..core.picture import Picture
from ..core.progress import Progress, silent
from ..objects.description import ObjectDescription, describe_objects
from ..objects.measurements import classes_of
from ..objects.model import Objects, series_columns

_PRIOR_EXAMPLES = 3  # A probe's usual spread counts as much as so many examples do.
_MARGIN = 256
CLICKS = "clicked objects"
"""The name for the examples on an image that is being worked on."""


class Known(NamedTuple):
    """The examples of one image."""

    values: Singles
    """(examples, probes), in units of each probe's usual spread among objects of one kind."""
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class ObjectClasses:
    """Examples of each class, on the scale of the first image that had any."""

    kind: ImageKind
    exposure: Exposure
    examples: Mapping[str, Known] = field(default_factory=dict)

    @classmethod
    def for_images_like(cls, picture: Picture) -> "ObjectClasses":
        # Brightness may be what parts the classes, so a new image must not be stretched.
        return cls(ImageKind.of(picture), Exposure.of(picture).keeping_gain())

    @property
    def names(self) -> list[str]:
        return sorted({name for known in self.examples.values() for name in known.names})

    def describe(
        self, picture: Picture, objects: Objects, progress: Progress = silent
    ) -> ObjectDescription:
        picture = self.exposure.applied_to(self.kind.matched(picture))
        return describe_objects(picture, objects, progress=progress)

    def with_examples(
        self, image: str, description: ObjectDescription, named: Mapping[int, str]
    ) -> "ObjectClasses":
        """Replace an image's examples. They are `named` by their rows in the description."""
        rows = [row for row in named if description.present[row]]
        known = Known(_values(description)[rows].astype("f4"), tuple(named[row] for row in rows))
        return replace(self, examples={**self.examples, image: known})

    def with_image_renamed(self, old: str, new: str) -> "ObjectClasses":
        return replace(
            self, examples={new if it == old else it: known for it, known in self.examples.items()}
        )

    def classify(
        self, description: ObjectDescription, named: Mapping[int, str]
    ) -> list[str | None]:
        """Give each object the class to which it is nearest. Those that are `named` stay so.

        The distance to a class is that to its nearest example plus that to their mean. Each probe
        counts by how far it parts the classes, beside its spread within them.
        """
        from scipy.spatial.distance import cdist  # It is slow to import.

        known = [self.examples[image] for image in sorted(self.examples)]
        values = np.vstack([it.values for it in known])
        names, numbers = np.unique([name for it in known for name in it.names], return_inverse=True)
        means = np.array([values[numbers == k].mean(axis=0) for k in range(len(names))])
        within = ((values - means[numbers]) ** 2).sum(axis=0) + _PRIOR_EXAMPLES
        within /= len(values) - len(names) + _PRIOR_EXAMPLES
        between = means.var(axis=0) * len(names) / max(1, len(names) - 1)
        weights = np.sqrt(between / (between + within) / within)
        points = _values(description) * weights
        distances = cdist(points, means * weights)
        for k in range(len(names)):
            distances[:, k] += cdist(points, values[numbers == k] * weights).min(axis=1)
        nearest = zip(names[distances.argmin(axis=1)].tolist(), description.present, strict=True)
        return [named.get(row, name if seen else None) for row, (name, seen) in enumerate(nearest)]


def named_objects(
    description: ObjectDescription,
    objects: Objects,
    strokes: AnyArray | None = None,
    names: Mapping[int, str] | None = None,
) -> dict[int, str]:
    """Give the name of each row that the user has clicked, or painted in a label that has one."""
    named, grid = {}, description.grid
    if strokes is not None and names:
        under = classes_of(objects, strokes * np.isin(strokes, list(names)), names)
        keys = ["label", *series_columns(objects.geometry)]
        rows = grid.keys.reset_index().merge(under, on=keys)
        named = dict(zip(rows["index"].tolist(), rows["class"], strict=True))
    for position, name in objects.class_marks:
        if number := int(grid.numbers[position]):
            named[number - 1] = name
    return named


def class_names(names: Mapping[int, str], background: int | None) -> dict[int, str]:
    """Keep the names of strokes that stand for kinds of object, if there are several."""
    kept = {label: name for label, name in names.items() if label != background}
    kept = {label: name for label, name in kept.items() if name.casefold() != "background"}
    return kept if len(kept) > 1 else {}


def round_strokes(picture: Picture, strokes: AnyArray) -> tuple[Picture, AnyArray]:
    """Cut out the part of a large image that is searched for the objects under its strokes."""
    if not strokes.any():
        return picture[box_at([0] * strokes.ndim)], strokes[box_at([0] * strokes.ndim)]
    margins = [0] * picture.geometry.series_ndim + [_MARGIN] * picture.geometry.spatial_ndim
    box = grown(bounding_box(strokes != 0), margins, picture.shape)
    return picture[box], strokes[box]


def taught(
    classes: ObjectClasses | None,
    image: str,
    picture: Picture,
    objects: Objects,
    strokes: AnyArray | None = None,
    names: Mapping[int, str] | None = None,
) -> ObjectClasses:
    """Add the objects of an image that are clicked, or that lie under named strokes."""
    classes = classes or ObjectClasses.for_images_like(picture)
    description = classes.describe(picture, objects)
    named = named_objects(description, objects, strokes, names)
    return classes.with_examples(image, description, named)


def classified(classes: ObjectClasses, picture: Picture, objects: Objects) -> pd.DataFrame:
    """Return a row for each object at each time point, with its `class`."""
    description = classes.describe(picture, objects)
    found = classes.classify(description, named_objects(description, objects))
    return description.grid.keys.assign(**{"class": pd.Series(found, dtype=object)})


def _values(description: ObjectDescription) -> Floats:
    spreads = [min(it.probe.spread, 0.25 / it.weight) for it in description.columns]
    return np.asarray(description.table / spreads)
