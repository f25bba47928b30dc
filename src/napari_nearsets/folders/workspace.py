"""A folder that is being annotated: what the user has made for each image, and what it teaches."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from ..annotation.classifier import Classifier, checked, load_classifier
from ..annotation.object_classes import ObjectClasses, round_strokes, taught
from ..annotation.storage import SUFFIX
from ..core.arrays import check_fits
from ..core.cache import Cache, fingerprint
from ..core.errors import InputError
from ..core.picture import Picture
from ..core.progress import Progress, each, silent
from ..io.sources import as_labels
from ..io.stamps import stamp_of
from ..objects.blockwise import busiest_block
from ..objects.learning import Finder
from ..objects.marks import Lesson
from .pairing import images_of
from .partners import with_partners
from .project import Project, read_json, write_json
from .records import digest_of
from .related import ROLES as RELATED
from .settings import Settings
from .work import NOTES, Work, notes_on, wait_for_saving

ROLES = ("strokes", "accepted", "objects", "proposed")
"""Accepted labels are no strokes. For the proposed objects, see `Objects.proposed`."""
_LARGEST = 2**27  # Each role is held in memory and saved whole, up to so many pixels.
_NOT_STORED = ("classifier", "names", "options")


class ChangedImage(InputError):
    """An image is no longer the one that its annotations were made for."""


class Workspace(Project):
    """A project whose inputs are images, with the user's work in `output/annotations`."""

    def __init__(self, folder: Path, output: Path, leave_out: Collection[Path] = ()) -> None:
        super().__init__(folder, output, images_of(folder, output, leave_out))
        self._annotations, self._cache = output / "annotations", Cache()
        annotated = self._annotated()
        # A folder of 0.2.0 has no record, and only the names of its files to go by.
        if annotated and not self.about().get("has_work"):
            if not (present := list(filter(self.annotations, self.files))):
                raise InputError(f"The annotations in {output} are not of {folder}'s images.")
            for name in present:
                self.take_in(name)
        self.orphans = [name for name in annotated if not self._follow(name)]
        """The images that have annotations, but are no longer in the folder."""

    def list_again(self) -> None:
        """Take on the images that have come since the folder was opened."""
        self.files = {**self.files, **images_of(self.folder, self.output)}

    def paths(self, name: str) -> dict[str, Path]:
        """Return where each role of an image's work is saved."""
        paths = {role: self._annotations / f"{name}.{role}.tif" for role in ROLES}
        return paths | {NOTES: self._annotations / f"{name}.objects.json"}

    def annotations(self, name: str) -> dict[str, Path]:
        """Return those of the `paths` that exist."""
        return {role: path for role, path in self.paths(name).items() if path.exists()}

    def check_unchanged(self, name: str) -> None:
        if self.annotations(name) and self.is_replaced(name):
            raise ChangedImage(
                f"{name} has changed since it was annotated. If its annotations still fit, open it "
                f"in Annotate and say so. If not, delete them from {self._annotations}."
            )

    def stored(self, name: str, picture: Picture) -> Work:
        """Read the work that is saved for an image."""
        wait_for_saving()
        self.check_unchanged(name)
        paths = self.annotations(name)
        notes = read_json(paths.pop(NOTES)) if NOTES in paths else {}
        arrays = {role: as_labels(path, picture.shape, role) for role, path in paths.items()}
        return Work({role: np.asarray(labels, np.uint32) for role, labels in arrays.items()}, notes)

    def to_show(self, name: str, picture: Picture, settings: Settings, stored: Work) -> Work:
        """Return an image's work with every role, and with the objects that were last counted."""
        advice = "Paint on a smaller image: Label all takes this one too."
        check_fits(picture.shape, _LARGEST, "painting in a folder", advice)
        arrays, notes = dict(stored.arrays), stored.notes
        record, objects = self.records.get(f"{name}.objects"), stored.objects(picture.geometry)
        output = self.output / record.notes.get("path", f"{name}.objects.tif")
        is_as_counted = record.notes.get("replaces") == self.objects_digest(name)
        is_of_it = "image" not in record.notes or record.notes["image"] == self.digest(name)
        if output.exists() and is_of_it and (objects is None or is_as_counted):
            with suppress(InputError):  # A result that has no record may be of anything.
                arrays["objects"] = np.asarray(as_labels(output, picture.shape), np.uint32)
                arrays["proposed"], notes = arrays["objects"].copy(), {}
            if record.tables:
                table = record.tables["objects"].drop_duplicates("label").set_index("label")
                notes = notes_on(table, found_with=record.notes.get("found_with"))
            notes = {**notes, **notes_on(pd.DataFrame(), classes=stored.notes.get("classes"))}
        elif objects and settings.limits:
            objects = self.partners(settings, self.files[name]).measured(objects, picture)[0]
            assert objects.proposed is not None
            arrays |= {"objects": objects.source, "proposed": objects.proposed}
        blank = partial(np.zeros, picture.shape, np.uint32)
        return Work({role: arrays[role] if role in arrays else blank() for role in ROLES}, notes)

    def partners(self, settings: Settings, image: Path) -> Settings:
        return with_partners(settings, self.folder, image, self._cache)

    def objects_digest(self, name: str) -> str:
        paths = self.paths(name)
        return fingerprint([digest_of(paths[role]) for role in ("objects", NOTES)])

    def found_with(self, settings: Settings) -> Callable[[Picture], list[str]]:
        """Return what gives two fingerprints for an image: of its pixels, and of everything.

        They stand for what decides the objects that are found, in whatever words it is said.
        """
        wait_for_saving()
        strokes = sorted(filter(None, (digest_of(self.paths(n)["strokes"]) for n in self.files)))
        lessons = sorted(lesson.key for lesson in self.lessons(settings))
        # The size of a pixel only matters to measurements.
        rest = replace(
            settings, result="objects", channels=None, axes=None, spacing=None, unit=None
        )

        def of(picture: Picture) -> list[str]:
            pixels = _pixels_key(settings, picture)
            return [pixels, fingerprint(pixels, rest.fingerprint, strokes, lessons)]

        return of

    def saved_settings(self, chosen_only: bool = False) -> Settings:
        """Read those that the user chose in the viewer, or else those of the last run."""
        about = self.about()
        stored = about.get("chosen") or ({} if chosen_only else about.get("last_run", {}))
        file = stored.pop("classifier", None)
        return Settings(
            **stored,
            classifier=file and load_classifier(self.records.folder / Path(file).name),
            names=self.names(),
        )

    def save_settings(self, settings: Settings, title: str = "chosen") -> None:
        """Keep settings as "chosen" or as those of the "last_run", with any classifier."""
        stored: dict[str, Any] = {
            f.name: getattr(settings, f.name) for f in fields(settings) if f.name not in _NOT_STORED
        }
        self.remember()
        if classifier := settings.classifier:
            stored["classifier"] = classifier.fingerprint + SUFFIX
            if not (path := self.records.folder / stored["classifier"]).exists():
                classifier.save(path)
        self.remember(**{title: stored})

    def names(self) -> dict[int, str]:
        names = read_json(self._annotations / "names.json")
        return {int(label): str(name) for label, name in names.items()}

    def save_names(self, names: Mapping[int, str]) -> None:
        """Change the names of these labels, and leave those that another viewer has given."""
        path = self._annotations / "names.json"
        with self.locked("writing"):
            every = read_json(path) | {str(label): name for label, name in names.items()}
            write_json(path, {label: name for label, name in every.items() if name})

    def classifier(
        self, settings: Settings, without: str | None = None, progress: Progress = silent
    ) -> Classifier | None:
        """Learn from the saved strokes. The order in which they were painted changes nothing."""
        wait_for_saving()
        digests = {name: digest_of(self.paths(name)["strokes"]) for name in self.files}
        counts = {
            name: self._cache.get(digest, partial(self._count_labels, name))
            for name, digest in digests.items()
            if digest and name != without
        }
        # As in `learn`, the image with the most labels sets the scale.
        painted = sorted(filter(counts.get, counts), key=lambda name: -counts[name])
        learning = _for_learning(settings)
        classifier, key = settings.classifier, learning.fingerprint
        for name, _ in each(painted, progress):
            key = fingerprint(key, name, digests[name], self.digest(name))
            classifier = self._cache.get(key, partial(self._learn, learning, classifier, name))
        return settings.named(classifier)

    def lessons(self, settings: Settings, progress: Progress = silent) -> list[Lesson]:
        """Gather the saved strokes and corrections of all images, for the object network."""
        wait_for_saving()
        lessons, learning = [], _for_learning(settings)
        for name, _ in each(self.files, progress):
            if digests := {role: digest_of(path) for role, path in self.annotations(name).items()}:
                key = fingerprint(learning.fingerprint, self.digest(name), digests)
                lessons += self._cache.get(key, partial(self._lessons_of, learning, name))
        return lessons

    def class_marks(self) -> dict[str, Any]:
        """Return the examples of classes that were clicked, for each image that has any."""
        wait_for_saving()
        paths = {name: self.paths(name)[NOTES] for name in self.files}
        notes = {name: read_json(path) for name, path in paths.items() if path.exists()}
        return {name: noted["classes"] for name, noted in notes.items() if "classes" in noted}

    def object_classes(
        self, settings: Settings, finder: Callable[[], Finder], progress: Progress = silent
    ) -> ObjectClasses | None:
        """Gather the objects of all images that are clicked, or that lie under named strokes."""
        classes, names = (
            settings.object_classes,
            settings.class_names,
        )
        key, clicked = fingerprint(classes, names, settings.image_options), self.class_marks()

        def add(name: str) -> ObjectClasses:
            work = self.stored(name, picture := settings.read(self.files[name]))
            objects, strokes = work.objects(picture.geometry), work.arrays.get("strokes")
            if objects is None:
                if strokes is None:
                    return classes or ObjectClasses.for_images_like(picture)
                picture, strokes = round_strokes(picture, strokes * np.isin(strokes, list(names)))
                objects = settings.segmenter(settings.chosen(picture), finder()).objects()
            return taught(classes, f"{name} of a project", picture, objects, strokes, names)

        for name, _ in each(sorted(self.files), progress):
            if name in clicked or (names and self.paths(name)["strokes"].exists()):
                digests = list(map(digest_of, self.annotations(name).values()))
                key = fingerprint(key, self.digest(name), digests)
                with suppress(InputError):  # The user is told why when that image is labelled.
                    classes = self._cache.get(key, partial(add, name))
        return classes

    def all_classes(self, settings: Settings) -> ObjectClasses | None:
        """Give the `object_classes` as a run with these settings would have them."""
        learned = replace(settings, classifier=self.classifier(settings))
        return self.object_classes(learned, lambda: learned.finder(self.lessons(settings)))

    def least_sure(
        self, settings: Settings, among: Iterable[str], progress: Progress = silent
    ) -> str:
        """Of those without annotations, name the image with the highest mean uncertainty."""
        classifier = self.classifier(settings, None, progress)
        if classifier is None:
            raise InputError("Paint strokes in two labels first, or load a classifier.")
        key = replace(settings, classifier=checked(classifier)).fingerprint

        def uncertainty(name: str) -> float:
            """Of a large image, one block counts. One that cannot be labelled comes last."""
            try:
                picture = classifier.prepare(settings.chosen(settings.read(self.files[name])))
                return float(classifier.fill(picture[busiest_block(picture)]).uncertainty.mean())
            except InputError:
                return -1.0

        names = [name for name in among if not self.annotations(name)]
        if not names:
            raise InputError("All other images have strokes or accepted labels already.")
        known = {
            name: self._cache.get((key, name), partial(uncertainty, name))
            for name, _ in each(names, progress)
        }
        return max(names, key=known.__getitem__)

    def _annotated(self) -> list[str]:
        # A hidden file is a draft that a crash has left, or what macOS puts beside each file.
        found = self._annotations.rglob("[!.]*.*.tif")
        paths = (path.relative_to(self._annotations) for path in found)
        return sorted({path.as_posix().rsplit(".", 2)[0] for path in paths})

    def _follow(self, name: str) -> bool:
        """Tell whether an annotated image is there. If it was renamed, its annotations follow."""
        if name in self.files:
            return True
        record = self.records.get(f"input {name}")
        size = str(record.notes.get("stamp")).split()[0]  # Only files of that size need be read.
        for other, path in self.files.items():
            is_alike = str(stamp_of(path)).split()[0] == size and not self.annotations(other)
            if is_alike and self.digest(other) == record.key:
                self.take_in(other)
                with self.locked("saving"):
                    for role, saved in self.annotations(name).items():
                        os.renames(saved, self.paths(other)[role])
                return True
        return False

    def _lessons_of(self, settings: Settings, name: str) -> list[Lesson]:
        try:
            work = self.stored(name, picture := settings.read(self.files[name]))
            pixels, known = _pixels_key(settings, picture), work.objects(picture.geometry)
            # Objects that were corrected in other channels are of another kind.
            known = known if work.notes.get("found_with", [pixels])[0] == pixels else None
            return settings.lessons(settings.chosen(picture), work.arrays.get("strokes"), known)
        except InputError:  # The user is told why when that image is opened or labelled.
            return []

    def _count_labels(self, name: str) -> int:
        return int(np.count_nonzero(np.unique(np.asarray(as_labels(self.paths(name)["strokes"])))))

    def _learn(self, settings: Settings, start: Classifier | None, name: str) -> Classifier | None:
        try:
            self.check_unchanged(name)
            propagator = settings.propagator(settings.chosen(settings.read(self.files[name])))
            fill = settings.fill(propagator, self.paths(name)["strokes"], start, name)
            return cast(Classifier, fill.classifier)
        except InputError as error:
            raise InputError(f"Cannot learn from the strokes on {name}. {error}") from error


def _for_learning(settings: Settings) -> Settings:
    """Leave out the settings that change nothing of what is learned."""
    plain = Settings()
    unused = "names", "background", "limits", "result", "diameter", "ring", "link", *RELATED
    return replace(settings, **{name: getattr(plain, name) for name in unused})


def _pixels_key(settings: Settings, picture: Picture) -> str:
    return fingerprint(sorted(settings.chosen(picture).band_names), picture.axes)
