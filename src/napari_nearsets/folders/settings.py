"""The settings of a job: one value with all that decides its result."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from importlib.metadata import version
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from ..annotation.classifier import Classifier
from ..annotation.fill import Fill
from ..annotation.finding import segmenter_for
from ..annotation.object_classes import ObjectClasses, class_names, classified
from ..annotation.propagation import Propagator
from ..annotation.segmenting import background_of, objects_in, with_classes
from ..core.arrays import AnyArray, Integers
from ..core.cache import fingerprint
from ..core.cluster import OTHER_WORKER
from ..core.errors import InputError
from ..core.picture import Channels, Picture
from ..core.progress import Progress, silent
from ..evaluation.expected_f1 import rated_objects
from ..io.cache import absolute
from ..io.sources import ImageLike, ImageOptions, LabelsLike, as_picture
from ..objects.learning import Finder, finder_for
from ..objects.linking import linked
from ..objects.marks import Lesson, lessons_in, marks_of, marks_on
from ..objects.measurements import Limits, measure_objects, outside_limits, with_relations
from ..objects.model import MOTHER, Objects
from ..objects.renewal import renew
from ..objects.seeding import cells_round
from ..objects.segmentation import Segmenter
from ..probes.selection import ProbeChoice, family_keys
from .related import ROLES, objects_from

_VERSION = version("napari-nearsets")  # It is read from the disk, which no stroke should wait for.

Value = TypeVar("Value")
Result = Literal["labels", "probabilities", "objects"]


@dataclass(frozen=True)
class Settings:
    """All that decides a result. A widget, a folder run and the command each take one of these.

    Parameters
    ----------
    channels, axes, spacing, unit, value_range
        As for `as_picture`. Objects are found in the `channels`, and measured in all.
    window, probes, plain
        As for `Propagator`.
    classifier
        One to label by, or to go on learning from.
    names
        What the labels of strokes stand for.
    background
        The label that is no object. By default it is the classifier's.
    diameter
        As for `segment_objects`.
    seeds, within, children
        Each is the name of a channel, whose objects are then found; a file of labels or outlines;
        or a folder of those, paired with the images by name. With `seeds` the objects are the
        cells round them, and the seeds are measured as their `nuclei`. See `measure`.
    ring
        As for `measure`.
    link
        Whether objects keep their labels through time, as by `link_objects`.
    limits
        The least and the greatest value that an object may have, or None, by the name of a column
        of `measure`. `{"touches_rim": (0, 0)}` leaves out those on the border.
    result
        What to make of each image: "labels", "probabilities" or "objects".
    options
        Any more options of `evaluate` or `measure`, for a job that calls it.

    Examples
    --------
    >>> settings = Settings(channels=["DAPI"], limits={"area": (20, None)}, result="objects")
    >>> settings.fingerprint == replace(settings, channels=["GFP"]).fingerprint
    False
    """

    channels: Channels | None = None
    axes: str | None = None
    spacing: Sequence[float] | float | None = None
    unit: str | None = None
    value_range: Any = None
    window: int | None = None
    probes: ProbeChoice = None
    plain: bool = True
    classifier: Classifier | None = None
    names: Mapping[int, str] = field(default_factory=dict)
    background: int | None = None
    limits: Limits = field(default_factory=dict)
    result: Result = "labels"
    options: Mapping[str, Any] = field(default_factory=dict)
    diameter: float | None = None
    seeds: str | None = None
    within: str | None = None
    children: str | None = None
    ring: float | None = None
    link: bool = False

    def __post_init__(self) -> None:
        for role in ROLES:  # A project must find them again from any working directory.
            if (source := getattr(self, role)) is not None:
                is_path = not isinstance(source, str | Integral) or (
                    os.sep in str(source) or Path(str(source)).exists()
                )
                object.__setattr__(self, role, str(absolute(source) if is_path else source))

    @classmethod
    def of(cls, **keywords: Any) -> "Settings":
        """Make settings of a call's keywords. Those that are no field become `options`."""
        known = {f.name: keywords.pop(f.name) for f in fields(cls) if f.name in keywords}
        for role in ROLES:
            if not isinstance(known.get(role), str | Integral | os.PathLike | None):
                raise InputError(f"For a folder, give `{role}` as a channel, a file or a folder.")
        for name in ("ignore", "baseline"):  # A cluster's workers have other working directories.
            if isinstance(path := keywords.get(name), str | os.PathLike):
                keywords[name] = absolute(path)
        return cls(**known, options=keywords)

    @cached_property
    def fingerprint(self) -> str:
        """Equal fingerprints promise equal results, with the probes that are registered now."""
        classifier = self.classifier and self.classifier.fingerprint
        plain = replace(self, classifier=None)
        return fingerprint(_VERSION, plain, classifier, family_keys(self.probes))

    def if_same(self, work: Callable[..., Value]) -> Callable[..., Value]:
        """Wrap work for another process, which refuses it if the settings differ there."""
        expected = self.fingerprint

        def checked(progress: Progress) -> Value:
            if replace(self).fingerprint != expected:
                raise InputError(OTHER_WORKER)
            return work(progress=progress)

        return checked

    @property
    def image_options(self) -> ImageOptions:
        return {
            "channels": self.channels,
            "axes": self.axes,
            "spacing": self.spacing,
            "unit": self.unit,
            "value_range": self.value_range,
        }

    def evaluating(self, has_references: bool) -> dict[str, Any]:
        """Return the keywords of `evaluate`. A baseline is only for those with references."""
        keywords = {**self.image_options, "window": self.window, "probes": self.probes}
        return keywords | dict(self.options) | ({} if has_references else {"baseline": None})

    def read(self, image: ImageLike) -> Picture:
        """Return an image with all its channels, as it is measured."""
        return as_picture(image, axes=self.axes, spacing=self.spacing, unit=self.unit)

    def chosen(self, picture: Picture) -> Picture:
        """Return the channels of a picture that are worked on."""
        return as_picture(picture, channels=self.channels, value_range=self.value_range)

    def propagator(self, picture: Picture) -> Propagator:
        return Propagator(picture, window=self.window, probes=self.probes, plain=self.plain)

    def fill(
        self,
        propagator: Propagator,
        strokes: LabelsLike,
        start: Classifier | None,
        name: str | os.PathLike[str],
        progress: Progress = silent,
    ) -> Fill:
        """Fill in by the classifier that has learned from `start` and an image's strokes."""
        name = os.fspath(name)
        while self.classifier and name in self.classifier.examples:
            name += "+"  # New strokes add to the loaded ones of that image, and replace none.
        fill = propagator.fill(
            strokes, mode="everywhere", start=start, name=name, progress=progress
        )
        return replace(fill, classifier=self.named(fill.classifier))

    def named(self, classifier: Classifier | None) -> Classifier | None:
        return classifier and classifier.named({**classifier.names, **self.names})

    def lessons(
        self, picture: Picture, strokes: AnyArray | None, known: Objects | None
    ) -> list[Lesson]:
        """Cut out what the user has marked on an image's chosen channels, to learn from."""
        marks = marks_on(known, marks_of(None, strokes))
        return [] if marks is None else lessons_in(self._matched(picture), marks)

    def finder(self, lessons: Sequence[Lesson], progress: Progress = silent) -> Finder:
        """Let the object network learn from some lessons, and from those of the classifier."""
        background = background_of(classifier := self.classifier, self.background, lessons)
        lessons = [*(classifier.all_lessons if classifier else ()), *lessons]
        return finder_for(lessons, background, classifier.finder if classifier else None, progress)

    def segmenter(
        self,
        picture: Picture,
        finder: Finder,
        fill: Fill | None = None,
        known: Objects | None = None,
    ) -> Segmenter:
        """Prepare the search for the objects in an image's chosen channels."""
        marks = marks_on(known, marks_of(None, fill.scribbles if fill else None))
        background = finder.background or background_of(self.classifier, self.background)
        return segmenter_for(self._matched(picture), finder, marks, fill, background)

    def find_objects(
        self,
        picture: Picture,
        finder: Finder,
        fill: Fill | None,
        accepted: AnyArray | None = None,
        known: Objects | None = None,
        taken: Collection[int] | Integers = (),
        progress: Progress = silent,
        whole: Picture | None = None,
    ) -> Objects:
        """Find the objects in the chosen channels: see `objects_in`, and `renew` for `known`.

        Any seeds are of the `whole` picture, with all its channels.
        """
        segmenter = self.segmenter(picture, finder, fill, known)
        if seeds := objects_from(self.seeds, whole or picture):
            cells = cells_round(seeds, segmenter, self.diameter, progress)
            fresh = Objects(cells, picture.geometry)
            return fresh if known is None else renew(known, fresh, taken)
        background = finder.background or background_of(self.classifier, self.background)
        find = partial(rated_objects, segmenter, self.diameter)
        fresh = objects_in(segmenter.picture, find, fill, background, accepted, progress)
        return fresh if known is None else renew(known, fresh, taken)

    def _matched(self, picture: Picture) -> Picture:
        return self.classifier.channels_of(picture) if self.classifier else picture

    @property
    def object_classes(self) -> ObjectClasses | None:
        return self.classifier.object_classes if self.classifier else None

    @property
    def class_names(self) -> dict[int, str]:
        """The labels of strokes that make the objects under them examples of a class."""
        if not (classifier := self.named(self.classifier)):
            return {}
        return class_names(classifier.names, self.background or classifier.background)

    def measured(
        self,
        objects: Objects,
        picture: Picture,
        fill: Fill | None = None,
        classes: ObjectClasses | None = None,
        table: pd.DataFrame | None = None,
    ) -> tuple[Objects, pd.DataFrame]:
        """Class and measure objects, and drop those beyond the limits. The user's own always stay.

        Without examples of several `classes`, a class is by the `fill`. A `table` is added to.
        """
        classes = classes or self.object_classes
        rows = classified(classes, picture, objects) if classes and classes.names[1:] else None
        if rows is None:
            objects = with_classes(objects, fill, self.background)
        else:
            first = rows.drop_duplicates("label").set_index("label")["class"]
            others = objects.features.drop(columns="class", errors="ignore")
            objects = replace(objects, features=others.join(first, how="outer"))
        table = measure_objects(objects, picture, ring=self.ring) if table is None else table
        table = table if rows is None else table.assign(**{"class": rows["class"]})
        related = (objects_from(it, picture) for it in (self.within, self.children, self.seeds))
        table = with_relations(table, objects, picture, *related)
        is_out = outside_limits(table, self.limits)
        if not is_out.any():
            return objects, table
        is_out &= ~table["label"].isin(objects.confirmed)
        # A label that goes on through time stays wherever it is within the limits.
        unwanted = np.setdiff1d(table["label"][is_out], table["label"][~is_out])
        return objects.without(unwanted), table[~is_out]

    def followed(self, objects: Objects, table: pd.DataFrame) -> tuple[Objects, pd.DataFrame]:
        """Link measured objects through time, if that is asked for and they have no mothers yet."""
        if not self.link or MOTHER in objects.features:
            return objects, table
        objects, tracks = linked(objects)
        table = table.merge(tracks, "left", ["label", *tracks.columns[1:-1]])
        table["label"] = table.pop("track")
        return objects, table.join(objects.features, on="label")
