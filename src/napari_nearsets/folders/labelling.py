"""From an image, or each of a folder's, to its file of labels, probabilities or objects."""

import threading
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..annotation.classifier import Classifier, checked
from ..annotation.fill import Fill
from ..annotation.object_classes import ObjectClasses, taught
from ..annotation.strokes import check_background, check_labels
from ..core.arrays import check_fits
from ..core.cache import Cache, fingerprint
from ..core.cluster import run_on
from ..core.errors import InputError
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from ..core.threads import using_threads
from ..io.cache import absolute
from ..io.failures import FilePath
from ..io.label_files import fits_ome_zarr
from ..io.writing import write_labels, write_maps, write_table
from ..objects.learning import Finder
from ..objects.measurements import summarise
from ..objects.model import CONFIDENCE, MOTHER, Objects, as_objects
from .pairing import Item
from .partners import stamps_of
from .project import numbered
from .records import Record, digest_of
from .run import Job, Report
from .settings import Settings
from .work import Work
from .workspace import Workspace

_MOST_PROBABILITIES = 2**29


@dataclass(eq=False)
class Labelled(Report):
    """What `label_folder` has done: a `Report`, with the paths of its `tables` of objects."""

    tables: list[Path] = field(default_factory=list)

    @property
    def kept(self) -> list[Item]:
        """The images whose outputs are not as a run left them, and may hold the user's edits."""
        return [item for item, record in self.records.items() if record.notes.get("kept")]

    @property
    def counts(self) -> dict[str, int]:
        """How many images were `written`, `unchanged`, `kept` and `skipped`."""
        counts = {"unchanged": self.resumed, "kept": len(self.kept), "skipped": len(self.skipped)}
        return {"written": len(self.records) - self.resumed - len(self.kept)} | counts

    @property
    def objects(self) -> int | None:
        """How many were counted, if objects are the result."""
        tables = [record.tables["objects"] for record in self.records.values() if record.tables]
        return sum(map(len, tables)) if tables else None


def label_folder(
    images: FilePath,
    output: FilePath,
    settings: Settings | None = None,
    *,
    scheduler: Any = None,
    progress: Progress = silent,
) -> Labelled:
    """Label every image in or below a folder, as **Label all** does.

    An image is not done again while it, its annotations and the settings are as they were. No
    file is replaced unless a run wrote it and it has not changed since.

    Parameters
    ----------
    images
        The folder of images.
    output
        The project's folder. Any strokes in it are learned from, and corrected objects are kept.
    settings
        By default, those that were last chosen in the viewer, or else those of the last run.
    scheduler
        A dask cluster's address or `Client`. Its workers must see the files at the same paths.
    progress
        Called with the share done.

    Returns
    -------
    Labelled
        What became of each image. For objects, `table("objects")` has a row for each.

    Examples
    --------
    >>> settings = Settings(channels=["DAPI"], result="objects")
    >>> label_folder("plate", "counted", settings).table("images")  # doctest: +SKIP
    """
    workspace = Workspace(Path(images), Path(output))
    return Labelling(workspace, settings or workspace.saved_settings()).label_all(
        progress, scheduler
    )


class Labelling(Job):
    """Writes `a.png` as `a.png.labels.tif`, or with another `ending`; a lazy image as OME-Zarr."""

    def __init__(
        self,
        workspace: Workspace,
        settings: Settings,
        *,
        learns: bool = True,
        ending: str | None = None,
    ) -> None:
        """Unless it `learns` from the project's strokes, the classifier is used as it is."""
        super().__init__(settings, workspace.records)
        self._workspace, self._learns = workspace, learns
        self._ending, self._learning = ending or settings.result, threading.RLock()
        self._learned: Finder | None = None
        self._gathered = Cache()

    def label_all(self, progress: Progress = silent, scheduler: Any = None) -> Labelled:
        workspace, chosen, report = self._workspace, self.settings, Labelled()
        self._found_with = workspace.found_with(chosen)
        for name in workspace.orphans:
            report.unmatched[workspace.folder / name] = "it is gone, so its annotations are unused"
        if self._learns:
            self.settings = replace(chosen, classifier=workspace.classifier(chosen, None, progress))
        check_settings(self.settings)
        has_lessons = self._learns and chosen.result == "objects"
        self._lessons = workspace.lessons(chosen, part(progress, 0, 0)) if has_lessons else []
        self._clicked = workspace.class_marks() if has_lessons else {}
        with workspace.locked("running", 0):
            workspace.save_settings(chosen, "last_run")
            items = [Item(path, name=name) for name, path in workspace.files.items()]
            list(self.run(items, report, progress, scheduler))
            for title in ("objects", "images") if report.objects is not None else ():
                paths = numbered(workspace.output / f"{title}.csv")
                path = next(path for path in paths if workspace.owns(path.name, path))
                workspace.publish(path.name, path, partial(_write_table, report.table(title)))
                report.tables.append(path)
        return report

    def _finder(self, progress: Progress) -> Finder:
        """Learn when the first image needs it, and only once, though images go side by side."""
        with self._learning, using_threads(None):
            self._learned = self._learned or self.settings.finder(self._lessons, progress)
            return self._learned

    def _classes(self) -> ObjectClasses | None:
        if not self._learns:
            return None
        gather = partial(
            self._workspace.object_classes, self.settings, lambda: self._finder(silent)
        )
        with self._learning:
            return self._gathered.get("", gather)

    def name_of(self, item: Item) -> str:
        return f"{item.name}.{self._ending}"

    def key_of(self, item: Item) -> str:
        workspace = self._workspace
        workspace.check_unchanged(item.name)
        workspace.take_in(item.name)
        work = {role: digest_of(path) for role, path in workspace.annotations(item.name).items()}
        lessons = sorted(lesson.key for lesson in self._lessons)
        own = workspace.partners(self.settings, item.image)
        others = [*lessons, self._clicked, stamps_of(own)]
        return fingerprint(self.settings.fingerprint, workspace.digest(item.name), work, *others)

    def is_intact(self, record: Record) -> bool:
        notes = record.notes
        return (
            "kept" not in notes
            and digest_of(self._workspace.output / notes["path"]) == notes["wrote"][0]
        )

    def keep(self, name: str, record: Record) -> None:
        if "kept" in record.notes:  # Any other was stored when its output was published.
            super().keep(name, record)

    def work(self, item: Item, key: str, progress: Progress) -> Record:
        return self.work_on(None, item, key, progress)

    def work_on(self, client: Any, item: Item, key: str, progress: Progress) -> Record:
        """Only this process keeps the project's records. A cluster just writes each draft."""
        workspace, name = self._workspace, self.name_of(item)
        settings = workspace.partners(self.settings, item.image)
        picture = settings.read(item.image)
        paths = [workspace.output / f"{name}{suffix}" for suffix in (".tif", ".ome.zarr")]
        is_store = picture.is_lazy and settings.result != "probabilities"
        is_store = is_store and fits_ome_zarr(picture.geometry)
        path = next(filter(Path.exists, paths), paths[is_store])
        work, found_with = workspace.stored(item.name, picture), self._found_with(picture)
        notes: dict[str, Any] = {
            "path": path.relative_to(workspace.output).as_posix(),
            "image": workspace.digest(item.name),
            "found_with": found_with,
        }
        objects = work.objects(picture.geometry) if settings.result == "objects" else None
        pixels, everything = work.notes.get("found_with", found_with)
        if objects and everything != found_with[1] and not objects.is_worked_on:
            objects, notes["replaces"] = None, workspace.objects_digest(item.name)
        elif objects and pixels != found_with[0]:
            raise InputError(
                "Its objects were corrected with other channels or axes. Choose those again, or "
                "press Find objects on it."
            )

        def record(table: pd.DataFrame | None) -> Record:
            if table is None:
                return Record(key, notes)
            return Record(key, notes, {"objects": table, "images": summarise(table, picture)})

        def write(draft: Path) -> Record:
            given: dict[str, Any] = {"work": work, "objects": objects}
            if settings.result == "objects":
                given["finder"] = Finder() if objects else self._finder(part(progress, 0, 0))
                given["classes"] = self._classes()
            return record(label_on(client, settings, item.image, picture, draft, progress, **given))

        if workspace.owns(name, path):
            return workspace.publish(name, path, write)
        notes = {**self.records.get(name).notes, **notes, "kept": True}
        if settings.result != "objects":
            return record(None)
        if objects and "wrote" in notes and not objects.is_worked_on:  # The file was edited.
            objects, notes["replaces"] = None, workspace.objects_digest(item.name)
        objects = objects or as_objects(path, picture)
        fill, unlinked = _fill(settings, picture, work), replace(settings, link=False)
        return record(_counted(unlinked, picture, fill, objects, self._classes())[1])


def check_settings(settings: Settings) -> None:
    """Refuse settings by which no image could be labelled."""
    if settings.classifier and settings.result == "objects":
        check_background(settings.classifier.labels, settings.background)
    elif settings.classifier and len(settings.classifier.labels):
        check_labels(settings.classifier.labels, settings.background)
    elif settings.classifier:
        checked(settings.classifier)
    elif settings.result != "objects" or settings.background:
        raise InputError("Paint strokes in two labels first, or load a classifier.")


def label_on(
    client: Any,
    settings: Settings,
    image: Path,
    picture: Picture,
    path: Path,
    progress: Progress,
    **given: Any,
) -> pd.DataFrame | None:
    """Call `label_image` here or on a cluster, which shares out the blocks of a store of labels."""
    is_store = picture.is_lazy and path.suffix.lower() == ".zarr"
    if client is None or (is_store and settings.result == "labels"):
        return label_image(settings, picture, path, scheduler=client, progress=progress, **given)
    label = partial(label_image, settings, absolute(image), absolute(path), **given)
    return run_on(client, settings.if_same(label), progress)


def label_image(
    settings: Settings,
    image: Picture | Path,
    path: Path,
    *,
    work: Work | None = None,
    objects: Objects | None = None,
    finder: Finder | None = None,
    classes: ObjectClasses | None = None,
    scheduler: Any = None,
    progress: Progress = silent,
) -> pd.DataFrame | None:
    """Write an image's result, and return the table of its objects if those are the result.

    The user's `work` stays as it is, and so do any `objects` that are settled already. Without a
    `finder`, the object network learns from the classifier's examples and the work's strokes.
    """
    picture = image if isinstance(image, Picture) else settings.read(image)
    work, chosen, classifier = work or Work(), settings.chosen(picture), settings.classifier
    fill, accepted = _fill(settings, picture, work), work.arrays.get("accepted")
    if settings.result == "objects":
        if objects is None:
            lessons = [] if finder else settings.lessons(chosen, work.arrays.get("strokes"), None)
            learned = finder or settings.finder(lessons, part(progress, 0, 0))
            settings = replace(settings, background=learned.background or settings.background)
            share = part(progress, 0, 0.9)
            found = settings.find_objects(chosen, learned, fill, accepted, None, (), share, picture)
            objects = replace(found, class_marks=work.class_marks)
        if not finder and (names := settings.class_names) and "strokes" in work.arrays:
            classes = taught(
                settings.object_classes, "", picture, objects, work.arrays["strokes"], names
            )
        objects, table = _counted(settings, picture, fill, objects, classes)
        write_labels(path, objects.labels, geometry=picture.geometry)
        return table
    assert fill is not None
    assert classifier is not None
    if settings.result == "probabilities":
        advice = "Ask for labels, or use `Classifier.probabilities`, which is lazy."
        limit = _MOST_PROBABILITIES // len(classifier.labels)
        check_fits(picture.shape, limit, "a TIFF of probabilities", advice)
        maps = np.asarray(classifier.probabilities(chosen, progress=progress))
        write_maps(path, np.moveaxis(maps, 0, -1), probability_names(classifier), picture.geometry)
        return None
    halfway = 0.1 if picture.is_lazy else 0.9  # Lazy labels are worked out as they are written.
    labels = fill.to_array(part(progress, 0, halfway))
    write_labels(
        path,
        labels if accepted is None else np.where(accepted != 0, accepted, labels),
        geometry=picture.geometry,
        names=classifier.names,
        scheduler=scheduler,
        progress=part(progress, halfway, 1),
    )
    return None


def probability_names(classifier: Classifier) -> list[str]:
    return [classifier.names.get(label, f"label {label}") for label in classifier.labels.tolist()]


def _fill(settings: Settings, picture: Picture, work: Work) -> Fill | None:
    classifier = settings.classifier
    strokes = work.arrays.get("strokes")
    if classifier is None or not len(classifier.labels):
        return None
    return classifier.fill(settings.chosen(picture), strokes)


def _counted(
    settings: Settings,
    picture: Picture,
    fill: Fill | None,
    objects: Objects,
    classes: ObjectClasses | None,
) -> tuple[Objects, pd.DataFrame]:
    """Measure objects, so that every image's table has the same columns."""
    features, confirmed = objects.features, objects.confirmed
    columns = [CONFIDENCE, *features.filter([MOTHER])]
    features = features.reindex(features.index.union(confirmed.tolist()), columns=columns)
    features.loc[confirmed.tolist(), CONFIDENCE] = 1.0
    objects = replace(objects, features=features)
    return settings.followed(*settings.measured(objects, picture, fill, classes))


def _write_table(table: pd.DataFrame, path: Path) -> Record:
    write_table(path, table)
    return Record()
